import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model, preprocessing, svm
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import hwsim

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RAW, KIND = load_wine(return_X_y=True)
X = preprocessing.scale(RAW)
NAMES, TWO = np.array(["red", "white", "rosé"])[KIND], np.where(KIND == 1, 7, -3)
QUICK = {"hidden_layer_sizes": (7, 5), "max_iter": 30, "random_state": 0}
SCALED = make_pipeline(
    preprocessing.RobustScaler(), preprocessing.MinMaxScaler(), linear_model.LogisticRegression()
)
MODELS = {
    "perceptron, text labels": (MLPClassifier(**QUICK), X, NAMES),
    "perceptron, two classes": (MLPClassifier(activation="tanh", **QUICK), X, TWO),
    "perceptron, regression": (MLPRegressor(activation="logistic", **QUICK), X, X[:, 0]),
    "perceptron, two targets": (MLPRegressor(activation="identity", **QUICK), X, X[:, :2]),
    "logistic, two classes": (linear_model.LogisticRegression(), X, TWO),
    "ridge classifier": (linear_model.RidgeClassifier(fit_intercept=False), X, NAMES),
    "linear support vectors": (svm.LinearSVC(), X, KIND),
    "least squares": (linear_model.LinearRegression(), X[:, 1:], KIND),
    "one column of targets": (linear_model.LinearRegression(), X[:, 1:], X[:, :1]),
    "after scalers": (SCALED, RAW, NAMES),
}


@pytest.mark.parametrize("case", MODELS)
def test_it_predicts_and_scores_as_the_estimator_does(case, tmp_path):
    estimator, x, y = MODELS[case]
    hwsim.from_sklearn(estimator.fit(x, y)).save(tmp_path / "saved")
    network, expected = hwsim.load(tmp_path / "saved"), estimator.predict(x)
    assert network.predict(x).shape == expected.shape
    assert network.predict(x).tolist() == expected.tolist() or np.allclose(
        network.predict(x), expected
    )
    scores = network.deploy("int16", chips=2, calibration=x).score(x, y)
    np.testing.assert_allclose(scores, [estimator.score(x, y)] * 2, atol=0.006)


@pytest.mark.parametrize("case", [name for name in MODELS if name.startswith("perceptron")])
def test_fine_tuning_goes_on_from_the_imported_weights(case):
    estimator, x, y = MODELS[case]
    estimator.fit(x, y)
    barely = hwsim.from_sklearn(estimator, learning_rate=1e-9).fit(x, y)
    assert barely.score(x, y) == pytest.approx(estimator.score(x, y), abs=1e-5)
    tuned = hwsim.from_sklearn(estimator, learning_rate=0.05, momentum=0.9, epochs=60).fit(x, y)
    assert tuned.score(x, y) > 0.9


def test_columns_in_another_order_are_refused():
    table = pd.DataFrame(X[:, :3], columns=["a", "b", "c"])
    network = hwsim.from_sklearn(linear_model.LogisticRegression().fit(table, KIND))
    assert network.score(table, KIND) > 0.7
    with pytest.raises(hwsim.InputError, match="in that order"):
        network.predict(table[["b", "a", "c"]])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "model.pkl", "not a str"),
        (MLPClassifier, "not fitted"),
        (lambda: DecisionTreeClassifier().fit(X, KIND), "not a multilayer perceptron"),
        (lambda: linear_model.PoissonRegressor().fit(X, KIND), "does more than apply"),
        (lambda: svm.SVC(kernel="linear").fit(X, KIND), "does more than apply"),
        (lambda: MLPClassifier(**QUICK).fit(X, X[:, :2] > 0), "does more than apply"),
        (lambda: make_pipeline(PCA(), svm.LinearSVC()).fit(X, KIND), "not a plain scaler"),
    ],
)
def test_what_cannot_be_reproduced_is_refused(make, message):
    with pytest.raises(hwsim.InputError, match=message):
        hwsim.from_sklearn(make())


@pytest.mark.parametrize("unit", [1e-9, 1e9, 1e18])
def test_features_in_any_unit_pass_through_a_scaler_unharmed(unit):
    X = np.random.default_rng(0).normal(3, 1, (40, 3))
    pipeline = make_pipeline(preprocessing.StandardScaler(), linear_model.Ridge())
    pipeline.fit(unit * X, X @ [1, -1, 2])
    found = hwsim.from_sklearn(pipeline).predict(unit * X)
    np.testing.assert_allclose(found, pipeline.predict(unit * X), rtol=1e-12)
