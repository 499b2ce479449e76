"""What all the optical kinds promise alike."""

import copy

import numpy as np
import pytest

import hwsim

KINDS = ["free-space", "mesh", "microring", "holographic"]
COHERENT = ["mesh", "holographic"]
PHOTON_J = 6.62607015e-34 * 299792458 / 1550e-9

rng = np.random.default_rng(0)
MATRICES = {
    "identity": np.eye(6),
    "permutation": np.eye(7)[rng.permutation(7)],
    "rank one": np.outer(rng.normal(size=6), rng.normal(size=5)),
    "zero": np.zeros((4, 5)),
    "tall": rng.normal(size=(11, 3)),
    "wide": rng.normal(size=(2, 9)),
    "one by one": np.array([[-2.5]]),
}
# Besides the bare kinds, designs that are exact although their whole model is at work.
EXACT = [{"kind": kind} for kind in KINDS] + [
    {"kind": "free-space", "encoding": "bias", "contrast": 7},
    {"kind": "mesh", "phase_noise": 1e-15},
    {"kind": "mesh", "phase_noise": 1e-15, "pattern": "reck"},
    {"kind": "microring", "spacing": 5, "crosstalk_correction": True, "drop_loss_db": 1},
    {"kind": "holographic", "erase_time": 50, "m_number": 1},
]


def normal(*shape, seed=1):
    return np.random.default_rng(seed).normal(size=shape)


def program(weights, chips=None, engine="numpy", **keys):
    return hwsim.hardware(**keys).build(chips, engine=engine).array(weights)


@pytest.mark.parametrize("keys", EXACT, ids=str)
@pytest.mark.parametrize("tile", [None, [4, 2], [1, 1]], ids=str)
@pytest.mark.parametrize("name", MATRICES)
def test_ideal_optics_is_exact_in_both_directions(keys, tile, name):
    weights = MATRICES[name]
    array = program(weights, tile=tile, **keys)
    x, d = normal(5, weights.shape[0]), normal(5, weights.shape[1])
    np.testing.assert_allclose(array.forward(x), x @ weights, atol=1e-10)
    np.testing.assert_allclose(array.backward(d), d @ weights.T, atol=1e-10)
    np.testing.assert_allclose(array.read(), weights, atol=1e-10)


@pytest.mark.parametrize("keys", EXACT, ids=str)
@pytest.mark.parametrize("scale", ["array", "tile", "column"])
def test_ideal_optics_learns_exactly_on_each_chip(keys, scale):
    mask = normal(5, 5) > -1
    design = hwsim.hardware(tile=[3, 2], scale=scale, **keys)
    array = design.build(5, engine="numpy").array(np.zeros((5, 5)), bound=30, mask=mask)
    x, d, where = normal(5, 5, 5), normal(5, 5, 5, seed=2), np.arange(5) != 2
    array.update(x, d, 0.5, where=where)
    array.write(x[:, 0], column=np.arange(5))
    wanted = 0.5 * x.swapaxes(1, 2) @ d * where[:, None, None]
    wanted[np.arange(5), :, np.arange(5)] = x[:, 0]
    np.testing.assert_allclose(array.forward(x), x @ (wanted * mask), atol=1e-9)
    np.testing.assert_allclose(array.backward(d), d @ (wanted * mask).swapaxes(1, 2), atol=1e-9)


