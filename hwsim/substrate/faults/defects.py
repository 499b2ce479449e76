"""The faults of one array on every chip, as masks for its back end."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from hwsim.arrays import Bools, Ints
from hwsim.engines.bits import Masks
from hwsim.errors import InputError
from hwsim.substrate.dice import Keys
from hwsim.substrate.faults.placing import Hits, Moment, Placing
from hwsim.substrate.faults.table import rival_of

if TYPE_CHECKING:
    from hwsim.substrate.kind import Hardware

Shape = tuple[int, ...]
_EVERY = slice(None)


@dataclass(frozen=True, eq=False)
class Injection:
    """Makes a population into copies of one `chip`, each with one more fault."""

    chip: int
    array: str
    fault: str
    sites: Ints
    """For each member, a flat index into the fault's sites, or -1 for none; or a row of them."""


class Defects:
    """Masks have a first axis of chips, and are `None` for a fault that the array cannot have."""

    def __init__(
        self, design: Hardware, array: str, keys: Keys, injection: Injection | None = None
    ) -> None:
        self.faults = {name: one for name, one in design.faults.items() if one.strikes(array)}
        self.sites = design.fault_sites
        self.injection = injection if injection and injection.array == array else None
        self.names = {*self.faults, *([self.injection.fault] if self.injection else [])}
        """The faults that it can have."""
        self.moment = Moment()
        self.connections: Shape | None = None
        """The array's rows and columns as its user sees them."""
        self.unconnected: Bools | None = None
        """(chips, rows, columns): a mask's holes, where each chip has them in other places."""
        self._design, self._array, self._keys = design, array, keys
        self._copies = [self]
        self._steady = all(fault.when == "manufacture" for fault in self.faults.values())
        self._known: dict[Any, tuple[int, Any]] = {}

    def beside(self, keys: Keys) -> Defects:
        """The faults of a second array that holds the same weights. Ask before either is made.

        The core that owns both gives its sites a first axis of copies.
        """
        other = Defects(self._design, self._array, keys, self.injection)
        other.moment, other._copies = self.moment, self._copies
        self._copies.append(other)
        return other

    def on(self, *sites: str) -> bool:
        """Whether any fault can strike these sites."""
        return any(self.sites[name] in sites for name in self.names)

    def refuse(self, sites: Collection[str], reason: str) -> None:
        """Refuse the faults of `sites` that this array is used without."""
        if idle := sorted(name for name in self.names if self.sites[name] in sites):
            others = sorted(name for name, site in self.sites.items() if site not in sites)
            raise InputError(
                f"faults.{idle[0]} would do nothing to {self._array!r}, since {reason}. "
                f"It has {', '.join(others)}"
            )

    def struck(self, name: str, shape: Shape) -> Bools | None:
        """Which sites have the fault `name` now, (chips, *shape)."""
        return self.during(name, shape)[:, 0] if name in self.names else None

    def stuck(self, shape: Shape) -> tuple[Bools, Bools] | None:
        """Which sites are stuck low and which high. None is both."""
        if self.names.isdisjoint({"stuck_low", "stuck_high"}):
            return None
        low, high = (self.during(name, shape)[:, 0] for name in ("stuck_low", "stuck_high"))
        return low, high & ~low

    def cut(self, rows: int) -> Bools | None:
        """The connections that are cut, for an array that has so many rows with its bias."""
        first = self._copies[0]
        cut = first.struck("cut_connection", first.connections or ())
        if first.unconnected is not None:
            cut = first.unconnected if cut is None else cut | first.unconnected
        return None if cut is None else np.pad(cut, ((0, 0), (0, rows - cut.shape[1]), (0, 0)))

    def during(self, name: str, shape: Shape) -> Bools:
        """`struck`, for each vector that is being read: (chips, vectors or 1, *shape)."""

        def mask() -> Bools:
            found = np.zeros((len(self._keys.chips), self._vectors(name), prod(shape)), bool)
            for place in self._places(name, shape):
                found[place] = True
            return found.reshape(*found.shape[:2], *shape)

        return self._kept(("mask", name, shape), mask, not self._steady)

    def words(self, prefix: str, shape: Shape, width: int) -> Masks | None:
        """The faults `prefix + "stuck_low"` and so on, of words: (chips, vectors or 1, *shape)."""
        names = [prefix + fault for fault in ("stuck_low", "stuck_high", "flipped")]
        if self.names.isdisjoint(names):
            return None

        def masks() -> Masks:
            chips, kind = len(self._keys.chips), np.uint64 if width <= 64 else object
            low, high, flipped = found = [
                np.zeros((chips, self._vectors(name), prod(shape)), kind) for name in names
            ]
            for mask, name in zip(found, names, strict=True):
                for chip, vector, sites in self._places(name, (*shape, width)):
                    bits = 1 << (sites % width).astype(kind)
                    words: Any = chip, vector, sites // width
                    np.bitwise_or.at(mask, words, bits[:, None] if vector is _EVERY else bits)
            both = np.broadcast_arrays(low | high, high & ~low ^ flipped)
            return Masks(*(mask.reshape(chips, -1, *shape) for mask in both))

        return self._kept(("words", prefix, shape), masks, not self._steady)

    def signal(
        self, prefix: str, lines: int, width: int, n: int, columns: slice | None = None
    ) -> Masks | None:
        """`words` for the registers of so many `lines`, as `n` values or some `columns` meet them.

        A backward read has other lengths, and its value i goes through register i mod `lines`.
        """
        if (masks := self.words(prefix, (lines,), width)) is None:
            return None
        return masks.lanes(n) if columns is None else masks[..., columns]

    def everywhere(self, name: str, sites: Mapping[str, Shape]) -> Bools:
        """Which of the core's `sites` have the fault `name` now, on all its copies."""
        shape, copies = self._each(name, sites)
        found = [copy.during(name, shape)[:, 0] for copy in copies]
        if name.endswith("stuck_high"):
            rival = rival_of(name)
            found = [f & ~c.during(rival, shape)[:, 0] for f, c in zip(found, copies, strict=True)]
        return np.stack(found, axis=1).reshape(-1, *sites[self.sites[name]])

    def check(self, sites: Mapping[str, Shape]) -> None:
        """Refuse now whatever does not fit the core's `sites`, and not at some later read."""
        for name, fault in self.faults.items():
            shape, copies = self._each(name, sites)
            placing = self._placing(name, shape)
            if fault.file is not None:
                placing.mapped(self._array, 0, len(copies))

    def release(self) -> None:
        for copy in self._copies:
            copy._known = {}

    def _each(self, name: str, sites: Mapping[str, Shape]) -> tuple[Shape, list[Defects]]:
        """The shape of a fault's sites on one copy, and the copies that have them."""
        site = self.sites[name]
        if len(self._copies) == 1 or site in ("neuron", "connection"):
            return sites[site], [self]
        return sites[site][1:], self._copies

    def _vectors(self, name: str) -> int:
        passing = name in self.faults and self.faults[name].when == "read"
        return self.moment.reads.vectors if passing and self.moment.reads else 1

    def _places(self, name: str, shape: Shape) -> Iterator[tuple[Ints, Any, Ints]]:
        """Indices of the chips, the vectors and the flat sites that a fault strikes."""
        if self.injection is not None and self.injection.fault == name:
            own = self.injection.sites[self._keys.chips].reshape(len(self._keys.chips), -1)
            copy, sites = np.divmod(own, prod(shape))
            here = copy == self._copies.index(self)
            yield np.nonzero(here)[0], _EVERY, sites[here]
        if name not in self.faults:
            return
        if self.faults[name].when != "read":
            chips, sites = self._lasting(name, shape)
            yield chips, 0, sites
        elif (reads := self.moment.reads) is not None:
            read, sites = self._placing(name, shape).passing(reads)
            yield read // reads.vectors, read % reads.vectors, sites

    def _lasting(self, name: str, shape: Shape) -> Hits:
        fault, placing = self.faults[name], self._placing(name, shape)
        if fault.arrives and fault.rate is not None:
            return placing.arrived(self._kept(("luck", name, shape), placing.luck), self.moment)

        def hits() -> Hits:
            if fault.file is None:
                return placing.drawn()
            return placing.mapped(self._array, self._copies.index(self), len(self._copies))

        found = hits() if self._steady else self._kept(("hits", name, shape), hits)
        return placing.due(found, self.moment) if fault.arrives else found

    def _placing(self, name: str, shape: Shape) -> Placing:
        fault, site, bits = self.faults[name], self.sites[name], None
        if site.endswith("bit"):
            bits = fault.positions(name, shape[-1], self._design.mantissa_bits(site))
        return Placing(name, fault, site, shape, self._keys, bits, self.faults.get(rival_of(name)))

    def _kept[T](self, key: Any, make: Callable[[], T], changes: bool = False) -> T:
        version = self.moment.version if changes else 0
        if key not in self._known or self._known[key][0] != version:
            self._known[key] = version, make()
        value: T = self._known[key][1]
        return value
