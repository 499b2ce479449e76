import numpy as np
import pytest

import hwsim

EXACT = {"kind": "fixed", "input": "ap_fixed<16,2,AP_RND>", "weight": "ap_fixed<8,1,AP_RND,AP_SAT>"}
STOCHASTIC = EXACT | {"update.rounding": "stochastic"}


def creep(design, steps=200, chips=None, shape=(1, 1)):
    """Take steps of a twentieth of an 8-bit weight's lowest bit."""
    array = hwsim.hardware(design).build(chips).array(np.zeros(shape), bound=1)
    for _ in range(steps):
        array.update(np.ones(shape[0]), np.ones(shape[1]), 1 / 128 / 20)
    return array


@pytest.mark.parametrize("design", ["int8", EXACT | {"update.guard_bits": 12}])
def test_small_steps_add_up_in_the_guard_bits(design):
    assert creep(design, 9).read() == 0
    assert creep(design).read() == pytest.approx(10 / 128, abs=0.5 / 127)


def test_without_guard_bits_small_steps_vanish_and_are_counted():
    array = creep(EXACT)
    assert array.read() == 0
    assert array.events()["vanished_steps"] == 200


def test_stochastic_rounding_is_unbiased_with_a_binomial_spread():
    codes = creep(STOCHASTIC, chips=5, shape=(20, 20)).read() * 128
    assert np.array_equal(codes, codes.round())
    assert codes.mean() == pytest.approx(10, abs=4 * np.sqrt(9.5 / 2000))
    assert codes.var() == pytest.approx(200 * 0.05 * 0.95, rel=0.13)
    assert abs(np.corrcoef(codes[0].ravel(), codes[1].ravel())[0, 1]) < 0.2


def test_a_chip_draws_the_same_roundings_in_any_population_and_when_it_sits_steps_out():
    x = np.random.default_rng(0).uniform(-1, 1, (30, 3))
    many = hwsim.hardware(STOCHASTIC).build(chips=3).array(np.zeros((3, 3)))
    one = hwsim.hardware(STOCHASTIC).build(chips=range(2, 3)).array(np.zeros((3, 3)))
    for step, row in enumerate(x):
        takes_part = step < 5 or step % 3 == 0
        many.update(row, row, 0.02, where=None if step < 5 else [True, False, takes_part])
        if takes_part:
            one.update(row, row, 0.02)
    assert one.read().any()
    assert np.array_equal(many.read()[2], one.read()[0])


def test_an_exact_update_is_one_cast_of_the_exact_sum(oracle):
    rng = np.random.default_rng(1)
    design = EXACT | {"error": "ap_fixed<6,1>", "bias": "ap_fixed<10,2,AP_RND_ZERO>"}
    x, d, w = rng.uniform(-1, 1, (3, 3, 3))
    array = hwsim.hardware(design).build().array(w, bias=w[0])

    def cast(values, key):
        return np.vectorize(lambda v: float(oracle.cast(v, design[key])[0]))(values)

    before, bias = array.read(), array.bias
    array.update(x, d, 0.25, decay=0.125)
    array.core.update_bias(d[None], 0.25)
    step = 0.25 * cast(x, "input").T @ cast(d, "error") - 0.125 * before
    assert np.array_equal(array.read(), cast(before + step, "weight"))
    assert np.array_equal(array.bias, cast(bias + 0.25 * cast(d, "error").sum(axis=0), "bias"))


@pytest.mark.parametrize("decay", [None, 0.1, [[0.1], [0.2], [0.3]], [[0.1, 0.2, 0.3]]])
def test_an_update_follows_float_with_decay_mask_and_where(decay):
    x, d, w = np.random.default_rng(2).uniform(-1, 1, (3, 3, 3, 3))
    found = []
    for preset in ("int16", "float64"):
        array = hwsim.hardware(preset).build(chips=3).array(w, 1.1, mask=np.tri(3, dtype=bool))
        for _ in range(3):
            array.update(x, d, 0.3, decay, where=[True, False, True])
        found.append((array.read(), array.events()["clipped_weights"]))
    np.testing.assert_allclose(found[0][0], found[1][0], atol=1e-4)
    assert found[0][1].tolist() == found[1][1].tolist()


def test_the_delta_rule_converges_on_int8_one_sample_at_a_time():
    rng = np.random.default_rng(3)
    target = rng.uniform(-0.8, 0.8, (6, 2))
    array = hwsim.hardware("int8").build().array(np.zeros((6, 2)), bound=1)
    for x in rng.normal(size=(1500, 6)):
        array.update(x, x @ target - array.forward(x), 0.005)
    np.testing.assert_allclose(array.read(), target, atol=1.5 / 127)


def test_a_held_state_keeps_small_steps_and_saturates_at_its_span():
    core = hwsim.hardware("int8").build().array([[1.0]]).core
    state = np.array([[[0.0, 1.95, np.nan]]])
    for _ in range(100):
        state = core.hold(state + 1e-3, 2.0)
    np.testing.assert_allclose(state, [[[0.1, 2, np.nan]]], atol=2e-5)
    assert core.hold(np.array([[[1e-9, 1.0]]])).tolist() == [[[0, 1]]]
