import numpy as np
import pytest

import hwsim
from hwsim.optical import correlator, crystal

PHOTON_J = 6.62607015e-34 * 299792458 / 1550e-9


def build(chips=None, **keys):
    return hwsim.hardware(kind="holographic", **keys).build(chips, engine="numpy")


def normal(*shape):
    return np.random.default_rng(1).normal(size=shape)


def error(found, wanted):
    return np.sqrt((np.abs(found - wanted) ** 2).mean() / (wanted**2).mean())


@pytest.mark.parametrize(("count", "slow"), [(10, 0.60), (100, 0.91), (1000, 0.985)])
def test_the_schedule_leaves_each_hologram_an_equal_share(count, slow):
    equal = crystal.amplitudes(crystal.equalising_times(count, 10, 10), 10, 10)
    np.testing.assert_allclose(equal * count, 1, rtol=1e-9)
    uneven = crystal.amplitudes(crystal.equalising_times(count, 10, 50), 10, 50)
    np.testing.assert_allclose(uneven, uneven[0], rtol=1e-9)
    assert uneven[0] * count / 5 == pytest.approx(slow, abs=0.005)


@pytest.mark.parametrize("count", [10, 20, 40])
def test_efficiency_falls_with_the_square_of_the_holograms(count):
    chips = build(m_number=0.5, power=1e6 * PHOTON_J, read_time=1)
    y = chips.array(np.ones((4, count))).forward(np.ones((2000, 4)))
    # The input matches each page, so each output gets that share of the four sources' photons.
    detected = (0.5 * y.mean() / y.std()) ** 2
    assert detected / 4e6 == pytest.approx((0.5 / count) ** 2, rel=0.04)


def test_a_strong_crystal_diffracts_no_more_light_than_there_is():
    chips = build(m_number=100, power=1e4 * PHOTON_J, read_time=1)
    y = chips.array(np.ones((4, 5))).forward(np.ones((4000, 4)))
    assert 5 * (0.5 * y.mean() / y.std()) ** 2 == pytest.approx(4e4, rel=0.04)


def test_equal_exposures_leave_the_first_hologram_weakest():
    held = build(exposure="0.1 s").array(np.ones((1, 100))).read()[0]
    assert (held[0] / held[-1]) ** 2 == pytest.approx(0.13807, abs=1e-5)
    assert held.mean() == pytest.approx(1)


def test_rewriting_one_hologram_fades_the_others_in_its_crystal():
    array = build(2, rewrite="changed", tile=[3, 5]).array(np.ones((3, 10)))
    array.write(np.ones(3), column=1, where=[True, False])
    array.update(np.ones(3), -np.eye(10)[[2, 3]].sum(axis=0), 0.5, where=[True, False])
    first = [0.8 * 0.6, 0.6, 0.5, 0.5, 0.8 * 0.6]
    np.testing.assert_allclose(array.read()[:, 0], [first + [1] * 5, [1] * 10])
    np.testing.assert_array_equal(array.events()["exposures"], [13, 10])


def test_recording_everything_again_costs_the_whole_schedule():
    array = build().array(np.ones((3, 10)))
    array.write(np.ones(3), column=1)
    np.testing.assert_allclose(array.read(), 1)
    events = array.events()
    assert (events["exposures"], events["crystal_wipes"]) == (20, 2)
    assert events["exposure_s"] == pytest.approx(2 * 10 * (5 + np.log(10)))


@pytest.mark.parametrize("per_read", [1e-2, 1e-4])
def test_reading_erases_however_the_reads_are_batched(per_read):
    keys = {"read_time": 1, "read_intensity": 10 * per_read}
    whole, pieces = (build(**keys).array(np.ones((2, 2))) for _ in range(2))
    y = whole.forward(np.ones((100, 2)))
    np.testing.assert_allclose(y[:, 0], 2 * np.exp(-per_read * np.arange(100)), rtol=1e-3)
    runs = [pieces.forward(np.ones((n, 2))) for n in (1, 9, 33, 57)]
    np.testing.assert_allclose(np.concatenate(runs), y)
    whole.backward(np.ones((50, 2)))
    np.testing.assert_allclose(whole.read(), np.exp(-150 * per_read), rtol=1e-3)
    whole.write(np.ones((2, 2)))
    np.testing.assert_allclose(whole.read(), 1)


