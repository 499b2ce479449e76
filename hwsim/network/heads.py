"""How the outputs of an imported network are read as classes, and how its labels teach it."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwsim.arrays import Floats, Ints
from hwsim.errors import InputError
from hwsim.network.graph import Graph, Shape
from hwsim.network.periphery import Activation, Affine, Quantise, Softmax
from hwsim.network.routing import Reshape
from hwsim.network.storage import storable
from hwsim.network.trainer import Loss, cross_entropy
from hwsim.substrate import checks
from hwsim.substrate.thresholds import Logistic


@storable
@dataclass(frozen=True, eq=False)
class Head:
    """The largest of several outputs wins. A single one chooses between two classes."""

    shape: Shape
    """Of the outputs for one sample."""
    logits: str
    """The node that feeds a final softmax or logistic function, or else the last node."""
    squashed: bool
    """Whether there is such a final function."""
    exclusive: bool
    """Whether the outputs share one probability, as under a softmax, or each has its own."""
    classes: NDArray[Any] | None

    @classmethod
    def of(cls, graph: Graph, input_shape: Shape, classes: Any) -> Head:
        nodes, last = {node.name: node for node in graph.nodes}, graph.nodes[-1]
        while (before := nodes.get(last.inputs[0])) is not None:
            dequantises = isinstance(last, Affine) and isinstance(before, Quantise)
            if not (dequantises or isinstance(last, Reshape | Quantise)):
                break
            last = before
        shape = graph.shapes(input_shape)[graph.output]
        logistic = isinstance(last, Activation) and last.curve == Logistic()
        squashed = isinstance(last, Softmax) or logistic
        if classes is not None:
            classes, count = np.asarray(classes), max(prod(shape), 2)
            if classes.shape != (count,) or len(set(classes.tolist())) != count:
                raise InputError(f"classes: expected {count} different labels, one for each class")
        logits = last.inputs[0] if squashed else graph.output
        return cls(shape, logits, squashed, prod(shape) > 1 and not logistic, classes)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def labels(self) -> NDArray[Any]:
        if self.classes is not None:
            return self.classes
        if self.size == 1 and not self.squashed:
            raise InputError(
                "the network has one linear output, so it chooses no class. If that is a logit, "
                "give classes = [0, 1]; if it is a regression, use the metric nmse"
            )
        return np.arange(max(self.size, 2))

    def scores(self, outputs: Floats) -> Floats:
        """(chips or 1, rows, classes)."""
        self.labels()
        flat = outputs.reshape(*outputs.shape[:2], -1)
        middle = 0.5 if self.squashed else 0.0
        return flat if self.size > 1 else np.insert(flat, 0, middle, axis=2)

    def indices(self, y: Any) -> Ints:
        """Labels as indices into `labels`."""
        place = {label: index for index, label in enumerate(self.labels().tolist())}
        given = np.ravel(y).tolist()
        if strange := [label for label in given if label not in place]:
            known = f"0 to {len(place) - 1}" if self.classes is None else str(list(place)[:20])
            raise InputError(
                f"the label {strange[0]!r} is not one of the network's classes, {known}. "
                "Give `classes`: the labels, in the order of the outputs"
            )
        return np.array([place[label] for label in given])

    def targets(self, y: Any, x: Floats) -> NDArray[Any]:
        """Labels as indices, (rows,), or else wanted outputs, (rows, outputs)."""
        given, rows = np.asarray(y), x.shape[1]
        if given.shape[:1] != (rows,) or given.size not in (rows, rows * self.size):
            raise InputError(
                f"y has the shape {given.shape}; expected {rows} labels, or {rows} rows of "
                f"{self.size} outputs"
            )
        binary = self.squashed and np.isin(given, [0, 1]).all()
        if given.size == rows and (self.classes is not None or self.size > 1 or binary):
            return self.indices(given)
        return checks.numbers(given, "y").astype(x.dtype).reshape(rows, self.size)

    def wanted(self, indices: Ints, dtype: Any) -> Floats:
        """The probability that each output should stand for, (rows, outputs)."""
        classes = np.arange(self.size) if self.size > 1 else 1
        wanted: Floats = (indices[:, None] == classes).astype(dtype)
        return wanted

    def lesson(self, graph: Graph) -> tuple[Graph, Loss]:
        """The graph as far as its logits, and the cross-entropy of those."""

        def error(logits: Floats, target: Floats) -> Floats:
            flat = logits.reshape(*logits.shape[:2], -1)
            d = cross_entropy(flat, target) if self.exclusive else target - Logistic()(flat)
            return d.reshape(logits.shape)

        return Graph.ending_in(self.logits, graph.nodes), error
