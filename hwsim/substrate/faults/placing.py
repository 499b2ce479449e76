"""Where one fault strikes one array."""

from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from hwsim.arrays import Count, Floats, Ints
from hwsim.errors import InputError
from hwsim.substrate.dice import Dice, Keys
from hwsim.substrate.faults import draws
from hwsim.substrate.faults.maps import read_map
from hwsim.substrate.faults.table import Fault, layer_of

Hits = tuple[Ints, Ints]
"""For each struck site, its chip (or its read) and its flat index."""


class Reads(NamedTuple):
    """A run of vectors that is being read. Each `way` numbers its own."""

    way: str
    first: Count
    vectors: int


@dataclass
class Moment:
    """How far an array is through its life."""

    age_s: float = 0.0
    writes: Any = 0
    """How often each weight has been written: a number, or (chips or 1, rows, columns)."""
    under_test: bool = False
    """Whether its writes are a test's, which cause no wear."""
    reads: Reads | None = None
    version: int = 0
    """Grows whenever any of these changes."""


@dataclass(frozen=True, eq=False)
class Placing:
    """One fault on sites of this `shape`. Where they are bits, its last axis is the word."""

    name: str
    fault: Fault
    site: str
    shape: tuple[int, ...]
    keys: Keys
    bits: list[int] | None
    """The positions that it may strike."""
    rival: Fault | None
    """The fault that sticks the same sites the other way."""

    def __post_init__(self) -> None:
        fault, array = self.fault, self.keys.name
        if (fault.count or 0) > self.eligible:
            raise InputError(
                f"faults.{self.name}.count: {array!r} has only {self.eligible:,} such sites"
            )
        if fault.symmetric and self.shape[0] != self.shape[1]:
            raise InputError(f"faults.{self.name}.symmetric: {array!r} is not square")

    @property
    def eligible(self) -> int:
        """How many sites it may strike."""
        return prod(self.shape) if self.bits is None else prod(self.shape[:-1]) * len(self.bits)

    def mapped(self, array: str, copy: int, copies: int) -> Hits:
        """The sites that its file lists for one copy of an array."""
        assert self.fault.file is not None
        names, shape = {array, layer_of(array)}, (copies, *self.shape)
        found = read_map(self.fault.file)
        chips, sites = found.sites(self.name, names, self.site, shape, self.keys.numbers)
        kept = sites // prod(self.shape) == copy
        if self.bits is not None:
            kept &= np.isin(sites % self.shape[-1], self.bits)
        return chips[kept], sites[kept] % prod(self.shape)

    def drawn(self) -> Hits:
        """The sites of a count, or of a rate from manufacture."""
        fault = self.fault
        if fault.count is not None:
            luck = self.luck().reshape(len(self.keys.chips), -1)
            worst = np.argpartition(luck, fault.count - 1, axis=1)[:, : fault.count]
            return np.repeat(np.arange(len(luck)), fault.count), self._spread(worst.ravel())
        if self.bits is None or fault.cluster:
            return self._below(self.luck(), fault.rate)
        # Bit by bit, since all the draws of a word take many times the memory of its weight.
        found = [self._below(self._turned(self._uniform(b)), fault.rate, b) for b in self.bits]
        return np.concatenate([c for c, _ in found]), np.concatenate([s for _, s in found])

    def luck(self) -> Floats:
        """A uniform number for each eligible site. The lowest fail first."""
        if self.bits is None:
            luck = self._uniform(None)
        else:
            luck = np.stack([self._uniform(bit) for bit in self.bits], axis=-1)
        if self.fault.cluster:
            luck = draws.clustered(luck, self.fault.cluster)
        if self.fault.symmetric:
            luck = np.where(np.tri(self.shape[0], dtype=bool), luck, luck.swapaxes(1, 2))
        return self._turned(luck)

    def arrived(self, luck: Floats, moment: Moment) -> Hits:
        """The sites of a rate that have failed by now."""
        return self._below(luck, self.fault.arrived(self._exposure(moment), self.rival))

    def due(self, hits: Hits, moment: Moment) -> Hits:
        """Those of a count's or a file's `hits` whose time has come."""
        ripe = np.broadcast_to(self._exposure(moment) >= 1, (len(self.keys.chips), *self.shape))
        kept = ripe[(hits[0], *np.unravel_index(hits[1], self.shape))]
        return hits[0][kept], hits[1][kept]

    def passing(self, reads: Reads) -> Hits:
        """The sites that are struck during each of these reads."""
        keys = self.keys.of(f"{self.name} in {reads.way} reads")
        upsets, fault = draws.Upsets(keys, reads.first, reads.vectors, self.eligible), self.fault
        read, sites = upsets.at_rate(fault.rate) if fault.rate else upsets.exactly(fault.count or 0)
        return read, self._spread(sites)

    def _uniform(self, bit: int | None) -> Floats:
        effect = self.name.removesuffix("_low").removesuffix("_high")
        if bit is None:
            return Dice(self.keys, self.shape).uniform(effect)
        return Dice(self.keys, self.shape[:-1]).uniform(f"{effect} bit {bit}")

    def _turned(self, luck: Floats) -> Floats:
        # Sites stuck low and high share one draw, from opposite ends, so that none is both.
        return 1 - luck if self.name.endswith("stuck_high") else luck

    def _below(self, luck: Floats, share: Any, bit: int | None = None) -> Hits:
        chips, sites = np.divmod(np.flatnonzero(luck < share), luck[0].size)
        return chips, self._spread(sites) if bit is None else sites * self.shape[-1] + bit

    def _spread(self, eligible: Ints) -> Ints:
        """Indices among the eligible sites, as indices among all."""
        if self.bits is None:
            return eligible
        words, bits = np.divmod(eligible, len(self.bits))
        sites: Ints = words * self.shape[-1] + np.array(self.bits)[bits]
        return sites

    def _exposure(self, moment: Moment) -> Any:
        """Age or wear, over that at which the fault is given. It broadcasts against the sites."""
        if self.fault.by_age is not None:
            return moment.age_s / self.fault.by_age
        writes = moment.writes
        if np.ndim(writes):
            # Whatever has no weight of its own, such as a reference, wears as the busiest does.
            most = writes.max(axis=(1, 2), keepdims=True)
            rows, columns = self.shape[-2:] if self.bits is None else self.shape[:2]
            own, writes = writes[:, :rows, :columns], np.tile(most, (1, rows, columns))
            if self.site != "phase_shifter":
                writes[:, : own.shape[1], : own.shape[2]] = own
            if len(self.shape) == 3:
                writes = writes[:, None] if self.bits is None else writes[..., None]
        return writes / self.fault.by_writes
