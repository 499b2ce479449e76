import numpy as np
import pytest
from scipy.signal import lfilter

from hwsim.engines import dense
from hwsim.engines.engine import Engine
from hwsim.engines.matrix import Matrix

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("time", "delays", "inputs", "outputs"),
    [(5, 9, 1, 1), (7001, 130, 1, 1), (900, 7, 19, 21), (2048, 1024, 1, 1), (9001, 1025, 2, 3)],
)
def test_a_filter_bank_gives_what_scipy_gives(time, delays, inputs, outputs, engine):
    taps = RNG.normal(size=(2, delays, inputs, outputs)).astype(np.float32)
    x = RNG.normal(size=(2, time, inputs)).astype(np.float32)
    found = Engine(engine).fir(Matrix(taps.reshape(2, -1, outputs)), x, delays)
    assert found.dtype == np.float32
    for chip, j in np.ndindex(2, outputs):
        wanted = sum(lfilter(taps[chip, :, i, j], 1.0, x[chip, :, i]) for i in range(inputs))
        np.testing.assert_allclose(found[chip, :, j], wanted, atol=2e-5 * np.sqrt(delays * inputs))


@pytest.mark.parametrize("delays", [3, 70, 1100])
def test_an_infinite_sample_spoils_only_the_outputs_that_it_reaches(delays, engine):
    x = np.ones((1, 4000, 1), np.float32)
    x[0, 2000] = np.inf
    y = Engine(engine).fir(Matrix(np.ones((1, delays, 1), np.float32)), x, delays)
    assert np.flatnonzero(~np.isfinite(y)).tolist() == list(range(2000, 2000 + delays))


def test_a_view_of_a_delay_line_holds_its_vectors_and_copies_forget_the_signal():
    signal = RNG.normal(size=(2, 9, 3))
    line = dense.DelayLine.over(signal, 4)
    np.testing.assert_array_equal(line, dense.delay_line(signal, 4)[:, 3:])
    assert line.signal is signal
    assert all(derived.signal is None for derived in (2 * line, line[:, 1:], line.copy()))


@pytest.mark.parametrize("vectors", [1, 3])
def test_an_update_follows_its_equation_and_spares_the_chips_not_picked(vectors, engine):
    start = RNG.uniform(-1, 1, (3, 3, 3))
    x, d = RNG.normal(size=(2, 3, vectors, 3))
    x[1] = np.nan
    mask, weights = ~np.eye(3, dtype=bool), Matrix(start.copy())
    picked = np.array([True, False, True])
    clipped = Engine(engine).outer(weights, x, d, 2.0, 0.1, mask, (-1.0, 1.0), picked)
    wanted = start + mask * (2 * np.einsum("cvi,cvj->cij", x, d) - 0.1 * start)
    wanted[1] = start[1]
    np.testing.assert_allclose(weights.host, wanted.clip(-1, 1), atol=1e-14)
    assert clipped.tolist() == (np.abs(wanted) > 1).sum(axis=(1, 2)).tolist()
    assert clipped.any()
