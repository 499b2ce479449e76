"""The quantizers, the self-organising map and counterpropagation."""

import numpy as np
import pytest

import hwsim
from hwsim.data import Dataset, load
from hwsim.paradigms import (
    LVQ1,
    CounterpropagationClassifier,
    CounterpropagationRegressor,
    LearningVectorQuantizer,
    SelfOrganisingMap,
)

DIGITS = load("digits")
TRAIN = DIGITS.X[:1200] / 16, DIGITS.y[:1200]
TEST = DIGITS.X[1200:] / 16, DIGITS.y[1200:]


def distances(x, prototypes):
    return np.square(x[:, None] - prototypes).sum(axis=2)


def test_thirty_prototypes_quantise_the_digits():
    net = LearningVectorQuantizer(units=30, steps=12_000).fit(TRAIN[0])
    apart = distances(TRAIN[0], net.prototypes())
    assert apart.min(axis=1).mean() <= 2.0
    np.testing.assert_array_equal(net.labels_, apart.argmin(axis=1))


def test_lvq1_classifies_the_digits():
    assert LVQ1(units_per_class=3, steps=12_000).fit(*TRAIN).score(*TEST) >= 0.88


def test_lvq1_draws_a_right_winner_in_and_pushes_a_wrong_one_away():
    net = LVQ1(units_per_class=1, learning_rate=0.5).partial_fit([[0], [8]], [0, 1], [0, 1])
    np.testing.assert_allclose(net.partial_fit([[2]], [0]).prototypes(), [[1], [8]])
    np.testing.assert_allclose(net.partial_fit([[6]], [0]).prototypes(), [[1], [9]])


def ordered_chains(make):
    rows = (np.random.default_rng(seed).random((4000, 1)) for seed in range(20))
    steps = (np.diff(make(seed).fit(x).prototypes()[:, 0]) for seed, x in enumerate(rows))
    return sum((step > 0).all() or (step < 0).all() for step in steps)


def test_a_chain_falls_into_order_but_not_without_its_neighbourhood():
    assert ordered_chains(lambda s: SelfOrganisingMap(grid=20, steps=4000, random_state=s)) >= 18
    alone = ordered_chains(lambda s: LearningVectorQuantizer(units=20, steps=4000, random_state=s))
    assert alone == 0


def test_the_map_follows_kohonens_equations():
    x = np.random.default_rng(0).random((90, 5))
    net = SelfOrganisingMap(grid=(3, 4), steps=70).partial_fit(x[:20])
    w, places = net.prototypes(), np.array([(i, j) for i in range(3) for j in range(4)])
    for t in range(20, 90):
        done = min(t / 70, 1)
        rate, radius = 0.5 * (0.01 / 0.5) ** done, 2 * (0.5 / 2) ** done
        apart = distances(places, places)[distances(x[t : t + 1], w).argmin()]
        w = w + rate * np.exp(-apart / (2 * radius**2))[:, None] * (x[t] - w)
    np.testing.assert_allclose(net.partial_fit(x[20:]).prototypes(), w, atol=1e-12)
    np.testing.assert_array_equal(net.positions(), places)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (LearningVectorQuantizer(learning_rate=1.5), "learning_rate"),
        (SelfOrganisingMap(grid=()), "grid"),
        (SelfOrganisingMap(grid=(3, 0)), "grid"),
    ],
)
def test_impossible_parameters_are_named(model, cause):
    with pytest.raises(hwsim.InputError, match=cause):
        model.fit(TRAIN[0])


def test_counterpropagation_makes_a_table_of_a_sine():
    x, grid = np.random.default_rng(0).random((10_000, 1)), np.linspace(0, 1, 1001)[:, None]
    net = CounterpropagationRegressor(units=20, steps=10_000).fit(x, np.sin(2 * np.pi * x))
    outputs = net.predict(grid)
    assert 0.06 <= np.sqrt(np.mean((outputs - np.sin(2 * np.pi * grid)) ** 2)) <= 0.08
    assert len(np.unique(outputs)) <= 20


def test_counterpropagation_classifies_the_digits():
    assert CounterpropagationClassifier(units=30, steps=12_000).fit(*TRAIN).score(*TEST) >= 0.86


@pytest.mark.parametrize("hardware", ["float64", {"kind": "fixed", "bits": 22}])
def test_the_full_form_recalls_either_side_from_the_other(hardware):
    x = np.random.default_rng(0).random((500, 1))
    net = CounterpropagationRegressor(full=True, steps=3000).fit(x, 5 * x[:, 0] ** 2 + 1)
    net, grid = net.deploy(hardware), np.linspace(0.3, 0.95, 50)
    np.testing.assert_allclose(net.predict(grid[:, None]), 5 * grid**2 + 1, atol=0.25)
    np.testing.assert_allclose(net.inverse(5 * grid**2 + 1)[:, 0], grid, atol=0.04)


def test_the_full_classifier_draws_a_typical_digit():
    net = CounterpropagationClassifier(full=True, steps=3000).fit(*TRAIN)
    means = np.array([TRAIN[0][TRAIN[1] == digit].mean(axis=0) for digit in range(10)])
    assert distances(net.inverse(range(10)), means).argmin(axis=1).tolist() == list(range(10))
    with pytest.raises(hwsim.InputError, match="not among the classes"):
        net.inverse([10])


def test_the_forward_only_form_has_no_inverse():
    with pytest.raises(hwsim.InputError, match="full=True"):
        CounterpropagationRegressor(steps=9).fit([[0], [1]], [0, 1]).inverse([1])


def test_quantising_needs_no_labels():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(300, 3)) + 0.01 * rng.standard_normal((300, 3))
    task = LearningVectorQuantizer.task(Dataset("corners", x))
    task.fit(model := task.model({"steps": 2000}))
    assert [metric.name for metric in task.metrics] == ["distortion"]
    assert task.measure(model, ["distortion"])["distortion"].mean() < 0.1
    task.fit(one := task.model({"units": 1, "steps": 2000}))
    assert task.measure(one, ["distortion"])["distortion"].mean() == pytest.approx(1, abs=0.03)
