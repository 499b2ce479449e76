"""Turn scikit-learn's multilayer perceptrons and linear models into graphs."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.network.blueprint import Blueprint
from hwsim.network.curves import Exponential
from hwsim.network.graph import INPUT, Graph, Node
from hwsim.network.heads import Head
from hwsim.network.layers import Dense
from hwsim.network.periphery import Activation, Affine, Softmax
from hwsim.network.routing import Reshape
from hwsim.substrate import hardware
from hwsim.substrate.thresholds import threshold

_SCALERS = (MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler)


def read(estimator: Any) -> tuple[Blueprint, Any]:
    """The blueprint, and the classes if it is a classifier."""
    steps = (
        [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else [estimator]
    )
    *scalers, model = [step for step in steps if step not in (None, "passthrough")]
    if not isinstance(model, BaseEstimator):
        raise InputError(f"expected a scikit-learn estimator, not a {type(model).__name__}")
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"this {type(model).__name__} is not fitted") from None
    layers = _layers(model)
    features = len(layers[0][0])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        gain, offset = _scaling(scalers, features)
        probe = (np.random.default_rng(0).normal(0, 2, (256, features)) - offset) / gain
        expected = estimator.predict(probe)

    nodes: list[Node] = [Affine("rescale", (INPUT,), gain, offset)] if scalers else []
    names = [*(f"hidden{k}" for k in range(1, len(layers))), "output"]
    for name, (weights, _, function) in zip(names, layers, strict=True):
        nodes.append(Dense(name, (nodes[-1].name if nodes else INPUT,), weights.shape[1]))
        if function == "softmax":
            nodes.append(Softmax("softmax", (name,)))
        elif function != "identity":
            curve = Exponential() if function == "exp" else threshold(function)
            nodes.append(Activation(f"{name} activation", (name,), curve, beside=name))
    classes = model.classes_.tolist() if is_classifier(model) else None
    if classes is None and expected.ndim == 1 == layers[-1][0].shape[1]:
        nodes.append(Reshape("prediction", (nodes[-1].name,), ()))
    arrays = {name: layer[:2] for name, layer in zip(names, layers, strict=True)}
    blueprint = Blueprint(Graph(tuple(nodes)), (features,), "float64", arrays)
    if not _agrees(blueprint, classes, probe, expected):
        raise InputError(
            f"this {type(model).__name__} does more than apply its weights (a link function, "
            "clipping, votes or several labels), so hwsim cannot reproduce it"
        )
    return blueprint, classes


def _layers(model: Any) -> list[tuple[Floats, Floats, str]]:
    """Each layer's weights, bias and threshold function."""
    if hasattr(model, "coefs_"):
        functions = [model.activation] * (len(model.coefs_) - 1) + [model.out_activation_]
        return list(zip(model.coefs_, model.intercepts_, functions, strict=True))
    if not (hasattr(model, "coef_") and hasattr(model, "intercept_")):
        raise InputError(f"a {type(model).__name__} is not a multilayer perceptron or linear model")
    weights = np.atleast_2d(model.coef_.toarray() if hasattr(model.coef_, "nnz") else model.coef_).T
    return [(weights, np.broadcast_to(model.intercept_, weights.shape[1:]), "identity")]


def _scaling(scalers: list[Any], features: int) -> tuple[Floats, Floats]:
    """The gain and offset of all the scalers together."""
    gain, offset = np.ones(features), np.zeros(features)
    for scaler in scalers:
        if not isinstance(scaler, _SCALERS) or getattr(scaler, "clip", False):
            raise InputError(
                f"{scaler!r} is not a plain scaler. Import the last step of the pipeline alone, "
                "and give it transformed data"
            )
        # The difference of two transformed values would lose the gain of a large feature.
        scale = 1.0 if scaler.scale_ is None else np.asarray(scaler.scale_, np.float64)
        own = scale if isinstance(scaler, MinMaxScaler) else 1 / scale
        zero = np.asarray(scaler.transform(np.zeros((1, features))))[0]
        gain, offset = gain * own, offset * own + zero
    return gain, offset


def _agrees(blueprint: Blueprint, classes: Any, probe: Floats, expected: Any) -> bool:
    """Many estimators have `coef_`. Only a trial shows whether that is all there is to one."""
    chip = hardware("float64").build(engine="numpy")
    cores = {n: chip.array(w, bias=b, name=n).core for n, (w, b) in blueprint.arrays.items()}
    outputs = blueprint.graph.run(cores, probe[None])
    if classes is None:
        scale = np.abs(expected).max()
        return outputs[0].shape == expected.shape and np.allclose(
            outputs[0], expected, 0, 1e-4 * scale
        )
    if expected.ndim > 1 or max(outputs.shape[2], 2) != len(classes):
        return False
    head = Head.of(blueprint.graph, blueprint.input_shape, classes)
    return bool((head.scores(outputs)[0].argmax(axis=1) == head.indices(expected)).all())
