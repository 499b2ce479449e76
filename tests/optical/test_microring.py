import numpy as np
import pytest

import hwsim
from hwsim.optical.rings import Bank

WEIGHTS = np.random.default_rng(0).uniform(-1, 1, (16, 200))


def rings(weights, chips=None, **keys):
    made = hwsim.hardware(kind="microring", **keys).build(chips, engine="numpy")
    return made, made.array(weights, bound=1)


def missed(**keys):
    """The error in drop minus through, for weights from -0.8 to 0.8."""
    return 0.8 * (rings(WEIGHTS, weight_range=0.8, **keys)[1].read() - WEIGHTS)


def rms(values):
    return np.sqrt((values**2).mean())


def test_a_ring_is_a_lorentzian_and_its_neighbour_drops_a_little_more():
    lone = Bank(1, 8).through(np.array([[0, 0.5, 1]]))
    np.testing.assert_allclose(1 - 2 * lone, [[1, 0, -0.6]], atol=1e-12)
    pair = Bank(2, 8).through(np.array([0.5, 0.5]))
    np.testing.assert_allclose(1 - 2 * pair, [0.003448, 0.004425], atol=1e-6)


@pytest.mark.parametrize(("spacing", "expected"), [(8, 0.012), (16, 0.0030)])
def test_crosstalk_raises_the_weights_until_the_bank_is_calibrated(spacing, expected):
    plain = missed(spacing=spacing)
    assert rms(plain) == pytest.approx(expected, rel=0.15)
    assert plain.mean() > 0
    assert np.abs(missed(spacing=spacing, crosstalk_correction=True)).max() < 1e-9


def test_warming_lowers_the_weights():
    warmed = missed(spacing=8, crosstalk_correction=True, temperature={"offset": "10 mK"})
    assert rms(warmed) == pytest.approx(0.0085, rel=0.15)
    assert warmed.mean() < 0
    assert np.abs(warmed).max() < 0.013


def test_drift_builds_up_from_the_last_write():
    chips, array = rings(WEIGHTS, temperature={"drift": "0.01 K/hour"})
    chips.advance("2 hour")
    array.write(WEIGHTS[:, 0], column=0)
    warmed = rings(WEIGHTS, temperature={"offset": 0.02})[1].read()
    np.testing.assert_allclose(array.read()[:, 1:], warmed[:, 1:], atol=1e-12)
    np.testing.assert_allclose(array.read()[:, 0], WEIGHTS[:, 0], atol=1e-12)


def test_a_chip_has_one_temperature_at_a_time():
    chips, array = rings(np.zeros((2, 2)), chips=2000, temperature={"noise": 0.01})
    now = array.read()
    np.testing.assert_array_equal(chips.array(np.zeros((2, 2))).read(), now)
    assert np.ptp(now, axis=(1, 2)).max() == 0
    # At half a linewidth the weight falls by 2 per linewidth.
    assert now.std() == pytest.approx(2 * 0.01 * 0.07 / 0.155 / 0.8, rel=0.05)
    chips.advance("1 s")
    assert abs(np.corrcoef(now[:, 0, 0], array.read()[:, 0, 0])[0, 1]) < 0.08


def test_heater_steps_and_trimming_errors_move_a_weight_along_its_slope():
    # The slope of a lone ring is -16 u / (1 + 4 u²)², where u² = (1 - w) / (1 + w) / 4.
    u = np.sqrt((1 - 0.8 * WEIGHTS) / (1 + 0.8 * WEIGHTS)) / 2
    slope = rms(16 * u / (1 + 4 * u * u) ** 2)
    stepped = missed(spacing=8, crosstalk_correction=True, heater_bits=8)
    assert rms(stepped) == pytest.approx(slope * 4 / 255 / np.sqrt(12), rel=0.05)
    assert rms(missed(resonance_error=0.002)) == pytest.approx(slope * 0.002, rel=0.05)


