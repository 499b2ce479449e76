"""The core that every analog and optical back end extends.

It composes tiles, scales, converters and the controller. A back end says how levels become
folds, names its fault sites, and counts what is particular to it.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hwsim.arrays import Bools, Count, Floats
from hwsim.engines import read as numpy_read
from hwsim.engines.bits import Masks
from hwsim.engines.random import Stream
from hwsim.engines.settle import Visits
from hwsim.engines.tile import Reading, Tiles
from hwsim.errors import InputError
from hwsim.substrate import spans
from hwsim.substrate.converters import PER_VECTOR
from hwsim.substrate.core import Core, Slot
from hwsim.substrate.dice import Dice
from hwsim.substrate.fitting import converted, driven
from hwsim.substrate.fold import Fold, effective, masked
from hwsim.substrate.grid import Grid
from hwsim.substrate.physical import Physical
from hwsim.substrate.programming import Controller, Written
from hwsim.substrate.ranges import Ranges

COARSE = 1e-4
"""Noise of this share of full scale hides float32 rounding, so such reads run in float32."""


class _Part(NamedTuple):
    tiles: Tiles
    shared: bool


class TiledCore(Core):
    """Cells on tiles. Subclasses set up what they need, then call this constructor."""

    signed = True
    """Whether the cells can hold negative weights."""
    snap: Callable[[Floats], Floats] | None = None
    """Rounds levels to those that the cells can hold, so that a smaller change writes nothing."""

    def __init__(self, design: Physical, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        super().__init__(slot)
        self.design = design
        self.grid = Grid.of(slot.rows, slot.columns, design.tile)
        self.controller = Controller(slot, self.grid, design.scale, self.signed, self.snap)
        self.spans = [spans.uncalibrated(design.dac)] * 2
        """The converter settings, forward and backward."""
        self._bias = bias
        self._positions: dict[str, Any] = {}
        self._streams: dict[tuple[str, int], Stream] = {}
        self._stamp: object = None
        self._folds: dict[bool, list[Fold]] = {}
        self._parts: dict[tuple[bool, bool], list[_Part]] = {}
        self.write(weights)

    # What a back end supplies

    @abstractmethod
    def fold(self, transposed: bool) -> list[Fold]:
        """The cells as they are now, from `controller.levels` and `dice`, with every static error.

        It must depend on the controller, the clock and `spans` alone, since it is thrown away and
        asked for again at any time. float32 matrices say that float32 reads are precise enough.
        """

    @abstractmethod
    def nominal(self, levels: Floats, transposed: bool) -> list[Fold]:
        """The same folds as the designer expects them for these levels, alike on every chip.

        They set the converter ranges. Their `variance` may include the expected static errors.
        """

    def read_settings(self) -> dict[str, Any]:
        """Fields of `Tiles` that hold for every fold: passes, saturation and noise levels."""
        return {}

    @property
    def noisy(self) -> bool:
        """Whether each read adds noise of at least `COARSE`."""
        return False

    def moment(self) -> object:
        """Whatever about the clock the folds depend on. They are kept while it stays equal."""
        return None

    def programmed(self, written: Bools | None) -> None:
        """Called after each write of these cells, or of all, to count it."""
        self.count_cells("weight_writes", written)

    def sensed(self, vectors: int, where: Floats | None) -> None:
        """Called after each read, in any direction, to count what is particular to it."""

    def converter_faults(self, index: int, transposed: bool) -> tuple[Masks | None, Masks | None]:
        """The faulty bits of a fold's DACs and of its ADCs, as `Tiles` takes them."""
        return None, None

    def dice(self, *planes: int, prefix: str = "") -> Dice:
        """Draws for `planes` devices per weight, (chips, *planes, rows, columns)."""
        writes = self.controller.writes
        if np.ndim(writes):
            writes = writes.reshape(len(writes), *[1] * len(planes), *writes.shape[1:])
        return Dice(self.slot.keys, (*planes, self.slot.rows, self.slot.columns), writes, prefix)

    # Reading

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        self.count("forward_reads", x.shape[1], where)
        return self._sense("forward", x, where, delays)

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        self.count("backward_reads", d.shape[1], where)
        if self.design.scale == "column":
            d = d * self._relative_scale().astype(d.dtype)
        return self._sense("backward", d, where)

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        self.count("column_reads", x.shape[1], where)
        return self._sense("column", x, where, column=index)

    def sweep_at_once(self, state: Floats, visits: Visits) -> Floats | None:
        parts = self._parts_for(False, False)
        if len(parts) > 1 or parts[0].tiles.faulty:
            return None
        if ("column", 0) not in self._streams:
            self._streams["column", 0] = self.slot.keys.stream("column read 0")
        first, stream = self._positions.get("column", 0), self._streams["column", 0]
        done = self.slot.engine.settle_read(parts[0].tiles, state, visits, self.tie, stream, first)
        if done is None:
            return None
        share, reads = visits.share, state.shape[1] * len(visits.order)
        self._count_reading(done, 0, False, share)
        self._positions["column"] = first + (reads if share is None else reads * (share > 0))
        self.sensed(reads, share)
        new: Floats = done.values
        return new

    def read(self) -> Floats:
        scale = self.controller.per_cell(self.controller.scale)
        weights = effective(self.folds(False), self.grid) * scale
        return weights if self.slot.mask is None else np.where(self.slot.mask, weights, 0)

    def hold(self, state: Floats, span: float | None = None, where: Bools | None = None) -> Floats:
        state = super().hold(state, span, where)
        if (bits := self.design.state_bits) is None:
            return state
        peak = np.abs(state).max(axis=2, keepdims=True)
        # The second term carries a non-finite state past the clipping.
        full = np.maximum(peak, numpy_read.TINY) if span is None else span + 0 * peak
        return numpy_read.convert(state, full, 2 ** (bits - 1) - 1)

    def intended(self) -> Floats:
        return self.controller.register.host.copy()

    @property
    def tie(self) -> Floats:
        single = self._parts_for(False, False)[0].tiles.matrix.dtype == np.float32
        rounding = 1e-6 * np.sqrt(self.slot.rows) if single else 1e-14 * self.slot.rows
        tie: Floats = rounding * self.controller.bound
        return tie

    def folds(self, transposed: bool) -> list[Fold]:
        """`fold`, with the mask applied, kept until a write or the clock changes it."""
        self._refresh()
        if transposed not in self._folds:
            cut = self.slot.defects.cut(self.slot.rows)
            self._folds[transposed] = self._masked(self.fold(transposed), transposed, cut)
        return self._folds[transposed]

    def wear(self) -> Count | None:
        writes: Count = self.controller.writes
        return writes

    def release(self) -> None:
        self._folds, self._parts, self._streams = {}, {}, {}

    # Writing

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        if not self.signed:
            kept = True if self.slot.mask is None else self.slot.mask
            if ((weights < 0) & kept & (True if cells is None else cells)).any():
                raise InputError(
                    f"weights: {self.slot.name!r} has a negative weight, {np.nanmin(weights):g}, "
                    "which an unsigned mapping cannot hold"
                )
        written, clipped = self.controller.write(weights, cells)
        self._wrote(written)
        self.count_cells("clipped_weights", clipped)

    def update(
        self,
        x: Floats,
        d: Floats,
        rate: float,
        decay: Floats | float | None = None,
        where: Bools | None = None,
    ) -> None:
        self.count_update(x, where)
        self.count("register_writes", self.slot.rows * self.slot.columns, where)
        self.count("clipped_weights", self.controller.update(x, d, rate, decay, where))
        self._wrote(self.controller.flush(self.design.update.every, where))

    def finish(self) -> None:
        self._wrote(self.controller.finish())

    def trim(self, offsets: Floats) -> None:
        self._wrote(self.controller.trim(offsets))

    def count_update(self, x: Floats, where: Bools | None) -> None:
        self.count("updates", 1, where)
        self.count("update_vectors", x.shape[1], where)

    def _wrote(self, written: Written) -> None:
        if written is not False:
            self.programmed(written)

    def read_bias(self) -> Floats | None:
        return self._bias

    def write_bias(self, bias: Floats, where: Bools | None = None) -> None:
        assert self._bias is not None
        self._bias = np.where(True if where is None else where[:, None], bias, self._bias)
        self._parts = {}

    def calibrate(
        self, forward: Ranges | None, backward: Ranges | None, expected: Floats | None = None
    ) -> None:
        learning = expected is not None
        if expected is not None:
            self._wrote(self.controller.expect(expected))
        levels = self.controller.levels_for(self.intended() if expected is None else expected)
        for transposed, ranges in ((False, forward), (True, backward)):
            if ranges is None:
                continue
            if transposed and self.design.scale == "column":
                ranges = ranges.scaled(self._relative_scale())
            self.spans[transposed] = spans.input_spans(self.design.dac, ranges, learning)
            folds = self._masked(self.nominal(levels, transposed), transposed)
            tiles = [driven(self, fold, transposed, np.float64) for fold in folds]
            self.spans[transposed] = spans.with_readings(
                self.spans[transposed], self.design.adc, ranges, tiles, [f.peak for f in folds]
            )
        self.release()

    # Composition

    def _sense(
        self, way: str, x: Floats, where: Any, delays: int = 1, column: int | None = None
    ) -> Floats:
        """Read every fold and add the results. Each `way` numbers its own vectors."""
        transposed = way == "backward"
        grid = self.grid.facing(transposed)
        first = self._positions.get(way, 0)
        total: Any = None
        for index, (tiles, shared) in enumerate(self._parts_for(transposed, x.dtype == np.float32)):
            if (way, index) not in self._streams:
                self._streams[way, index] = self.slot.keys.stream(f"{way} read {index}")
            stream = self._streams[way, index]
            if column is None and tiles.faulty:
                reading = numpy_read.read(tiles, np.asarray(x), stream, first, delays)
            elif column is None:
                reading = self.slot.engine.read(tiles, x, stream, first, delays)
            else:
                sensed = tiles.column(column // grid.width if shared else column)
                reading = numpy_read.read(sensed, x, stream, first)
            self._count_reading(reading, index, shared, where)
            values = reading.values
            if shared:
                values = grid.to_columns(values) if column is None else values
                if self.design.scale == "column" and not transposed:
                    scale = self.controller.scale.astype(values.dtype)
                    values = values * (scale if column is None else scale[..., column, None])
            total = values if total is None else total + values
        self._positions[way] = first + (x.shape[1] if where is None else x.shape[1] * (where > 0))
        self.sensed(x.shape[1], where)
        sums: Floats = total
        return sums

    def _count_reading(self, reading: Reading, index: int, shared: bool, where: Any) -> None:
        if index == 0:
            self.count("clipped_inputs", reading.clipped_inputs, where)
        self.count("clipped_outputs", reading.clipped_outputs, where)
        if not shared:  # a reference column hangs on rows that are driven anyway
            self.count("row_drives", reading.drives, where)
        self.count("conversions", reading.conversions, where)

    def _refresh(self) -> None:
        stamp = self.controller.version, self.moment()
        if stamp != self._stamp:
            self._stamp, self._folds, self._parts = stamp, {}, {}

    def _masked(self, folds: list[Fold], transposed: bool, cut: Bools | None = None) -> list[Fold]:
        mask = self.slot.mask
        if cut is not None:
            mask = ~cut if mask is None else mask & ~cut
        if mask is None:
            return folds
        return masked(folds, self.grid.facing(transposed), mask.mT if transposed else mask)

    def _parts_for(self, transposed: bool, single_input: bool) -> list[_Part]:
        self._refresh()
        single = single_input or self.noisy
        if (transposed, single) not in self._parts:
            self._need_calibration(transposed)
            folds = self.folds(transposed)
            dtype = np.float32 if single else folds[0].matrix.dtype
            self._parts[transposed, single] = [
                _Part(converted(self, fold, index, transposed, dtype), fold.shared)
                for index, fold in enumerate(folds)
            ]
        return self._parts[transposed, single]

    def _need_calibration(self, transposed: bool) -> None:
        for key, converter in (("dac", self.design.dac), ("adc", self.design.adc)):
            if converter.percentile is not None and not self.spans[transposed].calibrated:
                raise InputError(
                    f"{key}.range is a percentile of the calibration data, but {self.slot.name!r} "
                    f"has had none: call calibrate({'x, d' if transposed else 'x'}) first"
                )

    def _relative_scale(self) -> Floats:
        # Driven from the columns, each input carries its column's scale.
        return self.controller.scale / self.controller.bound

    def adc_span(self, fold: Fold, index: int, transposed: bool) -> Floats | None:
        """The fixed range of a fold's ADCs, (C, K or 1, 1), if they have one."""
        adc, readings = self.design.adc, self.spans[transposed].readings
        if not adc.present or adc.range == PER_VECTOR:
            return None
        if isinstance(adc.range, float):
            return np.full((1, 1, 1), adc.range)
        if readings is not None:
            return readings[index][:, None, None]
        return fold.peak * self.grid.facing(transposed).heights[None, :, None]
