"""What all optical cores share: sources and detectors, the light level, and the event counts.

Optics is reciprocal, so a backward read sees the transpose of the forward one. The source and the
detector at the same end of a line share their port, and with it their gain and their faults.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hwsim.arrays import Bools, Count, Floats, Ints
from hwsim.engines.settle import Visits
from hwsim.engines.tile import Light
from hwsim.optical.design import Optical
from hwsim.optical.lines import tile_numbers
from hwsim.substrate import Slot
from hwsim.substrate.dice import Dice
from hwsim.substrate.fold import Fold
from hwsim.substrate.tiled import COARSE, TiledCore

DARK = 1e-12
"""A line that passes less than this share of a full-scale weight's light passes none."""


@dataclass(frozen=True, eq=False)
class Image:
    """What each source puts on each detector, where one full-scale weight counts as 1."""

    actual: Floats
    """(C, rails, rows, columns), with every static error and fault."""
    planned: Floats
    """The same as the designer expects it, from which the light level is set."""
    throughput: Floats | float = 1.0
    """The share of a source's photons that a reading of 1 stands for, before any fan-out. An
    array has one for each tile, (C, down, across)."""

    def facing(self, transposed: bool) -> Image:
        if not transposed:
            return self
        parts: Any = self.actual, self.planned, self.throughput
        return Image(*(part.swapaxes(-1, -2) if np.ndim(part) else part for part in parts))


class Usual(NamedTuple):
    """Means over the calibration data."""

    drive: Floats
    """(C, rows): the power of each source, where full scale is 1."""
    light: Floats
    """(C, K): the planned light on all the detectors of each row block."""


