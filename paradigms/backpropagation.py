"""Backpropagation: Werbos 1974; Parker 1982; Rumelhart, Hinton and Williams 1986.

    recall    a_l = f(a_{l−1} W_l + b_l)
    errors    δ_L = t − y, times f' if the outputs pass through f
              δ_l = (δ_{l+1} W_{l+1}ᵀ) f'
    encode    W_l += η a_{l−1} ⊗ δ_l, once every δ is known

The arrays are named `hidden1`, `hidden2` and so on, and `output`.
"""

from itertools import pairwise
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Floats
from hwsim.data.dataset import Dataset
from hwsim.network.descent import Descent
from hwsim.network.estimators import Classifier, Regressor
from hwsim.network.graph import INPUT, Graph, Node
from hwsim.network.layers import Dense
from hwsim.network.model import Facts
from hwsim.network.parameters import Flag, NonNegative, Positive, Sizes
from hwsim.network.periphery import Activation, Affine, softmax
from hwsim.network.task import Task
from hwsim.network.trainer import Loss, cross_entropy, squared_error
from hwsim.substrate import checks
from hwsim.substrate.thresholds import Logistic, Threshold, threshold

_ORIGIN = "Werbos 1974; Parker 1982; Rumelhart, Hinton and Williams 1986"
_FAINT = 0.25  # smaller inputs hardly move the units, and are learned too slowly


class _Backpropagation(Descent):
    hidden: Sizes = (32,)
    """The number of units in each hidden layer."""
    activation: Any = "tanh"
    """f, the hidden units' threshold function."""
    start: Positive | None = None
    """Weights start uniform within ± this. By default it falls with the root of their number."""
    rescale: Flag = True
    """Whether features that leave ±1 in training are first shifted and scaled to fit in it.
    If the others all stay within ±¼, one factor scales them up to ±1."""

    def _build(self, x: Floats, outputs: int, last: Threshold | None) -> None:
        hidden, curve = np.ravel(self.hidden).tolist(), threshold(self.activation)
        names = [*(f"hidden{k + 1}" for k in range(len(hidden))), "output"]
        nodes: list[Node] = _fitted_to_unit_range(x) if self.rescale else []
        centre = (nodes[0].forward({}, x) if nodes else x).mean(axis=(0, 1))
        sizes = list(pairwise([x.shape[2], *hidden, outputs]))
        checks.size("hidden", sum(inputs * units for inputs, units in sizes))
        for name, (inputs, units) in zip(names, sizes, strict=True):
            start = self.start or (1 if name == "output" else 3) / inputs**0.5
            bias, weights = np.split(self.rng_.uniform(-start, start, (inputs + 1, units)), [1])
            if self.start is None and name == "hidden1":
                bias = bias / start - centre @ weights  # so that each unit bends amid the data
            self._array(name, weights, bias=bias[0])
            nodes.append(Dense(name, (nodes[-1].name if nodes else INPUT,), units))
            if f := last if name == "output" else curve:
                nodes.append(Activation(f"{name} activation", (name,), f, beside=name))
        self.graph_ = Graph(tuple(nodes))


def _fitted_to_unit_range(x: Floats) -> list[Node]:
    low, high = x.min(axis=(0, 1)).astype(np.float64), x.max(axis=(0, 1)).astype(np.float64)
    peaks = np.maximum(-low, high)
    wide = peaks > 1
    # The others share one factor, or a pixel that is hardly ever lit would be blown up.
    faint = float(peaks[~wide].max(initial=0))
    faint = faint if 0 < faint < _FAINT else 1
    if faint == 1 and not wide.any():
        return []
    # Zero stays zero where it is in range, since hardware reads a zero input for nothing.
    shift = np.where(wide & (low < high), np.clip(0, low, high), 0)
    span = np.where(wide, np.maximum(high - shift, shift - low), faint)
    return [Affine("rescale", (INPUT,), 1 / span, -shift / span)]


class BackpropagationClassifier(_Backpropagation, Classifier):
    """A multilayer network with one output for each class.

    >>> net = BackpropagationClassifier(hidden=(4,))
    >>> net.fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]).predict([[0, 1], [1, 1]])
    array([1, 0])
    """

    loss: Literal["cross-entropy", "squared-error"] = "cross-entropy"
    """Cross-entropy on a softmax, or the original squared error on logistic outputs."""
    margin: NonNegative = 0.0
    """An output that is closer than this to its target counts as right, and teaches nothing."""

    FACTS: ClassVar[Facts] = Facts(
        "Backpropagation", _ORIGIN, "supervised", "feedforward", "handwritten digits"
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        from .tasks.tables import Classification

        return Classification(cls, data, seed)

    def _start(self, *data: Any) -> None:
        last = Logistic() if self.loss == "squared-error" else None
        self._build(data[0], len(self.classes_), last)

    def _lesson(self, *data: Any) -> tuple[Graph, Loss, Floats, Floats]:
        x, labels = data
        error = squared_error if self.loss == "squared-error" else cross_entropy

        def beyond_margin(y: Floats, target: Floats) -> Floats:
            d = error(y, target)
            return np.where(np.abs(d) < self.margin, 0, d)

        targets = (labels[:, None] == np.arange(len(self.classes_))).astype(x.dtype)
        return self.graph_, beyond_margin if self.margin else error, x[0], targets

    def _pace(self, name: str) -> float:
        return 16

    def _scores(self, x: Floats) -> Floats:
        return self.graph_.run(self.cores_, x)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each row's probability of each of `classes_`."""
        x = self._inputs(X)
        y: Floats = self._answer(lambda net: net._scores(x)).astype(np.float64)
        # The logarithm turns logistic outputs into shares, even if all of them are 0.
        return softmax(np.log(np.maximum(y, 1e-300)) if self.loss == "squared-error" else y)


class BackpropagationRegressor(_Backpropagation, Regressor):
    """A multilayer network with linear outputs. It learns targets of mean 0 and variance 1."""

    FACTS: ClassVar[Facts] = Facts(
        "Backpropagation, for regression",
        _ORIGIN,
        "supervised",
        "feedforward",
        "yearly sunspot numbers",
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        from .tasks.series import sunspot_table
        from .tasks.tables import Regression

        return Regression(cls, data or sunspot_table(), seed)

    def _start(self, *data: Any) -> None:
        x, targets = data
        self.mean_, spread = targets.mean(axis=1), targets.std(axis=1)
        self.spread_ = np.where(spread > 0, spread, 1.0)
        self._build(x, targets.shape[2], None)

    def _lesson(self, *data: Any) -> tuple[Graph, Loss, Floats, Floats]:
        x, targets = data
        return self.graph_, squared_error, x[0], (targets[0] - self.mean_) / self.spread_

    def _pace(self, name: str) -> float:
        return 1.5 if name == "output" else 5  # a linear unit is stable up to 2

    def _outputs(self, x: Floats) -> Floats:
        y: Floats = self.graph_.run(self.cores_, x) * self.spread_ + self.mean_
        return y
