"""Distributed memories against a winner-take-all network, as their parts fail.

    python examples/graceful_degradation.py [PLOT]

Each holds the same 12 random patterns, and is given cues with a tenth of their bits wrong. A cue
is recognised if what comes back is nearer to its own pattern than to any other.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import hwsim
from hwsim.paradigms import Hopfield, LearningMatrix, OptimalLinearAssociativeMemory

UNITS, STORED, CUES, CHIPS = 200, 12, 48, 20
RATES = [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]

rng = np.random.default_rng(0)
patterns = rng.choice([-1.0, 1.0], (STORED, UNITS))
wanted = np.arange(CUES) % STORED
cues = patterns[wanted] * np.where(rng.random((CUES, UNITS)) < 0.1, -1, 1)

# Each network, with its cues, and the codes that stand for the patterns in its answers.
one_each = np.eye(STORED)
networks = {
    "Hopfield": (Hopfield().fit(patterns), cues, patterns),
    "linear associator": (OptimalLinearAssociativeMemory().fit(patterns), cues, patterns),
    "winner-take-all": (
        LearningMatrix(readout="winner").fit(patterns > 0, one_each),
        cues > 0,
        one_each,
    ),
}


def recognised(network, given, codes, fault, rate):
    """The share of the cues on each chip."""
    chips = network.deploy(hwsim.hardware("float32", faults={fault: rate}), CHIPS, engine="numpy")
    nearness = np.nan_to_num(chips.predict(given)) @ codes.T
    own = nearness[:, np.arange(CUES), wanted, None]
    return ((nearness < own).sum(axis=2) == STORED - 1).mean(axis=1)


figure, panels = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
faults = {"dead_neuron": "dead neurons", "cut_connection": "cut connections"}
for panel, (fault, label) in zip(panels, faults.items(), strict=True):
    for name, parts in networks.items():
        shares = np.array([recognised(*parts, fault, rate) for rate in RATES])
        panel.plot(RATES, shares.mean(axis=1), ".-", label=name)
        panel.fill_between(RATES, *np.percentile(shares, [10, 90], axis=1), alpha=0.15)
        print(f"{name:18} with 30% {label}: {shares[3].mean():.0%} recognised")
    panel.set(xlabel=f"share of {label}", ylim=(0, 1.03))
panels[0].set_ylabel("cues recognised")
panels[1].legend(loc="lower left", title="mean, and 80% of chips", frameon=False)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "graceful_degradation.png")
