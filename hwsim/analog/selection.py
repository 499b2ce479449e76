"""Dice for all the cells of an array or for only some, which get the same draws either way."""

from collections.abc import Callable
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from hwsim.arrays import Floats, Ints
from hwsim.engines import random
from hwsim.substrate.dice import Dice, Keys

ATTEMPT_SHIFT = 25
"""The attempts of a verified write are numbered in the top seven bits of its epoch."""
_FEW = {"numpy": 6, "auto": 48, "opencl": 48}
"""For less than one cell in this many, drawing one by one is quicker than drawing for all."""


class Selection(Dice):
    """With an `index` into (chips, *shape), flattened, every array holds only those cells."""

    def __init__(
        self, keys: Keys, shape: tuple[int, ...], writes: Any = 0, index: Ints | None = None
    ) -> None:
        super().__init__(keys, shape, writes)
        self.index = index
        self._kept: dict[str, Floats] = {}

    def keep(self, name: str, work_out: Callable[[], Floats]) -> Floats:
        """Something that holds from one write to the next, worked out once for all ages."""
        if name not in self._kept:
            self._kept[name] = work_out()
        return self._kept[name]

    def pick(self, values: Any) -> Any:
        """The selected cells' share of something that broadcasts to (chips, *shape)."""
        if self.index is None or np.ndim(values) <= 1:
            return values
        if values[0].size == 1 and len(values) > 1:
            return values.reshape(-1).take(self._chips)
        return np.broadcast_to(values, (len(self.keys.chips), *self.shape)).take(self.index)

    def total(self, counts: Ints | int) -> Ints:
        """(chips,): the sum of the selected cells' `counts` on each chip."""
        each = np.broadcast_to(counts, self._chips.shape)
        return np.bincount(self._chips, each, len(self.keys.chips)).astype(np.int64)

    def attempt(self, number: Any) -> Selection:
        """The dice of a later attempt at the same write: one number, or one for each cell."""
        writes = self.pick(self.writes) if np.ndim(number) else self.writes
        return Selection(self.keys, self.shape, writes + (number << ATTEMPT_SHIFT), self.index)

    def made(self) -> Selection:
        return Selection(self.keys, self.shape, 0, self.index)

    def die(self, effect: str) -> Floats:
        draws: Floats = self.pick(super().die(effect))
        return draws

    @cached_property
    def _chips(self) -> Ints:
        assert self.index is not None
        return self.index // prod(self.shape)

    def _draw(self, generator: Any, effect: str, epoch: Any) -> Floats:
        if self.index is None:
            return super()._draw(generator, effect, epoch)
        size = prod(self.shape)
        one_run = np.size(epoch) == 1 or (np.ndim(epoch) > 1 and epoch[0].size == 1)
        if one_run and len(self.index) * _FEW[self.keys.engine.name] >= len(self.keys.chips) * size:
            return super()._draw(generator, effect, epoch).take(self.index)
        keys = self.keys.of(effect)[self._chips]
        site = (self.index - self._chips * size).astype(np.uint64)
        start = np.asarray(self.pick(epoch), np.uint64) << 32
        if generator is random.uniform:
            draws: Floats = random.uniform(keys, (start + site)[:, None], 1)[:, 0]
            return draws
        pairs = random.normal(keys, (start + (site >> 1))[:, None], 2)
        draws = np.where(site & 1, pairs[:, 1], pairs[:, 0])
        return draws