class OpticalCore(TiledCore):
    """An optical multiplier. A subclass says what image its weights make."""

    design: Optical

    def __init__(self, design: Optical, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        self._made: dict[str, Any] = {}
        self._seen: tuple[object, Image] | None = None
        self._emitted: dict[bool, Floats] = {}
        super().__init__(design, slot, weights, bias)

    @abstractmethod
    def image(self) -> Image:
        """The image that the levels of the controller make now."""

    @abstractmethod
    def expected_image(self, levels: Floats) -> Image:
        """The image of these levels on a chip without random errors."""

    @abstractmethod
    def detect(self, image: Image, transposed: bool) -> list[Fold]:
        """The folds of an image, which already faces the way of the read."""

    def fold(self, transposed: bool) -> list[Fold]:
        stamp = self.controller.version, self.moment(), self.slot.clock.now_s
        if self._seen is None or self._seen[0] != stamp:
            self._seen = stamp, self.image()
        return self.detect(self._seen[1].facing(transposed), transposed)

    def nominal(self, levels: Floats, transposed: bool) -> list[Fold]:
        return self.detect(self.expected_image(levels).facing(transposed), transposed)

    def release(self) -> None:
        super().release()
        self._made, self._seen = {}, None

    @property
    def noisy(self) -> bool:
        design = self.design
        photons = design.photons(design.power) if design.power else design.photons_per_mac
        return design.source_noise >= COARSE or (photons is not None and photons <= COARSE**-2)

    # What is fixed at manufacture

    def kept(self, name: str, make: Callable[[], Any]) -> Any:
        """Something that is made once, and again after `release`."""
        if name not in self._made:
            self._made[name] = make()
        return self._made[name]

    def mismatch(self, effect: str, spread: float, shape: tuple[int, ...]) -> Floats:
        """Normal errors, (chips, *shape), drawn once for each chip."""
        errors: Floats = self.kept(
            effect, lambda: spread * Dice(self.slot.keys, shape).normal(effect)
        )
        return errors

    def stuck_values(
        self, fault: str, shape: tuple[int, ...], low: float, high: float, span: float
    ) -> Floats | None:
        """The setting at which each stuck site stays, (chips, *shape), and NaN for the others.

        Besides those stuck low and high, `fault` leaves a site anywhere from 0 to `span`.
        """
        values = None
        if (anywhere := self.slot.defects.struck(fault, shape)) is not None:
            draws = self.kept(fault, lambda: Dice(self.slot.keys, shape).uniform(f"{fault} value"))
            values = np.where(anywhere, span * draws, np.nan)
        if (stuck := self.slot.defects.stuck(shape)) is not None:
            others = np.nan if values is None else values
            values = np.where(stuck[0], low, np.where(stuck[1], high, others))
        return values

    def port_lines(self) -> tuple[Ints, Ints]:
        """The tile down of each line with a source, and across of each with a detector."""
        return tile_numbers(self.grid)

    def port_sites(self, rails: int) -> dict[str, tuple[int, ...]]:
        (down, across), (rows, columns) = self.grid.shape, map(len, self.port_lines())
        return {"source": (rows, across), "detector": (rails, down, columns)}

    def through_ports(
        self, light: Floats, source: Floats | None, detector: Floats | None
    ) -> Floats:
        """`light`, (C, rails, rows, columns), times a gain for each site of `port_sites`."""
        if source is not None:
            light = light * source[:, None][..., self.port_lines()[1]]
        if detector is not None:
            light = light * detector[:, :, self.port_lines()[0]]
        return light

    def live_ports(self, light: Floats) -> Floats:
        """`light` with nothing from dead sources and nothing on dead detectors."""
        sites = self.kept("ports", lambda: self.port_sites(light.shape[1]))
        dead = (self.slot.defects.struck(f"dead_{site}", shape) for site, shape in sites.items())
        return self.through_ports(light, *(None if d is None else ~d for d in dead))

    # The light level

    def light(
        self,
        passed: Floats,
        usual: Callable[[], Usual | None],
        throughput: Floats | float,
        transposed: bool,
        **receiver: Any,
    ) -> Light:
        """The photons behind a reading of 1.

        `passed`, (C, rows), is the planned light on all detectors from each source at full drive.
        `usual` is asked for the means over the calibration data, if there was any.
        """
        design, grid = self.design, self.grid.facing(transposed)
        # Of tiles side by side, those that pass more light get less, so that all read alike.
        reaching = design.path_efficiency * np.array(throughput, ndmin=3).min(axis=2)
        if design.power is not None:
            exposure = design.photons(design.power) * reaching
            return Light(exposure * np.ones(grid.shape[0]), None, **receiver)

        assert design.photons_per_mac is not None
        starts, heights = np.arange(0, grid.rows, grid.block), grid.heights
        budget = design.photons_per_mac * grid.columns * heights
        passed = np.where(passed > DARK, passed, 0)
        full = np.add.reduceat(passed, starts, axis=1)
        if not full.all():
            # No light level meets the budget of a dark block, so it gets that of a clear one.
            passed = np.where(np.repeat(full, heights, axis=1) == 0, grid.columns, passed)
            full = np.add.reduceat(passed, starts, axis=1)
        if (found := usual()) is None:
            light = Light(None, passed / np.repeat(budget, heights), **receiver)
            sent = budget / full * heights
        else:
            exposure = budget / np.where(found.light > DARK, found.light, full)
            light = Light(exposure, None, **receiver)
            sent = exposure * np.add.reduceat(found.drive, starts, axis=1)
        self._emitted[transposed] = (sent / reaching).sum(axis=1) * grid.shape[1] * self.frames
        return light

    # Counting

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        y = super().forward(x, where, delays)
        self._count_light(False, x.shape[1], where)
        return y

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        y = super().backward(d, where)
        self._count_light(True, d.shape[1], where)
        return y

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        y = super().column(x, index, where)
        self._count_columns(x.shape[1], where)
        return y

    def sweep_at_once(self, state: Floats, visits: Visits) -> Floats | None:
        if (new := super().sweep_at_once(state, visits)) is not None:
            self._count_columns(state.shape[1] * len(visits.order), visits.share)
        return new

    def _count_columns(self, reads: int, where: Floats | None) -> None:
        # One detector is read, but its whole tile is lit.
        self._count_light(False, reads * self.grid.width / self.grid.columns, where)

    def _count_light(self, transposed: bool, vectors: float, where: Any) -> None:
        if transposed in self._emitted:
            self.count("emitted_photons", vectors * self._emitted[transposed], where)

    def programmed(self, written: Bools | None) -> None:
        super().programmed(written)
        self.count("tile_programs", self.tiles_among(written))

    def tiles_among(self, written: Bools | None) -> Count:
        """On each chip, the tiles that hold any of these cells."""
        if written is None:
            return self.grid.shape[0] * self.grid.shape[1]
        cells = np.broadcast_to(written, (len(written), self.grid.rows, self.grid.columns))
        return self.grid.reduce(cells, np.logical_or).sum(axis=(1, 2))

    def events(self) -> dict[str, Count]:
        """Adds the uses of modulators and photodiodes, and the photons."""
        design, events = self.design, super().events()
        events["modulations"] = events.get("row_drives", 0)
        events["detections"] = self.photodiodes * events.get("conversions", 0)
        if design.power is not None:
            events["emitted_photons"] = design.photons(design.power) * events["modulations"]
        elif design.photons_per_mac is not None:
            events["detected_photons"] = design.photons_per_mac * events["macs"]
        return events

    @property
    def photodiodes(self) -> int:
        """Behind each conversion."""
        return 2

    @property
    def frames(self) -> int:
        """How often the sources shine for one pass."""
        return 1
