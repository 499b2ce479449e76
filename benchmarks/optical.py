"""Time the optical back ends.

    python benchmarks/optical.py [decomposition | populations | reads | learning]

The first needs the `interferometer` package, and checks that both sides rebuild the same matrix.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy.stats import unitary_group
from timing import best, main, show

import hwsim
from hwsim.optical import decompose

PRESETS = ["free-space", "mesh", "microring", "holographic"]
rng = np.random.default_rng(0)


def decomposition() -> None:
    from interferometer import square_decomposition, triangle_decomposition

    for n in (63, 64, 96):
        unitary = unitary_group.rvs(n, random_state=n)
        for pattern, peer in (("clements", square_decomposition), ("reck", triangle_decomposition)):
            ours = partial(decompose, unitary, pattern)
            apart = np.abs(ours().matrix() - peer(unitary).calculate_transformation()).max()
            assert apart < 1e-10
            show(f"{pattern}, {n} x {n}", *best(ours, partial(peer, unitary)), "interferometer")


def program_and_read(design: hwsim.Hardware, chips: int, weights: Any) -> None:
    design.build(chips).array(weights).read()


def populations() -> None:
    designs = {
        "splitter errors and phase noise": {
            "kind": "mesh",
            "splitter_error": 0.02,
            "phase_noise": 0.005,
        },
        "preset, one tile": {"preset": "mesh", "tile": None},
        "preset": {"preset": "mesh"},
    }
    weights = rng.normal(size=(64, 64))
    for name, keys in designs.items():
        (time,) = best(partial(program_and_read, hwsim.hardware(keys), 200, weights))
        print(f"200 mesh layers of 64 x 64, {name}: {1e3 * time / 200:.2f} ms a chip")


def reads() -> None:
    weights = rng.normal(size=(512, 512)).astype(np.float32)
    x = rng.random((1000, 512), np.float32)
    converters = {"dac": {"bits": 8}, "adc": {"bits": 8}}
    designs = {"analog": {"kind": "analog", "output_noise": 0.04, **converters}}
    for kind in PRESETS:
        designs[f"{kind}, bright"] = {"kind": kind, "photons_per_mac": 1e4, **converters}
    designs["free-space, dim"] = {"kind": "free-space", "photons_per_mac": 0.02, **converters}
    designs |= {f"{name} preset": {"preset": name} for name in PRESETS}
    for name, keys in designs.items():
        array = hwsim.hardware(keys).build().array(weights)
        array.calibrate(x[:200])
        times = best(partial(array.forward, x), partial(np.matmul, x, weights))
        show(f"{name}, 1000 x 512 x 512", *times, "NumPy's bare product")


def update_and_read(array: hwsim.Array, x: Any, d: Any) -> None:
    array.update(x, d, 1e-5)
    array.forward(x)


def learning() -> None:
    for rows, columns in ((8, 4), (64, 32)):
        x, d = rng.normal(size=(4, 1, rows)), rng.normal(size=(4, 1, columns))
        weights = 0.2 * rng.normal(size=(rows, columns))
        arrays = [hwsim.hardware(name).build(4).array(weights, bound=1) for name in PRESETS]
        times = best(*(partial(update_and_read, array, x, d) for array in arrays))
        found = ", ".join(f"{name} {1e3 * s:.2f}" for name, s in zip(PRESETS, times, strict=True))
        print(f"an update and a read of {rows} x {columns} on 4 chips, in ms: {found}")


if __name__ == "__main__":
    main({job: [()] for job in (decomposition, populations, reads, learning)})
