"""How little light can read a digit? Accuracy against photons for the four optical multipliers.

python examples/optical_photons.py [PLOT]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import hwsim
from hwsim.data import load
from hwsim.paradigms import BackpropagationClassifier

KINDS = ["free-space", "mesh", "microring", "holographic"]
PHOTONS = np.logspace(-2, 5, 15)
CHIPS = 20

digits = load("digits")
X, y = digits.X / 16, digits.y
train, test = slice(1347), slice(1347, None)
net = BackpropagationClassifier(hidden=(32,), random_state=0).fit(X[train], y[train])
exact = net.score(X[test], y[test])

figure, panels = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
for panel, title, key in zip(
    panels, ["Shot noise alone", "Presets"], ["kind", "preset"], strict=True
):
    print(f"{title}: photons per operation that come within 2 points of float ({exact:.1%})")
    for kind, line in zip(KINDS, ["-", "-", "-", "--"], strict=True):
        designs = [hwsim.hardware({key: kind}, photons_per_mac=n) for n in PHOTONS]
        scores = np.array([net.deploy(d, chips=CHIPS).score(X[test], y[test]) for d in designs])
        (curve,) = panel.semilogx(PHOTONS, scores.mean(axis=1), line, label=kind)
        spread = np.percentile(scores, [5, 95], axis=1)
        panel.fill_between(PHOTONS, *spread, color=curve.get_color(), alpha=0.2, linewidth=0)
        enough = PHOTONS[scores.mean(axis=1) >= exact - 0.02]
        print(f"  {kind:12} {f'{enough[0]:.2g}' if len(enough) else 'never'}")
    panel.axhline(exact, color="grey", linestyle=":", label="float")
    panel.set(title=title, xlabel="photons detected per multiply-accumulate", ylim=(0, 1))
panels[0].set_ylabel(f"accuracy (mean and 5 to 95% of {CHIPS} chips)")
panels[0].legend(loc="lower right")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "optical_photons.png")
