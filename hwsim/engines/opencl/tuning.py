"""Choose each family's tilings by measurement. All of them give the same bits."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from hwsim.arrays import Floats
from hwsim.engines import dense, read
from hwsim.engines.agreement import Mismatch, agree
from hwsim.engines.engine import Engine
from hwsim.engines.matrix import Matrix
from hwsim.engines.opencl import primitives, programs
from hwsim.engines.opencl.family import Variant
from hwsim.engines.opencl.runtime import Runtime, profile
from hwsim.engines.random import Stream
from hwsim.engines.specimens import specimen
from hwsim.errors import InputError

_MARGIN = 0.97  # a variant must beat the default by more than the timings scatter


class Trial(NamedTuple):
    work: str
    """The class of work: `small`, `large` or on a GPU `narrow` matrices, or `filter`."""
    variant: Variant
    seconds: float
    """In the kernels, since transfers are the same for all."""
    problem: str
    """Why the variant was rejected, or else empty."""
    chosen: bool = False


def tune(device: int | str | None = None, rounds: int = 20) -> list[Trial]:
    """Time every variant that a device can run, and keep the quickest for later processes."""
    shared = Engine("opencl", device).runtime(True)
    assert shared is not None
    # A runtime of its own, so that other threads never run a variant that is still on trial.
    runtime = Runtime(shared.device, shared.family)
    trials = [t for work in runtime.kernels.variants() for t in _trials(runtime, work, rounds)]
    chosen = {trial.work: trial.variant for trial in trials if trial.chosen}
    try:
        programs.store(runtime.kernels.tuning_path, json.dumps(chosen).encode())
    except OSError as error:
        raise InputError(f"the tuning cannot be kept: {error}") from None
    with shared.lock:
        shared.kernels.chosen.update(chosen)
    return trials


def _trials(runtime: Runtime, work: str, rounds: int) -> Iterator[Trial]:
    job, wanted = _job(runtime, work)
    times: dict[Variant, float] = {}
    first: list[Floats] | None = None
    for variant in runtime.kernels.variants()[work]:
        runtime.kernels.chosen[work] = variant
        try:
            found = job()
            for values, right in zip(found, wanted, strict=True):
                agree(values[:, : right.shape[1]], right, 1e-5, "against NumPy")
            first = first or found
            if not all(map(np.array_equal, found, first, strict=True)):
                raise Mismatch("its bits differ from the default's")
        except (Mismatch, programs.BuildError, cl.Error) as error:
            yield Trial(work, variant, np.inf, str(error))
        else:
            times[variant] = np.inf
    # Taking turns shares any disturbance out among the variants.
    for _ in range(rounds):
        for variant in times:
            runtime.kernels.chosen[work] = variant
            with profile() as launches:
                job()
            times[variant] = min(times[variant], sum(launch.seconds for launch in launches))
    best = next(iter(times), None)
    for variant, seconds in times.items():
        if best is not None and seconds < _MARGIN * times[best]:
            best = variant
    for variant, seconds in times.items():
        yield Trial(work, variant, seconds, "", variant == best)


def _job(runtime: Runtime, work: str) -> tuple[Callable[[], list[Floats]], list[Floats]]:
    """Typical work of a class, and what NumPy gives for its first vectors."""
    normal: Callable[..., Any] = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)
    scale = max(runtime.compute_units // 8, 1)  # enough to keep a large device busy
    if work == "filter":
        banks = [
            (normal((1, 67, 1)), normal((1, scale << 19, 1)), 67),
            (normal((1, 15 * 3, 9)), normal((1, scale << 16, 3)), 15),
        ]
        wanted = [dense.fir(taps, x[:, :999], delays) for taps, x, delays in banks]
        held = [(Matrix(taps), x, delays) for taps, x, delays in banks]
        return lambda: [primitives.fir(runtime, *bank) for bank in held], wanted
    chips, vectors, rows, columns = {
        "large": (1, 1000 * scale, 512, 507),
        "small": (40 * scale, 500, 64, 35),
        "narrow": (40 * scale, 500, 64, 29),
    }[work]
    tiles = specimen("cell noise", "float32", chips, rows, columns)
    x, stream = normal((1, vectors, rows)), Stream(np.ones((chips, 2), np.uint32))
    wanted = [read.read(tiles, x[:, :99], stream, 0).values]
    return lambda: [primitives.read(runtime, tiles, x, stream, 0, 1).values], wanted
