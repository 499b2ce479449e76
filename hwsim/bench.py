"""Time the kernels through the public interface, beside NumPy and SciPy on the same machine."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hwsim.engines.engine import Engine
from hwsim.errors import InputError
from hwsim.substrate import hardware

_BARE = "NumPy's bare product"
_NOISY = {"kind": "analog", "dac": {"bits": 8}, "adc": {"bits": 8}, "output_noise": 0.04}
REST_S = 0.15  # OpenBLAS's threads spin for a while after a call, on the cores that kernels need

_normal: Callable[..., Any] = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)


class Row(NamedTuple):
    """One job, with the best of several times."""

    job: str
    shape: str
    seconds: float
    baseline: str
    baseline_seconds: float
    flops: float
    """Two for each multiply-accumulate of the bare job."""
    bytes: float
    """Those of its inputs, weights and outputs."""

    @property
    def ratio(self) -> float:
        return self.seconds / self.baseline_seconds


class Job(NamedTuple):
    name: str
    shape: str
    call: Callable[[], object]
    baselines: dict[str, Callable[[], object]]
    flops: float
    bytes: float


def run(engine: str = "auto", quick: bool = False, device: int | str | None = None) -> list[Row]:
    """Time every job. Each is compared with the fastest of its baselines."""
    rows = []
    for job in jobs(engine, quick, device):
        seconds = best_time(job.call, 0.1 if quick else 0.4)
        times = {
            name: best_time(call, 0.05 if quick else 0.2) for name, call in job.baselines.items()
        }
        name = min(times, key=times.__getitem__)
        rows.append(Row(job.name, job.shape, seconds, name, times[name], job.flops, job.bytes))
    return rows


def best_time(call: Callable[[], object], budget_s: float) -> float:
    """The least time of at least three calls, after one that builds and warms up."""
    call()
    time.sleep(REST_S)
    times: list[float] = []
    end = time.perf_counter() + budget_s
    while len(times) < 3 or time.perf_counter() < end:
        begun = time.perf_counter()
        call()
        times.append(time.perf_counter() - begun)
    return min(times)


def jobs(
    engine: str = "auto", quick: bool = False, device: int | str | None = None
) -> Iterator[Job]:
    """The jobs of `run`. A product's shape is chips × vectors × inputs × outputs."""

    def chips(count: int, *preset: str, **keys: Any) -> Any:
        return hardware(*preset, **keys).build(count if count > 1 else None, 0, engine, device)

    cells = {**_NOISY, "cell": {"model": "ideal", "read_noise": 0.02}}
    large = [(1, 1000, 512, 512), (1, 777, 601, 433), (1, 500, 1024, 1024)]
    products: list[tuple[str, tuple[str, ...], dict[str, Any], list[tuple[int, ...]]]] = [
        ("noisy product, both converters", (), _NOISY, [*large]),
        ("with per-read cell noise", (), cells, [*large]),
        ("many chips, pcm", ("pcm",), {}, [(200, 597, 64, 32), (1000, 33, 31, 11)]),
        ("many chips, free-space", ("free-space",), {}, [(200, 597, 64, 32)]),
        ("one noisy vector", (), _NOISY, [(1, 1, 64, 64)]),
    ]
    for name, preset, keys, shapes in products:
        for shape in shapes[: 1 if quick else None]:
            yield _product(name, chips(shape[0], *preset, **keys), *shape)
    lines = [(1_000_000, taps) for taps in (64, 3, 16, 256, 384, 1024, 4096)]
    for samples, taps in lines[:1] if quick else [*lines, (777_777, 61), (4_000_000, 72)]:
        yield _filter(chips(1, "float32"), samples, taps)


def _product(name: str, chips: Any, count: int, vectors: int, rows: int, columns: int) -> Job:
    weights, x = np.tile(_normal((rows, columns)), (count, 1, 1)), _normal((vectors, rows))
    array = chips.array(weights[0])
    return Job(
        name,
        f"{count} × {vectors} × {rows} × {columns}",
        partial(array.forward, x),
        {_BARE: partial(np.matmul, x, weights if count > 1 else weights[0])},
        2.0 * count * vectors * rows * columns,
        x.nbytes + weights.nbytes + 4.0 * count * vectors * columns,
    )


