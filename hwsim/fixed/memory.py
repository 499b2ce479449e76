"""The weight memory: its codes, its stuck bits, and the guard bits that learning uses."""

from typing import Any

import numpy as np

from hwsim.arrays import Bools, Count, Floats, Ints
from hwsim.engines import random
from hwsim.engines.integer import (
    FAR,
    Rounding,
    Word,
    as_integers,
    magnitude,
    quantise,
    round_floats,
)
from hwsim.engines.matrix import Matrix
from hwsim.fixed.design import Update
from hwsim.substrate import Slot

_ROUNDINGS = {"nearest": Rounding.AP_RND_CONV, "truncate": Rounding.AP_TRN}
_AHEAD = 1 << 15  # draws made in advance, since a call to the generator costs as much as these


def tamed(values: Floats) -> tuple[Floats, Bools | None]:
    """`values` made safe to cast, and which of them were not finite, if any."""
    if values.size == 0 or magnitude(values) < FAR:
        return values, None
    broken = ~np.isfinite(values)
    safe = np.where(broken, 0, values).astype(np.float64).clip(-FAR, FAR)
    return safe, broken if broken.any() else None


class Register:
    """Words with guard bits below them. Values are in units of the word's lowest bit."""

    def __init__(self, slot: Slot, word: Word, update: Update, guard_bits: int, name: str) -> None:
        self.word = word
        self.guard_bits = guard_bits if update.guard_bits is None else update.guard_bits
        self.held: Floats = np.zeros((1, 1, 1))
        self.broken: Bools | None = None
        """The words that were given something that is not a number. `held` is NaN there."""
        self._mode = _ROUNDINGS.get(update.rounding or "", word.rounding)
        self._keys = slot.keys.of(f"{name} rounding") if update.rounding == "stochastic" else None
        self._steps: Count = 0
        self._ahead: tuple[int, Floats] = (0, np.empty((0, 0, 0)))

    @property
    def forgets(self) -> bool:
        """Whether a step that is too small for the word leaves no trace."""
        return self.guard_bits == 0 and self._keys is None

    def store(self, values: Floats) -> tuple[Ints, Bools | None]:
        """Hold `values`. Returns the words' codes, and which overflowed."""
        values, self.broken = tamed(values)
        codes, beyond = quantise(values, self.word)
        if self.guard_bits == 0:
            values = codes.astype(np.float64, copy=False)
        elif beyond is not None:
            values = np.where(beyond, codes.astype(np.float64, copy=False), values)
        self.held = values if self.broken is None else np.where(self.broken, np.nan, values)
        return codes, beyond

    def plus(self, change: Floats, where: Bools | None) -> Floats:
        """`held + change`, rounded to the lowest guard bit, on the chips that `where` picks."""
        fine = self.held + change
        fine *= 2.0**self.guard_bits
        if self._keys is None:
            fine = round_floats(fine, self._mode)
        else:
            whole = np.floor(fine)
            fine = whole + (self._draws(fine[0].size).reshape(-1, *fine.shape[1:]) < fine - whole)
            self._steps = self._steps + (1 if where is None else where.astype(np.int64))
        fine *= 2.0**-self.guard_bits
        return fine if where is None else np.where(where[:, None, None], fine, self.held)

    def _draws(self, n: int) -> Floats:
        """Each chip's next `n` uniform numbers. A chip that sat a step out has not used its own."""
        assert self._keys is not None
        first, block = self._ahead
        if not isinstance(self._steps, int):
            return random.uniform(self._keys, self._steps.astype(np.uint64)[:, None] * n, n)
        if self._steps - first >= block.shape[1]:
            first, count = self._steps, max(_AHEAD // (len(self._keys) * n), 1)
            draws = random.uniform(self._keys, np.array([[first * n]], np.uint64), count * n)
            block = draws.reshape(-1, count, n)
            self._ahead = first, block
        return block[:, self._steps - first]


class Memory:
    """An array's weights on every chip: its registers, and the codes that the multipliers see."""

    def __init__(self, slot: Slot, register: Register, carrier: Any) -> None:
        self.slot, self.register, self.word, self._carrier = slot, register, register.word, carrier
        self._shape = slot.rows, slot.columns
        self._written: Ints | None = None
        self.codes = Matrix(register.held)
        self.lost: Bools | None = None
        """(chips or 1, 1, 1): the chips with a weight that is not a number."""
        self._transposed: Matrix | None = None

    def store(self, values: Floats, cells: Bools | None = None) -> Bools | None:
        """Cast `values` into the `cells`, or into all. Returns which of them overflowed."""
        if self.slot.mask is not None:
            values = np.where(self.slot.mask, values, 0)
        if cells is not None:
            values = np.where(cells, values, self.register.held)
        if values.shape[1:] != self._shape:
            values = np.broadcast_to(values, (len(values), *self._shape))
        codes, beyond = self.register.store(values)
        broken = self.register.broken
        self.lost = None if broken is None else np.asarray(broken.any(axis=(1, 2), keepdims=True))
        self.load(codes)
        return beyond

    def load(self, codes: Ints) -> None:
        """Give the multipliers new codes. This is the site `weight_bit`."""
        defects = self.slot.defects
        if defects.names:
            self._written = codes
            if (masks := defects.words("", self._shape, self.word.width)) is not None:
                codes = masks[:, 0].on_codes(codes, self.word)
                codes = codes if self.slot.mask is None else np.where(self.slot.mask, codes, 0)
            if (cut := defects.cut(self.slot.rows)) is not None:
                codes = np.where(cut, 0, codes)
        if self._carrier.kind == "O":
            codes = as_integers(codes)
        self.codes.replace(codes.astype(self._carrier, order="C", copy=False))
        self._transposed = None

    def strike(self) -> None:
        if self._written is not None:
            self.load(self._written)

    @property
    def transposed(self) -> Matrix:
        if self._transposed is None:
            self._transposed = Matrix(self.codes.host.swapaxes(1, 2))
        return self._transposed

    def release(self) -> None:
        self.codes.replace(self.codes.host)
        self._transposed = None
