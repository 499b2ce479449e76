"""One physical array of a remapped layer, and the lines of weights that each chip put on it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hwsim.arrays import Bools, Floats, Ints
from hwsim.substrate.ranges import Ranges
from hwsim.substrate.repair.survey import Tested


def pick(values: Any, index: Ints | None, axis: int, blank: Any = 0) -> Any:
    """Each chip's own entries along an axis of (chips or 1, ., .). An index of -1 gives `blank`."""
    if index is None:
        return values
    at = np.expand_dims(index, 3 - axis)
    found = np.take_along_axis(np.asarray(values), at, axis)
    return found if index.min() >= 0 else np.where(at < 0, np.array(blank, found.dtype), found)


@dataclass(frozen=True, eq=False)
class Lines:
    """A map both ways, each (chips, lines) with -1 for none. `None` leaves all in their places."""

    source: Ints | None = None
    """For each physical line, the line of weights that it holds."""
    home: Ints | None = None
    """For each line of weights, its physical line in this array."""

    @classmethod
    def of(cls, placed: Ints, first: int, count: int) -> Lines:
        """The physical lines from `first` on, given where every line of weights was `placed`."""
        home = np.where((first <= placed) & (placed < first + count), placed - first, -1)
        if home.shape[1] == count and (home == np.arange(count)).all():
            return cls()
        source = np.full((len(placed), count), -1)
        chips, lines = np.nonzero(home >= 0)
        source[chips, home[chips, lines]] = lines
        return cls(source, home)

    @property
    def used(self) -> Any:
        return True if self.source is None else (self.source >= 0).any(axis=1)


@dataclass(eq=False)
class Block:
    """Lines that hold nothing get zeros: as weights, as inputs and as errors."""

    core: Tested
    corner: tuple[int, int]
    """The numbers of its first physical row and column."""
    rows: Lines = Lines()
    columns: Lines = Lines()
    used: Bools | None = None
    """For spares, the chips that use them. The rest leave them switched off."""

    def place(self, rows: Ints, columns: Ints) -> None:
        slot = self.core.slot
        self.rows = Lines.of(rows, self.corner[0], slot.rows)
        self.columns = Lines.of(columns, self.corner[1], slot.columns)
        if any(self.corner):
            self.used = np.ones(len(rows), bool) & self.rows.used & self.columns.used

    @property
    def idle(self) -> bool:
        return self.used is not None and not self.used.any()

    def among(self, where: Any) -> Any:
        """`where`, less the chips that do not use this array."""
        if self.used is None:
            return where
        return self.used if where is None else where * self.used

    def cells(self, values: Any, blank: Any = 0) -> Any:
        """A value for each weight, with axes that broadcast, as one for each cell."""
        for axis, lines in ((1, self.rows), (2, self.columns)):
            if lines.source is not None and values.shape[axis] == 1:
                values = values.repeat(lines.home.shape[1], axis)  # type: ignore[union-attr]
            values = pick(values, lines.source, axis, blank)
        return values

    def weights(self, values: Floats) -> Floats:
        """A value for each cell as one for each weight, and 0 for the weights held elsewhere."""
        found: Floats = pick(pick(values, self.rows.home, 1), self.columns.home, 2)
        return found

    def outputs(self, y: Floats, back: bool, blank: float) -> Floats:
        """A read's results in the user's order, and `blank` for those that this array lacks."""
        own: Floats = pick(y, (self.rows if back else self.columns).home, 2, blank)
        if self.used is not None:
            own = np.where(self.used[:, None, None], own, own.dtype.type(blank))
        return own

    def ranges(self, ranges: Ranges | None, weights: Floats, back: bool) -> Ranges | None:
        """The ranges of this array's lines, with converters as wide as the whole layer needs."""
        if ranges is None:
            return None
        own = self.cells(weights)
        weights, own = (weights.mT, own.mT) if back else (weights, own)
        index = (self.columns if back else self.rows).source
        part = replace(
            ranges.tabulated() if any(self.corner) else ranges,
            rows=pick(ranges.rows, index, 2),
            mean_magnitude=pick(ranges.mean_magnitude[:, None], index, 2)[:, 0],
            mean_square=pick(ranges.mean_square[:, None], index, 2)[:, 0],
        )
        whole, seen = (np.abs(y).max(axis=(1, 2)) for y in (ranges.rows @ weights, part.rows @ own))
        wider = np.where(whole > seen * (1 + 1e-9), whole / np.where(seen > 0, seen, np.inf), 1)
        return replace(part.widened(np.maximum(wider, 1)), output_peak=ranges.output_peak)
