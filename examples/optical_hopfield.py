"""The optical Hopfield memory of Farhat, Psaltis, Prata and Paek, Appl. Opt. 24, 1469 (1985).

    python examples/optical_hopfield.py [PLOT]

32 neurons hold 3 patterns. The weights are clipped to their signs, and shown on two binary masks,
one for each sign. The contrast, crosstalk and light levels here are assumed, not the paper's.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import hwsim
from hwsim.paradigms import Hopfield

UNITS, STORED, CUES, CHIPS = 32, 3, 150, 10
FLIPS = np.arange(17)

rng = np.random.default_rng(0)
patterns = rng.choice([-1.0, 1.0], (STORED, UNITS))
wanted = patterns[np.arange(len(FLIPS) * CUES) % STORED]
ranks = rng.random(wanted.shape).argsort(axis=1)
cues = np.where(ranks < np.repeat(FLIPS, CUES)[:, None], -wanted, wanted)


def recalled(states):
    """For each number of flipped bits, the share of cues that end exactly on their pattern."""
    return (states == wanted).all(axis=-1).reshape(-1, len(FLIPS), CUES).mean(axis=(0, 2))


memory = Hopfield(random_state=0).fit(patterns)
weights = np.sign(memory.weights()["weights"])
curves = {"float, full weights": recalled(memory.predict(cues))}
for photons in (100, 3, 1):
    optics = hwsim.hardware("free-space", levels=2, contrast=30, photons_per_mac=photons)
    mask = optics.build(CHIPS).array(weights, mask=~np.eye(UNITS, dtype=bool))
    states = mask.settle(cues, max_sweeps=10).state
    curves[f"optical, photons per operation: {photons}"] = recalled(states)

figure, panels = plt.subplots(1, 3, figsize=(10, 3.4), width_ratios=[1, 1, 2], layout="constrained")
for panel, sign, name in zip(panels, (1, -1), ("Positive", "Negative"), strict=False):
    panel.imshow(sign * weights > 0, cmap="gray")
    panel.set(title=f"{name} mask", xlabel="detector", ylabel="source", xticks=[], yticks=[])
for name, curve in curves.items():
    panels[2].plot(FLIPS, curve, ".-", label=name)
    print(f"{name:36} recalls {curve[6]:.0%} of cues with 6 wrong bits")
panels[2].set(xlabel=f"wrong bits of {UNITS} in the cue", ylabel="recalled exactly")
panels[2].legend(fontsize="x-small", loc="lower left")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "optical_hopfield.png")
