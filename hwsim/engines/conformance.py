"""One suite that compares any device and kernel family with the NumPy definitions.

A case is a function of an `Engine` that raises `Mismatch`. Inputs are seeded, so a case always
gives one device the same work.
"""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hwsim.arrays import Floats
from hwsim.engines import dense, fixed_cases, random, read, stepwise_cases
from hwsim.engines.agreement import Mismatch, agree, same_counts
from hwsim.engines.engine import Engine
from hwsim.engines.integer import Overflow, Rounding
from hwsim.engines.matrix import Matrix
from hwsim.engines.specimens import FEATURES, specimen
from hwsim.errors import InputError

Case = Callable[[Engine], None]

# (chips, vectors, rows, columns): ragged on every tiling, alike where a wrong broadcast would
# hide, single and empty.
SHAPES = {
    "odd": (2, 67, 37, 43),
    "alike": (5, 5, 5, 5),
    "single": (1, 1, 1, 1),
    "empty": (2, 0, 3, 2),
}
LARGE = (1, 67, 259, 131)
"""Enough weights for the tiling of large matrices, and enough rows for several runs of them."""

# (time, delays, inputs, outputs)
FILTERS = {
    "one line": (413, 71, 1, 1),
    "one long line": (3701, 61, 1, 1),
    "bank": (131, 5, 3, 7),
    "longer than the signal": (3, 9, 2, 1),
    "single": (1, 1, 1, 1),
    "empty": (0, 4, 1, 2),
}


class Outcome(NamedTuple):
    case: str
    problem: str
    """Empty if the case passed."""


def check(device: int | str | None = None) -> Iterator[Outcome]:
    """Run every case on a device, such as `"0"`, `"nvidia"` or `"0:gpu"`."""
    import pyopencl as cl

    from hwsim.engines.opencl.programs import BuildError

    engine = Engine("opencl", device)
    runtime = engine.runtime(True)
    assert runtime is not None
    for name, case in cases(runtime.fp64).items():
        try:
            case(engine)
        except (Mismatch, BuildError, cl.Error, InputError) as error:
            yield Outcome(name, str(error))
        else:
            yield Outcome(name, "")


def cases(fp64: bool = True) -> dict[str, Case]:
    """Every case, by name."""
    found: dict[str, Case] = {"normal draws": _normal}
    for dtype in ("float32", "float64")[: 1 + fp64]:
        for name, shape in SHAPES.items():
            found[f"{dtype} product, {name}"] = partial(_product, dtype, shape)
            found[f"{dtype} update, {name}"] = partial(_outer, dtype, shape)
            found[f"{dtype} read, everything, {name}"] = partial(_read, dtype, shape, "everything")
        found[f"{dtype} product, large"] = partial(_product, dtype, LARGE)
        found[f"{dtype} read, cell noise, large"] = partial(_read, dtype, LARGE, "cell noise")
        found[f"{dtype} product, filling the device"] = partial(_filling, dtype)
        for name, sizes in FILTERS.items():
            found[f"{dtype} filter, {name}"] = partial(_fir, dtype, sizes)
        for name in FEATURES:
            if name != "everything":
                found[f"{dtype} read, {name}"] = partial(_read, dtype, SHAPES["odd"], name)
        found[f"{dtype} settling"] = partial(stepwise_cases.settling, dtype)
        found[f"{dtype} settling, with noise"] = partial(stepwise_cases.noisy_settling, dtype)
    for soft, name in enumerate(("constant steps", "soft bounds")):
        found[f"pulse trains, {name}"] = partial(stepwise_cases.pulse_trains, bool(soft))
    for name, shape in SHAPES.items():
        found[f"fixed point, exact, {name}"] = partial(fixed_cases.exact, shape)
    found["fixed point, exact, filter"] = partial(fixed_cases.exact, (2, 19, 9, 11), delays=3)
    for rounding, overflow in itertools.product(Rounding, Overflow):
        name = f"fixed point, {rounding.name}, {overflow.name}"
        found[name] = partial(fixed_cases.narrow, rounding, overflow)
    return found


def _tolerance(dtype: str) -> float:
    return 2e-6 if dtype == "float32" else 1e-14


def _signals(dtype: str, *shape: int) -> Iterator[Floats]:
    """One signal for each chip; and one for all that is strided, reversed and read-only."""
    rng = np.random.default_rng(shape)
    yield rng.normal(size=shape).astype(dtype)
    wide = rng.normal(size=(1, shape[1], 2 * shape[2])).astype(dtype)
    wide.flags.writeable = False
    yield wide[:, ::-1, ::2]


def _weights(dtype: str, *shape: int) -> Iterator[Floats]:
    values = np.random.default_rng(1).uniform(-1, 1, shape).astype(dtype)
    yield from (values, values[:1].copy())


