"""The adaptive linear element, with the least-mean-squares rule, and committees of them."""

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Bools, Floats, Ints
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.estimators import Regressor
from hwsim.network.model import Facts
from hwsim.network.parameters import Positive, Size
from hwsim.network.task import Task
from hwsim.substrate import checks
from hwsim.substrate.runs import delta_rule

from .error_correction import MistakeDriven, OneLayer, Rivals
from .tasks.signals import Identification, Quadrants
from .tasks.tables import Classification

_ORIGIN = "Widrow and Hoff 1960"


class _LeastMeanSquares(OneLayer):
    learning_rate: Positive | None = None
    """η, which Widrow writes as 2μ. By default it is 0.01, or `1 / ‖x‖²` of the longest input so
    far if that is less, so that no step overshoots its target."""

    def _open(self, inputs: int, outputs: int) -> None:
        self.safe_rate_ = 0.01
        self._layer(np.zeros((inputs + 1, outputs)))

    def _passes(self, x: Floats, targets: Floats) -> None:
        for _ in range(self.epochs):
            order = self._order(x)
            self._pass(x[:, order], targets[:, order])

    def _pass(self, x: Floats, targets: Floats) -> Floats:
        if self.learning_rate is None:
            longest = float(np.vecdot(x, x).max()) + self.fit_intercept
            self.safe_rate_ = 1 / max(longest, 1 / self.safe_rate_)
        return delta_rule(self.cores_["weights"], x, targets, self.learning_rate or self.safe_rate_)


class Adaline(_LeastMeanSquares, Regressor):
    """Linear units that descend their squared error, one row at a time.

    Recall: `y = xW + b`.
    Encode, from zero: `W += η x⊗(t − y)` and `b += η (t − y)`. With inputs of covariance R, the
    error settles at `1 + η tr(R) / 2` times the least that is possible.

    B. Widrow and M. E. Hoff, "Adaptive switching circuits", IRE WESCON Convention Record, 1960.

    >>> net = Adaline(learning_rate=0.2, epochs=100).fit([[0], [1], [2]], [1, 3, 5])
    >>> net.predict([[3]]).round(3).tolist()
    [7.0]
    """

    FACTS = Facts("Adaline", _ORIGIN, "supervised", "feedforward", "system identification")

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Identification(cls, data, seed)

    def _start(self, x: Floats, targets: Floats, *_: list[Floats]) -> None:
        self._open(x.shape[2], targets.shape[2])

    def _learn(self, x: Floats, targets: Floats) -> None:
        self._passes(x, targets)

    def _learn_more(self, x: Floats, targets: Floats, heard: list[Floats] | None = None) -> None:
        outputs = self._pass(x, targets)
        if heard is not None:
            heard.append(outputs)

    def _outputs(self, x: Floats) -> Floats:
        return self.cores_["weights"].forward(x)

    def adapt(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """`partial_fit`, as an adaptive filter: returns each row's output before it was learned."""
        heard: list[Floats] = []
        self._train_more(*self._targets(X, y, reset=not self.__sklearn_is_fitted__()), heard)
        outputs = self._answer(lambda net: heard[0])
        return outputs.reshape(*outputs.shape[:-1], *self.target_shape_)


class AdalineClassifier(_LeastMeanSquares, Rivals):
    """Adalines with the targets ±1, followed by a threshold. The error is taken before it.

    >>> net = AdalineClassifier().fit([[-2], [-1], [1], [2]], ["low", "low", "high", "high"])
    >>> net.predict([[3]]).tolist()
    ['high']
    """

    FACTS = Facts(
        "Adaline, as a classifier", _ORIGIN, "supervised", "feedforward", "handwritten digits"
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Classification(cls, data, seed, None if data else {"epochs": 1})

    def _start(self, x: Floats, labels: Ints) -> None:
        self._open(x.shape[2], self._units)

    def _learn(self, x: Floats, labels: Ints) -> None:
        self._passes(x, self._bipolar(labels))

    def _learn_more(self, x: Floats, labels: Ints) -> None:
        self._pass(x, self._bipolar(labels))


class Madaline(MistakeDriven):
    """A majority vote of Adalines, which can draw boundaries that no one of them can.

    Recall: the sign of the median of the sums `u_j = x·w_j + b_j`, which is the majority's sign.
    With more than two classes, each has a committee, and the largest median wins.
    Encode, by Madaline rule I: when the vote is wrong, take the fewest wrong units that would
    swing it, smallest `|u_j|` first, and apply `w_j += η (t − u_j) x / ‖x‖²`.

    W. C. Ridgway, "An adaptive logic system with generalizing properties", Stanford, 1962.

    >>> X = [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    >>> Madaline().fit(X, [0, 1, 1, 0]).predict(X).tolist()
    [0, 1, 1, 0]
    """

    units: Size = 3
    """The Adalines in a committee, an odd number."""
    learning_rate: Positive = 0.5
    """η: the share of a unit's error that one step removes."""
    epochs: Size = 20
    """The most passes over the rows."""
    start: Positive = 0.5
    """Weights start uniform within ± this."""

    FACTS = Facts("Madaline", "Ridgway 1962", "supervised", "feedforward", "a noisy exclusive or")

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Quadrants(cls, data, seed)

    def _start(self, x: Floats, labels: Ints) -> None:
        if self.units % 2 == 0:
            raise InputError(f"units must be odd, so that no vote is tied, not {self.units}")
        shape = (x.shape[2] + 1, self._units * self.units)
        checks.size("units", shape[0] * shape[1])
        self._layer(self.rng_.uniform(-self.start, self.start, shape))

    def _correct(self, x: Floats, t: Floats, where: Bools | None) -> Bools:
        t = t.repeat(self.units, axis=2)
        sums = self.cores_["weights"].forward(x, where)
        # The vote is right once the better half of the committee is, so only that half learns.
        rank = self._ranked(-t * sums, where).argsort(axis=3).reshape(sums.shape)
        chosen = self._wrong(x, t * sums, where) * (rank <= self.units // 2)
        erred = np.asarray(chosen.any(axis=(1, 2)))
        square = float(np.vdot(x, x)) + self.fit_intercept
        self._nudge(x, chosen * (t - sums), self.learning_rate / (square or 1), erred)
        return erred

    def _margins(self, x: Floats) -> Floats:
        sums = self.cores_["weights"].forward(x)
        middle = self._ranked(sums)[..., self.units // 2] + np.arange(self._units) * self.units
        # Sorting sets a NaN aside, so it is brought back: a spoilt vote has no answer.
        medians: Floats = np.take_along_axis(sums, middle, 2) + 0 * sums.sum(2, keepdims=True)
        return medians

    def _ranked(self, sums: Floats, where: Bools | None = None) -> Ints:
        """Each committee's units by rising sum, (chips or 1, rows, committees, units)."""
        pairs = sums.shape[1] * sums.shape[2] * (self.units // 2)
        self.cores_["weights"].count("comparisons", pairs, where)
        return sums.reshape(*sums.shape[:2], -1, self.units).argsort(axis=3, kind="stable")
