"""What the perceptron, Adaline and Madaline share: one array, named `weights`, and its bias."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Bools, Floats, Ints
from hwsim.errors import InputError
from hwsim.network.estimators import Classifier, Tabular
from hwsim.network.parameters import Flag, Size
from hwsim.substrate.periphery import sign, winner


class OneLayer(Tabular):
    """It learns one row at a time. `partial_fit` takes each row once, in the order given."""

    epochs: Size = 10
    """Passes over the rows."""
    shuffle: Flag = True
    """Whether each pass of `fit` takes the rows in a new random order."""
    fit_intercept: Flag = True
    """Whether each unit learns a bias, as the weight of an input that is always 1."""

    CORRECTS_ERRORS: ClassVar[bool] = True

    def _layer(self, start: Floats) -> None:
        """Make the array. The first row of `start` is the bias."""
        self._array("weights", start[1:], start[0] if self.fit_intercept else None)

    def _order(self, x: Floats) -> Ints | slice:
        return self.rng_.permutation(x.shape[1]) if self.shuffle else slice(None)


class Rivals(OneLayer, Classifier):
    """An output for each class, with the target +1 for it and −1 for the rest.

    Two classes share one output, which is positive for the second.
    """

    @property
    def _units(self) -> int:
        if len(self.classes_) < 2:
            raise InputError(f"y holds only one class, but {type(self).__name__} needs two or more")
        return 1 if len(self.classes_) == 2 else len(self.classes_)

    def _bipolar(self, labels: Ints) -> Floats:
        classes = np.arange(len(self.classes_))[-self._units :]
        return np.where(labels[None, :, None] == classes, 1.0, -1.0)

    def _margins(self, x: Floats) -> Floats:
        return self.cores_["weights"].forward(x)

    def _scores(self, x: Floats) -> Floats:
        margins = self._margins(x)
        return margins if self._units > 1 else np.concatenate([np.zeros_like(margins), margins], 2)

    def _classify(self, x: Floats) -> Ints:
        return winner(self.cores_["weights"], self._scores(x), inputs=self._sized(x))

    def _sized(self, x: Floats) -> Floats | None:
        """The inputs that set the size of a sum. With a bias, the constant 1 does."""
        return None if self.fit_intercept else x

    def decision_function(self, X: ArrayLike) -> Floats:
        """Each row's outputs before their threshold: one for two classes, or else one for each."""
        x = self._inputs(X)
        margins: Floats = self._answer(lambda net: net._in_runs(net._margins, x))
        return margins if self._units > 1 else margins[..., 0]


class MistakeDriven(Rivals):
    """A layer that learns only from its mistakes. Each chip stops after an epoch without any.

    A paradigm supplies `_correct`.
    """

    def _correct(self, x: Floats, t: Floats, where: Bools | None) -> Bools:
        """Learn from one row, on the chips that `where` picks. Returns those that erred."""
        raise NotImplementedError

    def _learn(self, x: Floats, labels: Ints) -> None:
        self.mistakes_ = np.zeros((1, 0), np.int64)
        for _ in range(self.epochs):
            learning = np.asarray(self.mistakes_[:, -1:].all(axis=1))
            if not learning.any():
                break
            order = self._order(x)
            self._epoch(x[:, order], labels[order], None if learning.all() else learning)

    def _learn_more(self, x: Floats, labels: Ints) -> None:
        self.mistakes_ = np.zeros((1, 0), np.int64)
        self._epoch(x, labels, None)

    def _epoch(self, x: Floats, labels: Ints, where: Bools | None) -> None:
        targets, mistakes = self._bipolar(labels), np.zeros(1, np.int64)
        for row in range(len(labels)):
            mistakes = mistakes + self._correct(x[:, row, None], targets[:, row, None], where)
        chips = max(len(mistakes), len(self.mistakes_))
        before = np.broadcast_to(self.mistakes_, (chips, self.mistakes_.shape[1]))
        self.mistakes_ = np.column_stack([before, np.broadcast_to(mistakes, chips)])

    def _wrong(self, x: Floats, margins: Floats, where: Bools | None) -> Floats:
        """1 where a margin is not positive, 0 where it is or the chip is idle, and NaN at NaN."""
        wrong = sign(self.cores_["weights"], margins, 1.0, (1.0, 0.0), where, self._sized(x))
        return wrong if where is None else np.where(where[:, None, None], wrong, 0)

    def _nudge(self, x: Floats, d: Floats, rate: float, erred: Bools) -> None:
        if erred.any():
            core, where = self.cores_["weights"], None if erred.all() else erred
            core.update(x, d, rate, where=where)
            if self.fit_intercept:
                core.update_bias(d, rate, where)

    def mistakes(self) -> Ints:
        """How many rows were wrong in each epoch of the last `fit` or `partial_fit`."""
        return self._answer(lambda net: net.mistakes_)
