"""Kernel speed beside the peers, and how well `engine="auto"` chooses.

    python benchmarks/kernels.py [numpy | auto | aihwkit]

`numpy` has the rows of `hwsim bench`, and `auto` runs each of them on all three engines.
"""

from functools import partial

import numpy as np
from timing import best, main, show

import hwsim
from hwsim import bench


def numpy():
    for job in bench.jobs():
        ours, *others = best(job.call, *job.baselines.values())
        show(f"{job.name}, {job.shape}", ours, *min(zip(others, job.baselines, strict=True)))


def auto():
    engines = "numpy", "opencl"
    for jobs in zip(*map(bench.jobs, ("auto", *engines)), strict=True):
        ours, *others = best(*(job.call for job in jobs))
        show(f"{jobs[0].name}, {jobs[0].shape}", ours, *min(zip(others, engines, strict=True)))


def aihwkit(vectors, rows, columns):
    """Both sides have 7-bit inputs scaled by their peak, 9-bit outputs and output noise."""
    import torch
    from aihwkit.simulator.configs import InferenceRPUConfig, TorchInferenceRPUConfig
    from aihwkit.simulator.parameters.enums import BoundManagementType

    design = hwsim.hardware(
        kind="analog", dac={"bits": 7}, adc={"bits": 9, "range": 12.0}, output_noise=0.06
    )
    rng = np.random.default_rng(0)
    weights = rng.uniform(-1, 1, (rows, columns)).astype(np.float32)
    x = rng.standard_normal((vectors, rows), np.float32)
    calls = [partial(design.build().array(weights).forward, x)]
    configs = {"compiled": InferenceRPUConfig(), "PyTorch": TorchInferenceRPUConfig()}
    for config in configs.values():
        config.forward.bound_management = BoundManagementType.NONE
        tile = config.tile_class(columns, rows, config, bias=False)
        tile.set_weights(torch.from_numpy(weights.T.copy()))
        calls.append(partial(tile.eval(), torch.from_numpy(x)))
    with torch.no_grad():
        ours, *others = best(*calls)
    for name, theirs in zip(configs, others, strict=True):
        show(
            f"noisy product, {vectors} x {rows} x {columns}", ours, theirs, f"aihwkit's {name} tile"
        )


JOBS = {
    numpy: [()],
    auto: [()],
    aihwkit: [(1, 64, 64), (1, 61, 67), (1000, 512, 512), (777, 601, 433), (500, 1024, 1024)],
}

if __name__ == "__main__":
    main(JOBS)
