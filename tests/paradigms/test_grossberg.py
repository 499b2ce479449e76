import numpy as np
import pytest

from hwsim import InputError
from hwsim.paradigms import AdditiveGrossberg, ShuntingGrossberg
from hwsim.paradigms.foundations import Linear
from hwsim.paradigms.stability import check_stability

START = np.array([0.2, 0.4, 0.6, 0.8, 0.5])


def test_an_unconnected_unit_charges_with_a_time_constant_of_one():
    path = AdditiveGrossberg().wire(np.zeros((5, 5))).trajectory(START, steps=100)
    np.testing.assert_allclose(path[-1], 0.632 * START, rtol=0.01)


def test_clamped_weights_tend_to_the_product_of_the_signals():
    net = AdditiveGrossberg(learning_rate=0.3, exposure=5).fit(START)
    signals = np.tanh(START)
    np.testing.assert_allclose(net.weights()["weights"], 3 * np.outer(signals, signals), 1e-9)


@pytest.mark.parametrize("gated", [False, True])
def test_learning_follows_small_euler_steps_of_its_law(gated):
    rows, w = np.array([[1.0, 0, 0.5], [0.2, 2, 0]]), np.zeros((3, 3))
    for s in np.tanh(np.tile(rows, (2, 1)).repeat(2000, axis=0)):
        w += 1e-3 * (-0.4 * (s[:, None] if gated else 1) * w + 0.1 * np.outer(s, s))
    net = AdditiveGrossberg(gated=gated, forgetting=0.4, exposure=2, epochs=2).fit(rows)
    np.testing.assert_allclose(net.weights()["weights"], w, rtol=1e-3)


def test_gated_decay_spares_the_weights_of_a_silent_unit():
    net = AdditiveGrossberg(gated=True).fit([1, 1, 0])
    before = net.weights()["weights"]
    after = net.partial_fit([0, 1, 1]).weights()["weights"]
    np.testing.assert_array_equal(after[0], before[0])
    assert after[1, 0] < 0.8 * before[1, 0]


def test_the_energy_falls_only_with_symmetric_weights():
    rng = np.random.default_rng(0)
    w, inputs = rng.normal(0, 0.5, (16, 16)), rng.normal(size=(4, 16))
    net = AdditiveGrossberg(max_steps=5000)
    symmetric = np.triu(w) + np.triu(w, 1).T
    assert check_stability(net.wire(symmetric, inputs), inputs).energy_rise < 1e-9
    assert check_stability(net.wire(w, inputs), inputs).energy_rise >= 1e-4


@pytest.mark.parametrize("intensity", [0.1, 1, 1000])
def test_without_feedback_a_shunting_field_normalises_its_input(intensity):
    inputs = intensity * START
    field = ShuntingGrossberg(signal=Linear(0), epochs=0, tolerance=1e-9).fit(inputs)
    found = field.recall(inputs)
    np.testing.assert_allclose(found.state, 3 * inputs / (1 + inputs.sum()), 1e-6)
    assert found.outcome == "settled"


@pytest.mark.parametrize("preset", ["float64", "int8", "pcm"])
def test_shunting_activities_keep_within_their_bounds(preset):
    inputs = np.random.default_rng(0).random((4, 5)) ** 8 * [[1], [10], [1e3], [1e5]]
    field = ShuntingGrossberg(floor=0.5, max_steps=100, epochs=0).fit(inputs)
    path = field.deploy(preset, 2).trajectory(inputs, 100)
    assert -0.5 <= path.min() < -0.3
    assert 2 < path.max() <= 3


@pytest.mark.parametrize(
    ("signal", "end"),
    [
        ("linear", [0.16, 0.32, 0.48, 0.64, 0.40]),
        ("square", [0, 0, 0, 2.618, 0]),
        ("saturating", [0.4583] * 5),
    ],
)
def test_the_signal_function_preserves_chooses_or_levels(signal, end):
    field = ShuntingGrossberg(signal=signal, cue="start", epochs=0, max_steps=5000).fit(START)
    np.testing.assert_allclose(field.predict(START), end, atol=1e-3)


def test_a_wired_shunting_field_rests_where_its_equation_does():
    on, off = np.random.default_rng(0).random((2, 5, 5))
    x = ShuntingGrossberg(floor=0.2, tolerance=1e-9).wire(on, off).predict(START)
    s = np.maximum(x, 0) ** 2 / (1 + np.maximum(x, 0) ** 2)
    speed = -x + (3 - x) * (START + s @ on) - (x + 0.2) * (START.sum() - START + s @ off)
    np.testing.assert_allclose(speed, 0, atol=1e-7)


def test_recorded_ranges_leave_room_for_clutter():
    task = ShuntingGrossberg.task()
    task.fit(field := task.model({}))
    assert task.measure(field.deploy("int16"), ["cosine"])["cosine"].min() > 0.99


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: AdditiveGrossberg(gated=True).fit([1, -1]), "gated decay needs"),
        (lambda: AdditiveGrossberg(signal="sqare").fit([1, -1]), "Did you mean 'square'"),
        (lambda: AdditiveGrossberg().wire(np.ones((2, 3))), "must be square"),
        (lambda: ShuntingGrossberg().fit([1, -1]), "at least 0"),
        (lambda: ShuntingGrossberg().wire(np.eye(2), -np.eye(2)), "inhibitory to be at least 0"),
        (lambda: ShuntingGrossberg(cue="start").fit([1, 0]).predict([4, 0]), "above the ceiling"),
    ],
)
def test_input_outside_the_domain_is_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
