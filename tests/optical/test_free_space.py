import numpy as np
import pytest
from scipy import stats

import hwsim

PHOTON_J = 6.62607015e-34 * 299792458 / 1550e-9


def mask(weights, chips=None, engine="numpy", bound=None, **keys):
    design = hwsim.hardware(kind="free-space", **keys)
    return design.build(chips, engine=engine).array(weights, bound=bound)


def uniform(*shape):
    return np.random.default_rng(1).uniform(-1, 1, shape)


def error(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("photons", [0.1, 1, 10, 100])
def test_signal_to_noise_is_the_root_of_the_photons_detected(photons, engine):
    y = mask(np.ones((64, 1)), engine=engine, photons_per_mac=photons).forward(np.ones((20000, 64)))
    assert y.mean() / y.std() == pytest.approx(np.sqrt(64 * photons), rel=0.03)


def test_both_rails_and_their_leakage_add_noise_to_a_sum_of_zero(engine):
    # Each source is divided between two pixels, and a clear one passes 10 photons.
    light = {"power": 20 * PHOTON_J, "read_time": 1}
    weights = np.resize([1.0, -1.0], (64, 1))
    y = mask(weights, engine=engine, contrast=10, **light).forward(np.ones((20000, 64)))
    assert abs(y.mean()) < 0.1
    assert y.var() == pytest.approx(64 * 1.1 / (10 * 0.9**2), rel=0.05)


def test_photons_per_mac_counts_the_leakage_on_both_rails():
    weights = np.resize([1.0, -1.0], (64, 1))
    y = mask(weights, contrast=10, photons_per_mac=11).forward(np.ones((20000, 64)))
    assert y.var() == pytest.approx(64 * 1.1 / (10 * 0.9**2), rel=0.05)


@pytest.mark.parametrize("mean", [0.3, 4, 30])
def test_dim_readings_are_whole_photons_with_poisson_statistics(mean, engine):
    y = mask(np.ones((4, 1)), engine=engine, photons_per_mac=mean / 4).forward(np.ones((30000, 4)))
    counts = y[:, 0] * mean / 4
    np.testing.assert_allclose(counts, np.rint(counts), atol=1e-3)
    values = np.arange(3 * mean + 5)
    found = (np.rint(counts)[:, None] <= values).mean(axis=0)
    assert np.abs(found - stats.poisson.cdf(values, mean)).max() < 1.63 / np.sqrt(30000)


@pytest.mark.parametrize("encoding", ["dual-rail", "bias"])
def test_finite_contrast_costs_no_accuracy_without_noise(encoding):
    weights = uniform(64, 64)
    assert error(mask(weights, contrast=10, encoding=encoding).read(), weights) < 1e-12


@pytest.mark.parametrize("kind", ["liquid-crystal", "micromirror"])
@pytest.mark.parametrize("levels", [16, 256])
@pytest.mark.parametrize(("encoding", "steps"), [("dual-rail", 1), ("bias", 2)])
def test_grey_levels_round_the_weights_without_bias(levels, encoding, steps, kind):
    weights = uniform(64, 64)
    keys = {"levels": levels, "encoding": encoding, "mask": kind, "contrast": 20}
    missed = mask(weights, bound=1, **keys).read() - weights
    expected = steps / ((levels - 1) * np.sqrt(12))
    assert missed.std() == pytest.approx(expected, rel=0.05)
    assert abs(missed.mean()) < 0.05 * expected
    assert np.abs(mask(np.zeros((3, 3)), **keys).read()).max() < 1e-14


def test_crosstalk_has_the_size_of_a_blur_on_both_sides():
    weights = uniform(64, 64)
    assert error(mask(weights, crosstalk=0.02).read(), weights) == pytest.approx(0.087, rel=0.1)


def test_crosstalk_stops_at_the_edge_of_a_tile():
    weights = np.zeros((6, 6))
    weights[2, 3] = 1
    down, across = np.array([0, 0.1, 0.8, 0, 0, 0]), np.array([0, 0, 0, 0.8, 0.1, 0])
    held = mask(weights, crosstalk=0.1, tile=[3, 3]).read()
    np.testing.assert_allclose(held, np.outer(down, across), atol=1e-15)


def test_crosstalk_leaves_a_biased_zero_alone_away_from_the_edge():
    held = mask(np.zeros((5, 6)), crosstalk=0.05, encoding="bias").read()
    np.testing.assert_allclose(held[:, 1:-1], 0, atol=1e-15)
    np.testing.assert_allclose(held[1:-1, [0, -1]], -0.05)


def test_binary_mirrors_hold_three_weights_on_two_rails_and_two_with_a_bias():
    weights = np.array([[1.0, 0.6, 0.3, -0.2, -0.7]])
    np.testing.assert_allclose(mask(weights, mask="micromirror").read(), [[1, 1, 0, 0, -1]])
    biased = mask(weights, mask="micromirror", encoding="bias", contrast=5)
    np.testing.assert_allclose(biased.read(), [[1, 1, 1, -1, -1]])


def test_mirrors_show_a_frame_for_each_bit():
    array = mask(uniform(5, 3), mask="micromirror", levels=16)
    array.forward(np.ones((7, 5)))
    events = array.events()
    assert (events["mask_frames"], events["conversions"]) == (4 * 7, 4 * 7 * 3)


def test_the_noise_of_the_reference_is_common_to_the_outputs(engine):
    # Four columns and the reference each count 16 * 5 * 4 / 5 photons, which stand for 16.
    array = mask(np.zeros((16, 4)), engine=engine, encoding="bias", photons_per_mac=5)
    covariance = np.cov(array.forward(np.ones((20000, 16))).T)
    np.testing.assert_allclose(covariance, 16**2 / 64 * (1 + np.eye(4)), rtol=0.08)


def test_the_reference_cancels_the_noise_of_the_sources():
    keys = {"encoding": "bias", "intensity_noise": -130, "read_time": 1e-9}
    y = mask(np.array([[0.0, 1.0]] * 4), **keys).forward(np.ones((10000, 4)))
    assert y[:, 0].std() < 1e-6
    assert y[:, 1].std() == pytest.approx(2 * np.sqrt(1e-13 / 2e-9), rel=0.03)


@pytest.mark.parametrize(("part", "alike"), [("source", 2), ("detector", 1), ("pixel", None)])
def test_each_part_has_its_own_gain(part, alike):
    held = mask(np.ones((20, 20)), chips=100, nonuniformity={part: 0.05}).read()
    assert held.std() == pytest.approx(0.05, rel=0.05)
    for axis in (1, 2):
        assert (held.std(axis=axis).max() < 1e-12) == (axis == alike)


@pytest.mark.parametrize("encoding", ["dual-rail", "bias"])
def test_calibration_removes_nonuniformity(encoding):
    weights, spreads = uniform(9, 7), {"source": 0.05, "pixel": 0.05, "detector": 0.05}
    keys = {
        "chips": 3,
        "contrast": 30,
        "encoding": encoding,
        "tile": [4, 3],
        "nonuniformity": spreads,
    }
    assert error(mask(weights, **keys).read()[0], weights) > 0.05
    array = mask(weights, **keys, **{"nonuniformity.calibrated": True})
    np.testing.assert_allclose(array.read(), [weights] * 3, atol=1e-12)
    np.testing.assert_allclose(array.backward(np.eye(7)), [weights.T] * 3, atol=1e-12)


def test_calibration_is_paid_for_in_grey_levels():
    weights = uniform(64, 64)
    even = error(mask(weights, levels=64).read(), weights)
    spreads = {"pixel": 0.1, "calibrated": True}
    assert 1.3 < error(mask(weights, levels=64, nonuniformity=spreads).read(), weights) / even < 2


@pytest.mark.parametrize("fault", ["stuck_low", "stuck_high"])
def test_stuck_pixels_strike_at_their_rate_and_survive_writes(fault):
    array = mask(np.ones((40, 50)), chips=5, faults={fault: 0.1})
    struck = array.read() != 1
    assert struck.mean() == pytest.approx(0.1, rel=0.1)
    assert (array.read()[struck] == 0).all()
    assert (struck[0] != struck[1]).any()
    array.write(np.ones((40, 50)))
    np.testing.assert_array_equal(array.read() != 1, struck)


def test_a_dead_pixel_does_not_even_leak():
    held = {
        fault: np.unique(mask(np.ones((30, 30)), contrast=11, faults={fault: 0.3}).read().round(9))
        for fault in ("stuck_low", "dead_pixel")
    }
    np.testing.assert_allclose(held["stuck_low"], [0, 1])
    np.testing.assert_allclose(held["dead_pixel"], [-0.1, 0, 1, 1.1])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"mask": "micromirror", "levels": 12}, "power of two"),
        ({"contrast": 1}, "contrast"),
        ({"nonuniformity": {"pixel": 0.2, "calibrated": True}}, "too large to calibrate"),
    ],
)
def test_a_mask_that_cannot_be_built_is_refused(keys, message):
    with pytest.raises(hwsim.InputError, match=message):
        hwsim.hardware(kind="free-space", **keys)
