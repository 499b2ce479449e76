"""Turn sample signals into the full-scale settings of an array's converters."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.engines.read import passes, quantise
from hwsim.engines.tile import Tiles
from hwsim.substrate.converters import ADC, DAC, PER_VECTOR
from hwsim.substrate.ranges import Ranges, magnitude

HEADROOM = 3.0
"""Standard deviations of noise that a default ADC range leaves above the largest reading."""


@dataclass(frozen=True, eq=False)
class Spans:
    """The settings of one direction. `None` leaves one as it is before calibration."""

    inputs: Floats | None = None
    """(C,): the input at full scale."""
    readings: tuple[Floats, ...] | None = None
    """For each fold, (C,): the reading at full scale."""
    mean_drive: Floats | None = None
    """(C, rows): the mean |drive| of each row over the data, where `inputs` is calibrated."""
    mean_square_drive: Floats | None = None
    calibrated: bool = False


def uncalibrated(dac: DAC) -> Spans:
    return Spans(np.array([dac.range]) if isinstance(dac.range, float) else None)


def input_spans(dac: DAC, ranges: Ranges, learning: bool) -> Spans:
    """The input side of calibration."""
    if dac.range == PER_VECTOR or (learning and dac.range is None):
        return Spans(calibrated=True)
    span = uncalibrated(dac).inputs
    if span is None:
        # A percentile of sparse data can be 0, and so can the peak of a layer that never fired.
        span, peak = ranges.magnitude(dac.percentile or 100), ranges.magnitude()
        span = np.where(span > 0, span, np.where(peak > 0, peak, 1.0))
    full = span[:, None]
    mean, square = ranges.mean_magnitude / full, ranges.mean_square / full**2
    if dac.present and dac.range is not None:
        # What the converter cuts off never drives a row.
        sample = np.abs(ranges.rows) / full[..., None]
        cut = np.minimum(sample, 1)
        mean, square = mean * _ratio(cut, sample), square * _ratio(cut**2, sample**2)
    return Spans(span, None, mean, square, True)


def with_readings(
    spans: Spans, adc: ADC, ranges: Ranges, nominal: list[Tiles], peaks: list[float]
) -> Spans:
    """Add the output side, from the `nominal` tiles of each fold and its worst case per row."""
    if not adc.present or isinstance(adc.range, float) or adc.range == PER_VECTOR:
        return spans
    percentile = adc.percentile or 100
    stretch = ranges.stretch(percentile)
    first = nominal[0]
    plain = len(nominal) == first.blocks == first.pass_count == 1 and first.offset is None
    if not (plain and spans.inputs is not None):
        # The stand-in rows were matched to whole sums. For any other reading, err on the wide side.
        stretch = np.maximum(stretch, 1)
    found = []
    for tiles, peak in zip(nominal, peaks, strict=True):
        readings, noise = _readings(tiles, ranges.rows)
        span = magnitude(readings, percentile) * stretch
        if adc.percentile is None:
            span = span + HEADROOM * noise
        found.append(np.where(span > 0, span, peak * tiles.block))
    return replace(spans, readings=tuple(found))


def _ratio(part: Floats, whole: Floats) -> Floats:
    total = whole.sum(axis=1)
    kept: Floats = part.sum(axis=1) / np.where(total > 0, total, 1)
    return np.where(total > 0, kept, 1)


def _readings(tiles: Tiles, x: Floats) -> tuple[Floats, Floats]:
    """All that the ADCs see of `x` without noise, (C, n), and the largest noise on it, (C,)."""
    seen, noise = [], np.zeros(1)
    for k in range(tiles.blocks):
        rows = slice(k * tiles.block, (k + 1) * tiles.block)
        if tiles.input_range is None:
            peak = np.abs(x[..., rows]).max(axis=2, keepdims=True)
            whole = x[..., rows] / np.where(peak > 0, peak, 1)
        else:
            whole = x[..., rows] / tiles.input_range[:, None, None]
        whole = quantise(whole.clip(-1, 1) if tiles.dac_clips else whole, tiles.dac_levels)
        for p, (drive, _, taken) in enumerate(passes(tiles, whole)):
            if p == 0 or taken.any():
                seen.append(drive @ tiles.matrix[:, rows])
                variance = _variance(tiles, k, rows, whole, drive)
                noise = np.maximum(noise, np.sqrt(variance.max(axis=(1, 2))))
    chips = max(map(len, seen))
    return np.concatenate([np.broadcast_to(z, (chips, *z.shape[1:])) for z in seen], 1), noise


def _variance(tiles: Tiles, k: int, rows: slice, whole: Floats, drive: Floats) -> Floats:
    variance: Any = np.full((1, 1, 1), tiles.output_noise**2)
    if tiles.input_noise:
        variance = variance + (tiles.input_noise * drive) ** 2 @ tiles.matrix[:, rows] ** 2
    if tiles.variance is not None:
        variance = variance + drive**2 @ tiles.variance[:, rows]
    if (light := tiles.light) is not None:
        if light.share is None:
            assert light.exposure is not None
            per_photon = 1 / light.exposure[:, k, None, None]
        else:
            per_photon = np.abs(whole) ** (1 + light.homodyne) @ light.share[:, rows, None]
        if tiles.power is None:
            variance = variance + (0.25 + light.dark_electrons**2) * per_photon
        else:
            shot = drive @ tiles.power[:, rows] * per_photon
            variance = variance + shot + (light.dark_electrons * per_photon) ** 2
    return np.asarray(variance)
