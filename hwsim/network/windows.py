"""The sliding windows that convolution and pooling share.

Maps are (chips, batch, channels, *space), as in ONNX, but lie in memory with the channels last:
that is how an array delivers them, and it lets a window be copied in long runs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import as_strided

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.network.graph import Shape
from hwsim.network.storage import storable


def channels_last(maps: Floats) -> Floats:
    return maps.transpose(0, 1, *range(3, maps.ndim), 2)


def channels_first(maps: Floats) -> Floats:
    return maps.transpose(0, 1, -1, *range(2, maps.ndim - 1))


@storable
@dataclass(frozen=True)
class Windows:
    """Each field has one entry per axis of space. The methods take maps with channels last."""

    size: Shape
    stride: Shape
    dilation: Shape
    before: Shape
    after: Shape
    """The padding on each side."""

    def count(self, space: Shape) -> Shape:
        """How many windows fit along each axis."""
        counts = tuple(
            (n + before + after - dilation * (size - 1) - 1) // stride + 1
            for n, size, stride, dilation, before, after in zip(
                space, self.size, self.stride, self.dilation, self.before, self.after, strict=True
            )
        )
        if min(counts) < 1:
            raise InputError(f"a window of {self.size} does not fit in a map of {space}")
        return counts

    def pad(self, maps: Floats, fill: float = 0.0) -> Floats:
        if not any(self.before + self.after):
            return maps
        padded = self.blank(len(maps), maps, fill)
        self.crop(padded)[...] = maps
        return padded

    def blank(self, chips: int, maps: Floats, fill: float = 0.0) -> Floats:
        """A constant array that is shaped as the padded `maps` are."""
        space = map(sum, zip(maps.shape[2:-1], self.before, self.after, strict=True))
        return np.full((chips, maps.shape[1], *space, maps.shape[-1]), fill, maps.dtype)

    def crop(self, padded: Floats) -> Floats:
        inner = (slice(a, -b or None) for a, b in zip(self.before, self.after, strict=True))
        return padded[:, :, *inner]

    def view(self, maps: Floats) -> Floats:
        """(chips, batch, *windows, *size, channels), zero where a window overhangs."""
        padded = self.pad(maps)
        steps = np.array(padded.strides[2:-1])
        return as_strided(
            padded,
            (*maps.shape[:2], *self.count(maps.shape[2:-1]), *self.size, maps.shape[-1]),
            (*padded.strides[:2], *steps * self.stride, *steps * self.dilation, padded.strides[-1]),
            writeable=False,
        )

    def places(self, space: Shape) -> Iterator[tuple[slice, ...]]:
        """For each place in a window, the index that picks it out of every padded window."""
        counts = self.count(space)
        for place in product(*map(range, self.size)):
            axes = zip(place, self.dilation, self.stride, counts, strict=True)
            picks = (slice(k * gap, k * gap + (n - 1) * step + 1, step) for k, gap, step, n in axes)
            yield (slice(None), slice(None), *picks)
