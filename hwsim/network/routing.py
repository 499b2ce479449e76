"""The digital nodes that only move values about. Axes are those of one sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hwsim.arrays import Floats
from hwsim.network.graph import Cores, Node, Shape, joined
from hwsim.network.storage import storable


@storable
@dataclass(frozen=True, eq=False)
class Reshape(Node):
    """Each sample in a new `shape`, in row-major order."""

    shape: Shape

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        return x[0].reshape(*x[0].shape[:2], *self.shape)

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        return [d.reshape(len(d), *x[0].shape[1:])]


@storable
@dataclass(frozen=True, eq=False)
class Transpose(Node):
    """Each sample with its axes in a new `order`."""

    order: Shape

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        return x[0].transpose(0, 1, *np.add(self.order, 2))

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        return [d.transpose(0, 1, *np.argsort(self.order) + 2)]


@storable
@dataclass(frozen=True, eq=False)
class Concatenate(Node):
    """The inputs side by side along `axis`."""

    axis: int

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        return joined(x, self.axis + 2)

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        ends = np.cumsum([part.shape[self.axis + 2] for part in x])
        return np.split(d, ends[:-1], self.axis + 2)


@storable
@dataclass(frozen=True, eq=False)
class Pad(Node):
    """`fill` added `before` and `after` each axis."""

    before: Shape
    after: Shape
    fill: float = 0.0

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        widths = [(0, 0), (0, 0), *zip(self.before, self.after, strict=True)]
        return np.pad(x[0], widths, constant_values=self.fill)

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        kept = (slice(a, -b or None) for a, b in zip(self.before, self.after, strict=True))
        return [d[:, :, *kept]]


@storable
@dataclass(frozen=True, eq=False)
class Slice(Node):
    """The part of each sample within `ranges`: a start, a stop and a step for each axis."""

    ranges: tuple[tuple[int, int | None, int], ...]

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        return x[0][:, :, *(slice(*axis) for axis in self.ranges)]

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        error = np.zeros((len(d), *x[0].shape[1:]), d.dtype)
        self.forward(cores, error)[...] = d
        return [error]
