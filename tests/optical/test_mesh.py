import numpy as np
import pytest
from scipy.stats import ortho_group, unitary_group

import hwsim
from hwsim.optical import decompose, phase_settings
from hwsim.optical.circuit import Circuit
from hwsim.optical.interferometer import transfer
from hwsim.optical.lines import neighbours

PHOTON_J = 6.62607015e-34 * 299792458 / 1550e-9


def mesh(weights, chips=None, **keys):
    return hwsim.hardware(kind="mesh", **keys).build(chips, engine="numpy").array(weights)


def normal(*shape):
    return np.random.default_rng(1).normal(size=shape)


def error(weights, chips=20, **keys):
    missed = mesh(weights, chips, **keys).read() - weights
    return np.sqrt((missed**2).mean() / (weights**2).mean())


def rebuilt(settings):
    first, second = settings.first.matrix(), settings.second.matrix()
    passed = transfer(settings.attenuator_theta, settings.attenuator_phi)[..., 0, 0]
    rank = passed.shape[-1]
    fields = (second[..., :rank] * passed[..., None, :]) @ first[..., :rank, :]
    return fields.swapaxes(-1, -2) * settings.gain[..., None, :]


@pytest.mark.parametrize("pattern", ["clements", "reck"])
@pytest.mark.parametrize("scale", ["array", "column"])
def test_the_phases_that_users_read_out_rebuild_the_weights(pattern, scale):
    weights = normal(9, 5)
    found = rebuilt(phase_settings(mesh(weights, pattern=pattern, scale=scale)))
    np.testing.assert_allclose(found, weights[None, None, None], atol=1e-10)


def test_the_phases_that_users_read_out_are_the_rounded_ones_of_each_tile():
    array = mesh(normal(8, 6), chips=2, phase_bits=5, tile=[4, 3])
    settings = phase_settings(array)
    steps = settings.first.phi * 32 / (2 * np.pi)
    np.testing.assert_allclose(steps, np.rint(steps), atol=1e-5)
    found = rebuilt(settings).real.swapaxes(2, 3).reshape(2, 8, 6)
    np.testing.assert_allclose(found, array.read(), atol=1e-4)


def test_only_a_mesh_has_phases():
    with pytest.raises(hwsim.InputError, match="only an array on mesh hardware"):
        phase_settings(hwsim.hardware("float32").build().array(np.eye(2)))


def test_a_real_layer_feels_only_the_noise_of_its_inner_phases():
    # An error in θ rotates two real fields by half of it. All others are in quadrature.
    weights = ortho_group.rvs(16, random_state=0) * np.linspace(1, 0.999, 16)
    assert error(weights, phase_noise=0.01) == pytest.approx(0.01 * np.sqrt(15 / 2), rel=0.1)


def test_rounded_phases_err_as_phase_noise_of_the_same_size():
    weights = normal(32, 32)
    noise = error(weights, phase_noise=2 * np.pi / (2**8 * np.sqrt(12)))
    assert error(weights, phase_bits=8) == pytest.approx(noise, rel=0.2)


def test_splitter_errors_are_fixed_and_phase_noise_is_drawn_when_a_tile_is_programmed():
    weights = normal(6, 6)
    for keys, moved in (({"splitter_error": 0.02}, False), ({"phase_noise": 0.02}, True)):
        array = mesh(weights, tile=[6, 3], **keys)
        before = array.read()
        array.write(weights[:, 4], column=4)
        change = np.abs(array.read() - before)
        assert change[:, :3].max() == 0
        assert (change[:, 3:].min() > 0) == moved


def test_splitter_errors_follow_their_law_in_the_field_and_are_second_order_in_its_real_part():
    weights, circuit = ortho_group.rvs(16, random_state=0), Circuit("clements", 16, 16)
    errors = 0.02 * normal(40, 2, circuit.interferometers)
    fields = circuit.matrix(circuit.design(weights)[0], errors, 0)
    found = np.sqrt((np.abs(fields - weights) ** 2).sum(axis=2).mean())
    assert found == pytest.approx(0.02 * np.sqrt(2 * 2 * 15), rel=0.1)
    doubled = error(weights, splitter_error=0.02) / error(weights, splitter_error=0.01)
    assert doubled == pytest.approx(4, rel=0.05)


@pytest.mark.parametrize("pattern", ["clements", "reck"])
@pytest.mark.parametrize("shape", [(4, 4), (16, 16), (20, 7)])
def test_correction_cuts_the_error_of_a_layer(shape, pattern):
    keys = {"splitter_error": 0.02, "pattern": pattern}
    corrected = error(normal(*shape), splitter_correction=True, **keys)
    assert corrected < 0.2 * error(normal(*shape), **keys)


