import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hwsim

RNG = np.random.default_rng(0)
W, X, BIAS = RNG.normal(size=(6, 6)), RNG.normal(size=(6, 6)), RNG.normal(size=6)


def placed(design, unit, chips=6, sample=X):
    array = design.build(chips, engine="numpy").array(W, bias=BIAS * unit)
    array.calibrate(sample * unit)
    return array


@pytest.mark.parametrize("preset", ["floating-gate", "pcm", "mesh", "free-space"])
def test_the_unit_of_the_inputs_makes_no_difference(preset):
    design = hwsim.hardware(preset, bias="array")
    small, plain, large = (placed(design, u).forward(X * u) / u for u in (2.0**-20, 1, 2.0**20))
    assert np.std(plain - X @ W - BIAS) < 0.25 * np.std(X @ W)
    assert_allclose(small, plain, atol=1e-4)
    assert_allclose(large, plain, atol=1e-4)


@pytest.mark.parametrize("dac", [{}, {"range": 900.1}, {"range": "100%"}, {"range": "vector"}])
def test_a_driven_bias_is_read_written_and_learned_in_the_callers_units(dac):
    array = placed(hwsim.hardware(kind="analog", bias="array", dac=dac), 300.0, None)
    assert_allclose(array.forward(300 * X), 300 * (X @ W + BIAS), rtol=1e-9)
    array.core.write_bias(np.full((1, 6), 20.0))
    array.core.update_bias(np.ones((1, 2, 6)), 0.5)
    assert_allclose(array.core.read_bias(), 21)
    assert_allclose(array.read(), W)
    assert not array.events().get("clipped_inputs")


def test_a_percentile_still_clips_the_inputs():
    array = placed(hwsim.hardware(kind="analog", bias="array", dac={"range": "50%"}), 0.01, None)
    most = np.median(np.abs(X))
    assert_allclose(array.forward(0.01 * X), 0.01 * (X.clip(-most, most) @ W + BIAS), atol=1e-8)


def test_each_chip_has_its_own_drive_and_is_programmed_once():
    design, sample = hwsim.hardware("floating-gate"), X * np.arange(1, 7)[:, None, None]
    together, alone = placed(design, 1, sample=sample), placed(design, 1, range(4, 5), sample[4])
    assert_array_equal(together.forward(X)[4], alone.forward(X)[0])
    assert_array_equal(together.events()["cell_writes"], 2 * 7 * 6)


def test_calibrating_an_array_that_has_learned_loses_nothing():
    array = hwsim.hardware(kind="analog", bias="array").build().array(W, bound=9, bias=BIAS)
    array.update(X, X, 0.01)
    array.calibrate(X)
    assert_allclose(array.forward(X), X @ (W + 0.01 * X.T @ X) + BIAS)
