"""The digital nodes that sum up a neighbourhood, on samples of (channels, *space)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from hwsim.arrays import Floats
from hwsim.network.graph import Cores, Node, Shape
from hwsim.network.storage import storable
from hwsim.network.windows import Windows, channels_first, channels_last


def _reduce(windows: Windows, maps: Floats, combine: np.ufunc, fill: float) -> Floats:
    padded = windows.pad(maps, fill)
    first, *rest = (padded[place] for place in windows.places(maps.shape[2:-1]))
    total: Floats = combine(first, rest.pop()) if rest else first
    for values in rest:
        combine(total, values, out=total)
    return total


@storable
@dataclass(frozen=True, eq=False)
class MaxPool(Node):
    """The largest value in each window."""

    windows: Windows

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        return channels_first(_reduce(self.windows, channels_last(x[0]), np.maximum, -np.inf))

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        maps, peaks, left = channels_last(x[0]), channels_last(y), channels_last(d)
        padded, error = self.windows.pad(maps, -np.inf), self.windows.blank(len(d), maps)
        for place in self.windows.places(maps.shape[2:-1]):
            # Of equal values, which converters make common, only the first takes the error.
            taken = left * (padded[place] == peaks)
            error[place] += taken
            left = left - taken
        return [channels_first(self.windows.crop(error))]


@storable
@dataclass(frozen=True, eq=False)
class AveragePool(Node):
    """The mean of each window."""

    windows: Windows
    counted: tuple[Shape, Shape]
    """How much of the padding, before and after each axis, counts as zeros in a mean."""

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        maps = channels_last(x[0])
        return channels_first(_reduce(self.windows, maps, np.add, 0) / self._sizes(maps))

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        maps = channels_last(x[0])
        error, share = self.windows.blank(len(d), maps), channels_last(d) / self._sizes(maps)
        for place in self.windows.places(maps.shape[2:-1]):
            error[place] += share
        return [channels_first(self.windows.crop(error))]

    def _sizes(self, maps: Floats) -> Floats:
        windows, (before, after) = self.windows, self.counted
        ones = np.ones((1, 1, *(np.add(maps.shape[2:-1], before) + after), 1), maps.dtype)
        rest = replace(
            windows,
            before=tuple(np.subtract(windows.before, before)),
            after=tuple(np.subtract(windows.after, after)),
        )
        return _reduce(rest, ones, np.add, 0)


@storable
@dataclass(frozen=True, eq=False)
class Reduce(Node):
    """The mean, or else the `largest` value, over whole `axes` of a sample, which are kept."""

    axes: Shape
    largest: bool = False

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        pooled: Floats = (x[0].max if self.largest else x[0].mean)(axis=self._axes, keepdims=True)
        return pooled

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        if self.largest:
            taken = (x[0] == y).astype(d.dtype)
            return [d * taken / taken.sum(axis=self._axes, keepdims=True)]
        count = prod(x[0].shape[axis] for axis in self._axes)
        return [np.broadcast_to(d / count, (len(d), *x[0].shape[1:]))]

    @property
    def _axes(self) -> Shape:
        return tuple(axis + 2 for axis in self.axes)
