import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine, make_friedman1, make_moons
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import hwsim
from hwsim.data import load
from hwsim.paradigms import BackpropagationClassifier, BackpropagationRegressor

DIGITS = load("digits")
TRAIN, TEST = ((DIGITS.X[rows] / 16, DIGITS.y[rows]) for rows in (slice(1200), slice(1200, None)))
TEXTBOOK = {
    "activation": "logistic",
    "loss": "squared-error",
    "start": 0.3,
    "batch_size": 1,
    "learning_rate": 0.5,
    "anneal": False,
}


@parametrize_with_checks([BackpropagationClassifier(epochs=8), BackpropagationRegressor(epochs=8)])
def test_it_keeps_scikit_learns_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("loss", ["squared-error", "cross-entropy"])
def test_a_step_follows_the_gradient_of_central_differences(loss):
    X, y = np.random.default_rng(0).uniform(-1, 1, (3, 3)), np.arange(3)
    keys = {"hidden": (4, 3), "loss": loss, "batch_size": 3, "learning_rate": 1.0, "epochs": 1}
    network = BackpropagationClassifier(**TEXTBOOK | keys).fit(X, y)

    def held():
        cores = network.cores_.values()
        return [np.vstack([core.read()[0], core.read_bias()]) for core in cores]

    def cost(layers):
        a = X
        for weights in layers:
            u = a @ weights[:-1] + weights[-1]
            a = 1 / (1 + np.exp(-u))
        if loss == "squared-error":
            return np.square(a - np.eye(3)).sum() / 6
        return np.mean(np.log(np.exp(u).sum(axis=1)) - np.diag(u))

    before = held()
    network.partial_fit(X, y)
    for weights, after in zip(before, held(), strict=True):
        slope, start = np.zeros_like(weights), weights.copy()
        for place in np.ndindex(weights.shape):
            for step in (1e-5, -1e-5):
                weights[place] = start[place] + step
                slope[place] += cost(before) / (2 * step)
            weights[place] = start[place]
        assert np.linalg.norm(start - after - slope) < 1e-6 * np.linalg.norm(slope)


@pytest.mark.parametrize("seed", range(5))
def test_its_defaults_learn_the_digits(seed):
    assert BackpropagationClassifier(random_state=seed).fit(*TRAIN).score(*TEST) >= 0.91


@pytest.mark.long
def test_the_textbook_rule_learns_the_digits():
    score = BackpropagationClassifier(epochs=30, **TEXTBOOK).fit(*TRAIN).score(*TEST)
    print(f"test accuracy {score:.3f}")
    assert score >= 0.91


@pytest.mark.long
def test_the_textbook_rule_repeats_gorman_and_sejnowskis_sonar_result(shared):
    table = pd.read_csv(shared / "data" / "sonar.csv")
    X, y = table.drop(columns="label").to_numpy(), table["label"].to_numpy()
    keys = TEXTBOOK | {"hidden": 12, "learning_rate": 2.0, "margin": 0.2, "epochs": 300}
    scores = []
    for train, test in KFold(13, shuffle=True, random_state=0).split(X):
        network = BackpropagationClassifier(**keys).fit(X[train], y[train])
        scores.append([network.score(X[rows], y[rows]) for rows in (train, test)])
    print(f"train and test accuracy {np.mean(scores, axis=0)}")
    assert (np.mean(scores, axis=0) >= [0.98, 0.78]).all()


def test_errors_within_the_margin_teach_nothing():
    network = BackpropagationClassifier(hidden=4).fit(X := np.eye(3), y := ["a", "b", "c"])
    before = network.weights()
    np.testing.assert_equal(network.set_params(margin=0.2).partial_fit(X, y).weights(), before)
    assert (
        network.set_params(margin=0.0).partial_fit(X, y).weights()["output"] != before["output"]
    ).all()


@pytest.mark.parametrize(
    ("network", "data", "least"),
    [
        (BackpropagationClassifier(), load_wine(return_X_y=True), 0.93),
        (BackpropagationClassifier(), make_moons(400, noise=0.1, random_state=0), 0.97),
        (BackpropagationRegressor(hidden=(100, 50)), make_friedman1(900, random_state=0), 0.85),
    ],
    ids=["unscaled", "curved", "wide"],
)
def test_its_defaults_suit_other_data(network, data, least):
    folds = KFold(2, shuffle=True, random_state=0)
    assert cross_val_score(network, *data, cv=folds).mean() > least


def test_rescaling_touches_only_features_that_leave_the_unit_range():
    X, y = np.array([[0.5, 100.0, -8.0], [-0.25, 104.0, 2.0]]), [0, 1]
    graph = BackpropagationClassifier(epochs=1).fit(X, y).graph_
    np.testing.assert_allclose(graph.nodes[0].forward({}, X), [[0.5, 0, -1], [-0.25, 1, 0.25]])
    assert BackpropagationClassifier(epochs=1, rescale=False).fit(X, y).graph_.nodes[0].arrays


@pytest.mark.parametrize("preset", ["int8", "pcm", "free-space"])
def test_it_learns_the_digits_on_the_chips(preset):
    network = BackpropagationClassifier(hardware=preset, chips=2, epochs=5).fit(*TRAIN)
    assert (network.score(*TEST) > 0.88).all()
    assert (network.events()["output"]["backward_reads"] == 5 * 1200).all()


def test_a_regressor_answers_in_the_targets_units_on_every_chip():
    X = np.linspace(0, 50, 200)[:, None]
    y = np.hstack([1000 + 30 * np.sin(X / 8), 1e-3 * np.cos(X / 8)])
    deployed = BackpropagationRegressor().fit(X, y).deploy("int8", chips=2)
    assert deployed.predict(X).shape == (2, 200, 2)
    assert (deployed.score(X, y) > 0.97).all()


@pytest.mark.parametrize(
    "keys",
    [
        {"hidden": (4, 0)},
        {"hidden": [10**9]},
        {"hidden": 10**30},
        {"activation": "tan"},
        {"loss": "hinge"},
    ],
)
def test_an_impossible_parameter_is_named(keys):
    with pytest.raises(hwsim.InputError, match=next(iter(keys))):
        BackpropagationClassifier(**keys).fit(*TRAIN)
