"""A crossbar whose cells a controller programs. It keeps its folds up to date, and counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hwsim.analog.bank import Bank, Programmed
from hwsim.analog.design import Analog
from hwsim.analog.mapping import Mapping
from hwsim.analog.parts import parts
from hwsim.analog.readout import Lines, Readout
from hwsim.analog.selection import Selection
from hwsim.arrays import Bools, Count, Floats
from hwsim.cost import Part, Settings
from hwsim.engines.bits import Masks
from hwsim.substrate import Slot
from hwsim.substrate.fold import Fold
from hwsim.substrate.grid import Grid
from hwsim.substrate.programming import Log
from hwsim.substrate.tiled import COARSE, TiledCore

_WORTH_PICKING = 0.45
"""With a larger share of the cells written, it is quicker to work out all than to pick them out."""


@dataclass
class _Kept:
    """What has been worked out about the cells since they were last written."""

    version: int = -1
    rounds: Any = 0
    state: Programmed | None = None
    fresh_probe: Floats | None = None
    moment: object = ()
    conductances: Floats | None = None
    lines: Lines | None = None
    compensation: Floats | None = None
    extrapolated: Any = False


class Crossbar(TiledCore):
    """Levels become targets (`Mapping`), conductances (`Bank`) and folds (`Readout`)."""

    design: Analog

    def __init__(self, design: Analog, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        self.cell = cell = design.cell
        self.mapping = Mapping(design.mapping, cell, design.weight_slicing)
        self.signed = design.mapping != "unsigned"
        self.snap = self.mapping.snap if self.mapping.discrete else None
        grid = Grid.of(slot.rows, slot.columns, design.tile)
        self.readout = Readout(design, slot, grid, self.mapping)
        shape = self.mapping.planes, slot.rows, slot.columns + self.readout.references
        self.bank = Bank(slot, shape, cell, design.verify, design.mismatch, design.die_spread)
        self._dtype = np.float32 if cell.NOISY else np.float64
        self._ages, self._evidence = cell.ages, cell.evidence
        self._window_measured = not self._evidence.outside(np.array([cell.g_min, cell.g_max])).any()
        self._made_s = slot.clock.now_s
        self._probed_s: Any = -1.0
        self._own_log = Log(self._made_s)
        self._kept = _Kept()
        super().__init__(design, slot, weights, bias)
        if "stuck_present" in slot.defects.names:
            self.strike()

    @property
    def log(self) -> Log:
        """The writes of every cell, references included."""
        return self._own_log if self.readout.references else self.controller.log

    def conductances(self) -> Floats:
        """Every cell now, in siemens: (C, planes, rows, columns + references). Do not change it."""
        conductances = self._current().conductances
        assert conductances is not None
        return conductances

    # Folding

    def read_settings(self) -> dict[str, Any]:
        design = self.design
        return {
            "output_noise": design.output_noise,
            "passes": "bits" if design.input_slicing else "one",
            "saturation": design.saturation,
        }

    @property
    def noisy(self) -> bool:
        return max(self.design.output_noise, self.cell.read_noise) >= COARSE

    def moment(self) -> object:
        return self.slot.clock.now_s if self._ages else None

    def nominal(self, levels: Floats, transposed: bool) -> list[Fold]:
        targets, mismatch = self._targets(levels), self.design.mismatch
        variance = self.cell.expected_error(targets) ** 2 + (mismatch.cell_spread * targets) ** 2
        if self.cell.read_noise:
            variance = variance + self.cell.read_variance(targets)
        return self.readout.folds(self.readout.lines(targets, variance), transposed)

    def fold(self, transposed: bool) -> list[Fold]:
        kept = self._current()
        assert kept.lines is not None
        lines, offsets = self.readout.amplified(kept.lines, transposed)
        return self.readout.folds(lines, transposed, offsets, kept.compensation)

    def converter_faults(self, index: int, transposed: bool) -> tuple[Masks | None, Masks | None]:
        return self.readout.converter_faults(index, transposed)

    def strike(self) -> None:
        if (cells := self.slot.defects.struck("stuck_present", self.bank.shape)) is not None:
            self.bank.freeze(cells, self._program(self.bank.dice(self.log.epochs)))
        self.release()

    def release(self) -> None:
        super().release()
        self.bank.release()
        self.readout.release()
        self._forget()

    def _forget(self) -> None:
        self._kept = _Kept()

    def _targets(self, levels: Floats, dtype: type = np.float64) -> Floats:
        if references := self.readout.references:
            levels = np.pad(levels, ((0, 0), (0, 0), (0, references)))
        return self.mapping.targets(levels, dtype)

    def _held(self) -> Floats:
        """The levels that the cells were last set to."""
        return self.controller.levels

    def _program(self, dice: Selection) -> Programmed:
        return self.bank.program(dice.pick(self._targets(self._held(), self._dtype)), dice)

    def _state(self) -> Programmed:
        if self._kept.state is None:
            self._kept.state = self._program(self.bank.dice(self.log.epochs))
        return self._kept.state

    def _current(self) -> _Kept:
        old, log, moment = self._kept, self.log, self.moment()
        if old.version == log.version and old.moment == moment:
            return old
        if old.version != log.version:
            self._kept = _Kept(log.version, log.rounds)
        kept, age_s = self._kept, self.bank.ages(log) if self._ages else self.bank.earliest_s
        patched = self._patched(old) if old.moment == moment else None
        kept.conductances = kept.lines = None  # so that their memory is used again
        kept.conductances = (
            self.bank.conductances(self._state(), age_s) if patched is None else patched
        )
        kept.moment, kept.lines = moment, self._lines(kept.conductances)
        kept.compensation = self._compensation(kept.lines, age_s)
        kept.extrapolated = self._extrapolated(age_s)
        return kept

    def _patched(self, old: _Kept) -> Floats | None:
        """The `old` conductances with only the cells written since then worked out again."""
        log = self.log
        if not self.cell.NOISY or old.conductances is None or log.latest is None:
            return None
        cells, earliest_s = np.ascontiguousarray(old.conductances), self.bank.earliest_s
        if log.version > old.version + 1:
            dice = self.bank.dice(log.epochs, log.epochs > old.rounds)
        elif np.count_nonzero(log.latest) < _WORTH_PICKING * log.latest.size:
            dice = self.bank.dice(log.rounds, log.latest)
        else:
            dice = self.bank.dice(log.rounds)
        new = self.bank.conductances(self._program(dice), earliest_s)
        if dice.index is None:
            np.copyto(new, cells, where=~log.latest[:, None])
            return new
        cells.reshape(-1)[dice.index] = new
        return cells

    def _lines(self, conductances: Floats) -> Lines:
        variance = self.cell.read_variance(conductances) if self.cell.read_noise else None
        return self.readout.lines(conductances, variance)

    def _compensation(self, lines: Lines, age_s: Floats | float) -> Floats | None:
        """The gain that gives each tile the response of its own cells, all newly written.

        One gain cannot suit cells of different ages: it overshoots on the younger ones.
        """
        earliest_s, kept = self.bank.earliest_s, self._kept
        if not (self.design.drift_compensation and np.any(age_s > earliest_s)):
            return None
        if kept.fresh_probe is None:
            fresh = self._lines(self.bank.conductances(self._state(), earliest_s))
            kept.fresh_probe = self.readout.probe(fresh, 0.0)
        gain = kept.fresh_probe / self.readout.probe(lines, self.slot.clock.now_s)
        # A chip with nothing but new cells has nothing to compensate, whatever the others have.
        return np.where(_on_each_chip(age_s > earliest_s).reshape(-1, 1, 1, 1), gain, 1)

    def _extrapolated(self, age_s: Floats | float) -> Any:
        """Whether any cell of each chip lies beyond what was measured."""
        beyond = _on_each_chip(self._connected(self._evidence.outlived(age_s)))
        if not self._window_measured:
            outside = self._evidence.outside(self._targets(self._held()))
            beyond = beyond | _on_each_chip(self._connected(outside))
        return beyond if len(beyond) > 1 else bool(beyond[0])

    def _connected(self, flags: Any) -> Any:
        """`flags` for cells, less those that the mask leaves out."""
        if self.slot.mask is None or not np.ndim(flags):
            return flags
        beside = (0, 0), (0, self.readout.references)
        return flags & np.pad(self.slot.mask, beside, constant_values=True)

    # Counting

    def sites(self) -> dict[str, tuple[int, ...]]:
        return {"cell": self.bank.shape, **self.readout.sites()}

    def programmed(self, written: Bools | None) -> None:
        super().programmed(written)
        rows, references = self.slot.rows, self.readout.references
        if references:
            # A row's reference cells are written whenever all the rest of the row is.
            whole = (
                np.ones((1, rows, 1), bool) if written is None else written.all(2, keepdims=True)
            )
            self.count("reference_writes", whole.sum(axis=(1, 2)) * references)
            if written is not None:
                written = np.concatenate([written, whole.repeat(references, 2)], axis=2)
            self._own_log.record(written, self.slot.clock.now_s)
        if self.design.verify is not None:
            # A later write would hide this one's attempts, so they cannot wait for a read.
            cells = np.ones((1, *self.bank.shape[1:]), bool) if written is None else written
            dice = self.bank.dice(self.log.rounds, self._connected(cells))
            targets = dice.pick(self._targets(self.controller.levels, self._dtype))
            self.count("write_retries", dice.total(self.bank.program(targets, dice).retries))

    def sensed(self, vectors: int, where: Floats | None) -> None:
        if (extrapolated := self._kept.extrapolated) is not False:
            self.count("extrapolated_reads", vectors * extrapolated, where)
        now_s = self.slot.clock.now_s
        if self.design.drift_compensation and np.any(due := self._probed_s != now_s):
            due = due if where is None else due & (where > 0)
            self.count("probe_reads", self.slot.rows * due)
            self._probed_s = now_s if where is None else np.where(due, now_s, self._probed_s)

    def read(self) -> Floats:
        weights = super().read()
        if (extrapolated := self._kept.extrapolated) is not False:
            self.count("extrapolated_reads", 1 * extrapolated)
        return weights

    def parts(self, settings: Settings) -> list[Part]:
        return parts(self, self._targets(self._held()), settings)

    def events(self) -> dict[str, Count]:
        events = super().events()
        weights = events["weight_writes"] + events.pop("reference_writes", 0)
        events["cell_writes"] = weights * self.mapping.planes
        pulses = events["cell_writes"] + events.get("write_retries", 0)
        events["programming_pulses"] = pulses + events.get("update_pulses", 0)
        if self.design.verify is not None:
            events["verify_reads"] = pulses
        if (period_s := self.cell.refresh_s) is not None:
            events["refreshes"] = int((self.slot.clock.now_s - self._made_s) / period_s + 1e-6)
        return {"extrapolated_reads": 0} | events


def _on_each_chip(flags: Any) -> Bools:
    """(C,): whether any of a chip's `flags` is set."""
    stacked = np.array(flags, ndmin=1, copy=None)
    return np.asarray(stacked.reshape(len(stacked), -1).any(axis=1))
