"""The same run of pulsed updates on the same kind of devices, in hwsim and in aihwkit.

Run it where both are installed: `python benchmarks/validation/aihwkit_pulses.py`.
The slope is that of the final weights against those of exact updates, and the scatter is the
standard deviation about it. Each is a mean over arrays, with its 95% interval.
"""

import numpy as np
import torch
from aihwkit.simulator.configs import ConstantStepDevice, SingleRPUConfig, SoftBoundsDevice
from aihwkit.simulator.tiles import AnalogTile

import hwsim

ARRAYS, SIZE, VECTORS, RATE, BOUND, STEP = 60, 32, 400, 0.004, 0.6, 0.001
DEVICES = {"constant-step": ConstantStepDevice, "soft-bounds": SoftBoundsDevice}


def in_hwsim(device, x, d):
    design = hwsim.hardware("pulsed", pulses={"device": device, "step": STEP / BOUND})
    array = design.build(ARRAYS).array(np.zeros((SIZE, SIZE)), bound=BOUND)
    array.update(x, d, RATE)
    return array.read()


def in_aihwkit(device, x, d):
    found = []
    for seed in range(ARRAYS):
        tile = AnalogTile(
            SIZE, SIZE, SingleRPUConfig(device=DEVICES[device](construction_seed=seed + 1))
        )
        tile.set_weights(torch.zeros(SIZE, SIZE))
        tile.set_learning_rate(RATE)
        tile.update(torch.from_numpy(x), torch.from_numpy(-d))
        found.append(tile.get_weights()[0].numpy().T)
    return np.array(found)


def interval(values):
    return f"{values.mean():.4f} ± {1.96 * values.std(ddof=1) / len(values) ** 0.5:.4f}"


def main():
    rng = np.random.default_rng(0)
    x, d = (
        rng.normal(rng.uniform(-0.6, 0.6, SIZE), 0.4, (VECTORS, SIZE)).astype("f") for _ in "xd"
    )
    exact = RATE * x.T @ d
    print("| device | simulator | slope | scatter |\n|---|---|---|---|")
    for device in DEVICES:
        for name, run in (("hwsim", in_hwsim), ("aihwkit", in_aihwkit)):
            weights = run(device, x, d)
            slope = (weights * exact).sum(axis=(1, 2)) / (exact**2).sum()
            scatter = (weights - slope[:, None, None] * exact).std(axis=(1, 2))
            print(f"| {device} | {name} | {interval(slope)} | {interval(scatter)} |")


if __name__ == "__main__":
    main()
