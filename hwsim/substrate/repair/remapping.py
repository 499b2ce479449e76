"""Spare rows and columns, and fault-aware permutation: each chip routes its lines its own way."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from hwsim.arrays import Bools, Count, Floats, Ints
from hwsim.cost import Bill, Part, Settings
from hwsim.cost.parts import Item
from hwsim.engines.dense import batches
from hwsim.substrate.core import Core, SharedScale, Slot, full_scale, whole_chips
from hwsim.substrate.faults.wrappers import barring, marked_dead
from hwsim.substrate.kind import Hardware
from hwsim.substrate.ranges import Ranges
from hwsim.substrate.repair import logic
from hwsim.substrate.repair.added import Several, as_dense, slot_for, with_faults
from hwsim.substrate.repair.blocks import Block, pick
from hwsim.substrate.repair.placing import place
from hwsim.substrate.repair.survey import Tested

MakeTested = Callable[[Hardware, Slot, Floats, Floats | None, Floats], Tested]


class Remapped(Several):
    """The original array, with spare rows below it and spare columns beside both.

    Spares are modelled as arrays of their own at the same scale, whose partial sums are added
    digitally. A chip is placed once, for the first weights that are not all zero.
    """

    def __init__(
        self, make: MakeTested, design: Hardware, slot: Slot, weights: Floats, bias: Floats | None
    ) -> None:
        self._repair = repair = design.repair
        weights = weights if slot.mask is None else np.where(slot.mask, weights, 0)
        self._scale = SharedScale(np.abs(weights).max(axis=(1, 2), keepdims=True))
        full = np.full((1, 1, 1), slot.bound) if slot.bound else full_scale(weights)
        own = replace(slot, shared_scale=self._scale, mask=None if repair.permute else slot.mask)
        first = make(design, own, weights, bias, full)
        super().__init__(first, replace(slot, defects=first.slot.defects))
        self._blocks = [Block(first, (0, 0))]
        faults = as_dense(design, first)
        if n := repair.spare_rows:
            # They feed the neurons of the original, and have none of their own.
            kept = {f: one for f, one in faults.items() if design.fault_sites[f] != "neuron"}
            spare = with_faults(design, kept)
            below = slot_for(spare, own, "spare rows", rows=n, mask=None, delays=1)
            core = make(spare, below, np.zeros((1, n, slot.columns)), None, full)
            self._blocks.append(Block(core, (slot.rows, 0)))
        if n := repair.spare_columns:
            spare, rows = with_faults(design, faults), slot.rows + repair.spare_rows
            beside = slot_for(spare, own, "spare columns", rows=rows, columns=n, mask=None)
            zeros = np.zeros((1, rows, n))
            core = make(spare, beside, zeros, None if bias is None else zeros[:, 0], full)
            self._blocks.append(Block(core, (0, slot.columns)))
        self.others = [block.core for block in self._blocks[1:]]
        chips = len(slot.chips)
        self._places = [np.tile(np.arange(n), (chips, 1)) for n in (slot.rows, slot.columns)]
        self._waiting, self._bias = np.ones(chips, bool), bias
        self._calibrations: list[tuple[Any, ...]] = []
        self._route()
        self._settle(weights, np.ones(chips, bool))

    # Placing

    def _settle(self, weights: Floats, chips: Bools) -> None:
        """Place those of the `chips` that are waiting, and move the weights that it displaces."""
        slot, surveys = self.slot, [block.core.survey for block in self._blocks]
        weights = np.broadcast_to(weights, (len(weights), slot.rows, slot.columns))
        shares = np.nan_to_num(weights / (slot.bound or full_scale(weights)))
        before = [lines.copy() for lines in self._places]
        size = slot.rows + self._repair.spare_rows, slot.columns + self._repair.spare_columns
        assert surveys[0] is not None
        levels, due = surveys[0].levels, chips & self._waiting
        for chip in np.flatnonzero(due & surveys[0].errors.any(axis=(0, 2, 3))):
            errors = np.zeros((len(levels), *size))
            for block, survey in zip(self._blocks, surveys, strict=True):
                assert survey is not None
                (top, left), (rows, columns) = block.corner, survey.errors.shape[2:]
                errors[:, top : top + rows, left : left + columns] = survey.errors[:, chip]
            found = place(self._repair, levels, errors, shares[chip % len(shares)], slot.mask)
            self._places[0][chip], self._places[1][chip] = found
        self._waiting = self._waiting & ~(due & shares.any(axis=(1, 2)))
        if not self._waiting.any():
            for block in self._blocks:
                block.core.survey = None
        moved = np.hstack(self._places) != np.hstack(before)
        if moved.any():
            self._move(weights, moved.any(axis=1))

    def _move(self, weights: Floats, chips: Bools) -> None:
        numbers = np.arange(1, weights[0].size + 1).reshape(1, *weights.shape[1:])
        held = [block.cells(numbers) for block in self._blocks]
        self._route()
        for block, old in zip(self._blocks, held, strict=True):
            if (changed := block.cells(numbers) != old).any():
                block.core.write(block.cells(weights), changed)
        if self._bias is not None:
            self.write_bias(self._bias, chips)
        for calibration in self._calibrations:
            self._calibrate(*calibration)

    def _route(self) -> None:
        for block in self._blocks:
            block.place(*self._places)
            if self.slot.mask is not None and block.core.slot.mask is None:
                block.core.slot.defects.unconnected = block.cells(~self.slot.mask[None], False)
                block.core.strike()

    # Reading

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        if delays > 1 and self._repair.moves_rows:
            runs = batches(x, delays, len(self.slot.chips) * self.slot.rows)
            return np.concatenate([self.forward(run, where) for _, run in runs], axis=1)
        parts = []
        for block in self._working():
            y = block.core.forward(pick(x, block.rows.source, 2), block.among(where), delays)
            parts.append(block.outputs(y, False, -0.0))
        self._routed(x.shape[1], self.slot.columns, where)
        return self._summed(parts)

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        parts = []
        for block in self._working():
            y = block.core.backward(self._errors(block, d), block.among(where))
            parts.append(block.outputs(y, True, 0.0))
        self._routed(d.shape[1], self.slot.columns, where)
        total: Floats = reduce(np.add, parts)
        return total

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        parts = []
        for block in self._working():
            home, y = block.columns.home, np.full((1, x.shape[1], 1), -0.0, np.float32)
            lines = np.full(len(self.slot.chips), index) if home is None else home[:, index]
            lines = lines if block.used is None else np.where(block.used, lines, -1)
            inputs = pick(x, block.rows.source, 2)
            for line in np.unique(lines[lines >= 0]).tolist():
                here = lines == line
                sums = block.core.column(inputs, line, here if where is None else where * here)
                y = np.where(here[:, None, None], sums, y)
            parts.append(y)
        self._routed(x.shape[1], 1, where)
        return self._summed(parts)

    def maxmin(self, x: Floats, transposed: bool = False) -> Floats:
        parts = []
        for block in self._blocks:
            inputs = self._errors(block, x) if transposed else pick(x, block.rows.source, 2)
            parts.append(block.outputs(block.core.maxmin(inputs, transposed), transposed, -np.inf))
        best: Floats = reduce(np.maximum, parts)
        struck = None if transposed else self.neurons(0)
        return best if struck is None else np.where(struck[0], 0, best)

    def _working(self) -> list[Block]:
        return [block for block in self._blocks if not block.idle]

    def _summed(self, parts: list[Floats]) -> Floats:
        """Minus zero adds nothing to any sum, not even to a dead neuron's."""
        total: Floats = reduce(np.add, parts)
        if not self.slot.defects.on("neuron") or not self._repair.spare_rows:
            return total
        own = [y for y, b in zip(parts, self._working(), strict=True) if not b.corner[0]]
        total = np.where(marked_dead(reduce(np.add, own)), -0.0, total)
        return total

    def _errors(self, block: Block, d: Floats) -> Floats:
        own: Floats = pick(d, block.columns.source, 2)
        if block.corner[0] and (struck := self.inner.neurons(0)) is not None:
            own = np.where(struck[0], 0, own)
        return own

    def _routed(self, vectors: int, columns: int, where: Any) -> None:
        lines = self.slot.rows * self._repair.moves_rows + columns * self._repair.moves_columns
        self.count("routed_values", vectors * lines, where)
        if self._repair.spare_rows:
            self.count("partial_sums", vectors * columns, self._blocks[1].among(where))

    def neurons(self, vectors: int) -> tuple[Bools, Bools] | None:
        found = [
            [pick(flags, block.columns.home, 2, False) for flags in struck]
            for block in self._blocks
            if (struck := block.core.neurons(vectors)) is not None
        ]
        if not found:
            return None
        dead, saturated = (reduce(np.logical_or, flags) for flags in zip(*found, strict=True))
        return dead, saturated

    def barred(self, shape: tuple[int, ...], excluded: Bools | None) -> Bools | None:
        return barring(self, shape, excluded)

    def read(self) -> Floats:
        held: Floats = reduce(np.add, (b.weights(b.core.read()) for b in self._working()))
        return held

    def intended(self) -> Floats:
        asked: Floats = reduce(np.add, (b.weights(b.core.intended()) for b in self._working()))
        return asked

    # Writing

    def update(
        self,
        x: Floats,
        d: Floats,
        rate: float,
        decay: Floats | float | None = None,
        where: Bools | None = None,
    ) -> None:
        for block in self._working():
            fading = block.cells(decay) if isinstance(decay, np.ndarray) and decay.ndim else decay
            chips, inputs = block.among(where), pick(x, block.rows.source, 2)
            block.core.update(inputs, self._errors(block, d), rate, fading, chips)
            if (loose := block.core.slot.defects.unconnected) is not None:
                cells = loose if chips is None else loose & chips[:, None, None]
                block.core.write(np.zeros((1, 1, 1)), cells)
        self._routed(x.shape[1], self.slot.columns, where)
        self._waiting = self._waiting & (False if where is None else ~where)

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        mask, whole = self.slot.mask, whole_chips(cells)
        weights = weights if mask is None else np.where(mask, weights, 0)
        if whole is False:
            assert cells is not None
            self._waiting = self._waiting & ~cells.any(axis=(1, 2))
        else:
            peak = np.abs(weights).max(axis=(1, 2), keepdims=True)
            self._scale.peak = np.where(whole, peak, self._scale.peak)
        for block in self._blocks:
            own = cells if whole is not False else block.cells(cells, False)
            block.core.write(block.cells(weights), own)
        if whole is not False and self._waiting.any():
            self._settle(weights, np.broadcast_to(np.ravel(whole), self._waiting.shape))

    def _biased(self) -> list[Block]:
        return [block for block in self._blocks if not block.corner[0]]

    def read_bias(self) -> Floats | None:
        held = [(block, block.core.read_bias()) for block in self._biased()]
        parts = [pick(bias[:, None], b.columns.home, 2) for b, bias in held if bias is not None]
        return reduce(np.add, parts)[:, 0] if parts else None

    def write_bias(self, bias: Floats, where: Bools | None = None) -> None:
        assert self._bias is not None
        self._bias = np.where(True if where is None else where[:, None], bias, self._bias)
        for block in self._biased():
            block.core.write_bias(pick(bias[:, None], block.columns.source, 2)[:, 0], where)

    def update_bias(self, d: Floats, rate: float, where: Bools | None = None) -> None:
        for block in self._biased():
            block.core.update_bias(pick(d, block.columns.source, 2), rate, block.among(where))
        self._waiting = self._waiting & (False if where is None else ~where)

    def calibrate(
        self, forward: Ranges | None, backward: Ranges | None, expected: Floats | None = None
    ) -> None:
        calibration = forward, backward, expected, self.intended() if expected is None else expected
        if self._waiting.any():  # lines that move later take their ranges with them
            self._calibrations.append(calibration)
        self._calibrate(*calibration)

    def _calibrate(
        self, forward: Ranges | None, backward: Ranges | None, expected: Any, weights: Floats
    ) -> None:
        if expected is not None:
            peak = np.abs(expected).max(axis=(1, 2), keepdims=True)
            self._scale.peak = np.maximum(self._scale.peak, peak)
        for block in self._blocks:
            block.core.calibrate(
                block.ranges(forward, weights, False),
                block.ranges(backward, weights, True),
                None if expected is None else block.cells(expected),
            )

    # Counting

    def events(self) -> dict[str, Count]:
        events = super().events()
        for name, placed in zip(("rows", "columns"), self._places, strict=True):
            events[f"moved_{name}"] = _moved(placed)
        return events

    def added_cores(self) -> list[Core]:
        return []  # `bill` prices them

    def bill(self, settings: Settings) -> Bill:
        """Spares are built into the original's tiles, so they grow it as they add to its cells."""
        cells = sum(core.slot.rows * core.slot.columns for core in self.others)
        more, bill = cells / (self.slot.rows * self.slot.columns), super().bill(settings)
        for item in self.inner.bill(settings) if cells else ():
            energy = 0.0 if item.programming else more * item.energy
            bill.append(Item("spares", False, energy, 0.0, more * item.area, more * item.power))
        written = (item for core in self.others for item in core.bill(settings) if item.programming)
        return bill + [item._replace(area=0.0, power=0.0) for item in written]

    def added_parts(self, settings: Settings) -> list[Part]:
        return logic.routing(settings, self, self._repair)


def _moved(placed: Ints) -> Count:
    return np.count_nonzero(placed != np.arange(placed.shape[1]), axis=1)
