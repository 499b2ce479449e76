import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hwsim
from hwsim.analog.cells.pcm import PCM

PLAIN = hwsim.hardware(kind="analog", cell="pcm")


def assert_matches(values, mean, std):
    values = np.asarray(values, np.float64)
    assert abs(values.mean() - mean) < 0.02 * std
    assert values.std() == pytest.approx(std, rel=0.03)


def test_statistics_match_aihwkit(shared):
    reference = pd.read_csv(shared / "reference" / "pcm_statistics.csv")
    assert len(reference) == 60
    design = hwsim.hardware(PLAIN, mapping="unsigned")
    for target_us, rows in reference.groupby("g_target_uS"):
        chips, first = design.build(2, engine="numpy"), rows.iloc[0]
        array = chips.array(np.full((400, 250), target_us), bound=25, name=str(target_us))
        dice, target = array.core.bank.dice(1), np.full((1, 1, 1, 1), target_us * 1e-6)
        assert_matches(PCM().program(target, dice) * 1e6, first.prog_mean_uS, first.prog_std_uS)
        assert_matches(PCM().drift_exponent(target, dice), first.nu_mean, first.nu_std)
        for row in rows.sort_values("t_s").itertuples():
            chips.advance(row.t_s - chips.age_s)
            assert_matches(array.read(), row.read_mean_uS, row.read_std_uS)


def test_full_scale_cells_follow_the_published_equations():
    chips = hwsim.hardware(PLAIN, mapping="unsigned").build()
    array = chips.array(np.ones((200, 200)))
    flicker = 0.0088 * np.sqrt(np.log(20 / 500e-9))
    assert_matches(array.read(), 1, np.hypot((0.26348 + 1.9650 - 1.1731) / 25, flicker))
    chips.advance(2e4)
    decades = np.log(1000)
    expected = np.exp(-0.049 * decades + (0.008 * decades) ** 2 / 2)
    assert array.read().mean() == pytest.approx(expected, rel=2e-3)


def test_an_age_before_the_first_read_reads_as_the_first():
    chips = PLAIN.build(2)
    array = chips.array(np.eye(4))
    fresh = array.read()
    chips.advance("19 s")
    assert_array_equal(array.read(), fresh)


def slope(array, weights):
    return (array.read() * weights).sum(axis=(-2, -1)) / (weights * weights).sum()


@pytest.mark.parametrize("mapping", ["differential", "offset"])
def test_compensation_restores_outputs_whose_weights_sum_to_zero(mapping):
    half = np.random.default_rng(0).uniform(0.3, 1, (32, 48))
    weights = np.vstack([half, -half])
    slopes = []
    for compensated in (False, True):
        design = hwsim.hardware(PLAIN, drift_compensation=compensated, mapping=mapping)
        chips = design.build(3)
        array = chips.array(weights)
        chips.advance("1 day")
        slopes.append(slope(array, weights))
    assert (slopes[0] < 0.72).all()
    assert_allclose(slopes[1], 1, atol=0.04)


@pytest.mark.parametrize("adc", [{"bits": 2}, {"bits": 4, "range": 10}])
def test_a_coarse_adc_does_not_upset_compensation(adc):
    weights = np.random.default_rng(1).normal(size=(64, 64))
    chips = hwsim.hardware(PLAIN, drift_compensation=True, adc=adc).build()
    array = chips.array(weights)
    chips.advance("1 year")
    assert slope(array, weights) == pytest.approx(1, abs=0.04)


def test_each_tile_is_compensated_for_its_own_age():
    weights = np.random.default_rng(2).uniform(0.3, 1, (400, 2))
    chips = hwsim.hardware(PLAIN, drift_compensation=True, tile=[400, 1]).build()
    array = chips.array(weights)
    chips.advance("1 year")
    array.write(weights[:, 1], column=1)
    assert_allclose(array.read().sum(axis=0), weights.sum(axis=0), rtol=0.02)


def test_one_gain_over_mixed_ages_restores_the_mean_and_overshoots_on_new_cells():
    weights = np.ones((400, 2))
    chips = hwsim.hardware(PLAIN, drift_compensation=True).build()
    array = chips.array(weights)
    chips.advance("1 year")
    array.write(weights[:, 1], column=1)
    old = np.exp(-0.049 * np.log(chips.age_s / 20))
    assert_allclose(array.read().mean(axis=0), np.array([old, 1]) * 2 / (1 + old), rtol=0.02)


def test_drift_counts_from_each_cells_last_write():
    chips = hwsim.hardware(PLAIN, mapping="unsigned").build()
    array = chips.array(np.full((2, 2000), 0.5), bound=1)
    chips.advance(2e6)
    array.update([0, 1], np.ones(2000), 0.25)
    chips.advance(2e3)
    expected = [0.5 * 1e5**-0.049, 0.75 * 100**-0.049]
    assert_allclose(array.read().mean(axis=1), expected, rtol=0.015)


def test_reads_beyond_the_measurements_are_counted_on_each_chip():
    chips = PLAIN.build(2)
    array = chips.array(np.eye(3))
    chips.advance("1 day")
    array.forward(np.ones((5, 3)))
    assert_array_equal(array.events()["extrapolated_reads"], [0, 0])
    chips.advance("1 day")
    array.write(np.eye(3), where=[True, False])
    array.forward(np.ones((5, 3)))
    array.backward(np.ones(3))
    assert_array_equal(array.events()["extrapolated_reads"], [0, 6])


def test_a_window_other_than_the_fitted_one_is_extrapolated():
    array = hwsim.hardware("pcm", cell={"g_max": "5 uS"}).build().array(np.eye(3))
    array.forward(np.ones(3))
    assert array.events()["extrapolated_reads"] == 1
