"""Learning in place: pulse trains, their devices, Tiki-Taka and mixed precision."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import hwsim

VARIED = {"step_spread": 0.3, "step_noise": 0.3, "bound_spread": 0.3, "asymmetry_spread": 0.1}
DEVICES = ["constant-step", "soft-bounds"]
RULES = ["sgd", "tiki-taka", "mixed-precision"]


def pulsed(weights, chips=None, engine="auto", keys=None, mask=None, **pulses):
    design = hwsim.hardware(kind="analog", pulses=pulses, **(keys or {}))
    return design.build(chips, engine=engine).array(weights, bound=1, mask=mask)


def give(array, pulses):
    """Exactly this many pulses to every device, at a step of 0.01."""
    rows, columns = array.shape
    array.update(np.ones(rows), np.ones(columns), 0.01 * pulses * (1 - 1e-9))


@pytest.mark.parametrize("balance", [True, False])
@pytest.mark.parametrize("shorten", [True, False])
def test_the_mean_update_is_the_outer_product(balance, shorten, engine):
    x, d = np.array([1.0, -0.5, 0.0]), np.array([0.6, -0.2])
    array = pulsed(np.zeros((3, 2)), 4000, engine, balance=balance, shorten=shorten, step_noise=0.3)
    array.update(x, d, -0.0051)
    assert_allclose(array.read().mean(axis=0), -0.0051 * np.outer(x, d), atol=1e-4)


def test_coincidences_are_binomial_and_shared_along_a_line(engine):
    array = pulsed(np.zeros((2, 2)), 6000, engine, train=10, shorten=False, step=0.01)
    array.update(np.ones(2), np.ones(2), 0.025)  # every bit fires with a chance of 1/2
    counts = np.rint(array.read() / 0.01).reshape(-1, 4).astype(int)
    seen = np.bincount(np.minimum(counts[:, 0], 6))
    expected = np.diff(stats.binom.cdf([-1, 0, 1, 2, 3, 4, 5, 10], 10, 0.25)) * len(counts)
    assert stats.chisquare(seen, expected).pvalue > 1e-3
    assert_allclose(np.corrcoef(counts.T)[0], [1, 1 / 3, 1 / 3, 0], atol=0.04)
    assert_array_equal(array.events()["update_pulses"], counts.sum(axis=1))


def test_an_update_beyond_the_train_saturates_and_is_counted(engine):
    array = pulsed(np.zeros((1, 1)), engine=engine, train=32, step=0.01)
    array.update([1], [1], 5.0)
    assert array.read().item() == pytest.approx(0.32)
    assert array.events()["clipped_updates"] == 1


def test_soft_bounds_are_approached_geometrically(engine):
    array = pulsed(np.zeros((1, 1)), engine=engine, device="soft-bounds", step=0.01, asymmetry=0.2)
    for _ in range(4):
        give(array, 25)
    assert array.read().item() == pytest.approx(1 - (1 - 0.012) ** 100, abs=1e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_steps_taken_at_once_are_distributed_as_steps_taken_one_by_one(device, engine):
    array = pulsed(np.full((60, 61), 0.3), None, engine, device=device, step=0.01, step_noise=0.3)
    give(array, -20)
    weights = np.full(4000, 0.3)
    for noise in np.random.default_rng(0).normal(size=(20, 4000)):
        weights -= 0.01 * (1 + 0.3 * noise) * (1 + weights if device == "soft-bounds" else 1)
    assert stats.ks_2samp(array.read().ravel(), weights).pvalue > 1e-3


def test_balanced_pulses_pull_a_soft_device_to_its_symmetry_point():
    array = pulsed(np.full((1, 1), -0.8), device="soft-bounds", step=0.01, asymmetry=0.3)
    array.update(np.ones((800, 1)), np.tile([[1.0], [-1.0]], (400, 1)), 0.01 * (1 - 1e-9))
    assert array.read().item() == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("mapping", ["differential", "offset"])
def test_weights_stay_within_each_devices_own_bounds(device, mapping, engine):
    array = pulsed(
        np.ones((20, 20)), 2, engine, {"mapping": mapping}, device=device, step=0.2, **VARIED
    )
    _, _, high, low = array.core.devices.table.swapaxes(0, 1)
    assert high.std() == pytest.approx(0.3, rel=0.1)
    assert_allclose(array.read(), np.minimum(high, 1), atol=1e-6)
    array.write(-np.ones((20, 20)))
    assert_allclose(array.read(), np.maximum(low, -1), atol=1e-6)
    rng = np.random.default_rng(1)
    for _ in range(5):
        array.update(rng.normal(size=(3, 20)), rng.normal(size=(3, 20)), 1.0, decay=0.1)
        assert ((array.read() >= low - 1e-6) & (array.read() <= high + 1e-6)).all()
        assert array.core.conductances().min() > -1e-11


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("shape", [(5, 5), (67, 259)])
def test_a_chip_learns_the_same_alone_and_on_either_engine(device, rule, shape, engine):
    def learn(numbers, engine):
        rng, mine = np.random.default_rng(2), slice(numbers.start, numbers.stop)
        mask = rng.random(shape) < 0.8
        keys = {"update": {"every": 1 if rule == "sgd" else 2}}
        array = pulsed(
            np.zeros(shape), numbers, engine, keys, mask, device=device, rule=rule, **VARIED
        )
        for step in range(4):
            x, d = (rng.normal(size=(5, 5, n))[mine] for n in shape)
            array.update(x, d, 0.02, decay=0.05 * step, where=(np.arange(5) != step)[mine])
        assert not array.read()[:, ~mask].any()
        return array.read()[-1], array.events()["update_pulses"][-1]

    together, alone = learn(range(4), "numpy"), learn(range(3, 4), engine)
    if rule == "sgd" or engine == "numpy":
        assert alone[1] == pytest.approx(together[1], abs=3)
    # Rounding may tip a rare bit of a train that is made from a reading.
    assert np.mean(np.abs(alone[0] - together[0]) > 1e-5) < 1e-3


@pytest.mark.parametrize("rule", RULES)
def test_decay_shrinks_the_weights_on_average(rule):
    array = pulsed(np.full((50, 50), 0.5), rule=rule, step=0.01)
    for _ in range(30):
        array.update(np.zeros(50), np.zeros(50), 0.1, decay=0.01)
    tolerance = 0.01 if rule == "mixed-precision" else 0.002  # its register owes up to a step
    assert array.read().mean() == pytest.approx(0.5 * 0.99**30, abs=tolerance)


def test_mixed_precision_keeps_what_is_less_than_a_step():
    array, seen = pulsed([[0.0]], rule="mixed-precision", step=0.1), []
    for _ in range(7):
        array.update([1], [-1], 0.035)
        seen.append(array.read().item())
    assert_allclose(seen, [0, 0, -0.1, -0.1, -0.1, -0.2, -0.2], atol=1e-6)
    assert array.events()["update_pulses"] == 2


def test_tiki_taka_passes_on_one_row_at_a_time():
    array = pulsed(np.zeros((3, 1)), rule="tiki-taka", step=0.01, gamma=0.5, transfer_rate=1)
    give(array, 20)  # A is 0.2 throughout, and 0.2 of its first row goes to C
    assert_allclose(array.read()[:, 0], [0.1 + 0.04, 0.1, 0.1], atol=0.0101)
    assert_allclose(array.forward(np.eye(3)), array.read(), atol=1e-6)
    assert_allclose(array.backward([1.0]), array.read()[:, 0], atol=1e-6)
    array.write(np.zeros((3, 1)))
    assert not array.read().any()


def test_tiki_taka_passes_a_row_on_at_the_learning_rate_whatever_the_batch():
    for batch in (1, 10):
        array = pulsed(np.zeros((1, 1)), 500, rule="tiki-taka", step=0.01, gamma=0)
        array.update(np.ones((batch, 1)), np.ones((batch, 1)), 0.3 / batch)
        assert_allclose(array.read().mean(), 0.3 * 0.3, rtol=0.05)


def test_trained_cells_drift_from_their_last_pulse_and_step_from_where_they_are():
    chips = hwsim.hardware(kind="analog", cell="pcm", pulses={"step": 0.01}).build()
    array = chips.array(np.full((2, 3000), 0.6), bound=1)
    chips.advance(2e6)
    array.update([0, 1], np.ones(3000), 0.2 * (1 - 1e-9))
    old = 0.6 * 1e5**-0.049
    assert_allclose(array.read().mean(axis=1), [old, old + 0.2], rtol=0.015)
    chips.advance(2e3)
    assert_allclose(array.read().mean(axis=1), [old, (old + 0.2) * 100**-0.049], rtol=0.015)


@pytest.mark.parametrize("rule", RULES)
def test_a_signal_that_is_not_finite_ruins_its_own_chip_alone(rule, engine):
    core = pulsed(np.zeros((2, 2)), 2, engine, rule=rule).core
    core.update(np.array([[[1.0, 1]], [[np.nan, 1]]]), np.ones((1, 1, 2)), 0.01)
    assert_array_equal(np.isnan(core.read()).any(axis=(1, 2)), [False, True])


def regression_error(**pulses):
    """How far noisy least squares ends from the true weights, on each of eight chips."""
    rng = np.random.default_rng(3)
    true = rng.uniform(-0.6, 0.6, (8, 4))
    array = pulsed(np.zeros((8, 4)), 8, step=0.002, step_noise=0.3, **pulses)
    for _ in range(500):
        x = rng.normal(size=(4, 8))
        d = x @ true + rng.normal(size=(4, 4)) - array.forward(x)
        array.update(x, d, 0.004)
    return np.sqrt(((array.read() - true) ** 2).mean(axis=(1, 2)))


def test_tiki_taka_recovers_most_of_what_asymmetry_costs_plain_descent():
    asymmetric = {"device": "soft-bounds", "asymmetry_spread": 0.3}
    symmetric, plain = regression_error(), regression_error(**asymmetric)
    tiki_taka = regression_error(rule="tiki-taka", **asymmetric)
    assert plain.min() > 2 * symmetric.max()
    assert tiki_taka.mean() - symmetric.mean() < 0.4 * (plain.mean() - symmetric.mean())


@pytest.mark.parametrize(
    ("preset", "keys", "message"),
    [
        ("pcm", {"pulses": {}}, 'scale = "array"'),
        ("capacitor", {"pulses": {}}, "cell.levels.*cell.refresh"),
        ("pulsed", {"update.every": 2}, "update.every"),
        ("pulsed", {"pulses.gamma": 0}, "gamma does nothing"),
        ("pulsed", {"pulses.train": 33}, "train"),
    ],
)
def test_settings_that_pulses_cannot_honour_are_refused(preset, keys, message):
    with pytest.raises(hwsim.InputError, match=message):
        hwsim.hardware(preset, **keys)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("rate", [3e-5, 3e-4, 3e-2])
@pytest.mark.parametrize("family", [":cpu", ":gpu"])
def test_the_kernel_agrees_with_numpy_however_few_lines_fire(device, rate, family, opencl):
    x, d = np.random.default_rng(4).uniform(-1, 1, (2, 6, 300))
    design = hwsim.hardware(kind="analog", pulses={"device": device, **VARIED})
    ours, kernels = (
        design.build(2, **engine).array(np.zeros((71, 300)))
        for engine in ({"engine": "numpy"}, {"engine": opencl, "device": family})
    )
    for array in (ours, kernels):
        array.update(x[:, :71], d, rate)
    assert_array_equal(kernels.events()["update_pulses"], ours.events()["update_pulses"])
    assert ours.events()["update_pulses"].min() > 100
    assert_allclose(kernels.read(), ours.read(), atol=1e-5)
