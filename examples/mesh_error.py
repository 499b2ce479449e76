"""How large can a mesh of imperfect splitters be? Its error against size, and what correction buys.

    python examples/mesh_error.py [PLOT]

The left panel is the complex error of one unitary mesh, beside the laws of Hamerly, Bandyopadhyay
and Englund, Nat. Commun. 13, 6831 (2022). The right is what a network sees: a real layer on two
meshes, of which a homodyne receiver reads only the real part.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import unitary_group

import hwsim
from hwsim.optical import Splitters, decompose

SIZES = np.array([4, 8, 16, 32, 64])
SIGMA = 0.02

rng = np.random.default_rng(0)


def error(found, wanted):
    return np.sqrt((np.abs(found - wanted) ** 2).mean() / (np.abs(wanted) ** 2).mean())


def mesh_errors(n):
    # After correction the error comes from rare interferometers, so small meshes need many draws.
    targets = unitary_group.rvs(n, size=400_000 // n**2, random_state=rng)
    phases = decompose(targets)
    splitters = Splitters(*rng.normal(0, SIGMA, (2, *phases.theta.shape)))
    return [error(p.matrix(splitters), targets) for p in (phases, phases.corrected(splitters))]


def layer_errors(n):
    weights = rng.normal(size=(100_000 // n**2, n, n))
    designs = (
        hwsim.hardware(kind="mesh", splitter_error=SIGMA, splitter_correction=corrected)
        for corrected in (False, True)
    )
    return [error(design.build(len(weights)).array(weights).read(), weights) for design in designs]


figure, panels = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
measures = {"One unitary mesh": mesh_errors, "A real layer, read by homodyne": layer_errors}
for panel, (title, measure) in zip(panels, measures.items(), strict=True):
    plain, corrected = np.transpose([measure(n) for n in SIZES])
    panel.loglog(SIZES, plain, "o-", label="as made")
    panel.loglog(SIZES, corrected, "s-", label="corrected")
    panel.set(title=title, xlabel="modes N")
    panel.set_xticks(SIZES, map(str, SIZES))
    panel.set_xticks([], minor=True)
    print(title)
    for row in zip(SIZES, plain, corrected, strict=True):
        print("  N = {:2}: {:.4f} as made, {:.4f} corrected".format(*row))
panels[0].plot(SIZES, np.sqrt(2 * (SIZES - 1)) * SIGMA, "k:", label="√(2(N − 1)) σ")
panels[0].plot(SIZES, np.sqrt(2 / 3) * SIZES * SIGMA**2, "k--", label="√(2/3) N σ²")
panels[0].set_ylabel(f"relative error, for splitter errors σ = {SIGMA}")
panels[0].legend(loc="lower right")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "mesh_error.png")
