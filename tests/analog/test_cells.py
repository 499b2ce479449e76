"""ReRAM, SONOS, floating gates, capacitors and users' own models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import hwsim
from hwsim.analog import Cell, Evidence


def aged(cell, level, age, chips=None, size=150):
    """Single cells at this share of their window, and what they read as at this age."""
    substrate = hwsim.hardware(kind="analog", mapping="unsigned", cell=cell).build(chips)
    array = substrate.array(np.full((size, size), level), bound=1)
    substrate.advance(age)
    return array.read(), array.events()


@pytest.mark.parametrize(
    ("age", "deviation_us", "extrapolated"),
    [("1 s", 2.30, 0), ("1 day", 3.90, 0), ("2 days", 3.85, 0), ("1 year", 3.85, 1)],
)
def test_reram_has_the_published_spread_at_12_microsiemens(age, deviation_us, extrapolated):
    levels, events = aged("reram", 12 / 40, age)
    assert levels.std() * 40 == pytest.approx(deviation_us, rel=0.02)
    assert levels.mean() * 40 == pytest.approx(12, abs=0.1)
    assert events["extrapolated_reads"] == extrapolated


def test_reram_is_interpolated_in_log_time_and_never_negative():
    halfway, _ = aged("reram", 12 / 40, 86400**0.5)
    assert halfway.std() * 40 == pytest.approx((2.30 + 3.90) / 2, rel=0.02)
    assert aged("reram", 0.0, "1 day")[0].min() == 0


@pytest.mark.parametrize(
    ("days", "plateau", "knee"), [(0, 19.89, 176.3), (2.5, 29.885, 196.25), (5, 34.58, 207.3)]
)
@pytest.mark.parametrize("current_na", [100, 1200])
def test_sonos_has_the_published_spread(days, plateau, knee, current_na):
    levels, _ = aged("sonos", current_na / 1600, days * 86400)
    expected = plateau * (1 - np.exp(-current_na / knee))
    assert levels.std() * 1600 == pytest.approx(expected, rel=0.02)


def test_the_sonos_preset_has_the_published_read_noise():
    design = hwsim.hardware("sonos", mapping="unsigned", adc=None, scale="array")
    array = design.build().array([[100, 1600]])
    expected = 12.58 * (1 - np.exp(-array.read()[0] / 215.4))
    assert_allclose(array.forward(np.ones((8000, 1))).std(axis=0), expected, rtol=0.03)


def test_a_floating_gate_loses_a_sixteenth_in_ten_years():
    levels, events = aged("floating-gate", 1.0, "10 years", size=1)
    assert levels.item() == pytest.approx(15 / 16, abs=2e-4)
    assert events["extrapolated_reads"] == 0


def test_a_bake_is_a_longer_wait():
    # 1.1 eV from 300 K to 125 degC is a factor of exp(12765.5 (1/300 - 1/398.15)) = 35,940.
    hot = {"model": "floating-gate", "temperature": "125 degC"}
    baked, events = aged(hot, 1.0, "1 day", size=1)
    assert baked == pytest.approx(aged("floating-gate", 1.0, "35940 days", size=1)[0], abs=1e-5)
    assert events["extrapolated_reads"] == 1


@pytest.mark.parametrize(
    ("subthreshold", "expected"), [(True, 0.1**0.75), (False, 0.1 * 0.75**1.5)]
)
def test_a_floating_gate_reads_differently_when_hot(subthreshold, expected):
    cell = {"model": "floating-gate", "read_temperature": 400, "subthreshold": subthreshold}
    assert aged(cell, 0.1, 0, size=1)[0].item() == pytest.approx(expected)


def test_a_capacitor_droops_at_its_leakage_over_its_capacitance():
    levels, _ = aged("capacitor", 0.8, "0.3 s")
    assert levels.mean() == pytest.approx(0.5, abs=1e-5)
    assert levels.std() == pytest.approx(64.4e-6, rel=0.02)
    hot, _ = aged({"model": "capacitor", "temperature": 309}, 0.8, "0.3 s")
    assert hot.mean() == pytest.approx(0.2, abs=1e-5)
    assert_allclose(aged("capacitor", 0.8, "1 s")[0], 0, atol=1e-12)


def test_paired_capacitors_decay_exponentially():
    levels, _ = aged({"model": "capacitor", "time_constant": "50 s"}, 0.8, "100 s")
    assert levels.mean() == pytest.approx(0.8 * np.exp(-2), rel=1e-4)


def test_refresh_leaves_a_sawtooth_and_is_counted():
    levels, events = aged({"model": "capacitor", "refresh": "100 ms"}, 0.8, "1 day", size=60)
    assert stats.kstest(levels.ravel(), stats.uniform(0.7, 0.1).cdf).pvalue > 1e-3
    assert events["refreshes"] == 864_000


@pytest.mark.parametrize(
    ("cell", "age", "rate"),
    [
        ({"model": "pcm"}, 2e7, lambda left: -np.log(left)),
        ({"model": "floating-gate"}, "1 year", lambda left: 1 - left),
        ({"model": "capacitor"}, "0.1 s", lambda left: 1 - left),
    ],
)
def test_dies_differ_in_how_fast_they_drift(cell, age, rate):
    levels, _ = aged({**cell, "drift_spread": 0.2}, 1.0, age, chips=600, size=12)
    assert np.log(rate(levels.mean(axis=(1, 2)))).std() == pytest.approx(0.2, rel=0.1)


@pytest.mark.parametrize(
    ("model", "key", "age"),
    [("floating-gate", "loss_spread", "1 year"), ("capacitor", "leakage_spread", "0.1 s")],
)
def test_cells_differ_in_how_fast_they_leak(model, key, age):
    levels, _ = aged({"model": model, key: 0.3}, 1.0, age)
    assert np.log(1 - levels).std() == pytest.approx(0.3, rel=0.02)


class Fading(Cell):
    half_life_s: float = 100.0

    EVIDENCE = Evidence(ages_s=(0, 150), conductances=(0, 10e-6))

    def program(self, target, dice):
        return target * (1 + 0.05 * dice.normal("program"))

    def drift(self, written, target, age_s, dice):
        return written * 0.5 ** (age_s / self.half_life_s)


@pytest.mark.parametrize(
    ("level", "age", "extrapolated"), [(0.4, 100, 0), (0.4, 200, 1), (0.5, 100, 1)]
)
def test_a_users_class_is_a_cell_with_its_own_evidence(level, age, extrapolated):
    levels, events = aged({"model": Fading}, level, age)
    assert levels.mean() == pytest.approx(level * 0.5 ** (age / 100), rel=0.01)
    assert levels.std() / levels.mean() == pytest.approx(0.05, rel=0.02)
    assert events["extrapolated_reads"] == extrapolated


@pytest.mark.parametrize("preset", ["pcm", "reram", "sonos", "floating-gate", "capacitor"])
def test_presets_compute_about_the_product_and_release_changes_nothing(preset, engine):
    rng = np.random.default_rng(0)
    weights, x = rng.uniform(-1, 1, (40, 40)), rng.uniform(-1, 1, (40, 40))
    chips = hwsim.hardware(preset).build(3, engine=engine)
    array = chips.array(weights)
    array.calibrate(x)
    chips.advance("1 hour")
    error = (array.forward(x) - x @ weights).std() / (x @ weights).std()
    assert 0.005 < error < 0.2
    held = array.read()
    chips.release()
    assert_array_equal(array.read(), held)
