"""The tile read in NumPy: input converter, product, noise and output converter.

Noise addresses, for P passes and K row blocks, with `even(n)` for n rounded up to even:
an output lane has `P * K * even(N)` draws per vector, and column j of block k in pass p takes
draw `(p * K + k) * even(N) + j`; the input lane has `P * even(R)`, and row i takes
`p * even(R) + i`.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hwsim.arrays import Count, Floats
from hwsim.engines.dense import batches
from hwsim.engines.photons import shot_noise
from hwsim.engines.random import Stream
from hwsim.engines.tile import (
    CLIP_MARGIN,
    INPUT_LANE,
    LANES,
    MINUS_LANE,
    OUTPUT_LANE,
    PLUS_LANE,
    Reading,
    Tiles,
)

TINY = 1e-30
"""Stands in for a scale of zero, where the values that it divides are zero too."""


def read(tiles: Tiles, x: Floats, stream: Stream, first: Count, delays: int = 1) -> Reading:
    """Read the vectors `x`, or a delay line fed by `x`. They are numbered from `first` on."""
    x = x.astype(tiles.matrix.dtype, copy=False)
    size = len(stream.keys) * tiles.pass_count * tiles.blocks * max(tiles.matrix.shape[1:])
    runs = [_Run(tiles, stream, first + at, run).read() for at, run in batches(x, delays, size)]
    if len(runs) == 1:
        return runs[0]
    values, *counts = zip(*runs, strict=True)
    return Reading(np.concatenate(values, axis=1), *map(sum, counts))


def quantise(values: Floats, levels: int | None) -> Floats:
    """Round values of full scale 1 to `levels` steps on each side of zero."""
    return values if levels is None else np.rint(values * levels) / levels


def convert(readings: Floats, span: Floats | float, levels: int | None) -> Floats:
    """An output converter of range ±`span`."""
    return quantise((readings / span).clip(-1, 1), levels) * span


def passes(tiles: Tiles, drive: Floats) -> Iterator[tuple[Floats, float, Any]]:
    """For each pass: its drive, its weight in the sum, and which vectors take it."""
    if tiles.passes == "one":
        yield drive, 1.0, True
    elif tiles.passes == "signs":
        yield np.maximum(drive, 0), 1.0, True
        yield np.maximum(-drive, 0), -1.0, (drive < 0).any(axis=2, keepdims=True)
    else:
        levels, top = tiles.dac_levels or 1, tiles.pass_count - 1
        codes = np.rint(np.nan_to_num(drive) * levels).astype(np.int64)
        for bit in range(top + 1):
            plane = ((codes >> bit) & 1).astype(drive.dtype)
            weight = (-1 if bit == top else 1) * 2.0**bit / levels
            yield plane, weight, plane.any(axis=2, keepdims=True)


def tile_peaks(values: Floats, width: int) -> Floats:
    """The largest value in each run of `width` columns, repeated across that run."""
    n = values.shape[-1]
    peaks = np.maximum.reduceat(values, np.arange(0, n, width), axis=-1)
    return peaks if width >= n else np.repeat(peaks, width, axis=-1)[..., :n]


class _Run:
    """One run of vectors on its way through the tiles."""

    def __init__(self, tiles: Tiles, stream: Stream, first: Count, x: Floats) -> None:
        self.tiles, self.stream, self.first, self.x = tiles, stream, first, x
        self.drawn: dict[int, Floats] = {}
        self.clipped_inputs: Count = 0
        self.clipped_outputs: Count = 0
        self.drives: Count = 0
        self.conversions: Count = 0

    def read(self) -> Reading:
        values = self._block(0)
        for k in range(1, self.tiles.blocks):
            values = values + self._block(k)
        if self.tiles.bias is not None:
            values = values + self.tiles.bias[:, None]
        counts = self.clipped_inputs, self.clipped_outputs, self.drives, self.conversions
        return Reading(values, *counts)

    def _block(self, k: int) -> Floats:
        tiles = self.tiles
        rows = slice(k * tiles.block, (k + 1) * tiles.block)
        x = self.x[..., rows]
        peak = np.abs(x).max(axis=2, keepdims=True)
        if tiles.input_range is None:
            scale = np.where(peak == 0, 1, peak)
        else:
            # The second term carries a non-finite input past the converters' clipping.
            scale = tiles.input_range[:, None, None] + 0 * peak
            if tiles.dac_clips:
                beyond = np.abs(x) > scale * CLIP_MARGIN
                self.clipped_inputs = self.clipped_inputs + beyond.sum(axis=(1, 2))

        values, over = self._attempt(k, rows, x, scale, 0, None)
        for attempt in range(1, tiles.retries + 1):
            if over is None:
                break
            again = tile_peaks(over, tiles.width) > 0
            repeated, still = self._attempt(k, rows, x, scale * 2**attempt, attempt, again)
            values = np.where(again, repeated, values)
            over = None if still is None else still * again
        if over is not None:
            self.clipped_outputs = self.clipped_outputs + over.sum(axis=(1, 2))
        return values

    def _attempt(
        self, k: int, rows: slice, x: Floats, scale: Floats, attempt: int, again: Any
    ) -> tuple[Floats, Any]:
        """The block's share of the result, and how often each reading was clipped, if any was."""
        tiles = self.tiles
        whole = x / scale
        if tiles.dac_clips:
            whole = whole.clip(-1, 1)
        whole = quantise(whole, tiles.dac_levels)
        photons = None if tiles.light is None else self._exposure(k, rows, whole)

        total: Any = None
        over: Any = None
        for p, (drive, weight, taken) in enumerate(passes(tiles, whole)):
            if p and not taken.any():
                continue
            self._count(x.shape[2], taken, again)
            value = self._sense(k, rows, p, attempt * LANES, drive, photons)
            if tiles.adc_follows:
                span = np.maximum(tile_peaks(np.abs(value), tiles.width), TINY)
                value = convert(value, span, tiles.adc_levels)
            elif tiles.adc_range is not None:
                span = tiles.adc_range[:, k, None]
                beyond = np.abs(value) > span * CLIP_MARGIN
                if beyond.any():
                    over = (beyond & taken).astype(np.int32) + (0 if over is None else over)
                value = convert(value, span, tiles.adc_levels)
            value = value * tiles.gain[:, k, None]
            if tiles.offset is not None:
                value = value - tiles.offset[:, k, None] * drive.sum(axis=2, keepdims=True)
            value = value * (scale if taken is True else scale * weight * taken)
            total = value if total is None else total + value
        return total, over

    def _exposure(self, k: int, rows: slice, drive: Floats) -> Floats:
        light = self.tiles.light
        assert light is not None
        if light.exposure is not None:
            return light.exposure[:, k, None, None]
        assert light.share is not None
        cost = (drive * drive if light.homodyne else np.abs(drive)) @ light.share[:, rows, None]
        # A dark vector gets the exposure of a full-scale one.
        full = np.maximum(light.share[:, rows].sum(axis=1), TINY)[:, None, None]
        return 1 / np.where(cost > 0, cost, full)

    def _sense(
        self, k: int, rows: slice, p: int, lane: int, drive: Floats, photons: Floats | None
    ) -> Floats:
        """What reaches the output converter."""
        tiles = self.tiles
        _, row_count, columns = tiles.matrix.shape
        slots, slot = tiles.pass_count * tiles.blocks, p * tiles.blocks + k
        if tiles.saturation is not None:
            drive = tiles.saturation * np.tanh(drive / tiles.saturation)
        if tiles.input_noise:
            draws = self._draws(lane + INPUT_LANE, tiles.pass_count, p, row_count)
            drive = drive * (1 + tiles.input_noise * draws[..., rows])
        value = drive @ tiles.matrix[:, rows]

        variance: Any = tiles.output_noise**2
        if tiles.variance is not None:
            variance = variance + (drive * drive) @ tiles.variance[:, rows]
        if tiles.light is not None and photons is not None:
            dark = tiles.light.dark_electrons
            if tiles.light.homodyne:
                variance = variance + (0.25 + dark**2) / photons
            else:
                assert tiles.power is not None
                both = drive @ tiles.power[:, rows]
                plus, minus = (
                    shot_noise(
                        np.maximum(photons * (both + sign * value) / 2, 0),
                        self._draws(lane + rail, slots, slot, columns),
                    )
                    for sign, rail in ((1, PLUS_LANE), (-1, MINUS_LANE))
                )
                value = value + (plus - minus) / photons
                if dark:
                    variance = variance + (dark / photons) ** 2
        if not isinstance(variance, float) or variance > 0:
            value = value + variance**0.5 * self._draws(lane + OUTPUT_LANE, slots, slot, columns)
        return value if tiles.zero is None else value + tiles.zero[:, k, None]

    def _draws(self, lane: int, slots: int, slot: int, n: int) -> Floats:
        even = n + n % 2
        if lane not in self.drawn:
            self.drawn[lane] = self.stream.normal(lane, self.first, self.x.shape[1], slots * even)
        return self.drawn[lane][..., slot * even : slot * even + n]

    def _count(self, rows: int, taken: Any, again: Any) -> None:
        columns, width = self.tiles.matrix.shape[2], self.tiles.width
        if again is None:
            vectors = self.x.shape[1] if taken is True else taken.sum(axis=(1, 2))
            self.drives = self.drives + vectors * rows * -(-columns // width)
            self.conversions = self.conversions + vectors * columns
        else:
            sensed = np.broadcast_to(again & taken, (*(again & taken).shape[:2], columns))
            self.drives = self.drives + rows * sensed[..., ::width].sum(axis=(1, 2))
            self.conversions = self.conversions + sensed.sum(axis=(1, 2))
