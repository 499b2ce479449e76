"""Stuck and flipped bits, as masks that act on integer codes and on floats."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hwsim.arrays import Floats, Ints
from hwsim.engines.integer import FLOAT_BITS, Word, as_codes, as_integers, wrap


@dataclass(frozen=True, eq=False)
class Masks:
    """A word becomes `word & ~forced ^ inverted`, so a bit stuck at 1 is in both masks.

    They are uint64, or Python integers for words of more than 64 bits.
    """

    forced: Ints
    inverted: Ints

    def __getitem__(self, index: Any) -> Masks:
        return Masks(self.forced[index], self.inverted[index])

    def stuck(self) -> Masks:
        """The stuck bits, without the flipped ones."""
        return Masks(self.forced, self.inverted & self.forced)

    def lanes(self, n: int, axis: int = -1) -> Masks:
        """The masks for `n` values that take turns at these words along `axis`."""
        if self.forced.shape[axis] == n:
            return self
        lane = np.arange(n) % self.forced.shape[axis]
        return Masks(self.forced.take(lane, axis), self.inverted.take(lane, axis))

    def on_codes(self, codes: Ints, word: Word) -> Ints:
        """Two's complement `codes` as the faulty words hold them."""
        if word.width <= FLOAT_BITS and (lanes := self._few_lanes(codes)) is not None:
            some = self[..., lanes].on_codes(codes[..., lanes], word)
            return _patched(codes, lanes, some)
        kind = np.int64 if word.width <= 62 else object
        kept = as_integers(codes, kind) & ~self.forced.astype(kind)
        struck = wrap(kept ^ self.inverted.astype(kind), word)
        return struck.astype(np.float64) if word.width <= FLOAT_BITS else as_codes(struck, word)

    def on_levels(self, codes: Floats, levels: int) -> Floats:
        """The same for a converter with `levels` codes on each side of zero. NaN stays NaN."""
        if (lanes := self._few_lanes(codes)) is not None:
            return _patched(codes, lanes, self[..., lanes].on_levels(codes[..., lanes], levels))
        struck = self.on_codes(np.nan_to_num(codes), Word(levels.bit_length() + 1))
        return np.where(np.isnan(codes), codes, struck.astype(codes.dtype))

    def on_floats(self, values: Floats) -> Floats:
        """Floats of any type as the faulty words hold them."""
        word = np.dtype(f"u{values.dtype.itemsize}")
        bits = values.view(word) & ~self.forced.astype(word) ^ self.inverted.astype(word)
        struck: Floats = bits.view(values.dtype)
        return struck

    def _few_lanes(self, values: Floats) -> Ints | None:
        """The words along the last axis that have a fault, if it pays to strike only those."""
        words = self.inverted.shape[-1]
        if values.size <= 8 * self.inverted.size or values.shape[-1] != words:
            return None
        lanes = np.flatnonzero((self.forced | self.inverted).reshape(-1, words).any(axis=0))
        return lanes if 2 * len(lanes) < words else None


def _patched(values: Floats, lanes: Ints, struck: Floats) -> Floats:
    whole = np.empty((*struck.shape[:-1], values.shape[-1]), struck.dtype)
    whole[...] = values
    whole[..., lanes] = struck
    return whole
