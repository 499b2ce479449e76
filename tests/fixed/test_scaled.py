"""Formats that are scaled to each layer."""

import numpy as np
import pytest

import hwsim
from hwsim.fixed import trace
from hwsim.substrate import Ranges

rng = np.random.default_rng(0)
X, W = rng.uniform(-3, 3, (400, 64)), rng.uniform(-0.02, 0.02, (64, 20))


def calibrated(design, x=X, **options):
    array = hwsim.hardware(design).build().array(W, **options)
    array.calibrate(x)
    return array


@pytest.mark.parametrize("bits", [4, 8, 16])
def test_the_error_is_what_uniform_rounding_noise_predicts(bits):
    exact, top = X @ W, 2 ** (bits - 1) - 1
    steps = [np.abs(values).max() / top for values in (X, W, exact)]
    variance = 64 * (steps[0] ** 2 * W.var() + steps[1] ** 2 * X.var()) + steps[2] ** 2
    error = calibrated(f"int{bits}").forward(X) - exact
    assert error.std() == pytest.approx(np.sqrt(variance / 12), rel=0.05)
    assert abs(error.mean()) < 0.05 * error.std()


def test_a_calibrated_read_is_integer_arithmetic_with_a_short_multiplier():
    array = calibrated("int8", bias=W[0] * 30)
    codes, scaling = trace(array, X), array.core.scaling()
    assert np.abs(codes.inputs).max() == np.abs(codes.weights).max() == 127
    assert np.array_equal(codes.sums, codes.inputs @ codes.weights + scaling.start[0])
    assert scaling.output_gain.as_integer_ratio()[0] < 256
    assert np.array_equal(codes.outputs, np.rint(codes.sums * scaling.output_gain).clip(-127, 127))
    assert np.array_equal(array.forward(X), codes.outputs * scaling.output_step)
    np.testing.assert_allclose(array.bias, W[0] * 30, atol=3 * 0.02 / 127**2)


def test_power_of_two_scales_only_move_the_binary_point():
    array = calibrated({"preset": "int8", "scales": "power-of-two"})
    scaling = array.core.scaling()
    factors = [array.core.step, scaling.input_gain, scaling.output_gain, scaling.output_step]
    assert np.frexp(factors)[0].tolist() == [0.5] * 4
    assert 64 <= np.abs(trace(array, X).inputs).max() <= 127


def test_values_beyond_the_calibration_are_clipped_and_counted():
    array = calibrated("int8")
    array.forward(np.sign(W[:, 0]) * 4)
    assert array.events()["clipped_inputs"] == 64
    assert array.events()["clipped_outputs"] >= 1


def test_unsigned_inputs_use_the_sign_bit_and_clip_what_is_negative():
    array = calibrated({"preset": "int4", "unsigned_inputs": True}, np.abs(X))
    assert np.unique(trace(array, X).inputs).tolist() == list(range(16))
    assert array.events()["clipped_inputs"] == np.sum(-np.abs(X).max() / 30 > X)


@pytest.mark.parametrize("size", [0, 1e-30, 1, 1e30])
def test_an_uncalibrated_array_is_as_accurate_at_any_size_of_input(size):
    array = hwsim.hardware("int8").build().array(W, bias=W[0] * (size or 1))
    error = array.forward(X * size) - (X * size @ W + W[0] * (size or 1))
    assert np.abs(error).max() <= 0.01 * size


def test_an_array_that_will_learn_keeps_scaling_by_vector_and_makes_room_for_its_weights():
    array = hwsim.hardware("int8").build().array(W / 10)
    array.core.calibrate(Ranges.measure(X[None], W[None]), None, W[None])
    array.update(np.eye(64), W, 0.9)
    np.testing.assert_allclose(array.forward(100 * X), 100 * X @ W, atol=1.5)
    assert array.events()["clipped_weights"] == array.events()["clipped_inputs"] == 0


def test_a_whole_write_chooses_the_scale_afresh_and_a_column_keeps_it():
    array = hwsim.hardware("int8").build(chips=2).array(W)
    array.write(50 * W, where=[True, False])
    np.testing.assert_allclose(array.read() / [[[50]], [[1]]], [W, W], atol=0.01 / 127)
    array.write(np.full(64, 0.5), column=0)
    assert array.events()["clipped_weights"].tolist() == [0, 64]


def test_an_exact_tie_reads_as_zero():
    array = hwsim.hardware("int8").build().array([[0.1], [0.3], [-0.3], [-0.1]])
    assert array.forward(np.ones(4)).tolist() == [0]


def test_codes_need_fixed_scales():
    with pytest.raises(hwsim.InputError, match="calibrate it first"):
        trace(hwsim.hardware("int8").build().array(W), X)


@pytest.mark.parametrize("preset", ["int8", "int16"])
def test_a_bias_that_dwarfs_the_products_is_not_clipped(preset):
    rng = np.random.default_rng(0)
    weights, x = rng.normal(size=(6, 2)), 1e-6 * rng.normal(size=(50, 6))
    array = hwsim.hardware(preset).build().array(weights, bias=[1, -0.5])
    array.calibrate(x)
    np.testing.assert_allclose(array.forward(x), x @ weights + [1, -0.5], atol=1 / 127)  # one step
    assert array.events()["clipped_weights"] == 0
