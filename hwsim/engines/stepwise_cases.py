"""The conformance cases whose kernels take many steps in one launch: settling and pulse trains."""

from itertools import count

import numpy as np

from hwsim.arrays import Floats
from hwsim.engines import pulses, read
from hwsim.engines.agreement import agree, same_counts
from hwsim.engines.engine import Engine
from hwsim.engines.matrix import Matrix
from hwsim.engines.random import Stream
from hwsim.engines.settle import Visits, sweep
from hwsim.engines.specimens import specimen

_CHIPS, _BATCH, _UNITS, _STEPS = 3, 19, 21, 30


def _visits() -> tuple[Floats, Visits]:
    rng = np.random.default_rng(6)
    thresholds = rng.integers(-2, 3, (1, _BATCH, _STEPS)).astype(np.float64)
    visits = Visits(rng.integers(_UNITS, size=_STEPS), thresholds=thresholds)
    return rng.choice([-1.0, 1.0], (1, _BATCH, _UNITS)), visits


def settling(dtype: str, engine: Engine) -> None:
    """Whole weights, so that sums are exact and often tie."""
    state, visits = _visits()
    weights = np.random.default_rng(7).integers(-2, 3, (_CHIPS, _UNITS, _UNITS)).astype(dtype)
    bias = weights[:, :1].copy()
    wanted = sweep(lambda s, unit: (s @ weights + bias)[..., unit, None], state, visits, 0.0)
    agree(engine.settle(Matrix(weights), bias, state, visits), wanted, 0, "states")


def noisy_settling(dtype: str, engine: Engine) -> None:
    state, visits = _visits()
    tiles = specimen("cell noise", dtype, _CHIPS, _UNITS, _UNITS)
    stream, firsts = Stream(np.arange(2 * _CHIPS, dtype=np.uint32).reshape(-1, 2)), count(5, _BATCH)

    def column(state: Floats, unit: int) -> Floats:
        return read.read(tiles.column(unit), state, stream, next(firsts)).values

    found = engine.settle_read(tiles, state, visits, 0.0, stream, 5)
    agree(found.values, sweep(column, state, visits, 0.0), 0, "states")


def pulse_trains(soft: bool, engine: Engine) -> None:
    rng, rows, columns, vectors = np.random.default_rng(8), 19, 37, 4
    sizes = np.reshape([0.02, 0.02, 0.1, -0.1], (4, 1, 1))
    table = (sizes * rng.uniform(1, 1.3, (_CHIPS, 4, rows, columns))).astype(np.float32)
    trains = pulses.Trains(
        rng.uniform(-1, 1, (_CHIPS, vectors, rows + columns)).astype(np.float32),
        rng.integers(1, pulses.LONGEST_TRAIN, (_CHIPS, vectors), np.int32),
        rng.integers(2**32, size=(_CHIPS, 2, 2), dtype=np.uint32),
        np.arange(_CHIPS, dtype=np.uint64) + np.uint64(2**32 - 3),
    )
    found, wanted = np.zeros((2, _CHIPS, rows, columns), np.float32)
    counted, right = (
        pulses.update(each, weights, pulses.Devices(table, soft, 0.1), trains)
        for each, weights in ((engine, found), (Engine("numpy"), wanted))
    )
    same_counts(counted, right, "pulses and clipped steps")
    agree(found, wanted, 1e-5, "weights")