def _filter(chips: Any, samples: int, length: int) -> Job:
    from scipy import signal

    taps, x = _normal(length), _normal(samples)
    baselines: dict[str, Callable[[], object]] = {
        "scipy.signal.oaconvolve": partial(signal.oaconvolve, x, taps),
        "scipy.signal.fftconvolve": partial(signal.fftconvolve, x, taps),
    }
    if length <= 256:  # beyond that it is far the slowest
        baselines["numpy.convolve"] = partial(np.convolve, x, taps)
    call = partial(chips.fir(taps).forward, x)
    shape = f"{samples} samples, {length} taps"
    return Job("float32 FIR", shape, call, baselines, 2.0 * samples * length, 2.0 * x.nbytes)


def plot(rows: list[Row], path: str | Path, device: int | str | None = None) -> None:
    """Draw each job's time against its baseline's, and both under the device's roofline."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(13, max(4.5, 1.2 + 0.28 * len(rows))), layout="constrained")
    bars, roofline = figure.subplots(1, 2)
    labels = [f"{number}. {row.job}, {row.shape}" for number, row in enumerate(rows, 1)]
    drawn = bars.barh(labels, [row.ratio - 1 for row in rows], left=1)
    bars.bar_label(drawn, [f"{row.ratio:.2g}" for row in rows], padding=2, fontsize="small")
    bars.axvline(1, color="black", linewidth=1)
    bars.set(xscale="log", xlabel="time over the baseline's (less is better)")
    bars.use_sticky_edges = False
    bars.margins(0.12, 0.02)
    bars.invert_yaxis()

    intensity = np.array([row.flops / row.bytes for row in rows])
    ours = [row.flops / row.seconds / 1e9 for row in rows]
    theirs = [row.flops / row.baseline_seconds / 1e9 for row in rows]
    roofline.loglog(intensity, ours, "o", label="hwsim")
    roofline.loglog(intensity, theirs, "x", label="NumPy or SciPy, with no hardware effects")
    for number, place in enumerate(zip(intensity, ours, strict=True), 1):
        roofline.annotate(str(number), place, (4, -9), textcoords="offset points", fontsize="small")
    if (runtime := Engine("auto", device).runtime(True)) is not None:
        flops, traffic = roof(runtime)
        span = np.geomspace(intensity.min() / 2, intensity.max() * 2, 200)
        label = f"{runtime.name}:\n{flops / 1e9:.0f} GFLOP/s, {traffic / 1e9:.0f} GB/s"
        roofline.plot(span, np.minimum(flops, traffic * span) / 1e9, "k", label=label)
    roofline.set(xlabel="operations per byte", ylabel="GFLOP/s of the bare job, summed directly")
    roofline.legend(fontsize="small")
    try:
        figure.savefig(path)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write the plot {path}: {error}") from None


def roof(runtime: Any) -> tuple[float, float]:
    """A device's measured float32 operations per second, and bytes moved per second."""
    lanes, group, chains = runtime.lanes(np.dtype(np.float32)), runtime.group, 12
    width, rounds, run = lanes["LANES"], 4096, 1024 if runtime.cpu else 1
    items = 16 * runtime.compute_units * group
    most = 8 << 20 if runtime.cpu else 256 << 20  # a GPU's cache alone may hold 50 MB
    size = min(runtime.max_allocation, most) // (4 * width * run * group) * group
    source, target = (runtime.upload(np.zeros(size * run * width, np.float32), True) for _ in "st")
    launches = {
        "arithmetic": (
            items,
            runtime.allocate(4 * items * width),
            np.float32(0.5),
            np.int32(rounds),
        ),
        "copy": (size, source, target, np.int32(run)),
    }
    seconds = []
    for name, (count, *args) in launches.items():
        kernel = runtime.kernel(("lanes.cl", "roof.cl"), name, **lanes, GROUP=group, CHAINS=chains)
        with Engine().profile() as timed:
            best_time(partial(runtime.launch, kernel, (count,), *args, local=(group,)), 0.2)
        seconds.append(min(launch.seconds for launch in timed))
    return 2 * items * width * chains * rounds / seconds[0], 2 * source.size / seconds[1]
