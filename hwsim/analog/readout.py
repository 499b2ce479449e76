"""From the cells' conductances to folds: wires, sense amplifiers, slices and references."""

from typing import Any, NamedTuple

import numpy as np

from hwsim.analog.design import Analog
from hwsim.analog.mapping import Mapping
from hwsim.analog.variation import gains
from hwsim.analog.wires import effective_conductance
from hwsim.arrays import Bools, Floats
from hwsim.engines.bits import Masks
from hwsim.substrate import Slot
from hwsim.substrate.dice import Dice
from hwsim.substrate.fold import Fold
from hwsim.substrate.grid import Grid

WEAKEST_PROBE = 1e-4


class Lines(NamedTuple):
    """What each slice's cells add to their lines, (C, slices, rows, columns + references)."""

    readings: Floats
    variance: Floats | None


class Readout:
    """Reference columns, one for each tile across, are kept after the last column of weights."""

    def __init__(self, design: Analog, slot: Slot, grid: Grid, mapping: Mapping) -> None:
        self.design, self.slot, self.grid, self.mapping = design, slot, grid, mapping
        self.references = grid.shape[1] if design.reference == "column" else 0
        self._amplifiers: dict[bool, tuple[Floats | None, Floats | None]] = {}
        self._solved: dict[int, tuple[Floats, Floats]] = {}
        design.wires.check_tile(grid.block, grid.width)

    def lines(self, conductance: Floats, variance: Floats | None) -> Lines:
        """The cells as their lines see them, given each cell's variance per read."""
        if self.design.wires.present:
            conductance = self._through_wires(conductance)
        noise = None if variance is None else self.mapping.variances(variance)
        return Lines(self.mapping.readings(conductance), noise)

    def amplified(self, lines: Lines, transposed: bool) -> tuple[Lines, Floats | None]:
        """The lines behind their sense amplifiers, and each amplifier's offset.

        A dead line passes nothing. Offsets are (C, slices, tiles down, columns), or
        (C, slices, rows, tiles across) for a transposed read.
        """
        gain, offset = self._amplifiers_for(transposed)
        if (live := self._live()) is not None:
            gain = live if gain is None else gain * live
        if gain is None:
            return lines, offset
        variance = None if lines.variance is None else lines.variance * gain**2
        return Lines(lines.readings * gain, variance), offset

    def folds(
        self,
        lines: Lines,
        transposed: bool,
        offsets: Floats | None = None,
        compensation: Floats | None = None,
    ) -> list[Fold]:
        """A fold for each slice, and one for its references. `compensation` is for each tile."""
        columns, peak, folds = self.grid.columns, self.mapping.peak, []
        grid = self.grid.facing(transposed)

        def cut(values: Floats | None, index: int, part: slice) -> Floats | None:
            if values is None:
                return None
            return (
                values[:, index, :, part].swapaxes(1, 2)
                if transposed
                else values[:, index, :, part]
            )

        weights, references, whole = slice(columns), slice(columns, None), slice(None)
        for index, worth in enumerate(self.mapping.slice_gains):
            per_tile = cut(compensation, index, whole)
            gain = worth if per_tile is None else grid.to_columns(worth * per_tile)
            matrix = cut(lines.readings, index, weights)
            reference = cut(lines.readings, index, references) if self.references else None
            assert matrix is not None
            offset: Floats | float | None = None
            if reference is not None and transposed:
                # Driven from the columns, the references are not in the circuit. The controller
                # subtracts the values that it has read from them.
                offset = gain * reference
            elif self.mapping.rails == 1 and not self.references:
                offset = worth * self.mapping.zeros[index] or None
            zero = cut(offsets, index, whole if transposed else weights)
            variance = cut(lines.variance, index, weights)
            folds.append(Fold(matrix, gain, offset, zero, variance, peak=peak))
            if reference is not None and not transposed:
                gain = -worth if per_tile is None else -worth * per_tile
                zero, variance = (cut(of, index, references) for of in (offsets, lines.variance))
                folds.append(Fold(reference, gain, None, zero, variance, peak=peak, shared=True))
        return folds

    def probe(self, lines: Lines, moment_s: float) -> Floats:
        """Each tile's mean |reading| for one-hot inputs, (C, slices, down, across).

        The readings pass through the tile's noise. The ADC is taken to be ranged to them, so that
        its rounding averages out.
        """
        columns = self.grid.columns
        readings = lines.readings[..., :columns]
        if self.design.output_noise or lines.variance is not None:
            size = Dice(self.slot.keys, readings.shape[1:]).normal_at("probe", moment_s)
            if lines.variance is None:
                size *= self.design.output_noise
            else:
                variance = lines.variance[..., :columns] + self.design.output_noise**2
                size *= np.sqrt(variance, out=variance)
            size += readings
            np.abs(size, out=size)
        else:
            size = np.abs(readings)
        if self.slot.mask is not None:
            size *= self.slot.mask
        cells = np.outer(self.grid.heights, self.grid.widths)
        mean: Floats = np.maximum(self.grid.reduce(size, np.add) / cells, WEAKEST_PROBE)
        return mean

    def release(self) -> None:
        self._amplifiers, self._solved = {}, {}

    def sites(self) -> dict[str, tuple[int, ...]]:
        """The rows and columns of each slice's tiles, and the bits of their converters."""
        design, (down, across) = self.design, self.grid.shape
        slices, rows = len(self.mapping.slice_gains), self.grid.rows
        columns = slices, down, self.grid.columns + self.references
        sites: dict[str, tuple[int, ...]] = {"row": (slices, across, rows), "column": columns}
        if design.dac.bits:
            sites["dac_bit"] = rows, design.dac.bits
        if design.adc.bits:
            sites["adc_bit"] = *columns, design.adc.bits
        return sites

    def converter_faults(self, index: int, transposed: bool) -> tuple[Masks | None, Masks | None]:
        """The faulty bits of the converters of one of `folds`. Both ways use the same ones."""
        design, defects, facing = self.design, self.slot.defects, self.grid.facing(transposed)
        dac = defects.signal("dac_", self.grid.rows, design.dac.bits or 0, facing.rows)
        adc = defects.words("adc_", self.sites()["column"], design.adc.bits or 0)
        if adc is None:
            return dac, None
        part, shared = divmod(index, 2 if self.references and not transposed else 1)
        if shared:
            return dac, adc[:, 0, part, :, self.grid.columns :]
        adc = adc[:, 0, part, :, : self.grid.columns]
        return dac, adc.lanes(facing.columns).lanes(facing.shape[0], axis=1)

    def _live(self) -> Bools | None:
        """The cells that are on no dead line, if any line can be dead."""
        if not self.slot.defects.on("row", "column"):
            return None
        grid, sites = self.grid, self.sites()
        live: Any = True
        if (rows := self.slot.defects.struck("dead_row", sites["row"])) is not None:
            live = ~np.concatenate([grid.to_columns(rows.mT), rows.mT[..., : self.references]], -1)
        if (columns := self.slot.defects.struck("dead_column", sites["column"])) is not None:
            live = live & ~grid.to_rows(columns)
        return np.asarray(live)

    def _through_wires(self, conductance: Floats) -> Floats:
        """Each plane of each tile is a circuit of its own, with its reference column last."""
        grid, wires = self.grid, self.design.wires
        folded = np.empty_like(conductance)
        for index, (rows, columns) in enumerate(grid.tiles()):
            lines = np.arange(grid.columns)[columns]
            if self.references:
                lines = np.append(lines, grid.columns + columns.start // grid.width)
            tile = conductance[..., rows, lines]
            # Only the circuits that have changed since the last call are solved again.
            before, solved = self._solved.get(index, (tile[:0], tile[:0]))
            if (before.shape, before.dtype) != (tile.shape, tile.dtype):
                before, solved = np.full_like(tile, np.nan), np.empty_like(tile)
            if (changed := np.any(tile != before, axis=(2, 3))).any():
                solved[changed] = effective_conductance(tile[changed], wires.word, wires.bit)
            self._solved[index], folded[..., rows, lines] = (tile, solved), solved
        return folded

    def _amplifiers_for(self, transposed: bool) -> tuple[Floats | None, Floats | None]:
        """The gain that each cell's current meets, and the offset of each amplifier."""
        if transposed not in self._amplifiers:
            grid, mismatch = self.grid, self.design.mismatch
            down, across = grid.shape
            lines = (grid.rows, across) if transposed else (down, grid.columns + self.references)
            shape = (len(self.mapping.slice_gains), *lines)
            dice = Dice(self.slot.keys, shape, prefix="row " if transposed else "column ")
            gain = gains(dice, "amplifier", mismatch.amplifier_gain, self.design.die_spread.gain)
            if gain is not None and mismatch.amplifier_gain:
                if transposed:
                    gain = np.concatenate([grid.to_columns(gain), gain[..., : self.references]], -1)
                else:
                    gain = grid.to_rows(gain)
            spread = mismatch.amplifier_offset
            self._amplifiers[transposed] = gain, spread * dice.normal("offset") if spread else None
        return self._amplifiers[transposed]
