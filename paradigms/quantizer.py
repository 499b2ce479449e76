"""Kohonen's networks: the learning vector quantizer, the self-organising map and LVQ1."""

from math import prod
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from hwsim.arrays import Floats, Ints
from hwsim.data import Dataset
from hwsim.network.estimators import Classifier, Clusterer
from hwsim.network.model import Facts
from hwsim.network.parameters import Positive, Size
from hwsim.network.task import Task
from hwsim.substrate import checks

from .kohonen import Kohonen, Rate, falling
from .tasks.clusters import Quantisation
from .tasks.tables import Classification


class LearningVectorQuantizer(Kohonen, Clusterer):
    """Prototypes that spread over the inputs, so that each input is close to one of them.

    Recall: the nearest prototype, `J = argmin ‖x − w_j‖²`.
    Encode: `w_J += η (x − w_J)`.

    T. Kohonen, *Self-Organization and Associative Memory*, Springer, 1984.

    >>> net = LearningVectorQuantizer(units=2).fit([[0.0], [1.0], [9.0], [10.0]])
    >>> sorted(net.prototypes().round(1).ravel().tolist())
    [0.5, 9.5]
    """

    units: Size = 8
    """The number of prototypes."""
    learning_rate: Rate = 0.1
    """η. It falls in a straight line to zero during `fit`, and stays here during `partial_fit`."""

    FACTS = Facts(
        "Learning vector quantizer",
        "Kohonen 1981",
        "unsupervised",
        "feedforward",
        "quantising handwritten digits",
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Quantisation(cls, data, seed, {"units": 20} | ({} if data else {"steps": 1200}))

    def _start(self, x: Floats) -> None:
        checks.size("units", x.shape[2] * self.units)
        self._lay(x[0, self._pick(np.arange(x.shape[1]), self.units)])

    def _learn(self, x: Floats) -> None:
        order = self._shuffled(x.shape[1], self._length(x.shape[1]))
        self._compete(x, order, self._winner_alone(falling(self.learning_rate, len(order))))

    def _learn_more(self, x: Floats) -> None:
        rates = np.full(x.shape[1], self.learning_rate)
        self._compete(x, np.arange(x.shape[1]), self._winner_alone(rates))

    def _assign(self, x: Floats) -> Ints:
        return self._nearest(x)


class SelfOrganisingMap(Kohonen, Clusterer):
    """Prototypes on a grid, which learn together with their neighbours and so fall into order.

    Recall: the nearest prototype, J. Units are numbered along the grid's last axis first.
    Encode: `w_j += η h_j (x − w_j)` for every j, with `h_j = exp(−dist(j, J)² / 2s²)` on the grid.
    η and s fall geometrically over `steps`. `partial_fit` carries that schedule on, and then stays
    at its end.

    T. Kohonen, "Self-organized formation of topologically correct feature maps", Biological
    Cybernetics 43, 1982.

    >>> chain = SelfOrganisingMap(grid=5).fit(np.linspace(0, 1, 50)[:, None])
    >>> abs(np.sign(np.diff(chain.prototypes()[:, 0])).sum()).item()
    4.0
    """

    grid: Annotated[tuple[Size, ...], Field(min_length=1)] | Size = (5, 5)
    """The units along each axis. One number makes a chain."""
    learning_rate: Rate = 0.5
    """η at the start."""
    final_learning_rate: Rate = 0.01
    """η at the end."""
    radius: Positive | None = None
    """s at the start, in units. By default, half the grid's longest side."""
    final_radius: Positive = 0.5
    """s at the end."""

    FACTS = Facts(
        "Self-organising map",
        "Kohonen 1982",
        "unsupervised",
        "feedforward",
        "mapping handwritten digits",
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Quantisation(cls, data, seed, None if data else {"steps": 1200})

    def positions(self) -> Ints:
        """Where each unit is on the grid, (units, axes)."""
        sides = np.atleast_1d(self.grid).astype(int).tolist()
        return np.indices(sides).reshape(len(sides), prod(sides)).T

    def _start(self, x: Floats) -> None:
        checks.size("grid", x.shape[2] * prod(np.ravel(self.grid).tolist()))
        self._lay(x[0, self._pick(np.arange(x.shape[1]), len(self.positions()))])
        self.steps_planned_, self.steps_taken_ = self._length(x.shape[1]), 0

    def _learn(self, x: Floats) -> None:
        self._organise(x, self._shuffled(x.shape[1], self.steps_planned_))

    def _learn_more(self, x: Floats) -> None:
        self._organise(x, np.arange(x.shape[1]))

    def _organise(self, x: Floats, order: Ints) -> None:
        places = self.positions()
        radius = self.radius or (places.max() + 1) / 2
        progress = np.minimum((self.steps_taken_ + np.arange(len(order))) / self.steps_planned_, 1)
        rates = self.learning_rate * (self.final_learning_rate / self.learning_rate) ** progress
        falloff = -0.5 / (radius * (self.final_radius / radius) ** progress) ** 2
        # dist² = |p_J|² + |p_j|² − 2 p_J·p_j as one product, since a table of pairs could be huge.
        squares, ones = np.square(places).sum(axis=1), np.ones(len(places))
        own = np.column_stack([squares, ones, -2 * places])
        others = np.vstack([ones, squares, places.T])

        def pull(t: int, won: Any) -> Floats:
            gains: Floats = rates[t] * np.exp(own[won].dot(others) * falloff[t])
            return gains

        self._compete(x, order, pull)
        self.steps_taken_ += len(order)

    def _assign(self, x: Floats) -> Ints:
        return self._nearest(x)


class LVQ1(Kohonen, Classifier):
    """Prototypes with labels, which move to sharpen the borders between classes.

    Recall: the label of the nearest prototype, J.
    Encode: `w_J += η (x − w_J)` if its label is the input's, and `w_J −= η (x − w_J)` if not.

    T. Kohonen, "Learning vector quantization for pattern recognition", Helsinki University of
    Technology, report TKK-F-A601, 1986.

    >>> LVQ1(units_per_class=1).fit([[0], [1], [4], [5]], list("aabb")).predict([[2]]).tolist()
    ['a']
    """

    units_per_class: Size = 3
    """The number of prototypes of each class. They come in the order of `classes_`."""
    learning_rate: Rate = 0.05
    """η. It falls in a straight line to zero during `fit`, and stays here during `partial_fit`."""

    FACTS = Facts("LVQ1", "Kohonen 1986", "supervised", "feedforward", "handwritten digits")

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        defaults = {"units_per_class": 2, "learning_rate": 0.1, "steps": 1200}
        return Classification(cls, data, seed, None if data else defaults)

    def _start(self, x: Floats, labels: Ints) -> None:
        checks.size("units_per_class", x.shape[2] * len(self.classes_) * self.units_per_class)
        members = (np.flatnonzero(labels == label) for label in range(len(self.classes_)))
        # The first rows that partial_fit sees may lack a class, which then starts from any rows.
        pools = (rows if len(rows) else np.arange(len(labels)) for rows in members)
        self._lay(x[0, np.concatenate([self._pick(rows, self.units_per_class) for rows in pools])])

    def _learn(self, x: Floats, labels: Ints) -> None:
        order = self._shuffled(len(labels), self._length(len(labels)))
        self._sort(x, order, labels[order], falling(self.learning_rate, len(order)))

    def _learn_more(self, x: Floats, labels: Ints) -> None:
        self._sort(x, np.arange(len(labels)), labels, np.full(len(labels), self.learning_rate))

    def _sort(self, x: Floats, order: Ints, labels: Ints, rates: Floats) -> None:
        toward, classes = self._winner_alone(rates), np.arange(len(self.classes_))
        signs = np.where(classes[:, None] == classes.repeat(self.units_per_class), 1.0, -1.0)
        self._compete(x, order, lambda t, won: toward(t, won) * signs[labels[t]])

    def _classify(self, x: Floats) -> Ints:
        return self._nearest(x) // self.units_per_class
