"""Counterpropagation: a table that organises itself.

A competitive layer, the array `prototypes`, learns first and is then frozen. Each of its units
then learns, in a row of the array `outstars`, the mean target of the inputs that it wins.

    encode    w_J += η (x − w_J), and afterwards v_J += β (y − v_J)
    recall    y = onehot(J) V

In the full form, units compete for `x` and `y` joined and their outstars learn both, so that
either one recalls the other.

R. Hecht-Nielsen, "Counterpropagation networks", Applied Optics 26, 1987.
"""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted

from hwsim.arrays import Floats, Ints
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.estimators import Classifier, Regressor
from hwsim.network.model import Facts
from hwsim.network.parameters import Flag, Size
from hwsim.network.task import Task
from hwsim.substrate import checks
from hwsim.substrate.periphery import winner
from hwsim.substrate.recording import Recorder

from .kohonen import Kohonen, Rate, falling
from .tasks.tables import Classification, Regression

_ORIGIN = "Hecht-Nielsen 1987"


class _Counterpropagation(Kohonen):
    units: Size = 30
    """The number of entries in the table."""
    full: Flag = False
    """Whether to learn the full form, which has an `inverse`, or the forward-only one."""
    learning_rate: Rate = 0.1
    """η. It falls in a straight line to zero during `fit`, and stays here during `partial_fit`."""
    outstar_rate: Rate = 0.1
    """β. It falls likewise, over half as many steps."""

    def _open(self, x: Floats, y: Floats) -> None:
        checks.size("units", self.units * (x.shape[2] + y.shape[2]))
        keys, values = self._sides(x, y)
        rows = self._pick(np.arange(x.shape[1]), self.units)
        self._lay(keys[0, rows])
        self._array("outstars", values[0, rows])

    def _sides(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """What the prototypes learn, and what the outstars learn."""
        return (joined := np.concatenate([x, y], axis=2), joined) if self.full else (x, y)

    def _fit_table(self, x: Floats, y: Floats) -> None:
        rows, steps = x.shape[1], self._length(x.shape[1])
        orders = [self._shuffled(rows, n) for n in (steps, -(-steps // 2))]
        rates = falling(self.learning_rate, steps), falling(self.outstar_rate, len(orders[1]))
        self._tabulate(x, y, orders, rates)

    def _extend_table(self, x: Floats, y: Floats) -> None:
        rates = np.full(x.shape[1], self.learning_rate), np.full(x.shape[1], self.outstar_rate)
        self._tabulate(x, y, [np.arange(x.shape[1])] * 2, rates)

    def _tabulate(
        self, x: Floats, y: Floats, orders: list[Ints], rates: tuple[Floats, Floats]
    ) -> None:
        keys, values = self._sides(x, y)
        self._compete(keys, orders[0], self._winner_alone(rates[0]))
        won = self._in_runs(self._nearest, keys[:, orders[1]])
        for t, (row, rate) in enumerate(zip(orders[1], rates[1].tolist(), strict=True)):
            active = self._one_hot(won[:, t, None])
            decay = rate * active.swapaxes(1, 2)
            self.cores_["outstars"].update(active, values[:, row, None], rate, decay)
        if self.full:
            # Recall from one side needs the length of that side of each prototype.
            core = self.cores_["prototypes"]
            parts = np.split(core.backward(np.eye(self.units)[None]) ** 2, [x.shape[2]], axis=2)
            self.side_squares_ = core.hold(np.stack([part.sum(axis=2) for part in parts], axis=1))

    def _programmed(self) -> None:
        super()._programmed()
        if self.full and hasattr(self, "side_squares_"):
            self.side_squares_ = self.cores_["prototypes"].hold(self.side_squares_)

    def _one_hot(self, won: Ints) -> Floats:
        """The competitive layer's outputs. They are NaN where no unit won."""
        return np.where(won[..., None] < 0, np.nan, won[..., None] == np.arange(self.units))

    def _look_up(self, known: Floats, side: int = 0) -> Floats:
        """`y` from `x` or, from side 1, `x` from `y`."""
        prototypes, outstars = self.cores_["prototypes"], self.cores_["outstars"]
        if not self.full:
            return outstars.forward(self._one_hot(self._nearest(known)))
        parts = slice(self.n_features_in_), slice(self.n_features_in_, None)
        joined = np.zeros((*known.shape[:2], prototypes.slot.rows))
        joined[..., parts[side]] = known
        won = self._nearest(joined, self.side_squares_[:, side, None])
        found = outstars.forward(self._one_hot(won))[..., parts[1 - side]]
        if side == 0 and isinstance(prototypes, Recorder):  # the ranges must serve both ways
            self._look_up(found, 1)
            prototypes.forward(np.concatenate([known, found], axis=2))
            prototypes.backward(np.eye(self.units)[None])
        return found

    def _inverse(self, y: Floats) -> Floats:
        if not self.full:
            raise InputError("only the full form has an inverse: fit with full=True")
        x: Floats = self._answer(lambda net: net._in_runs(lambda run: net._look_up(run, 1), y))
        return x


class CounterpropagationClassifier(_Counterpropagation, Classifier):
    """Counterpropagation onto one-hot targets. The largest output wins.

    >>> net = CounterpropagationClassifier(units=4, full=True)
    >>> net.fit([[0, 0], [0, 1], [1, 0], [1, 1]], list("abbc")).predict([[0.9, 0.2]]).tolist()
    ['b']
    >>> net.inverse(["c"]).round(2).tolist()
    [[1.0, 1.0]]
    """

    FACTS = Facts(
        "Counterpropagation", _ORIGIN, "unsupervised", "feedforward", "handwritten digits"
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        defaults = {"learning_rate": 0.2, "outstar_rate": 0.3, "steps": 1000}
        return Classification(cls, data, seed, None if data else defaults)

    def inverse(self, y: ArrayLike) -> Floats:
        """A typical input for each of these labels."""
        check_is_fitted(self)
        labels = column_or_1d(y)
        found = labels[:, None] == self.classes_
        if not (known := found.any(axis=1)).all():
            raise InputError(f"y holds labels that are not among the classes: {labels[~known]}")
        return self._inverse(found[None].astype(np.float64))

    def _targets(self, labels: Ints) -> Floats:
        return np.eye(len(self.classes_))[None, labels]

    def _start(self, x: Floats, labels: Ints) -> None:
        self._open(x, self._targets(labels))

    def _learn(self, x: Floats, labels: Ints) -> None:
        self._fit_table(x, self._targets(labels))

    def _learn_more(self, x: Floats, labels: Ints) -> None:
        self._extend_table(x, self._targets(labels))

    def _classify(self, x: Floats) -> Ints:
        return winner(self.cores_["outstars"], self._look_up(x))


class CounterpropagationRegressor(_Counterpropagation, Regressor):
    """Counterpropagation onto real targets. It gives at most `units` different answers.

    >>> net = CounterpropagationRegressor(units=3, full=True).fit([[1], [2], [3]], [1, 4, 9])
    >>> net.predict([[2.2]]).round(2).tolist(), net.inverse([8]).round(2).tolist()
    ([4.0], [[3.0]])
    """

    FACTS = Facts(
        "Counterpropagation, for regression", _ORIGIN, "unsupervised", "feedforward", "a regression"
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        defaults = {"learning_rate": 0.2, "outstar_rate": 0.2, "steps": 1000}
        return Regression(cls, data, seed, None if data else defaults)

    def inverse(self, y: ArrayLike) -> Floats:
        """A typical input for each of these targets."""
        check_is_fitted(self)
        targets = checks.numbers(y, "y")
        if targets.ndim == 0 or targets.size == 0 or targets.shape[1:] != self.target_shape_:
            expected = ", ".join(map(str, ("rows", *self.target_shape_)))
            raise InputError(f"y has the shape {targets.shape}; expected ({expected})")
        return self._inverse(targets.reshape(1, len(targets), -1))

    def _start(self, x: Floats, y: Floats) -> None:
        self._open(x, y)

    def _learn(self, x: Floats, y: Floats) -> None:
        self._fit_table(x, y)

    def _learn_more(self, x: Floats, y: Floats) -> None:
        self._extend_table(x, y)

    def _outputs(self, x: Floats) -> Floats:
        return self._look_up(x)
