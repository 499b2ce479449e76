"""The weight memory: its codes, its stuck bits, and the guard bits that learning uses."""

from typing import Any

import numpy as np

from hwsim.arrays import Bools, Count, Floats, Ints
from hwsim.engines import random
from hwsim.engines.integer import Rounding, Word, as_integers, quantise, round_floats, wrap
from hwsim.engines.matrix import Matrix
from hwsim.errors import InputError
from hwsim.fixed.design import Update
from hwsim.substrate import Slot

_ROUNDINGS = {"nearest": Rounding.AP_RND_CONV, "truncate": Rounding.AP_TRN}
_AHEAD = 1 << 15  # draws made in advance, since a call to the generator costs as much as these


class Register:
    """Rounds learning steps to the lowest guard bit. Values are in units of the lowest code."""

    def __init__(self, slot: Slot, word: Word, update: Update, guard_bits: int, name: str) -> None:
        self.guard_bits = guard_bits if update.guard_bits is None else update.guard_bits
        self._mode = _ROUNDINGS.get(update.rounding or "", word.rounding)
        self._keys = slot.keys.of(f"{name} rounding") if update.rounding == "stochastic" else None
        self._steps: Count = 0
        self._ahead: tuple[int, Floats] = (0, np.empty((0, 0, 0)))

    def load(self, steps: Floats, codes: Ints, beyond: Bools | None) -> Floats:
        """What the register holds after `steps` was written, and became `codes`."""
        if self.guard_bits == 0:
            return codes.astype(np.float64)
        return steps if beyond is None else np.where(beyond, codes.astype(np.float64), steps)

    def add(self, held: Floats, change: Floats, where: Bools | None) -> Floats:
        """`held + change`, rounded."""
        fine = (held + change) * 2.0**self.guard_bits
        if self._keys is None:
            fine = round_floats(fine, self._mode)
        else:
            whole = np.floor(fine)
            fine = whole + (self._draws(fine[0].size).reshape(-1, *fine.shape[1:]) < fine - whole)
            self._steps = self._steps + (1 if where is None else where.astype(np.int64))
        fine *= 2.0**-self.guard_bits
        return fine if where is None else np.where(where[:, None, None], fine, held)

    def _draws(self, n: int) -> Floats:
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
    """Words on every chip. Values come and go in units of the lowest code."""

    def __init__(self, slot: Slot, word: Word, register: Register, carrier: Any) -> None:
        self.slot, self.word, self.register, self._carrier = slot, word, register, carrier
        self._stuck = slot.defects.stuck_bits((slot.rows, slot.columns), word.width)
        if self._stuck is not None and word.width > 62:
            raise InputError(
                f"faults: stuck bits need weights of at most 62 bits, not {word.width}"
            )
        self.held = np.zeros((1, slot.rows, slot.columns))
        """The registers, guard bits included, as if no bit were stuck."""
        self.codes = Matrix(self.held)
        """What the multipliers see."""
        self.lost: Bools | None = None
        """(chips or 1, 1, 1): the chips that were given a weight that is not a number."""
        self._transposed: Matrix | None = None

    def store(self, steps: Floats, cells: Bools | None = None) -> Bools | None:
        """Cast `steps` into the `cells`, or into all. Returns which of them overflowed."""
        if self.slot.mask is not None:
            steps = np.where(self.slot.mask, steps, 0)
        if cells is not None:
            steps = np.where(cells, steps, self.held)
        if steps.shape[1:] != self.held.shape[1:]:
            steps = np.broadcast_to(steps, (len(steps), *self.held.shape[1:]))
        self.lost, broken = None, None
        if not np.vdot(steps, steps) < np.inf and (broken := ~np.isfinite(steps)).any():
            self.lost, steps = broken.any(axis=(1, 2), keepdims=True), np.where(broken, 0, steps)
        codes, beyond = quantise(steps, self.word)
        self.held = self.register.load(steps, codes, beyond)
        if self.lost is not None:
            self.held = np.where(broken, np.nan, self.held)
        self.load(codes)
        return beyond

    def load(self, codes: Ints) -> None:
        """Give the multipliers new codes. Every fault of a weight's bits strikes here."""
        if self._stuck is not None:
            low, high = (mask.view(np.int64) for mask in self._stuck)
            codes = wrap(as_integers(codes, np.int64) & ~low | high, self.word)
            if self.slot.mask is not None:
                codes = np.where(self.slot.mask, codes, 0)
        self.codes.replace(codes.astype(self._carrier, order="C", copy=False))
        self._transposed = None

    @property
    def transposed(self) -> Matrix:
        if self._transposed is None:
            self._transposed = Matrix(self.codes.host.swapaxes(1, 2))
        return self._transposed

    def release(self) -> None:
        self.codes.replace(self.codes.host)
        self._transposed = None
