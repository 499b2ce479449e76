"""The tile read in NumPy: input converter, product, noise and output converter.

Noise addresses, for P passes and K row blocks, with `even(n)` for n rounded up to even:
an output lane has `P * K * even(N)` draws per vector, and column j of block k in pass p takes
draw `(p * K + k) * even(N) + j`; the input lane has `P * even(R)`, and row i takes
`p * even(R) + i`.

Learning reads one vector at a time, and then the cost is the number of NumPy calls. So each block
is cut out once, and a lone vector's peak and scale are plain numbers.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hwsim.arrays import Count, Floats
from hwsim.engines.block import Block, blocks_of
from hwsim.engines.dense import LEAST_VECTORS, batches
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
    if x.dtype != tiles.matrix.dtype:
        x = x.astype(tiles.matrix.dtype)
    if delays == 1 and x.shape[1] <= LEAST_VECTORS:
        return _Run(tiles, stream, first, x).read()
    size = len(stream.keys) * tiles.pass_count * tiles.blocks * max(tiles.matrix.shape[1:])
    runs = [_Run(tiles, stream, first + at, run).read() for at, run in batches(x, delays, size)]
    if len(runs) == 1:
        return runs[0]
    values, *counts = zip(*runs, strict=True)
    return Reading(np.concatenate(values, axis=1), *map(sum, counts))


def quantise(values: Floats, levels: Floats | int | None) -> Floats:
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


def _largest(sizes: Floats) -> float:
    """The largest of all, or NaN if there is one. On few values `argmax` is quicker than `max`."""
    return sizes.item(sizes.argmax()) if sizes.size else 0.0


class _Run:
    """One run of vectors on its way through the tiles."""

    clipped_inputs: Count = 0
    clipped_outputs: Count = 0
    drives: Count = 0
    conversions: Count = 0

    def __init__(self, tiles: Tiles, stream: Stream, first: Count, x: Floats) -> None:
        self.tiles, self.stream, self.first, self.x = tiles, stream, first, x
        self.drawn: dict[int, Floats] = {}

    def read(self) -> Reading:
        values: Any = None
        for block in blocks_of(self.tiles):
            values = self._block(block) if values is None else values + self._block(block)
        if self.tiles.bias is not None:
            values = values + self.tiles.bias[:, None]
        counts = self.clipped_inputs, self.clipped_outputs, self.drives, self.conversions
        return Reading(values, *counts)

    def _block(self, block: Block) -> Floats:
        tiles = self.tiles
        x = self.x if block.alone else self.x[..., block.rows]
        sizes, lone = np.abs(x), x.size == x.shape[2]
        peak: Any = _largest(sizes) if lone else sizes.max(axis=2, keepdims=True)
        clips = False
        if block.input_range is None:
            scale = peak
        else:
            # The second term carries a non-finite input past the converters' clipping.
            scale = block.input_range + 0 * peak
            if clips := tiles.dac_clips and not _largest(np.asarray(peak - scale)) <= 0:
                beyond = sizes > scale * CLIP_MARGIN
                self.clipped_inputs = self.clipped_inputs + beyond.sum(axis=(1, 2))

        values, over = self._attempt(block, x, scale, clips, 0, None)
        if over is None:
            return values
        for attempt in range(1, tiles.retries + 1):
            again = tile_peaks(over, tiles.width) > 0
            repeated, still = self._attempt(block, x, scale * 2**attempt, clips, attempt, again)
            values = np.where(again, repeated, values)
            if still is None:
                return values
            over = still * again
        self.clipped_outputs = self.clipped_outputs + over.sum(axis=(1, 2))
        return values

    def _attempt(
        self, block: Block, x: Floats, scale: Any, clips: bool, attempt: int, again: Any
    ) -> tuple[Floats, Any]:
        """The block's share of the result, and how often each reading was clipped, if any was."""
        tiles = self.tiles
        whole = x / (scale + (scale == 0))
        whole = quantise(whole.clip(-1, 1) if clips else whole, block.dac_levels)
        if tiles.dac_faults is not None and (levels := tiles.dac_levels):
            faults = tiles.dac_faults[..., block.rows]
            whole = faults.on_levels(np.rint(whole * levels), levels) / levels
        photons = None if tiles.light is None else self._exposure(block, whole)

        total: Any = None
        over: Any = None
        for p, (drive, weight, taken) in enumerate(passes(tiles, whole)):
            if p and not taken.any():
                continue
            self._count(block, taken, again)
            value = self._sense(block, p, attempt * LANES, drive, photons)
            if tiles.adc_follows:
                span = np.maximum(tile_peaks(np.abs(value), tiles.width), TINY)
                value = convert(value, span, tiles.adc_levels)
                if tiles.adc_faults is not None and (levels := tiles.adc_levels):
                    value = self._misread(block, np.rint(value / span * levels)) / levels * span
            elif block.adc_range is not None:
                value = value / block.adc_range
                if not _largest(sizes := np.abs(value)) <= 1:
                    over = ((sizes > CLIP_MARGIN) & taken) + (0 if over is None else over)
                    value = value.clip(-1, 1)
                if block.adc_levels is not None:
                    value = self._misread(block, np.rint(value * block.adc_levels))
            value = value * block.gain
            if block.offset is not None:
                value = value - block.offset * drive.sum(axis=2, keepdims=True)
            value = value * scale if taken is True else value * (scale * weight) * taken
            total = value if total is None else total + value
        return total, over

    def _misread(self, block: Block, codes: Floats) -> Floats:
        faults, levels = self.tiles.adc_faults, self.tiles.adc_levels or 0
        return codes if faults is None else faults[:, block.index, None].on_levels(codes, levels)

    def _exposure(self, block: Block, drive: Floats) -> Floats:
        light = self.tiles.light
        assert light is not None
        if light.exposure is not None:
            return light.exposure[:, block.index, None, None]
        assert light.share is not None
        share = light.share[:, block.rows, None]
        cost = (drive * drive if light.homodyne else np.abs(drive)) @ share
        # A dark vector gets the exposure of a full-scale one.
        full: Floats = np.maximum(share.sum(axis=1, keepdims=True), TINY)
        return np.reciprocal(np.where(cost > 0, cost, full))

    def _sense(self, block: Block, p: int, lane: int, drive: Floats, photons: Any) -> Floats:
        """What reaches the output converter."""
        tiles = self.tiles
        if tiles.saturation is not None:
            drive = tiles.saturation * np.tanh(drive / tiles.saturation)
        if tiles.input_noise:
            draws = self._draws(lane + INPUT_LANE, tiles.pass_count, p, tiles.matrix.shape[1])
            drive = drive * (1 + tiles.input_noise * draws[..., block.rows])
        value = drive @ block.matrix
        address = block.parts, p * block.count + block.index, value.shape[2]

        variance: Any = None if block.variance is None else (drive * drive) @ block.variance
        if tiles.light is not None:
            dark = tiles.light.dark_electrons
            if not tiles.light.homodyne:
                both, half = drive @ block.power, photons / 2
                plus, minus = (
                    shot_noise(np.maximum(mean, 0), self._draws(lane + rail, *address))
                    for mean, rail in (
                        (half * (both + value), PLUS_LANE),
                        (half * (both - value), MINUS_LANE),
                    )
                )
                value = value + (plus - minus) / photons
            if tiles.light.homodyne or dark:
                more = (0.25 + dark**2) / photons if tiles.light.homodyne else (dark / photons) ** 2
                variance = more if variance is None else variance + more
        spread = block.output_noise
        if variance is not None:
            spread = np.sqrt(variance if spread is None else variance + block.output_variance)
        if spread is not None:
            value = value + spread * self._draws(lane + OUTPUT_LANE, *address)
        sensed: Floats = value if block.zero is None else value + block.zero
        return sensed

    def _draws(self, lane: int, parts: int, part: int, n: int) -> Floats:
        even = n + n % 2
        if parts == 1:
            return self.stream.normal(lane, self.first, self.x.shape[1], n)
        if lane not in self.drawn:
            self.drawn[lane] = self.stream.normal(lane, self.first, self.x.shape[1], parts * even)
        return self.drawn[lane][..., part * even : part * even + n]

    def _count(self, block: Block, taken: Any, again: Any) -> None:
        if again is None:
            vectors = self.x.shape[1] if taken is True else taken.sum(axis=(1, 2))
            self.drives = self.drives + vectors * block.drives
            self.conversions = self.conversions + vectors * block.columns
        else:
            sensed = again & taken
            sensed = np.broadcast_to(sensed, (*sensed.shape[:2], block.columns))
            tiles = sensed[..., :: self.tiles.width].sum(axis=(1, 2))
            self.drives = self.drives + tiles * block.matrix.shape[1]
            self.conversions = self.conversions + sensed.sum(axis=(1, 2))
