"""Make a core with its faults. Those that no back end can apply alone wrap it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from hwsim.arrays import Bools, Count, Floats
from hwsim.engines import settle
from hwsim.engines.dense import batches
from hwsim.substrate.core import Core, Slot
from hwsim.substrate.faults.placing import Reads
from hwsim.substrate.faults.table import Fault
from hwsim.substrate.ranges import Ranges
from hwsim.substrate.thresholds import Curve
from hwsim.substrate.wrapper import Wrapper

if TYPE_CHECKING:
    from hwsim.substrate.kind import Hardware

_IN_THE_SIGNAL = {"input_bit", "accumulator_bit", "output_bit", "neuron"}
"""Sites whose masks may differ from vector to vector within one read."""


def faulty_core(design: Hardware, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
    """`design.core`, with the faults of `slot.defects`."""
    defects = slot.defects
    defects.connections, defects.moment.age_s = (slot.rows, slot.columns), slot.clock.now_s
    if design.faults or defects.names:
        # A back end may take a quicker path without faults, and a rate of 0 must take it too.
        present = {name: defects.faults.get(name, Fault(count=1)) for name in defects.names}
        design = design.model_copy(update={"faults": present})
    core = design.core(slot, weights, bias)
    if not defects.names:
        return core
    defects.check(sites_of(core))
    if defects.on("neuron"):
        core = Neurons(core)
    if any(fault.when != "manufacture" for fault in defects.faults.values()):
        core = Changing(core)
    return core


def sites_of(core: Core) -> dict[str, tuple[int, ...]]:
    """The core's own sites, and those that every kind has."""
    slot = core.slot
    return {**core.sites(), "neuron": (slot.columns,), "connection": (slot.rows, slot.columns)}


def marked_dead(sums: Floats) -> Bools:
    """Which sums are minus zero."""
    marked: Bools = (sums == 0) & np.signbit(sums)
    return marked


def barring(core: Core, shape: tuple[int, ...], excluded: Bools | None) -> Bools | None:
    """`Core.barred`: dead neurons never win, and while one is saturated no sound one does."""
    if shape[2] != core.slot.columns or (struck := core.neurons(shape[1])) is None:
        return excluded
    dead, saturated = struck
    out = dead if excluded is None else dead | excluded
    ahead = saturated & ~out
    barred: Bools = out | (ahead.any(axis=2, keepdims=True) & ~ahead)
    return barred


class Neurons(Wrapper):
    """Dead and saturated neurons. A neuron is a column with the unit that it feeds.

    A dead one's sum is minus zero, which no live one's is. That marks it for the threshold unit,
    however a network has arranged the sums in between.
    """

    _reach: tuple[float, Floats] | None = None
    """A time, and the largest sum of a column's |weights| then. Any write forgets it."""

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        y = self.inner.forward(x, where, delays)
        return self._pinned(y, x, delays, slice(None))

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        y = self.inner.column(x, index, where)
        return self._pinned(y, x, 1, slice(index, index + 1 or None))

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        return self.inner.backward(np.where(self._struck()[0], 0, d), where) + 0.0

    def update(
        self,
        x: Floats,
        d: Floats,
        rate: float,
        decay: Floats | float | None = None,
        where: Bools | None = None,
    ) -> None:
        self._reach = None
        self.inner.update(x, np.where(self._struck()[0], 0, d), rate, decay, where)

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        self._reach = None
        self.inner.write(weights, cells)

    def calibrate(
        self, forward: Ranges | None, backward: Ranges | None, expected: Floats | None = None
    ) -> None:
        self._reach = None
        self.inner.calibrate(forward, backward, expected)

    def strike(self) -> None:
        self._reach = None
        self.inner.strike()

    def finish(self) -> None:
        self._reach = None
        self.inner.finish()

    def update_bias(self, d: Floats, rate: float, where: Bools | None = None) -> None:
        self.inner.update_bias(np.where(self._struck()[0], 0, d), rate, where)

    def maxmin(self, x: Floats, transposed: bool = False) -> Floats:
        dead, saturated = self._struck()
        if transposed:
            return self.inner.maxmin(np.where(dead, 0, np.where(saturated, 1, x)), True)
        return np.where(dead, 0, np.where(saturated, 1, self.inner.maxmin(x)))

    def activate(self, curve: Curve, u: Floats) -> Floats:
        return np.where(self.silent(u), 0, self.inner.activate(curve, u))

    def silent(self, sums: Floats) -> Bools:
        return marked_dead(sums)

    def barred(self, shape: tuple[int, ...], excluded: Bools | None) -> Bools | None:
        return barring(self, shape, excluded)

    def neurons(self, vectors: int) -> tuple[Bools, Bools]:
        return self._struck()

    def _struck(self) -> tuple[Bools, Bools]:
        during, shape = self.slot.defects.during, (self.slot.columns,)
        return during("dead_neuron", shape), during("saturated_neuron", shape)

    def _pinned(self, y: Floats, x: Floats, delays: int, columns: slice) -> Floats:
        dead, saturated = (sites[..., columns] for sites in self._struck())
        y = y + 0.0
        if saturated.any():
            y = np.where(saturated, self._rail(x, delays).astype(y.dtype), y)
        return np.where(dead & np.isfinite(x).all(axis=2, keepdims=True), -0.0, y)

    def _rail(self, x: Floats, delays: int) -> Floats:
        """The most that any column could sum to, for inputs of each vector's size."""
        peaks = np.abs(x).max(axis=2, keepdims=True)
        lines = [run.max(axis=2, keepdims=True) for _, run in batches(peaks, delays, delays)]
        if self._reach is None or self._reach[0] != self.slot.clock.now_s:
            sums = np.abs(self.inner.intended()).sum(axis=1, keepdims=True)
            self._reach = self.slot.clock.now_s, sums.max(axis=2, keepdims=True)
        bias = self.inner.read_bias()
        rail: Floats = np.concatenate(lines, axis=1) * self._reach[1]
        return rail if bias is None else rail + np.abs(bias).max(axis=1)[:, None, None]


