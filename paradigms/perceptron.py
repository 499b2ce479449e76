"""The perceptron."""

import numpy as np

from hwsim.arrays import Bools, Floats, Ints
from hwsim.data import Dataset
from hwsim.network.model import Facts
from hwsim.network.parameters import Positive, Size
from hwsim.network.task import Task

from .error_correction import MistakeDriven
from .tasks.tables import Classification


class Perceptron(MistakeDriven):
    """Threshold units that move toward each input that they get wrong.

    Recall: `y = step(xW + b)`, bipolar. With more than two classes, each has a unit that learns
    to tell it from the rest, and the largest sum wins.
    Encode, from zero: where `t (x·w + b) ≤ 0`, `w += η t x` and `b += η t`. If inputs no longer
    than R can be separated with a margin γ, this ends within `(R / γ)²` mistakes (Novikoff 1962).

    F. Rosenblatt, "The perceptron: a probabilistic model for information storage and organization
    in the brain", Psychological Review 65, 1958.

    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Perceptron().fit(X, [0, 0, 0, 1]).predict(X).tolist()
    [0, 0, 0, 1]
    """

    learning_rate: Positive = 1.0
    """η. It only scales the weights."""
    epochs: Size = 20
    """The most passes over the rows."""

    FACTS = Facts(
        "Perceptron", "Rosenblatt 1957, 1958", "supervised", "feedforward", "handwritten digits"
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Classification(cls, data, seed, None if data else {"epochs": 3})

    def _start(self, x: Floats, labels: Ints) -> None:
        self._layer(np.zeros((x.shape[2] + 1, self._units)))

    def _correct(self, x: Floats, t: Floats, where: Bools | None) -> Bools:
        wrong = self._wrong(x, t * self.cores_["weights"].forward(x, where), where)
        erred = np.asarray(wrong.any(axis=(1, 2)))
        self._nudge(x, wrong * t, self.learning_rate, erred)
        return erred
