"""The nodes that hold weights. Each turns its input into vectors, and has arrays multiply them."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np

from hwsim.arrays import Floats
from hwsim.engines.dense import delay_line
from hwsim.errors import InputError
from hwsim.network.graph import Cores, Node, joined
from hwsim.network.storage import storable
from hwsim.network.windows import Windows, channels_first, channels_last

_PATCH_VALUES = 1 << 22  # unrolled at a time, since patches are many times the size of their maps


@dataclass(frozen=True, eq=False)
class Layer(Node):
    """A node with an array of its own name, which has a column for each of its `units`."""

    units: int
    biased: bool = field(default=True, kw_only=True)

    @property
    def arrays(self) -> tuple[str, ...]:
        return (self.name,)

    def split(
        self, weights: Floats, bias: Floats | None
    ) -> dict[str, tuple[Floats, Floats | None]]:
        """Each array's own columns of `weights`, (rows, units), and of `bias`."""
        if not (np.isfinite(weights).all() and (bias is None or np.isfinite(bias).all())):
            raise InputError(f"the layer {self.name!r} has weights that are not finite")
        width = self.units // len(self.arrays)
        columns = {name: slice(k * width, (k + 1) * width) for k, name in enumerate(self.arrays)}
        return {n: (weights[:, c], None if bias is None else bias[c]) for n, c in columns.items()}

    @abstractmethod
    def pairs(self, x: Floats, d: Floats) -> Iterator[tuple[str, Floats, Floats]]:
        """For each array: its name, the vectors that `x` gives it, and their errors in `d`."""


def kernel_matrix(kernels: Floats) -> Floats:
    """Weights of (units, channels, *window), as frameworks keep them, as (rows, units)."""
    return np.moveaxis(kernels, (0, 1), (-1, -2)).reshape(-1, len(kernels))


def _flat(values: Floats) -> Floats:
    """The vectors along the last axis as one batch, sample after sample."""
    return values.reshape(len(values), prod(values.shape[1:-1]), values.shape[-1])


def _shaped(vectors: Floats, like: Floats) -> Floats:
    return vectors.reshape(len(vectors), *like.shape[1:-1], vectors.shape[-1])


@storable
@dataclass(frozen=True, eq=False)
class Dense(Layer):
    """`x @ W + bias` along the last axis."""

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        (signal,) = x
        if signal.size == 0:
            return np.empty((*signal.shape[:-1], self.units), signal.dtype)
        return _shaped(cores[self.name].forward(_flat(signal)), signal)

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        return [_shaped(cores[self.name].backward(_flat(d)), d)]

    def pairs(self, x: Floats, d: Floats) -> Iterator[tuple[str, Floats, Floats]]:
        yield self.name, _flat(x), _flat(d)


@storable
@dataclass(frozen=True, eq=False)
class FIR(Layer):
    """`y[t] = sum(x[t - k] @ W[k]) + bias` on samples of (time, inputs), from zero history.

    Row `k * inputs + i` of the array is tap k of input i.
    """

    taps: int

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        (signal,) = x
        if signal.size == 0:
            return np.empty((*signal.shape[:-1], self.units), signal.dtype)
        if signal.shape[1] == 1:
            return cores[self.name].forward(signal[:, 0], None, self.taps)[:, None]
        return _shaped(cores[self.name].forward(self._lines(signal)), signal)

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        by_tap = cores[self.name].backward(_flat(d))
        by_tap = by_tap.reshape(len(by_tap), *d.shape[1:3], self.taps, -1)
        # An input reaches later outputs through its taps, so its error comes from the future.
        error = by_tap[:, :, :, 0].copy()
        for k in range(1, min(self.taps, d.shape[2])):
            error[:, :, :-k] += by_tap[:, :, k:, k]
        return [error]

    def pairs(self, x: Floats, d: Floats) -> Iterator[tuple[str, Floats, Floats]]:
        yield self.name, self._lines(x), _flat(d)

    def step(self, cores: Cores, line: Floats, frame: Floats) -> tuple[Floats, Floats]:
        """The output and the delay `line`, (chips or 1, 1, rows), after one more `frame`."""
        line = joined([frame, line[..., : -frame.shape[2]]], axis=2)
        return cores[self.name].forward(line), line

    def last_line(self, signal: Floats) -> Floats:
        """What the delay line holds at the end of one sample."""
        return delay_line(signal[:, 0], self.taps, signal.shape[2] - 1)

    def _lines(self, signal: Floats) -> Floats:
        lines = delay_line(signal.reshape(-1, *signal.shape[2:]), self.taps)
        return lines.reshape(len(signal), -1, lines.shape[-1])


@storable
@dataclass(frozen=True, eq=False)
class Convolution(Layer):
    """One read per window, on samples of (channels, *space).

    An array's rows run over the places of a window and, fastest, over the channels. Each of the
    `groups` has its own array, `name#0`, `name#1` and so on, if there are several.
    """

    windows: Windows
    groups: int = 1

    @property
    def arrays(self) -> tuple[str, ...]:
        if self.groups == 1:
            return (self.name,)
        return tuple(f"{self.name}#{group}" for group in range(self.groups))

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        maps = channels_last(x[0])
        counts = self.windows.count(maps.shape[2:-1])
        if maps.size == 0:
            return np.empty((*maps.shape[:2], self.units, *counts), maps.dtype)
        per_sample = len(maps) * prod(counts) * prod(self.windows.size) * maps.shape[-1]
        step = max(_PATCH_VALUES * self.groups // per_sample, 1)
        runs = [
            joined([cores[name].forward(v) for name, v in self._patches(run)], axis=2)
            for run in (maps[:, at : at + step] for at in range(0, maps.shape[1], step))
        ]
        self._share_weights(cores, maps.shape[1], prod(counts))
        y = joined(runs, axis=1)
        return channels_first(y.reshape(len(y), maps.shape[1], *counts, self.units))

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        maps, places = channels_last(x[0]), prod(self.windows.size)
        parts = [cores[name].backward(e) for name, e in self._errors(d)]
        self._share_weights(cores, d.shape[1], prod(d.shape[3:]))
        shape = (*channels_last(d).shape[1:-1], places, -1)
        by_place = joined([part.reshape(len(part), *shape) for part in parts], axis=-1)
        error = self.windows.blank(len(by_place), maps)
        for k, place in enumerate(self.windows.places(maps.shape[2:-1])):
            error[place] += by_place[..., k, :]
        return [channels_first(self.windows.crop(error))]

    def pairs(self, x: Floats, d: Floats) -> Iterator[tuple[str, Floats, Floats]]:
        patches = self._patches(channels_last(x))
        for (name, vectors), (_, errors) in zip(patches, self._errors(d), strict=True):
            yield name, vectors, errors

    def _share_weights(self, cores: Cores, samples: int, windows: int) -> None:
        """One fetch of the weights serves all the windows of a sample, which lowers the cost."""
        for name in self.arrays:
            cores[name].count("shared_reads", samples * (windows - 1))

    def _patches(self, maps: Floats) -> Iterator[tuple[str, Floats]]:
        view, width = self.windows.view(maps), maps.shape[-1] // self.groups
        for group, name in enumerate(self.arrays):
            patches = np.ascontiguousarray(view[..., group * width : (group + 1) * width])
            yield name, patches.reshape(len(maps), -1, prod(self.windows.size) * width)

    def _errors(self, d: Floats) -> Iterator[tuple[str, Floats]]:
        groups = np.split(_flat(channels_last(d)), self.groups, axis=2)
        return zip(self.arrays, map(np.ascontiguousarray, groups), strict=True)
