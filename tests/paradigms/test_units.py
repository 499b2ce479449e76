"""Results do not depend on the units that the data come in."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import hwsim
from hwsim.paradigms import (
    LVQ1,
    BackpropagationClassifier,
    BackpropagationRegressor,
    FIRNetwork,
    Perceptron,
)

X, Y = load_iris(return_X_y=True)
MICRO = 2.0**-20  # a power of two, so that the rounding is the same


@pytest.mark.parametrize("preset", ["pcm", "free-space"])
def test_small_sums_are_not_taken_for_ties(preset):
    array = hwsim.hardware(preset).build(chips=3).array(np.eye(3))
    np.testing.assert_array_equal(array.winner(MICRO * np.eye(3)), [[0, 1, 2]] * 3)


@pytest.mark.parametrize("model", [LVQ1(steps=50), Perceptron(fit_intercept=False, epochs=1)])
def test_a_network_learns_and_recalls_alike_on_small_inputs(model):
    model = clone(model).set_params(hardware="pcm", engine="numpy")
    plain, small = (model.fit(x, Y).predict(x) for x in (X, MICRO * X))
    np.testing.assert_array_equal(small, plain)
    assert len(set(plain)) > 1


def test_large_weights_do_not_make_an_imported_networks_classes_tie():
    theirs = LogisticRegression(max_iter=500).fit(X, Y)
    theirs.coef_ /= MICRO
    ours = hwsim.from_sklearn(theirs).deploy("pcm", calibration=MICRO * X)
    assert ours.score(MICRO * X, Y) > 0.8


@pytest.mark.parametrize("paradigm", [BackpropagationClassifier, BackpropagationRegressor])
@pytest.mark.parametrize("scale", [1e-6, 1e-2])
def test_backpropagation_learns_from_faint_features(paradigm, scale):
    assert paradigm(epochs=40).fit(scale * X, Y).score(scale * X, Y) > 0.9


def test_a_constant_channel_is_not_blown_up_by_its_rounding_error():
    frames = np.column_stack([np.full(len(X), 0.1), X[:, 0]])
    network = FIRNetwork(hidden=3, taps=2, epochs=2).fit(frames, X[:, 1])
    np.testing.assert_allclose(network.predict(np.float32(frames)), network.predict(frames), 1e-5)
