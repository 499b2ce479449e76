"""Crossbars that learn in place: by pulse trains, or by pulses that a digital register fires."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from hwsim.analog.bank import Programmed
from hwsim.analog.crossbar import Crossbar
from hwsim.analog.design import Analog
from hwsim.analog.readout import Lines
from hwsim.analog.selection import Selection
from hwsim.arrays import Bools, Count, Floats, Ints
from hwsim.engines import pulses as primitive
from hwsim.engines.matrix import Matrix, empty
from hwsim.engines.pulses import HIGH, LOW, Devices, Trains
from hwsim.substrate import Slot
from hwsim.substrate.dice import Dice
from hwsim.substrate.fold import Fold
from hwsim.substrate.programming import countdown

_MOST_PULSES = 2**24


class PulsedCrossbar(Crossbar):
    """Each weight is one state that pulses move, and that the mapping turns into conductances.

    A write lands with the cell's programming error. From then on the cell model only ages it.
    """

    def __init__(
        self,
        design: Analog,
        slot: Slot,
        weights: Floats,
        bias: Floats | None,
        centred: bool = False,
    ) -> None:
        assert design.pulses is not None
        self.pulses, cell = design.pulses, design.cell
        floor = (cell.g_min + cell.g_max) / (cell.g_min - cell.g_max)
        lowest = floor if design.mapping == "offset" else -np.inf
        self.devices: Devices = self.pulses.devices(slot, lowest, centred)
        self._levels = np.zeros((len(slot.chips), slot.rows, slot.columns), np.float32)
        """What the last write or pulse left."""
        self._aged: tuple[float, Floats] | None = None
        """A time, and what had become of the levels by then."""
        self._keys = np.stack([slot.keys.of("pulse bits"), slot.keys.of("pulse noise")], axis=1)
        self._vectors = np.zeros(len(slot.chips), np.uint64)
        errors = (
            design.faults,
            design.mismatch.cell_spread,
            design.die_spread.g_max,
            cell.read_noise,
        )
        self._plain = not (
            any(errors) or cell.ages or design.wires.present or design.mapping == "offset"
        )
        super().__init__(design, slot, weights, bias)

    def fold(self, transposed: bool) -> list[Fold]:
        if not self._plain:
            return super().fold(transposed)
        # A pair of perfect cells reads as its level, and learning folds after every step.
        lines, offsets = self.readout.amplified(Lines(self._levels[:, None], None), transposed)
        return self.readout.folds(lines, transposed, offsets)

    def wear(self) -> Count | None:
        return None

    def intended(self) -> Floats:
        weights: Floats = self._levels * self.controller.bound
        return weights

    def update(
        self,
        x: Floats,
        d: Floats,
        rate: float,
        decay: Floats | float | None = None,
        where: Bools | None = None,
    ) -> None:
        self.count_update(x, where)
        if decay is not None:
            self.decay(decay, where)
        self.coincide(x, d, rate, where)

    def coincide(self, x: Floats, d: Floats, rate: float, where: Bools | None) -> None:
        """Fire the trains whose coincidences add `rate * x.T @ d`, on average."""
        if not x.shape[1]:
            return
        trains, broken = self._trains(x, d, rate, where)
        with self._moving() as levels:
            self._tally(
                primitive.update(self.slot.engine, levels, self.devices, trains), where, x.shape[1]
            )
            if broken is not None:
                levels[broken] = np.nan

    def decay(self, decay: Floats | float, where: Bools | None) -> None:
        """Take `decay * W` away, in whole pulses that are rounded at random."""
        shape = self.slot.rows, self.slot.columns
        draws = Dice(self.slot.keys, shape, self._vectors[:, None, None]).uniform("decay")
        self.fire(np.floor(draws - decay * self._present() / self.pulses.step), where)

    def fire(self, pulses: Floats, where: Bools | None) -> None:
        """Give each device its own signed number of pulses, (chips, rows, columns)."""
        if where is not None:
            pulses = np.where(where[:, None, None], pulses, 0)
        finite = np.isfinite(pulses)
        at = np.nonzero(finite & (pulses != 0))
        counts = pulses[at].clip(-_MOST_PULSES, _MOST_PULSES).astype(np.float32)
        with self._moving() as levels:
            totals = primitive.fire(
                levels, self.devices, at, counts, self._keys[:, 1], self._vectors
            )
            self._tally(totals, where, 1)
            levels[~finite] = np.nan

    def programmed(self, written: Bools | None) -> None:
        super().programmed(written)
        dice = self.bank.dice(self.log.rounds)
        cells = self.bank.program(self._targets(self.controller.levels), dice).conductance
        landed = self.mapping.levels(cells)
        kept = self._within_bounds(landed)
        beyond = np.abs(kept - landed) > 1e-6
        self.count_cells("clipped_weights", beyond if written is None else beyond & written)
        if written is not None:
            np.copyto(kept, self._levels, where=~written)
        self._levels, self._aged = kept, None

    def _held(self) -> Floats:
        return self._levels

    def _program(self, dice: Selection) -> Programmed:
        targets = dice.pick(self._targets(self._levels, np.float32))
        return Programmed(targets, targets, dice)

    def _within_bounds(self, levels: Floats) -> Floats:
        table = self.devices.table
        out = empty(self._levels.shape, np.float32)
        return levels.clip(table[:, LOW], table[:, HIGH], out=out)

    def _present(self) -> Floats:
        """The levels that a pulse now would start from."""
        if not self._ages:
            return self._levels
        if self._aged is None or self._aged[0] != self.slot.clock.now_s:
            state = self._program(self.bank.dice(self.log.epochs))
            drifted = self.bank.drifted(state, self.bank.ages(self.log))
            self._aged = self.slot.clock.now_s, self._within_bounds(self.mapping.levels(drifted))
        return self._aged[1]

    @contextmanager
    def _moving(self) -> Iterator[Floats]:
        """The present levels, to change in place. A device that moves is as new."""
        levels = self._present()
        before = levels.copy() if self._ages else None
        yield levels
        if before is None:
            self._forget()
        elif (moved := levels != before).any():
            self._levels = np.where(moved, levels, self._levels)
            self.log.record(moved, self.slot.clock.now_s)
        self.controller.version += 1

    def _tally(self, totals: Ints, where: Bools | None, vectors: int) -> None:
        self.count("update_pulses", totals[:, 0])
        self.count("clipped_weights", totals[:, 1])
        self._vectors = self._vectors + np.uint64(vectors) * (True if where is None else where)

    def _trains(
        self, x: Floats, d: Floats, rate: float, where: Bools | None
    ) -> tuple[Trains, Bools | None]:
        """The trains for an update, and the chips, if any, whose signals are not finite."""
        pulses, rows = self.pulses, self.slot.rows
        shape = len(self._levels), x.shape[1]
        per_unit = abs(rate) / pulses.step / self.controller.bound
        x_peak, d_peak = (np.abs(v).max(axis=2, keepdims=True) for v in (x, d))
        if not pulses.balance:
            x_peak = d_peak = np.maximum(x_peak, d_peak)
        most = np.empty((*shape, 1))  # the bits that each vector's largest signals ask for
        most[:] = per_unit * x_peak * d_peak
        if where is not None:
            most[~where] = 0
        broken: Any = None
        if not most.sum() < np.inf:
            broken = ~np.isfinite(most).all(axis=(1, 2))
            most[broken] = 0
        lengths = (
            np.minimum(np.ceil(most), pulses.train)
            if pulses.shorten
            else np.sign(most) * pulses.train
        )
        chances = np.empty((*shape, rows + self.slot.columns), np.float32)
        # A train of no length has no chances, and nothing looks at them.
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            peak = np.sqrt(most / lengths)
            np.multiply(x, peak / x_peak, out=chances[..., :rows])
            np.multiply(d, peak / (d_peak if rate > 0 else -d_peak), out=chances[..., rows:])
        self.count("clipped_updates", (most > pulses.train).sum(axis=(1, 2)))
        self.count("train_bits", lengths.sum(axis=(1, 2)).astype(np.int64) * chances.shape[2])
        return Trains(chances, lengths[..., 0].astype(np.int32), self._keys, self._vectors), broken


class MixedPrecision(PulsedCrossbar):
    """Updates gather in a register, and cross over as whole pulses that are not verified.

    Nandakumar et al., Front. Neurosci. 14, 406 (2020).
    """

    def __init__(self, design: Analog, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        self._owed = Matrix(np.zeros((len(slot.chips), slot.rows, slot.columns)))
        self._pending: Count = 0
        super().__init__(design, slot, weights, bias)

    def programmed(self, written: Bools | None) -> None:
        super().programmed(written)
        self._owed.replace(np.where(True if written is None else written, 0, self._owed.host))

    def update(
        self,
        x: Floats,
        d: Floats,
        rate: float,
        decay: Floats | float | None = None,
        where: Bools | None = None,
    ) -> None:
        slot, bound = self.slot, self.controller.bound
        self.count_update(x, where)
        self.count("register_writes", slot.rows * slot.columns, where)
        x, d = x.astype(np.float64, copy=False), d.astype(np.float64, copy=False)
        slot.engine.outer(self._owed, x, d, rate, None, slot.mask, None, where)
        owed = self._owed.host
        if decay is not None:
            faded = owed - decay * self._present() * bound
            owed = faded if where is None else np.where(where[:, None, None], faded, owed)
        self._pay(owed, self.design.update.every, where)

    def finish(self) -> None:
        self._pay(self._owed.host, 1, np.zeros(np.size(self._pending), bool))

    def _pay(self, owed: Floats, every: int, where: Bools | None) -> None:
        self._pending, due = countdown(self._pending, every, where)
        if due is not False:
            step = self.pulses.step * self.controller.bound
            pulses = np.trunc(owed / step)
            pulses = pulses if due is None else np.where(due[:, None, None], pulses, 0)
            self.fire(pulses, due)
            owed = owed - pulses * step
        self._owed.replace(owed)
