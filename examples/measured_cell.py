"""From a file of conductance measurements to the accuracy of a network built on that device.

    python examples/measured_cell.py [PLOT]

The measurements here are made up: power-law drift, at a rate that differs from die to die.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import hwsim
from hwsim.data import load
from hwsim.paradigms import BackpropagationClassifier


def made_up_measurements(rng):
    axes = range(4), range(40), [0.5, 5, 10, 15, 20], np.logspace(0, 5, 6)
    names = ["die", "device", "target (uS)", "time (s)"]
    rows = pd.MultiIndex.from_product(axes, names=names).to_frame(index=False)
    target, time = (rows[name].to_numpy().reshape(4, 40, 5, 6) for name in names[2:])
    written = target + np.sqrt(target) * rng.normal(0, 0.25, (4, 40, 5, 1))
    exponent = rng.normal(0.03, 0.006, (4, 1, 1, 1)) + rng.normal(0, 0.006, (4, 40, 5, 1))
    return rows.assign(**{"conductance (uS)": (written * time**-exponent).ravel()})


digits = load("digits")
X, y = digits.X / 16, digits.y
net = BackpropagationClassifier(hidden=(32,)).fit(X[:1347], y[:1347])

with TemporaryDirectory() as folder:
    file = Path(folder) / "cells.csv"
    made_up_measurements(np.random.default_rng(0)).to_csv(file, index=False)
    design = hwsim.hardware("pcm", cell={"model": "measured", "file": file})
    design.cell.plot(sys.argv[1] if len(sys.argv) > 1 else "measured_cell.png")
    chips = net.deploy(design, chips=50)

for wait in ["1 s", "1 day", "1 year"]:
    scores = chips.advance(wait).score(X[1347:], y[1347:])
    beyond = chips.events()["output"]["extrapolated_reads"].any()
    print(f"after {wait}: {scores.mean():.1%}{' (extrapolated)' if beyond else ''}")