@pytest.mark.parametrize("keys", EXACT, ids=str)
@pytest.mark.parametrize("bias", ["digital", "array"])
def test_ideal_optics_filters_exactly(keys, bias):
    taps, signal = normal(4, 3, 2), normal(30, 3)
    chips = hwsim.hardware(bias=bias, tile=[5, 2], **keys).build(engine="numpy")
    wanted = [sum(np.convolve(signal[:, i], taps[:, i, j])[:30] for i in range(3)) for j in (0, 1)]
    found = chips.fir(taps, bias=[0.5, -1]).forward(signal)
    np.testing.assert_allclose(found, np.add(np.transpose(wanted), [0.5, -1]), atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("light", ["photons_per_mac", "power"])
@pytest.mark.parametrize("calibrated", [False, True])
def test_a_hundred_times_the_photons_gives_a_tenth_of_the_noise(kind, light, calibrated, engine):
    weights, x = normal(12, 8), normal(2000, 12)
    noise = []
    for photons in (5, 500):
        level = {light: photons * (PHOTON_J * 100 if light == "power" else 1), "read_time": 1}
        array = program(weights, engine=engine, kind=kind, tile=[5, 5], **level)
        if calibrated:
            array.calibrate(x)
        noise.append((array.forward(x) - x @ weights).std())
    assert noise[0] / noise[1] == pytest.approx(10, rel=0.04)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("calibrated", [False, True])
def test_the_light_level_is_the_same_however_it_is_given(kind, calibrated):
    weights, x = normal(8, 6), np.ones((10000, 8))
    path = {"kind": kind, "quantum_efficiency": 0.8, "transmission": 0.25}
    counted = program(weights, photons_per_mac=50, **path)
    if calibrated:
        counted.calibrate(x)
    noise = counted.forward(x).std(axis=0)
    per_source = counted.events()["emitted_photons"] / x.size
    powered = program(weights, power=per_source * PHOTON_J / 1e-9, read_time="1 ns", **path)
    np.testing.assert_allclose(powered.forward(x).std(axis=0), noise, rtol=0.01)
    assert powered.events()["emitted_photons"] == pytest.approx(per_source * x.size)
    assert counted.events()["detected_photons"] == 50 * 48 * 10000
    # No passive multiplier can pass more light than it is given.
    assert per_source * x.size * 0.8 * 0.25 >= 50 * 48 * 10000 * (1 - 1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_the_noise_of_a_source_is_common_to_the_detectors_that_it_lights(kind, engine):
    weights = np.array([[1.0, -1.0, 0.0], [0.0, 0.0, 1.0]])
    array = program(weights, engine=engine, kind=kind, intensity_noise=-150, read_time="1 ns")
    y = array.forward(np.ones((20000, 2)))
    np.testing.assert_allclose(y.std(axis=0), 7.07e-4 / (1 + (kind in COHERENT)), rtol=0.03)
    np.testing.assert_allclose(np.corrcoef(y.T)[0], [1, -1, 0], atol=0.03)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in COHERENT])
def test_thermal_noise_does_not_depend_on_the_signal(kind):
    keys = {
        "kind": kind,
        "photons_per_mac": 1000,
        "current_noise": "10 pA/Hz^0.5",
        "read_time": "1 ns",
    }
    array = program(np.ones((1, 1)), **keys)
    array.calibrate([1.0])
    bright, dark = array.forward(np.ones((20000, 1))), array.forward(np.zeros((20000, 1)))
    assert bright.std() == pytest.approx(dark.std(), rel=0.02)
    # A ring's full-scale weight is 0.8 of the light, and a clear pixel's is all of it.
    assert dark.std() == pytest.approx(1396 / (800 if kind == "microring" else 1000), rel=0.02)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("fault", "axis"), [("dead_source", 2), ("dead_detector", 1)])
def test_a_dead_port_silences_its_line_on_its_own_tile(kind, fault, axis):
    weights = np.ones((8, 8))
    array = program(weights, chips=100, kind=kind, tile=[4, 4], faults={fault: 0.2})
    change = (array.read() - weights).reshape(100, 2, 4, 2, 4)
    struck = np.abs(change) > 1e-9
    assert np.ptp(change, axis=2 * axis).max() < 1e-9
    # Either photodiode of a ring bank carries light; a positive weight lights one rail of a mask.
    both_rails = kind == "microring" and fault == "dead_detector"
    assert struck.mean() == pytest.approx(0.36 if both_rails else 0.2, rel=0.12)
    assert (struck[:, 0, :, 0] != struck[:, 1, :, 1]).any()
    np.testing.assert_allclose(array.backward(np.eye(8)), array.read().swapaxes(1, 2), atol=1e-9)


