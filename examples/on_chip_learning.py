"""Learn the digits by voltage pulses: what asymmetric devices cost, and what wins it back.

python examples/on_chip_learning.py [PLOT]
"""

import sys

import matplotlib.pyplot as plt

import hwsim
from hwsim.data import load
from hwsim.paradigms import BackpropagationClassifier

CHIPS = 8
ASYMMETRIC = {"device": "soft-bounds", "asymmetry": 0.3, "asymmetry_spread": 0.3}
DEVICES = {
    "symmetric, SGD": {},
    "asymmetric, SGD": ASYMMETRIC,
    "asymmetric, Tiki-Taka": ASYMMETRIC | {"rule": "tiki-taka"},
    "asymmetric, mixed precision": ASYMMETRIC | {"rule": "mixed-precision"},
}

digits = load("digits")
X, y = digits.X / 16, digits.y
train, test = slice(1347), slice(1347, None)


def accuracy(**chips):
    net = BackpropagationClassifier(hidden=(32,), epochs=20, **chips)
    return net.fit(X[train], y[train]).score(X[test], y[test])


exact = accuracy()
print(f"{'float':28} {exact:.1%}")
figure, panel = plt.subplots(figsize=(7, 2.4), layout="constrained")
scores = {}
for name, pulses in DEVICES.items():
    scores[name] = accuracy(hardware=hwsim.hardware("pulsed", pulses=pulses), chips=CHIPS)
    print(f"{name:28} {scores[name].mean():.1%}, standard deviation {scores[name].std(ddof=1):.1%}")
    panel.plot(scores[name], [name] * CHIPS, "o", alpha=0.6)
panel.axvline(exact, color="grey", linestyle=":", label="float")
panel.set(xlabel=f"test accuracy of each of {CHIPS} chips", ylim=(len(DEVICES) - 0.5, -0.5))
panel.legend(loc="lower left")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "on_chip_learning.png")
