"""What does each repair buy, and what does it cost? Yield against area and energy.

    python examples/repair_yield.py [PLOT] [CHIPS]

One network that reads digits goes on the same faulty chips with each repair in turn. A chip passes
if it is within two points of the network in float. Bars are exact binomial bounds, each at 95%.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter
from sklearn.model_selection import train_test_split

import hwsim
from hwsim.paradigms import BackpropagationClassifier
from hwsim.study.statistics import yield_bounds

CHIPS = int(sys.argv[2]) if len(sys.argv) > 2 else 100
MOST_LOSS = 0.02
SPARES = {"spare_rows": 4, "spare_columns": 4}
EITHER = {
    "4 + 4 spares": SPARES,
    "permutation": {"permute": "both"},
    "spares + permutation": {**SPARES, "permute": "both"},
    "three arrays": {"triple": "arrays"},
    "clipping": {"clip": 1.0},
}
PANELS = {
    "ReRAM: 1% of cells stuck high, 1% low, 1% of columns dead": (
        hwsim.hardware(
            "reram", faults={"stuck_high": 0.01, "stuck_low": 0.01, "dead_column": 0.01}
        ),
        {**EITHER, "partner cells": {"compensate": True}},
    ),
    "int8: 0.7% of weight bits stuck high, 0.7% low": (
        hwsim.hardware("int8", faults={"stuck_high": 0.007, "stuck_low": 0.007}),
        {**EITHER, "SEC-DED": {"secded": True}, "three bits": {"triple": "weight-bits"}},
    ),
}

digits = hwsim.data.load("digits")
X, X_test, y, y_test = train_test_split(digits.X / 16, digits.y, test_size=0.3, random_state=0)
net = BackpropagationClassifier(hidden=(32,)).fit(X, y)
least = net.score(X_test, y_test) - MOST_LOSS


def populations(faulty, repairs):
    yield "no repair", net.deploy(faulty, CHIPS)
    for name, keys in repairs.items():
        yield name, net.deploy(hwsim.hardware(faulty, repair=keys), CHIPS)
    aware = BackpropagationClassifier(hidden=(32,), aware_of=faulty).fit(X, y)
    yield "training with faults", aware.deploy(faulty, CHIPS)
    yield "retraining, 1 epoch", net.deploy(faulty, CHIPS, headroom=1.25).partial_fit(X, y)


def measured(chips):
    """The chips that pass, and their mean area, energy of the test set and energy of setting up."""
    before = chips.cost()
    passed = np.count_nonzero(chips.score(X_test, y_test) >= least)
    work = chips.cost().since(before)
    setting_up = before.energy + before.programming.energy
    return passed, np.array([work.area.mean(), work.energy.mean(), setting_up.mean()])


figure, rows = plt.subplots(2, 3, figsize=(11.5, 7), sharey=True, layout="constrained")
styles = {}
for panels, (title, case) in zip(rows, PANELS.items(), strict=True):
    print(f"{title}\n  {'':22}yield  (bounds)     area  energy  setting up")
    plain = None
    for name, chips in populations(*case):
        passed, cost = measured(chips)
        plain = cost if plain is None else plain
        share, (low, high), ratios = passed / CHIPS, yield_bounds(passed, CHIPS), cost / plain
        bounds, times = f"({low:.2f}-{high:.2f})", "{:5.2f}  {:6.2f}  {:10.1f}".format(*ratios)
        print(f"  {name:22}{share:5.2f}  {bounds}  {times}")
        new = name not in styles
        style = styles.setdefault(name, "k" if not styles else f"C{len(styles) - 1}")
        marker = "osD^v<>PX*h"[list(styles).index(name)]
        for panel, ratio in zip(panels, ratios, strict=True):
            label = name if new and panel is panels[0] else None
            bars = [[share - low], [high - share]]
            panel.errorbar(ratio, share, bars, fmt=marker, color=style, label=label, elinewidth=0.8)
    for panel, what in zip(
        panels, ("area", "energy per inference", "energy to set up"), strict=True
    ):
        panel.set_xlabel(f"{what}, over that with no repair")
        panel.set_xscale("log")
        ticks = (1,) if panel is panels[2] else (1, 2, 3, 5)
        panel.xaxis.set_major_locator(LogLocator(subs=ticks))
        panel.xaxis.set_major_formatter("{x:g}")
        panel.xaxis.set_minor_formatter(NullFormatter())
        panel.grid(alpha=0.3)
    panels[0].set(ylabel=f"yield of {CHIPS} chips", ylim=(-0.03, 1.03))
    panels[1].set_title(title)
figure.legend(loc="outside lower center", ncols=6, frameon=False)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "repair_yield.png", dpi=90)
