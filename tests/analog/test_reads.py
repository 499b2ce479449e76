"""Converters, noise, mismatch and faults, each against what theory says of it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import hwsim


def build(chips=None, engine="auto", **keys):
    return hwsim.hardware(kind="analog", **keys).build(chips, engine=engine)


def quantised(values, bits, span):
    step = span / (2 ** (bits - 1) - 1)
    return step * np.round(np.clip(values, -span, span) / step)


def test_the_signal_path_is_that_of_rasch_2023(engine):
    rng = np.random.default_rng(0)
    weights, x, bias = rng.normal(size=(10, 7)), rng.normal(size=(20, 10)), rng.normal(size=7)
    keys = {"dac": {"bits": 5}, "adc": {"bits": 6, "range": 1.3}, "scale": "column"}
    array = build(engine=engine, tile=[4, 3], **keys).array(weights, bias=bias)
    gamma, expected = np.abs(weights).max(axis=0), bias
    for rows in (slice(0, 4), slice(4, 8), slice(8, 10)):
        alpha = np.abs(x[:, rows]).max(axis=1, keepdims=True)
        sums = quantised(x[:, rows] / alpha, 5, 1) @ (weights[rows] / gamma)
        expected = expected + alpha * gamma * quantised(sums, 6, 1.3)
    assert_allclose(array.forward(x), expected, atol=1e-5)
    assert array.events()["clipped_outputs"] > 0


@pytest.mark.parametrize("mapping", ["differential", "offset"])
@pytest.mark.parametrize("scale", ["array", "tile", "column"])
def test_calibrated_ranges_fit_the_data_and_beat_the_worst_case(mapping, scale):
    rng = np.random.default_rng(1)
    weights = rng.normal(size=(96, 80)) * rng.uniform(0.2, 1, 80)
    x, d = rng.normal(size=(200, 96)), rng.normal(size=(200, 80))
    array = build(mapping=mapping, scale=scale, tile=[64, 64], adc={"bits": 7}).array(weights)

    def errors():
        forward, backward = array.forward(x) - x @ weights, array.backward(d) - d @ weights.T
        return np.array([forward.std(), backward.std()])

    before = errors()
    array.calibrate(x, d)
    assert (errors() < before / 3).all()
    assert array.events()["clipped_outputs"] == 0


def test_a_percentile_range_clips_that_share():
    rng = np.random.default_rng(2)
    weights, x = rng.normal(size=(20, 10)), rng.normal(size=(500, 20))
    array = build(dac={"range": "95%"}, adc={"range": "90%"}).array(weights)
    with pytest.raises(hwsim.InputError, match="calibrate"):
        array.forward(x)
    array.calibrate(x)
    array.forward(x)
    assert array.events()["clipped_inputs"] == pytest.approx(500, abs=2)
    assert array.events()["clipped_outputs"] == pytest.approx(500, abs=2)


def test_bound_management_reads_again_until_nothing_clips():
    array = build(adc={"range": 3, "retries": 4}).array(np.ones((20, 2)))
    assert_allclose(array.forward(np.ones(20)), 20)
    assert (array.events()["conversions"], array.events()["clipped_outputs"]) == (2 * 4, 0)


def test_noise_management_keeps_small_vectors_above_the_noise():
    d = np.full((2000, 4), 1e-4)
    for dac_range, deviation in ((1.0, 0.05), ("vector", 0.05e-4)):
        array = build(output_noise=0.05, dac={"range": dac_range}).array(np.eye(4))
        assert array.backward(d).std() == pytest.approx(deviation, rel=0.04)


def test_an_adc_of_the_lossless_width_loses_nothing():
    rng = np.random.default_rng(3)
    codes, x = rng.integers(0, 256, (20, 6)), rng.integers(0, 16, (30, 20))
    # 20 rows of 1-bit inputs and 2-bit cells count up to 60: 6 bits and a sign.
    keys = {
        "mapping": "unsigned",
        "weight_slicing": {"slices": 4, "bits": 2},
        "input_slicing": True,
        "dac": {"bits": 5, "range": 15},
    }
    exact, short = (
        build(adc={"bits": bits, "range": 21}, **keys).array(codes, bound=255).forward(x)
        for bits in (7, 6)
    )
    assert_allclose(exact, x @ codes, atol=1e-8)
    assert np.abs(short - x @ codes).max() > 1


def test_output_noise_adds_up_over_tiles_in_the_callers_units(engine):
    array = build(engine=engine, output_noise=0.1, tile=[4, 4]).array(np.full((9, 6), 3.0))
    errors = array.forward(np.full((3000, 9), 2.0)) - 54
    assert stats.kstest(errors.ravel() / (0.1 * 3 * 2 * 3**0.5), "norm").pvalue > 1e-3


@pytest.mark.parametrize(("mapping", "deviation"), [("differential", 2**0.5), ("offset", 2)])
def test_read_noise_is_that_of_every_cell_drawn_afresh(mapping, deviation, engine):
    x = np.array([1.0, -0.5, 0.25])
    array = build(engine=engine, mapping=mapping, cell={"read_noise": 0.02}).array(np.eye(3))
    for read in (array.forward, array.backward):
        errors = read(np.tile(x, (5000, 1))) - x
        assert_allclose(errors.std(axis=0), 0.02 * deviation * np.linalg.norm(x), rtol=0.04)
        assert abs(np.corrcoef(errors.T)[0, 1]) < 0.05


def test_pcm_read_noise_grows_as_the_root_of_the_conductance():
    design = {"mapping": "unsigned", "cell": {"model": "pcm", "read_noise": 0.0175}}
    array = build(**design).array([[0.1, 0.5, 1.0]])
    reads = array.forward(np.ones((8000, 1)))
    assert_allclose(reads.std(axis=0), 0.0175 * np.sqrt(array.read()[0]), rtol=0.03)


def test_a_reference_columns_noise_is_shared_by_its_tile_alone():
    array = build(mapping="offset", reference="column", output_noise=0.1, tile=[4, 2])
    reads = array.array(np.ones((4, 4))).forward(np.ones((8000, 4)))
    assert_allclose(np.corrcoef(reads.T)[0], [1, 0.5, 0, 0], atol=0.04)


def test_a_reference_column_cancels_what_a_whole_die_shares():
    zeros = np.zeros((3, 3))
    for reference, cancels in (("column", True), ("digital", False)):
        chips = build(5, mapping="offset", reference=reference, die_spread={"g_max": 0.1})
        assert np.allclose(chips.array(zeros).read(), 0, atol=1e-6) == cancels


def test_the_multiplier_saturates():
    x = np.array([[0.1], [1.0], [3.0]])
    array = build(saturation=2.0, dac={"range": 4.0}).array([[1.0]])
    assert_allclose(array.forward(x), 8 * np.tanh(x / 8), rtol=1e-6)


@pytest.mark.parametrize(
    ("keys", "pair_deviation"),
    [({}, np.hypot(0.020 / 0.03885, 0.02) / 5), ({"overdrive": "0.5 V"}, np.hypot(0.04, 0.02) / 5)],
)
def test_pairs_of_cells_differ_by_pelgroms_law(keys, pair_deviation):
    chips = build(mapping="unsigned", mismatch={"area": "25 um^2", "a_vt": "20 mV*um", **keys})
    array = chips.array(np.ones((10000, 2)))
    gains = array.read()
    assert np.log(gains[:, 0] / gains[:, 1]).std() == pytest.approx(pair_deviation, rel=0.03)
    array.write(np.ones((10000, 2)))
    assert_array_equal(array.read(), gains)


@pytest.mark.parametrize("key", ["g_max", "gain"])
def test_all_the_arrays_of_a_die_share_its_spread(key):
    chips = build(3000, die_spread={key: 0.1})
    first, second = (chips.array(np.ones((2, 2))) for _ in range(2))
    factors = first.read()[:, :1, :1]
    assert_allclose(second.backward(np.eye(2)), np.broadcast_to(factors, (3000, 2, 2)), rtol=1e-6)
    assert stats.kstest(np.log(factors.ravel()) / 0.1, "norm").pvalue > 1e-3


def test_each_line_of_each_tile_has_its_own_amplifier():
    chips = build(
        500,
        tile=[2, 3],
        dac={"range": 1.0},
        mismatch={"amplifier_gain": 0.1, "amplifier_offset": 0.05},
    )
    array = chips.array(np.ones((4, 6)))
    for read, lines, block in ((array.forward, 4, 2), (array.backward, 6, 3)):
        offsets = read(np.zeros(lines))
        assert offsets.std() == pytest.approx(0.05 * 2**0.5, rel=0.05)
        gains = read(np.eye(lines)) - offsets
        assert_allclose(gains[:, 0], gains[:, block - 1], atol=1e-6)
        assert np.log(gains[:, 0] / gains[:, block]).std() == pytest.approx(0.1414, rel=0.05)


def test_stuck_cells_strike_devices_at_their_rates_and_survive_writes():
    def cells(low):
        faults = {"stuck_low": low, "stuck_high": 0.05}
        array = build(4, cell={"g_min": 0.25, "g_max": 0.75}, mapping="offset", faults=faults)
        array = array.array(np.zeros((50, 50)), bound=1)
        array.update(np.ones(50), np.ones(50), 0.25)
        return array.read()

    few, many = cells(0.1), cells(0.2)
    assert set(np.unique(few)) == {-1, 0.25, 1}
    for level, rate in ((-1, 0.1), (1, 0.05)):
        assert stats.binomtest(int((few == level).sum()), few.size, rate).pvalue > 1e-3
    assert_array_equal(many[few != 0.25], few[few != 0.25])


def test_either_device_of_a_pair_can_stick():
    weights = build(faults={"stuck_high": 0.2}).array(np.full((100, 100), 0.5), bound=1).read()
    values, counts = np.unique(weights.round(9), return_counts=True)
    assert_allclose(values, [-0.5, 0, 0.5, 1])
    assert_allclose(counts / weights.size, [0.16, 0.04, 0.64, 0.16], atol=0.015)


def test_a_held_state_is_rounded_to_its_word():
    array = build(state_bits=3).array(np.eye(3))
    assert_allclose(array.hold([0.4, -0.9, 2.0], 1.0), [1 / 3, -1, 1])
    assert_allclose(array.hold([0.4, -0.9, 3.0]), [0, -1, 3])


def test_a_chip_that_diverges_disturbs_no_other():
    reads = []
    for poison in (0.0, np.nan):
        design = hwsim.hardware("pcm", wires={"word": 1, "bit": 1}, verify={"tolerance": 0.05})
        core = design.build(2).array(np.eye(3), bound=2).core
        core.update(np.array([[[1.0, 0, 0]], [[poison, 0, 0]]]), np.ones((1, 1, 3)), 0.1)
        reads.append(core.forward(np.ones((1, 1, 3))))
    assert_array_equal(reads[0][0], reads[1][0])
    assert np.isnan(reads[1][1]).all()