class Changing(Wrapper):
    """Faults that arrive with age or wear, or last for one read."""

    def __init__(self, inner: Core) -> None:
        super().__init__(inner)
        defects = self.slot.defects
        when = {fault.when for fault in defects.faults.values()}
        passing = {defects.sites[n] for n, fault in defects.faults.items() if fault.when == "read"}
        self._ages, self._wears, self._passing = "age" in when, "wear" in when, bool(passing)
        self._one_by_one = bool(passing - _IN_THE_SIGNAL)
        self._moment = defects.moment
        self._positions: dict[str, Count] = {}
        self._writes: Any = 0
        self._wrote(None)

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        if not self._passing:
            return self._present().forward(x, where, delays)
        return self._read("forward", lambda run: self.inner.forward(run, where), x, where, delays)

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        return self._read("backward", lambda run: self.inner.backward(run, where), d, where)

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        return self._read("column", lambda run: self.inner.column(run, index, where), x, where)

    def maxmin(self, x: Floats, transposed: bool = False) -> Floats:
        return self._read("maxmin", lambda run: self.inner.maxmin(run, transposed), x, None)

    def sweep(self, state: Floats, visits: settle.Visits) -> Floats:
        if self._passing:
            return super().sweep(state, visits)
        return self._present().sweep(state, visits)

    def barred(self, shape: tuple[int, ...], excluded: Bools | None) -> Bools | None:
        return barring(self, shape, excluded)

    def neurons(self, vectors: int) -> tuple[Bools, Bools] | None:
        first = np.maximum(self._positions.get("forward", 0) - vectors, 0)
        self._move(Reads("forward", first, vectors) if vectors else None, False)
        struck = self._present().neurons(vectors)
        self._move(None, False)
        return struck

    def read(self) -> Floats:
        return self._present().read()

    def read_bias(self) -> Floats | None:
        return self._present().read_bias()

    def update(
        self,
        x: Floats,
        d: Floats,
        rate: float,
        decay: Floats | float | None = None,
        where: Bools | None = None,
    ) -> None:
        self._present().update(x, d, rate, decay, where)
        self._wrote(None if where is None else where[:, None, None])

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        self._present().write(weights, cells)
        self._wrote(cells)

    def write_bias(self, bias: Floats, where: Bools | None = None) -> None:
        self._present().write_bias(bias, where)

    def update_bias(self, d: Floats, rate: float, where: Bools | None = None) -> None:
        self._present().update_bias(d, rate, where)

    def calibrate(
        self, forward: Ranges | None, backward: Ranges | None, expected: Floats | None = None
    ) -> None:
        self._present().calibrate(forward, backward, expected)

    def _present(self) -> Core:
        """`inner`, with the faults that have arrived by now."""
        if self._ages and self._moment.age_s != self.slot.clock.now_s:
            self._moment.age_s = self.slot.clock.now_s
            self._move(None, True)
        return self.inner

    def _wrote(self, cells: Bools | None) -> None:
        if not self._wears or self._moment.under_test:
            return
        if (writes := self.inner.wear()) is None:
            shape = 1, self.slot.rows, self.slot.columns
            writes = self._writes + (1 if cells is None else cells * np.ones(shape, np.int64))
        self._writes = self._moment.writes = writes
        self._move(None, True)

    def _move(self, reads: Reads | None, cells_change: bool) -> None:
        self._moment.reads = reads
        self._moment.version += 1
        if cells_change:
            self.inner.strike()

    def _read(
        self, way: str, read: Callable[[Floats], Floats], x: Floats, where: Any, delays: int = 1
    ) -> Floats:
        self._present()
        if not self._passing or not x.shape[1]:
            return read(next(batches(x, delays, 1))[1] if delays > 1 else x)
        slot, first, parts = self.slot, self._positions.get(way, 0), []
        try:
            for begin, run in batches(x, delays, len(slot.chips) * slot.rows):
                step = 1 if self._one_by_one else run.shape[1]
                for at in range(0, run.shape[1], step):
                    self._move(Reads(way, first + begin + at, step), self._one_by_one)
                    parts.append(read(run[:, at : at + step]))
        finally:
            self._move(None, self._one_by_one)
        self._positions[way] = first + x.shape[1] * (1 if where is None else where > 0)
        return np.concatenate(parts, axis=1)