def test_corrected_attenuators_pass_their_singular_values():
    circuit, errors = Circuit("clements", 1, 1), np.array([[0.05], [-0.02]])
    phases = np.array([1.2, -0.6 - np.pi / 2, 0, 0])
    assert circuit.matrix(circuit.corrected(phases, errors), errors, 0) == pytest.approx(
        np.sin(0.6)
    )


@pytest.mark.parametrize(("n", "expected"), [(8, 0.12), (16, 0.28), (32, 0.58)])
def test_thermal_crosstalk_grows_with_the_mesh(n, expected):
    targets = unitary_group.rvs(n, size=20, random_state=0)
    circuit, phases = Circuit("clements", n, n), decompose(targets)
    packed = circuit.pack(phases, (np.zeros((20, n)),) * 2, phases)
    warmed = circuit.unpack(packed + 0.005 * neighbours(packed, circuit.joined))[0]
    found = np.sqrt((np.abs(warmed.matrix() - targets) ** 2).sum(axis=2).mean())
    assert found == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("weights", [normal(9, 12), np.eye(8)], ids=["random", "identity"])
@pytest.mark.parametrize("share", [0.005, 0.1])
def test_crosstalk_is_undone_by_heaters_that_only_heat(weights, share):
    keys = {"thermal_crosstalk": share, "crosstalk_correction": True}
    assert error(weights, thermal_crosstalk=share) > 0.05
    assert error(weights, **keys) < 1e-10
    settings = phase_settings(mesh(weights, **keys))
    assert min(settings.first.phi.min(), settings.second.theta.min()) >= 0


def test_even_loss_costs_light_and_no_accuracy():
    weights, keys = normal(2, 2), {"power": 1e4 * PHOTON_J, "read_time": 1}
    assert error(weights, loss_db=2) < 1e-10
    noise = [mesh(weights, loss_db=db, **keys).forward(np.ones((500, 2))).std(0) for db in (0, 2)]
    np.testing.assert_allclose(noise[1] / noise[0], 10 ** (3 * 2 / 20), rtol=1e-3)


def test_homodyne_noise_is_half_a_photon_amplitude_and_the_receiver_adds_to_it():
    keys = {"power": 400 * PHOTON_J, "read_time": 1}
    receiver = {"receiver_noise": 100, "local_oscillator": 1e4 * PHOTON_J}
    weights, x = np.diag([3.0, 1.0]), np.ones((20000, 2))
    np.testing.assert_allclose(mesh(weights, **keys).forward(x).std(0), 3 * 0.5 / 20, rtol=0.02)
    # The oscillator's own shot noise is 100 electrons too.
    both = mesh(weights, **keys, **receiver).forward(x).std(0)
    np.testing.assert_allclose(both, np.sqrt(2) * 3 * 0.5 / 20, rtol=0.02)


def test_photons_per_mac_counts_the_light_that_interferes_at_the_detectors():
    weights, x = np.abs(normal(12, 4)), np.random.default_rng(0).random((5000, 12))
    array = mesh(weights, photons_per_mac=3)
    array.calibrate(x)
    per_unit = 0.25 / (array.forward(x) - x @ weights).var()
    assert per_unit * ((x @ weights) ** 2).sum(axis=1).mean() / 48 == pytest.approx(3, rel=0.03)


def test_a_mesh_stuck_in_the_bar_state_mixes_nothing():
    held = mesh(normal(4, 4), faults={"stuck_high": 1}).read()
    np.testing.assert_allclose(held, np.linalg.norm(normal(4, 4), 2) * np.eye(4), atol=1e-12)


@pytest.mark.parametrize("fault", ["stuck_low", "stuck_phase"])
def test_a_stuck_shifter_spoils_its_own_tile(fault):
    array = mesh(normal(8, 8), chips=300, tile=[4, 4], faults={fault: 0.01})
    spoilt = np.abs(array.read() - normal(8, 8)).reshape(300, 2, 4, 2, 4).max(axis=(2, 4)) > 1e-9
    assert array.sites()["phase_shifter"] == (2, 2, 40)
    assert spoilt.mean() == pytest.approx(1 - 0.99**40, rel=0.15)


def test_reprogramming_sets_every_heater_of_the_tile():
    array = mesh(normal(8, 8), tile=[4, 4])
    array.update(np.eye(8)[0], np.eye(8)[0], 0.01)
    assert array.events()["phase_writes"] == (4 + 1) * 40


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [(513, {"phase_noise": 0.01}, "at most 512 modes"), (300, {"loss_db": 1}, "would lose 301 dB")],
)
def test_a_mesh_that_cannot_be_built_is_refused(rows, keys, message):
    with pytest.raises(hwsim.InputError, match=message):
        mesh(np.ones((rows, 2)), **keys)


def test_thermal_noise_needs_an_oscillator_to_compare_with():
    with pytest.raises(hwsim.InputError, match="receiver_noise needs local_oscillator"):
        hwsim.hardware(kind="mesh", photons_per_mac=1, receiver_noise=40)