def exercise(preset, chips, engine="numpy"):
    faults = dict.fromkeys(hwsim.hardware(preset).FAULT_SITES, 0.02)
    made = hwsim.hardware(preset, faults=faults, tile=[3, 3], adc=None).build(chips, engine=engine)
    array = made.array(normal(4, 4), bound=4)
    x = normal(4, 4, 4)[made.chips]
    array.update(x, x, 0.05, where=np.array([True, False, True, True])[made.chips])
    array.write(x[:, 0], column=np.arange(4)[made.chips])
    made.advance("1 day")
    return np.concatenate([array.forward(x), array.backward(x), array.read()], axis=1)


@pytest.mark.parametrize("preset", KINDS)
def test_a_chip_is_the_same_in_any_population_and_on_both_engines(preset, engine):
    all_four = exercise(preset, 4)
    for chip in range(4):
        alone = exercise(preset, range(chip, chip + 1), engine)
        np.testing.assert_allclose(alone[0], all_four[chip], atol=1e-4)


@pytest.mark.parametrize("preset", KINDS)
def test_release_and_copying_change_no_result(preset):
    chips = hwsim.hardware(preset).build(2, engine="numpy")
    array, x = chips.array(normal(6, 5)), normal(3, 6)
    array.calibrate(x)
    array.forward(x)
    twin = copy.deepcopy(array)
    chips.release()
    np.testing.assert_array_equal(array.forward(x), twin.forward(x))


@pytest.mark.parametrize("preset", KINDS)
@pytest.mark.parametrize("size", [0, 1e-30])
def test_weights_near_zero_read_finite_and_small(preset, size, engine):
    chips = hwsim.hardware(preset).build(2, engine=engine)
    array = chips.array(size * normal(6, 5), bound=1)
    assert np.abs(array.forward(normal(50, 6))).max() < 1
    assert all(np.isfinite(count).all() for count in array.events().values())


@pytest.mark.parametrize("preset", KINDS)
def test_a_chip_that_diverges_stops_no_other(preset):
    array = program(normal(4, 4), chips=2, preset=preset)
    x = np.stack([np.full((1, 4), np.nan), np.ones((1, 4))])
    array.core.update(x, x, 0.01)
    y = array.core.forward(np.ones((1, 1, 4)))
    assert np.isnan(y[0]).all()
    assert np.isfinite(y[1]).all()


@pytest.mark.parametrize("kind", KINDS)
def test_modulators_detectors_and_reprogrammed_tiles_are_counted(kind):
    array = program(normal(6, 4), kind=kind, tile=[3, 2])
    array.forward(np.ones((5, 6)))
    array.forward(-np.ones(6))
    array.write(np.zeros(6), column=3)
    passes = 6 if kind in COHERENT else 7
    events = array.events()
    assert events["modulations"] == passes * 6 * 2
    assert events["detections"] == passes * 4 * 2 * 2
    assert events["tile_programs"] == 4 + 2
    assert set(hwsim.hardware(kind=kind).FAULT_SITES.values()) == set(array.sites())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"photons_per_mac": 1, "power": "1 mW", "read_time": 1}, "both set the light"),
        ({"power": "1 mW"}, "power needs read_time"),
        ({"intensity_noise": -150}, "intensity_noise needs read_time"),
        ({"intensity_noise": 150, "read_time": 1}, "intensity_noise"),
        ({"intensity_noise": -60, "read_time": "1 ns"}, "Gaussian"),
        ({"receiver_noise": 40}, "need a light level"),
        ({"power": "1 V", "read_time": 1}, "power: wrong unit"),
        ({"wavelength": 1550}, "wavelength"),
        ({"photons_per_mac": 0}, "photons_per_mac"),
    ],
)
def test_light_that_makes_no_sense_is_refused(kind, keys, message):
    with pytest.raises(hwsim.InputError, match=message):
        hwsim.hardware(kind=kind, **keys)
