"""Time analog crossbars beside badcrossbar and aihwkit, through the calls that users make.

python benchmarks/analog.py [wires | pulses | ageing | learning]
"""

import logging
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from timing import best, main, show

import hwsim

AGES_S = (60.0, 86400.0, 31557600.0)
rng = np.random.default_rng(0)


def wires(rows: int, columns: int, vectors: int) -> None:
    import badcrossbar

    logging.disable(logging.INFO)
    cells, volts = rng.uniform(1e-6, 1e-4, (rows, columns)), rng.uniform(0, 0.3, (vectors, rows))
    keys = {"mapping": "unsigned", "cell": {"g_max": 1e-4}, "wires": {"word": 1.0, "bit": 2.0}}

    def ours() -> Any:
        return hwsim.hardware(kind="analog", **keys).build().array(cells, 1e-4).forward(volts)

    def theirs() -> Any:
        only_outputs = {"node_voltages": False, "all_currents": False}
        lines = {"r_i_word_line": 1.0, "r_i_bit_line": 2.0}
        return badcrossbar.compute(volts.T, 1 / cells, **lines, **only_outputs).currents.output

    np.testing.assert_allclose(ours(), theirs(), rtol=1e-9)
    show(f"wires {rows} x {columns}, {vectors} vectors", *best(ours, theirs), "badcrossbar")


def pulses(size: int, batch: int, rate: float, soft: bool = False) -> None:
    """Signals are uniform in ±1, so a device gets about `250 * rate` pulses per vector."""
    import torch
    from aihwkit.simulator.configs import ConstantStepDevice, SingleRPUConfig, SoftBoundsDevice
    from aihwkit.simulator.tiles import AnalogTile

    device = "soft-bounds" if soft else "constant-step"
    array = hwsim.hardware("pulsed", pulses={"device": device}).build()
    array = array.array(np.zeros((size, size)), bound=0.6)
    config = SingleRPUConfig(device=SoftBoundsDevice() if soft else ConstantStepDevice())
    tile = AnalogTile(size, size, config)
    tile.set_learning_rate(rate)
    x, d = rng.uniform(-1, 1, (2, batch, size)).astype(np.float32)
    x_torch, up, down = map(torch.from_numpy, (x, d, -d))
    times = best(
        lambda: (array.update(x, d, rate), array.update(x, d, -rate)),
        lambda: (tile.update(x_torch, up), tile.update(x_torch, down)),
    )
    job = f"pulses {size} x {size}, {batch} vectors, rate {rate}, {device}"
    show(job, times[0] / 2, times[1] / 2, "aihwkit's compiled tile")
    times = best(
        lambda: (array.forward(x), array.backward(d), array.update(x, d, rate)),
        lambda: (tile.joint_forward(x_torch), tile.backward(up), tile.update(x_torch, down)),
    )
    show("  with a read in each direction", *times, "aihwkit's compiled tile")


def ageing(sizes: tuple[int, ...], chips: int, vectors: int, read_noise: bool) -> None:
    """Program each chip, and read `vectors` vectors through each layer at three ages.

    aihwkit's PyTorch tile is its quicker one, but only the compiled one has read noise.
    """
    import torch
    from aihwkit.nn import AnalogLinear
    from aihwkit.simulator.configs import TorchInferenceRPUConfig
    from aihwkit.simulator.presets import StandardHWATrainingPreset

    shapes = list(pairwise(sizes))
    weights = [rng.normal(size=shape).astype(np.float32) for shape in shapes]
    signals = [rng.uniform(-1, 1, (vectors, rows)).astype(np.float32) for rows, _ in shapes]
    design = hwsim.hardware("pcm", dac={"range": 1.0}, adc={"range": 10.0})
    config = StandardHWATrainingPreset()
    config.forward.ir_drop = 0.0
    if not read_noise:
        design = hwsim.hardware(design, cell={"read_noise": 0})
        kept = {
            key: getattr(config, key) for key in ("mapping", "noise_model", "drift_compensation")
        }
        bounds, config = config.forward.bound_management, TorchInferenceRPUConfig(**kept)
        config.forward.bound_management = bounds
    layers = [AnalogLinear(*shape, False, config).eval() for shape in shapes]
    for layer, values in zip(layers, weights, strict=True):
        layer.set_weights(torch.from_numpy(values.T.copy()))

    def ours() -> None:
        population = design.build(chips)
        arrays = [population.array(values) for values in weights]
        for age_s in AGES_S:
            population.advance(age_s - population.age_s)
            for array, x in zip(arrays, signals, strict=True):
                array.forward(x)

    @torch.no_grad()
    def theirs() -> None:
        for layer, x in zip(layers, signals, strict=True):
            layer.program_analog_weights()
            for age_s in AGES_S:
                layer.drift_analog_weights(age_s - 20)
                layer(torch.from_numpy(x))

    ours_s, theirs_s = best(ours, theirs)
    job = f"ageing {'-'.join(map(str, sizes))}, {vectors} vectors, per chip of {chips}"
    show(job, ours_s / chips, theirs_s, f"aihwkit's {'compiled' if read_noise else 'PyTorch'} tile")


def learning(rows: int, columns: int, chips: int, share: float) -> None:
    """One read and one update of a single vector, in which `share` of the rows are driven."""
    x = rng.uniform(-1, 1, (chips, 1, rows)) * (rng.random((chips, 1, rows)) < share)
    d, weights = rng.normal(size=(chips, 1, columns)), rng.normal(size=(rows, columns))

    def step(array: Any) -> None:
        array.forward(x)
        array.update(x, d, 1e-4)

    arrays = [hwsim.hardware(name).build(chips).array(weights, 5) for name in ("pcm", "float32")]
    job = f"pcm learning {rows} x {columns}, {chips} chips, {share:.0%} of rows"
    show(job, *best(*(partial(step, array) for array in arrays)), "hwsim's float32")


NETWORKS = [
    ((64, 32, 10), 200, 360),
    ((784, 256, 10), 10, 1000),
    ((333, 201, 11), 21, 77),
    ((512, 512), 10, 100),
]
JOBS = {
    wires: [(128, 128, 100), (127, 131, 77), (200, 70, 100), (32, 32, 10)],
    pulses: [
        (256, 1, 0.1),
        *((256, batch, rate) for batch in (1, 16) for rate in (0.01, 0.001, 0.0001)),
        (256, 1, 0.01, True),
        (256, 16, 0.01, True),
        (64, 1, 0.01),
        (500, 4, 0.01),
    ],
    ageing: [(*case, read_noise) for case in NETWORKS for read_noise in (True, False)],
    learning: [(10, 4, 1, 1), (10, 4, 100, 0.5), *((64, 32, 100, s) for s in (1, 0.5, 0.05))],
}

if __name__ == "__main__":
    main(JOBS)
