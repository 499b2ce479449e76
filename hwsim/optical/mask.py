"""Fold the mask of a free-space multiplier (Goodman, Dias and Woody, Opt. Lett. 2, 1, 1978).

A rail's image is `d K (t p) K s`: sources s, blur K, transmittances t with their gains p, blur
again, and detectors d. Light is in units of the step from a dark pixel to a clear one, which is
the gain that calibration restores. An image has one rail for each rail of each frame.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from hwsim.arrays import Bools, Count, Floats, Ints
from hwsim.cost import Part, Settings
from hwsim.optical.core import Image
from hwsim.optical.detection import IntensityCore
from hwsim.optical.free_space import FreeSpace
from hwsim.optical.lines import neighbours, same_tile
from hwsim.optical.parts import of_mask
from hwsim.substrate.fold import Fold


class Mask(IntensityCore):
    """Two rails of pixels: one for positive weights and one for negative ones."""

    design: FreeSpace
    rails = 2

    def parts(self, settings: Settings) -> list[Part]:
        return of_mask(self, settings)

    def sites(self) -> dict[str, tuple[int, ...]]:
        return {"pixel": (self.rails, *map(len, self.port_lines())), **self.port_sites(self.rails)}

    def events(self) -> dict[str, Count]:
        events, frames = super().events(), self.design.frames
        if frames > 1:
            reads = sum(events.get(f"{way}_reads", 0) for way in ("forward", "backward", "column"))
            events["mask_frames"] = frames * reads
        return events

    def greys(self, levels: Floats) -> Floats:
        """What each pixel should show, from 0 to 1: (C, rails, rows, columns)."""
        return np.stack([np.maximum(levels, 0), np.maximum(-levels, 0)], axis=1)

    def expected_image(self, levels: Floats) -> Image:
        frames = self._frames(self.greys(levels))
        light = np.concatenate([self._blur(frame + self.design.leak) for frame in frames], axis=1)
        return Image(light, light, 1 / (1 + self.design.leak))

    def image(self) -> Image:
        design, defects, leak = self.design, self.slot.defects, self.design.leak
        sites = self.kept("sites", self.sites)
        greys, gains = self.greys(self.controller.levels), self._gains("pixel", sites)
        span: Any = 1.0
        if design.corrects_pixels:
            assert gains is not None
            floor = leak * gains.max(axis=(1, 2, 3), keepdims=True)
            span = (1 + leak) * gains.min(axis=(1, 2, 3), keepdims=True) - floor
            greys = ((floor + span * greys) / gains - leak).clip(0, 1)
            gains, span = gains / span, span[:, 0]
        source, detector = (self._gains(site, sites) for site in ("source", "detector"))
        stuck, dead = defects.stuck(sites["pixel"]), defects.struck("dead_pixel", sites["pixel"])

        def shine(passed: Floats) -> Floats:
            passed = passed if gains is None else passed * gains
            return self.through_ports(self._blur(passed), source, detector)

        planned, actual = [], []
        for frame in self._frames(greys):
            planned.append(light := shine(frame + leak))
            if stuck is not None:
                frame = np.where(stuck[0], 0, np.where(stuck[1], 1, frame))
            if stuck is not None or dead is not None:
                light = shine(frame + leak if dead is None else (frame + leak) * ~dead)
            actual.append(self.live_ports(light))
        return Image(np.concatenate(actual, 1), np.concatenate(planned, 1), span / (1 + leak))

    def detect(self, image: Image, transposed: bool) -> list[Fold]:
        design, light = self.design, None
        if design.lit:
            passed = image.planned[:, :, : self.grid.facing(transposed).rows].sum(axis=(1, 3))
            light = self.counting(passed, image.throughput / self.fan_out(transposed), transposed)
        folds = []
        for bit in range(design.frames):
            rails = image.actual[:, bit * self.rails : (bit + 1) * self.rails]
            weight = 2**bit / (2**design.frames - 1)
            for fold in self.readings(rails, transposed):
                power = None if light is None else fold.power
                folds.append(replace(fold, gain=fold.gain * weight, power=power, light=light))
        return folds

    @property
    def frames(self) -> int:
        return self.design.frames

    def fan_out(self, transposed: bool) -> int:
        """The pixels among which a source's light is divided."""
        return 2 * self.grid.facing(transposed).width

    def readings(self, rails: Floats, transposed: bool) -> list[Fold]:
        """The folds of one frame, without their light level."""
        return [Fold(rails[:, 0] - rails[:, 1], power=rails[:, 0] + rails[:, 1])]

    def _gains(self, site: str, sites: dict[str, tuple[int, ...]]) -> Floats | None:
        errors = self.design.nonuniformity
        spread = getattr(errors, site)
        if not spread or (errors.calibrated and site != "pixel"):
            return None
        gains: Floats = 1 + self.mismatch(f"{site} gain", spread, sites[site]).astype(float)
        return gains.clip(min=0)

    def _frames(self, greys: Floats) -> list[Floats]:
        steps = self.design.steps
        if steps is None:
            return [greys]
        codes = np.rint(greys * steps)
        if self.design.frames == 1:
            return [codes / steps]
        return [codes // 2**bit % 2 for bit in range(self.design.frames)]

    def _blur(self, light: Floats) -> Floats:
        """Light that spills past the edge of a tile is lost."""
        share = self.design.crosstalk
        if share:
            for joined, spilling in self.kept("neighbours", self._neighbours):
                light = light.swapaxes(2, 3)
                light = (1 - 2 * share * spilling) * light + share * neighbours(light, joined)
        return light

    def _neighbours(self) -> list[tuple[Bools, Bools]]:
        # A reference line is a wide stripe of its own, so no light crosses its edges.
        grid, found = self.grid, []
        plain = (grid.rows, grid.block), (grid.columns, grid.width)
        for tiles, (lines, period) in zip(self.port_lines(), plain, strict=True):
            spilling = np.arange(len(tiles)) < lines
            found.append((same_tile(len(tiles), period) & spilling[1:], spilling))
        return found


class BiasedMask(Mask):
    """One rail of pixels, with zero at mid grey.

    Each tile has a reference column, and a reference row for backward reads. They come after all
    the weights, one for each tile across or down.
    """

    rails = 1

    @property
    def photodiodes(self) -> int:
        return 1

    def port_lines(self) -> tuple[Ints, Ints]:
        (rows, columns), (down, across) = super().port_lines(), self.grid.shape
        return np.append(rows, np.arange(down)), np.append(columns, np.arange(across))

    def read_settings(self) -> dict[str, Any]:
        # Folds draw their noise apart, so the reference could not cancel that of the sources.
        # `readings` adds what is left after it has.
        return {"passes": "signs"}

    def fan_out(self, transposed: bool) -> int:
        return self.grid.facing(transposed).width + 1

    def greys(self, levels: Floats) -> Floats:
        zero, reference = self._zero_and_reference()
        greys = np.full((len(levels), 1, *map(len, self.port_lines())), reference)
        greys[:, 0, : self.grid.rows, : self.grid.columns] = (zero + levels / 2).clip(0, 1)
        return greys

    def readings(self, rails: Floats, transposed: bool) -> list[Fold]:
        grid, leak, noise = self.grid.facing(transposed), self.design.leak, self.design.source_noise
        weighed, common = np.split(rails[:, 0, : grid.rows], [grid.columns], axis=2)
        zero, reference = self._zero_and_reference()
        ratio = (leak + zero) / (leak + reference)
        variance = (noise * (weighed - ratio * grid.to_columns(common))) ** 2 if noise else None
        return [
            Fold(weighed, 2.0, variance=variance, power=weighed, peak=1 + leak),
            Fold(common, -2 * ratio, power=common, peak=1 + leak, shared=True),
        ]

    def _zero_and_reference(self) -> tuple[float, float]:
        """The grey of a zero weight, and that of the reference."""
        steps = self.design.steps
        if steps == 1:
            return 0.5, 1.0
        # Zero sits on a level, so that it is exact and rounding has no bias.
        zero = 0.5 if steps is None else (steps + 1) // 2 / steps
        return zero, 1.0 if self.design.binary else zero
