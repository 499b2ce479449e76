"""Fold volume holograms: show each page, record it, fade it, and read it out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hwsim.arrays import Bools, Floats, Ints
from hwsim.cost import Part, Settings
from hwsim.engines.dense import delay_line
from hwsim.engines.settle import Visits
from hwsim.optical import correlator, crystal
from hwsim.optical.core import Image
from hwsim.optical.detection import FieldCore
from hwsim.optical.holographic import Holographic
from hwsim.optical.interferometer import TURN, Fields, phasor
from hwsim.optical.lines import cut, neighbours, same_tile
from hwsim.optical.parts import of_hologram
from hwsim.substrate import Slot
from hwsim.substrate.grid import Grid

FADE_STEP = 1e-3
"""Reading erases in steps of at most this share, or of one read, so that a fold lasts a while."""

SATURATING = 5.0
"""The time constants that an exposure is counted as taking if it is to saturate the crystal."""


class Hologram(FieldCore):
    """Each tile is a crystal, with a hologram for each of its columns.

    One digital gain restores the mean amplitude of a fresh recording. Whatever leaves a hologram
    weaker than that, be it the schedule or fading, shrinks its weights.
    """

    design: Holographic

    def __init__(
        self, design: Holographic, slot: Slot, weights: Floats, bias: Floats | None
    ) -> None:
        count = Grid.of(slot.rows, slot.columns, design.tile).width
        constants = design.write_time, design.erase_time
        times = crystal.equalising_times(count, *constants)
        if design.exposure is not None:
            times = np.full(count, design.exposure)
        fresh = crystal.amplitudes(times, *constants)
        self._fresh, self._survival = fresh / fresh.mean(), crystal.surviving(times, constants[1])
        self._seconds = np.append(
            0, np.where(times < np.inf, times, SATURATING * constants[0])[::-1]
        )
        # The holograms together cannot diffract more light than there is.
        self.efficiency = 1 / float((self._fresh**2).sum())
        if design.m_number is not None:
            amplitude = design.m_number * design.write_time / design.erase_time * fresh.mean()
            self.efficiency = min(self.efficiency, amplitude**2)

        erasure = design.erasure_per_read
        self._reads_per_step = max(np.floor(FADE_STEP / erasure), 1) if erasure else np.inf
        self._reads: Floats = np.zeros(1)
        self._amplitude: Floats = np.ones((1, 1, 1, 1))
        self._dose_at_write: Floats = np.zeros((1, 1, 1, 1))
        super().__init__(design, slot, weights, bias)

    def parts(self, settings: Settings) -> list[Part]:
        return of_hologram(self, settings, SATURATING * self.design.erase_time)

    def sites(self) -> dict[str, tuple[int, ...]]:
        return {"pixel": (self.slot.rows, self.slot.columns), **self.port_sites(1)}

    # Recording and fading

    def programmed(self, written: Bools | None) -> None:
        """Exposing s holograms takes the last s steps of the schedule."""
        super().programmed(written)
        grid = self.grid
        there = self.kept("holograms", lambda: self._columns(np.ones((1, 1, 1), bool)))
        exposed = there if written is None else self._columns(written)
        if self.design.rewrite == "all":
            wiped = exposed.any(axis=3, keepdims=True)
            exposed = there & wiped
            self.count("crystal_wipes", wiped.sum(axis=(1, 2, 3)))
        order = exposed.cumsum(axis=3)
        count = order[..., -1:]
        place: Ints = grid.width - count + order - 1
        fresh: Floats = self._fresh[place * exposed]
        survivors: Floats = self._amplitude * self._survival[count]
        self._amplitude = np.where(exposed, fresh, survivors)
        self._dose_at_write = np.where(exposed, self._dose(), self._dose_at_write)
        self.count("exposures", count.sum(axis=(1, 2, 3)))
        self.count("exposure_s", self._seconds.cumsum()[count].sum(axis=(1, 2, 3)))

    def _columns(self, cells: Bools) -> Bools:
        """The holograms, (C, down, across, width), that hold any of these cells."""
        every = np.broadcast_to(cells, (len(cells), self.grid.rows, self.grid.columns))
        return np.asarray(cut(every, self.grid).any(axis=3))

    def _dose(self) -> Floats:
        """The time constants of erasure that each chip has had from reading and from the dark."""
        design, dose = self.design, np.zeros(1)
        if design.erasure_per_read:
            dose = self._steps(self._reads) * self._reads_per_step * design.erasure_per_read
        if design.dark_lifetime:
            dose = dose + self.slot.clock.now_s / design.dark_lifetime
        return dose.reshape(-1, 1, 1, 1)

    def _steps(self, reads: Floats) -> Floats:
        steps: Floats = np.floor((reads + 1e-6) / self._reads_per_step)
        return steps

    def moment(self) -> object:
        fades = self.design.erasure_per_read or self.design.dark_lifetime
        return self._dose().tobytes() if fades else None

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        return self._erasing(super().forward, x, where, delays)

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        return self._erasing(super().backward, d, where)

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        return self._erasing(partial(super().column, index=index), x, where)

    def sweep_at_once(self, state: Floats, visits: Visits) -> Floats | None:
        if not self.design.erasure_per_read:
            return super().sweep_at_once(state, visits)
        share = 1.0 if visits.share is None else visits.share
        after = self._reads + share * state.shape[1] * len(visits.order)
        new = None if self._fades_by(after) else super().sweep_at_once(state, visits)
        self._reads = self._reads if new is None else after
        return new

    def _fades_by(self, reads: Floats) -> bool:
        return bool((self._steps(reads) != self._steps(self._reads)).any())

    def _erasing(
        self, read: Callable[..., Floats], x: Floats, where: Any, delays: int = 1
    ) -> Floats:
        """Read `x` in runs that end wherever any chip fades by a step."""
        whole = partial(read, delays=delays) if delays > 1 else read
        if not self.design.erasure_per_read:
            return whole(x, where=where)
        share, length = 1.0 if where is None else where.astype(float), x.shape[1]
        if not self._fades_by(self._reads + share * length):
            y = whole(x, where=where)
            self._reads = self._reads + share * length
            return y
        steps = self._steps(self._reads + share * np.arange(length)[:, None])
        starts = [0, *(np.flatnonzero(np.diff(steps, axis=0).any(axis=1)) + 1).tolist()]
        runs, before = [], self._reads
        for start, end in zip(starts, [*starts[1:], length], strict=True):
            runs.append(read(delay_line(x, delays, start, end), where=where))
            self._reads = before + share * end
        chips = max(map(len, runs))
        return np.concatenate([np.broadcast_to(y, (chips, *y.shape[1:])) for y in runs], axis=1)

    # Reading out

    def expected_image(self, levels: Floats) -> Image:
        return self._planned(levels, self._pages(levels)[1])

    def image(self) -> Image:
        design, grid, levels = self.design, self.grid, self.controller.levels
        pages, peak = self._pages(levels)
        strength = self._amplitude * np.exp(self._dose_at_write - self._dose())
        by_column = strength.reshape(len(strength), grid.shape[0], -1)[..., : grid.columns]
        fields = self._shown(pages) * grid.to_rows(by_column)
        if design.bragg_crosstalk:
            beside = neighbours(fields, same_tile(grid.columns, grid.width))
            fields = fields + design.bragg_crosstalk * beside
        if design.scatter:
            stray = self.mismatch("scatter", design.scatter, (2, grid.rows, grid.columns))
            fields = fields + (stray[:, 0] + 1j * stray[:, 1])
        if self.slot.delays > 1:
            fields = correlator.responses(fields, self.slot.delays, design.page.aperture)
        else:
            fields = correlator.imaged(fields, grid, design.page.aperture)
        planned = self._planned(levels, peak)
        actual = self.live_ports((fields.real * peak)[:, None])
        return Image(actual, planned.planned, planned.throughput)

    def _planned(self, levels: Floats, peak: Any) -> Image:
        # A hologram diffracts `efficiency` of an input that matches a page of clear pixels. The
        # lens spreads each input over the bins of its filter, so those count as one pixel.
        pixels = -(-self.grid.block // self.slot.delays)
        return Image(levels[:, None], levels[:, None], self.efficiency / (pixels * peak**2))

    def _pages(self, levels: Floats) -> tuple[Fields, Any]:
        """What the modulator should show, of size 1 at most, and the gain that this leaves out."""
        if self.slot.delays == 1:
            return levels, 1.0
        spectra = correlator.spectra(levels, self.slot.delays)
        peak = np.fmax(np.abs(spectra).max(axis=(1, 2), keepdims=True), 1e-6)
        return spectra / peak, peak

    def _shown(self, pages: Fields) -> Fields:
        page, shape = self.design.page, (self.grid.rows, self.grid.columns)
        stuck = self.slot.defects.stuck(shape)
        dead = self.slot.defects.struck("dead_pixel", shape)
        # Rounding error is all that gives the phase of an empty bin.
        size = np.abs(pages)
        phase = np.where(size > 1e-12, np.angle(pages), 0)
        if page.amplitude_levels:
            size = np.rint(size * (page.amplitude_levels - 1)) / (page.amplitude_levels - 1)
        if stuck is not None:
            size = np.where(stuck[0], 0, np.where(stuck[1], 1, size))
        if page.contrast:
            size = np.maximum(size, page.contrast**-0.5)
        if dead is not None:
            size = size * ~dead
        if page.phase_levels:
            step = TURN / page.phase_levels
            phase = np.rint(phase / step) * step
        shown = size * phasor(phase)
        if page.phase_error:
            errors = self.mismatch("pixel phase", page.phase_error, shape)
            shown = shown * self.kept("pixel phasors", lambda: phasor(errors.astype(float)))
        return shown
