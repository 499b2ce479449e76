"""The digital nodes that compute: threshold functions, arithmetic, softmax and rounding.

Axes are counted from the end, so that they mean the same with chips and a batch before them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hwsim.arrays import Floats
from hwsim.network.graph import Cores, Node
from hwsim.network.storage import storable
from hwsim.substrate.thresholds import Threshold


@storable
@dataclass(frozen=True, eq=False)
class Activation(Node):
    """A threshold function, computed by the unit `beside` an array if one is named."""

    curve: Threshold
    beside: str | None = None

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        (u,) = x
        if self.beside is None or u.size == 0:
            return self.curve(u)
        if u.ndim == 3:
            return cores[self.beside].activate(self.curve, u)
        # Flattened in the order of memory, so that maps with their channels last are not copied.
        order = (0, 1, *sorted(range(2, u.ndim), key=lambda axis: -u.strides[axis]))
        laid = u.transpose(order)
        y = cores[self.beside].activate(self.curve, laid.reshape(*u.shape[:2], -1))
        return y.reshape(len(y), *laid.shape[1:]).transpose(np.argsort(order).tolist())

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        return [d * self.curve.slope(x[0], y)]


@storable
@dataclass(frozen=True, eq=False)
class Affine(Node):
    """`x * gain + offset`. Both broadcast to one sample."""

    gain: Floats
    offset: Floats

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        (u,) = x
        y: Floats = u * self.gain.astype(u.dtype) + self.offset.astype(u.dtype)
        return y

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        return [_gathered(d * self.gain.astype(d.dtype), x[0])]


@storable
@dataclass(frozen=True, eq=False)
class Sum(Node):
    """The sum of the inputs, which broadcast: a residual connection."""

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        return sum(x[1:], x[0])

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        return [_gathered(d, term) for term in x]


@storable
@dataclass(frozen=True, eq=False)
class Product(Node):
    """The product of two inputs, which broadcast: a gate."""

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        return x[0] * x[1]

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        return [_gathered(d * x[1], x[0]), _gathered(d * x[0], x[1])]


def _gathered(d: Floats, x: Floats) -> Floats:
    """The error at `x`, which was broadcast to the shape of `d`."""
    spread = tuple(axis for axis in range(2, d.ndim) if x.shape[axis] != d.shape[axis])
    return d.sum(axis=spread, keepdims=True) if spread else d


def softmax(u: Floats, axes: tuple[int, ...] = (-1,)) -> Floats:
    y: Floats = np.exp(u - u.max(axis=axes, keepdims=True))
    y /= y.sum(axis=axes, keepdims=True)
    return y


@storable
@dataclass(frozen=True, eq=False)
class Softmax(Node):
    """`exp(x) / sum(exp(x))` over `axes`, or its logarithm."""

    axes: tuple[int, ...] = (-1,)
    logarithm: bool = False

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        if not self.logarithm:
            return softmax(x[0], self.axes)
        u = x[0] - x[0].max(axis=self.axes, keepdims=True)
        y: Floats = u - np.log(np.exp(u).sum(axis=self.axes, keepdims=True))
        return y

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        if self.logarithm:
            return [d - np.exp(y) * d.sum(axis=self.axes, keepdims=True)]
        return [y * (d - (d * y).sum(axis=self.axes, keepdims=True))]


@storable
@dataclass(frozen=True, eq=False)
class Quantise(Node):
    """The code `round(x / step) + zero`, ties to even, held between `low` and `high`.

    Errors pass straight through the rounding.
    """

    step: Floats
    zero: Floats
    low: int
    high: int

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        return self._codes(x[0]).clip(self.low, self.high)

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        return [d / self.step.astype(d.dtype) * (self._codes(x[0]) == y)]

    def _codes(self, u: Floats) -> Floats:
        codes: Floats = np.rint(u / self.step.astype(u.dtype)) + self.zero.astype(u.dtype)
        return codes