def _keys(chips: int) -> Any:
    return np.random.default_rng(2).integers(2**32, size=(chips, 2), dtype=np.uint32)


def _normal(engine: Engine) -> None:
    for n in (0, 1, 2, 33, 1031):
        each = np.random.default_rng(n).integers(2**63, size=(3, max(n, 1)), dtype=np.uint64)
        carrying = np.array([[2**32 - 5]], np.uint64)
        for start in (carrying, each[:, :1], each, each[:1]):
            keys = _keys(3)
            agree(engine.normal(keys, start, n), random.normal(keys, start, n), 2e-6, f"{n} draws")


def _product(dtype: str, shape: tuple[int, ...], engine: Engine) -> None:
    chips, vectors, rows, columns = shape
    for weights in _weights(dtype, chips, rows, columns):
        held = Matrix(weights)
        for transposed, facing in ((False, weights), (True, weights.swapaxes(1, 2))):
            for x in _signals(dtype, chips, vectors, facing.shape[1]):
                found = engine.product(held, x, transposed)
                agree(found, x @ facing, _tolerance(dtype), f"transposed={transposed}")


def _filling(dtype: str, engine: Engine) -> None:
    """A GPU uses its largest tiles only if it has a nearly full one for each compute unit."""
    runtime = engine.runtime(True)
    assert runtime is not None
    _product(dtype, (runtime.compute_units, 115, 113, 116), engine)


def _fir(dtype: str, sizes: tuple[int, ...], engine: Engine) -> None:
    time, delays, inputs, outputs = sizes
    for taps in _weights(dtype, 2, delays * inputs, outputs):
        for x in _signals(dtype, 2, time, inputs):
            wanted = dense.delay_line(x, delays) @ taps
            agree(engine.fir(Matrix(taps), x, delays), wanted, _tolerance(dtype), "outputs")


def _outer(dtype: str, shape: tuple[int, ...], engine: Engine) -> None:
    chips, vectors, rows, columns = shape
    rng = np.random.default_rng(3)
    mask, where = rng.random((rows, columns)) < 0.7, np.arange(chips) % 2 == 0
    bound = rng.uniform(0.5, 1, (chips, 1, 1)).astype(dtype)
    options: list[tuple[Any, ...]] = [
        (None, None, None, None),
        (0.1, mask, (-0.9, 0.9), None),
        (rng.random((1, rows, 1)) / 4, None, (0.0, bound), where),
        (rng.random((chips, 1, columns)) / 4, mask, (-bound, bound), where),
    ]
    signals = _signals(dtype, chips, vectors, rows), _signals(dtype, chips, vectors, columns)
    pairs = list(zip(*signals, strict=True))
    for weights in _weights(dtype, chips, rows, columns):
        found, wanted = Matrix(weights.copy()), Matrix(weights.copy())
        for index, option in enumerate(options):
            x, d = pairs[1 - index % 2]
            counts = (
                engine.outer(found, x, d, 0.05, *option),
                dense.outer(wanted, x, d, 0.05, *option),
            )
            same_counts(*counts, "clipped weights")
            # The product sees the weights on the device, without the host asking for them.
            agree(engine.product(found, x), x @ wanted.host, 10 * _tolerance(dtype), "product")
        agree(found.host, wanted.host, _tolerance(dtype), "weights")


def _read(dtype: str, shape: tuple[int, ...], feature: str, engine: Engine) -> None:
    chips, vectors, rows, columns = shape
    delays = 3 if feature == "delay line" else 1
    inputs = -(-rows // delays)
    stream = random.Stream(_keys(chips))
    firsts = (np.arange(chips) * 1_000_003 + 2**32 - 9, 11)
    signals = _signals(dtype, chips, vectors, inputs)
    for stored, first, x in zip((chips, 1), firsts, signals, strict=True):
        tiles = specimen(feature, dtype, stored, inputs * delays, columns)
        if stored > 1 and vectors > 3:
            x[:, 0], x[:, 1] = 0, np.abs(x[:, 1])  # these skip passes
        if feature == "not finite" and stored > 1:
            x[0, 2, 1], x[1, 3, -1] = np.nan, np.inf
        with np.errstate(invalid="ignore"):
            wanted = read.read(tiles, x, stream, first, delays)
        found = engine.read(tiles, x, stream, first, delays)
        rounded = tiles.adc_levels is not None or tiles.power is not None
        tolerance = 5e-6 if tiles.noisy else 2 * _tolerance(dtype)  # draws are float32
        agree(found.values, wanted.values, tolerance, "readings", rounded)
        if feature != "not finite":
            for name in found._fields[1:]:
                same_counts(getattr(found, name), getattr(wanted, name), name)
