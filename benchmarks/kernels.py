"""Kernel speed beside the peers, and how well `engine="auto"` chooses.

python benchmarks/kernels.py numpy    # the rows of `hwsim bench`
python benchmarks/kernels.py auto     # each of those jobs on all three engines
python benchmarks/kernels.py aihwkit  # needs aihwkit and PyTorch
"""

import sys
from functools import partial

import numpy as np

import hwsim
from hwsim import bench


def against_numpy():
    for row in bench.run():
        times = f"{1e3 * row.seconds:9.3f} ms {1e3 * row.baseline_seconds:9.3f} ms"
        print(f"{row.job:31} {row.shape:28} {times} {row.ratio:6.2f} of {row.baseline}", flush=True)


def against_each_engine():
    for jobs in zip(*map(bench.jobs, ("auto", "numpy", "opencl")), strict=True):
        auto, *others = times = [bench.best_time(job.call, 0.1) for job in jobs]
        shown = " ".join(f"{1e3 * seconds:9.3f} ms" for seconds in times)
        print(f"{jobs[0].name:31} {jobs[0].shape:28} {shown} {auto / min(others):5.2f}", flush=True)


def against_aihwkit():
    """Both sides have 7-bit inputs scaled by their peak, 9-bit outputs and output noise."""
    import torch
    from aihwkit.simulator.configs import InferenceRPUConfig, TorchInferenceRPUConfig
    from aihwkit.simulator.parameters.enums import BoundManagementType

    design = hwsim.hardware(
        kind="analog", dac={"bits": 7}, adc={"bits": 9, "range": 12.0}, output_noise=0.06
    )
    rng = np.random.default_rng(0)
    for vectors, rows, columns in [
        (1, 64, 64),
        (1000, 512, 512),
        (777, 601, 433),
        (500, 1024, 1024),
    ]:
        weights = rng.uniform(-1, 1, (rows, columns)).astype(np.float32)
        x = rng.standard_normal((vectors, rows), np.float32)
        times = {"hwsim": bench.best_time(partial(design.build().array(weights).forward, x), 0.5)}
        for name, config in (
            ("compiled", InferenceRPUConfig()),
            ("torch", TorchInferenceRPUConfig()),
        ):
            config.forward.bound_management = BoundManagementType.NONE
            tile = config.tile_class(columns, rows, config, bias=False)
            tile.set_weights(torch.from_numpy(weights.T.copy()))
            with torch.no_grad():
                times[name] = bench.best_time(partial(tile.eval(), torch.from_numpy(x)), 0.5)
        shown = ", ".join(f"{name} {1e3 * seconds:.4f} ms" for name, seconds in times.items())
        speed = min(times["compiled"], times["torch"]) / times["hwsim"]
        print(f"{vectors} x {rows} x {columns}: {shown}; {speed:.2f} times as fast", flush=True)


if __name__ == "__main__":
    parts = {"numpy": against_numpy, "auto": against_each_engine, "aihwkit": against_aihwkit}
    if len(sys.argv) != 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]]()