def test_a_heater_warms_its_neighbours_on_the_same_bus_only():
    held = rings(np.zeros((4, 1)), thermal_crosstalk=0.1, tile=[3, 1])[1].read()[:, 0]
    u = 0.5 + 0.05 * np.array([1, 2, 1, 0])
    np.testing.assert_allclose(0.8 * held, 2 / (1 + 4 * u * u) - 1, atol=1e-12)


@pytest.mark.parametrize(("spacing", "reach"), [(4, -0.73), (5, -0.82), (8, -0.93)])
def test_weights_near_minus_one_are_out_of_reach(spacing, reach):
    furthest = 1 - 2 * Bank(16, spacing).through(np.full(16, spacing / 2))
    assert furthest.max() == pytest.approx(reach, abs=0.006)
    with pytest.raises(hwsim.InputError, match=r"weight_range: .* is out of reach"):
        rings(WEIGHTS, spacing=spacing, weight_range=0.01 - reach)


@pytest.mark.parametrize("spacing", [3, 4])
@pytest.mark.parametrize("period", [None, 16])
def test_close_channels_are_rescaled_and_nothing_is_clipped(spacing, period):
    keys = {"free_spectral_range": period and period * spacing * 0.155e-9, "spacing": spacing}
    weights = np.hstack([np.sign(WEIGHTS), -np.ones((16, 1))])
    array = rings(weights, crosstalk_correction=True, **keys)[1]
    np.testing.assert_allclose(array.read(), weights, atol=1e-9)


def test_inputs_beyond_the_channel_limit_go_to_further_tiles():
    keys = {"spacing": 8, "free_spectral_range": "18.2 nm", "crosstalk_correction": True}
    assert hwsim.hardware(kind="microring", **keys).channels == 14
    weights = WEIGHTS.T[:30, :3]
    for tile, banks in ((None, 3), ([64, 64], 3), ([5, 64], 6)):
        array = rings(weights, tile=tile, **keys)[1]
        np.testing.assert_allclose(array.forward(np.ones(30)), weights.sum(axis=0), atol=1e-9)
        assert array.events()["conversions"] == 3 * banks


def test_the_last_ring_reaches_round_to_the_first_channel():
    u = np.array([0.5, 0.5, 0.5])
    through = Bank(3, 8, finesse=24).through(u)
    np.testing.assert_allclose(through, through[1])
    assert through[1] == pytest.approx(Bank(3, 8).through(u)[1])


def test_a_zero_weight_carries_the_shot_noise_of_all_its_light():
    y = rings(np.zeros((16, 1)), photons_per_mac=10)[1].forward(np.ones((20000, 16)))
    assert y.std() == pytest.approx(np.sqrt(160) / 10 / 0.8, rel=0.03)


@pytest.mark.parametrize(("fault", "value"), [("stuck_high", 1), ("stuck_low", 2 / 65 - 1)])
def test_a_stuck_ring_stays_at_one_end_of_its_travel(fault, value):
    held = 0.8 * rings(np.zeros((50, 50)), faults={fault: 0.1})[1].read()
    struck = np.abs(held) > 1e-9
    assert struck.mean() == pytest.approx(0.1, rel=0.15)
    np.testing.assert_allclose(held[struck], value)


def test_a_ring_stuck_anywhere_ignores_writes():
    array = rings(WEIGHTS, faults={"stuck_ring": 0.1})[1]
    before = array.read()
    array.write(-WEIGHTS)
    same = array.read() == before
    assert same.mean() == pytest.approx(0.1, rel=0.15)
    assert len(np.unique(before[same])) == same.sum()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"heater_bits": 8}, "heater_bits needs spacing"),
        ({"free_spectral_range": "18 nm"}, "free_spectral_range needs spacing"),
        ({"spacing": 200, "free_spectral_range": "18 nm"}, "more than the free spectral range"),
        ({"spacing": 1}, "spacing"),
        ({"temperature": {"offset": "1 degC"}}, "temperature.offset"),
    ],
)
def test_banks_that_cannot_be_built_are_refused(keys, message):
    with pytest.raises(hwsim.InputError, match=message):
        hwsim.hardware(kind="microring", **keys)