def test_reading_erases_only_the_chips_that_read():
    array = build(2, read_time=1, read_intensity=0.1).array(np.ones((2, 2)))
    array.core.forward(np.ones((1, 10, 2)), np.array([True, False]))
    array.core.column(np.ones((1, 10, 2)), 0, np.array([1.0, 0.5]))
    np.testing.assert_allclose(array.read()[:, 0, 0], np.exp([-0.2, -0.05]))


def test_a_filter_fades_along_its_signal():
    taps, signal = normal(3), normal(40)
    y = build(read_time=1, read_intensity=0.1).fir(taps).forward(signal)
    np.testing.assert_allclose(y, np.convolve(signal, taps)[:40] * np.exp(-0.01 * np.arange(40)))


def test_holograms_fade_in_the_dark_from_when_they_were_recorded():
    chips = build(dark_lifetime="1 year")
    chips.advance("3 year")
    array = chips.array(np.ones((2, 2)))
    chips.advance("1 year")
    np.testing.assert_allclose(array.read(), np.exp(-1))


def test_bragg_crosstalk_reaches_the_outputs_beside_it_in_the_same_crystal():
    held = build(bragg_crosstalk=0.1, tile=[2, 3]).array(np.eye(5)[[1, 2]]).read()
    np.testing.assert_allclose(held, [[0.1, 1, 0.1, 0, 0], [0, 0.1, 1, 0, 0]], atol=1e-15)


def test_scatter_is_a_fixed_share_of_full_scale():
    array = build(10, scatter=0.01).array(np.zeros((30, 30)), bound=2)
    before = array.read()
    assert before.std() == pytest.approx(0.02, rel=0.03)
    array.write(np.ones((30, 30)))
    np.testing.assert_allclose(array.read() - 1, before, atol=1e-12)


def test_the_page_rounds_and_floors_the_amplitudes():
    chips = build(page={"amplitude_levels": 5, "phase_levels": 2, "contrast": 100})
    held = chips.array([[1, -0.6, 0.3, -0.05, 0]]).read()
    np.testing.assert_allclose(held, [[1, -0.5, 0.25, -0.1, 0.1]])


def test_the_ideal_correlator_convolves():
    signal, taps = normal(100), normal(109)[100:]
    found = build().fir(taps).forward(signal)
    np.testing.assert_allclose(found, np.convolve(signal, taps)[:100], atol=1e-12)


def test_phase_errors_on_the_bins_of_a_filter_halve_in_the_real_part():
    signal, taps = normal(100), normal(109)[100:]
    found = build(300, page={"phase_error": 0.05}).fir(taps).forward(signal)[..., 0]
    assert error(found, np.convolve(signal, taps)[:100]) == pytest.approx(0.035, rel=0.1)
    filters = correlator.spectra(taps[None, :, None], 9) * np.exp(0.05j * normal(300, 9, 1))
    assert error(correlator.responses(filters, 9)[..., 0], taps) == pytest.approx(0.05, rel=0.1)


def test_the_aperture_cuts_off_the_high_frequencies_of_a_filter():
    taps = normal(16, 2, 3)
    held = build(page={"aperture": 0.5}).fir(taps).read()
    found, wanted = np.fft.rfft(held, axis=0), np.fft.rfft(taps, axis=0)
    np.testing.assert_allclose(found[:5], wanted[:5], atol=1e-12)
    np.testing.assert_allclose(found[5:], 0, atol=1e-12)


def test_a_dead_pixel_takes_a_weight_from_an_array_and_a_frequency_from_a_filter():
    chips = build(200, faults={"dead_pixel": 0.1})
    assert (chips.array(np.ones((20, 20))).read() == 0).mean() == pytest.approx(0.1, rel=0.05)
    gains = np.fft.fft(chips.fir(np.eye(15)[0]).read()[..., 0, 0]).real
    # Homodyne detection averages each frequency with its negative.
    assert set(np.unique(gains.round(9))) == {0, 0.5, 1}
    assert gains.mean() == pytest.approx(0.9, abs=0.015)


@pytest.mark.parametrize("per_read", [1e-7, 1e-3])
def test_settling_erases_by_every_column_that_it_reads(per_read, engine):
    keys = {"read_time": 1, "read_intensity": 10 * per_read, "photons_per_mac": 1e4}
    array = hwsim.hardware(kind="holographic", **keys).build(engine=engine).array(np.ones((8, 8)))
    for _ in range(3):
        array.settle(np.ones((1000 if per_read < 1e-3 else 10, 8)))
    reads = array.events()["column_reads"]
    assert array.read()[0, 0] == pytest.approx(np.exp(-reads * per_read), abs=1e-3)
    assert array.read()[0, 0] < 0.999
