"""Flip every bit of every weight of a network that reads digits, in int8 and in float32.

python examples/which_bits_matter.py [PLOT]
"""

import sys

import matplotlib.pyplot as plt

from hwsim import data
from hwsim.paradigms import BackpropagationClassifier
from hwsim.study.faults import inject

COLOURS = {"mantissa": "C0", "magnitude": "C0", "exponent": "C1", "sign": "C2"}

digits = data.load("digits")
X, y = digits.X / 16, digits.y
network = BackpropagationClassifier(hidden=(32,)).fit(X[:1200], y[:1200])

figure, panels = plt.subplots(
    2, 2, figsize=(9, 5), sharex="col", sharey="row", width_ratios=[1, 3], layout="constrained"
)
for (upper, lower), preset in zip(panels.T, ("int8", "float32"), strict=True):
    found = inject(network, preset, "flipped", X[1200:], y[1200:], margin=0)
    bits = found.criticality("bit")
    bits["loss"] = 100 * (found.baseline - bits["value"])
    for field, own in bits.groupby("field"):
        upper.bar(own["bit"], 100 * own["critical"], color=COLOURS[field], label=field)
        lower.bar(own["bit"], own["loss"], color=COLOURS[field])
    upper.set_title(preset)
    upper.legend(frameon=False, loc="upper left")
    lower.set(xlabel="bit", xticks=bits["bit"][:: len(bits) // 8], ylim=(-0.03, 20))
    lower.set_yscale("symlog", linthresh=0.01)
    worst = bits.loc[bits["loss"].idxmax()]
    print(f"{preset}: {found}. A flip of bit {worst['bit']} costs {worst['loss']:.2f} points.")
panels[0, 0].set_ylabel("critical flips (%)")
panels[1, 0].set_ylabel("mean accuracy lost (points)")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "which_bits_matter.png")
