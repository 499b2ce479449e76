"""The noise-free float primitives in NumPy: product, FIR filter and outer-product update."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hwsim.arrays import Bools, Count, Floats
from hwsim.engines import spectral
from hwsim.engines.matrix import Matrix

_CHUNK = 1 << 18  # values at a time, which keeps temporaries in cache
LEAST_VECTORS = 64  # fewer would starve the matrix product
_LONG_LINE = 64  # samples from which one call for each chip beats forming the delay line


def delay_line(signal: Floats, delays: int, begin: int = 0, end: int | None = None) -> Floats:
    """What a delay line holds at times `begin` to `end`, with zero history.

    `signal` is (chips, time, n). Entry `k * n + i` of vector t is `signal[:, t - k, i]`.
    """
    chips, time, n = signal.shape
    end = time if end is None else min(end, time)
    if delays == 1:
        return signal[:, begin:end]
    if end <= begin:
        return np.empty((chips, 0, delays * n), signal.dtype)
    lead = begin - delays + 1
    padded = np.zeros((chips, end - lead, n), signal.dtype)
    padded[:, max(-lead, 0) :] = signal[:, max(lead, 0) : end]
    windows = sliding_window_view(padded, delays, axis=1)[..., ::-1].swapaxes(2, 3)
    return np.ascontiguousarray(windows).reshape(chips, end - begin, delays * n)


class DelayLine(np.ndarray[Any, Any]):
    """What a delay line holds once it is full, as a view that remembers the signal.

    An engine may filter that signal, and never read the vectors. Derived arrays remember nothing.
    """

    signal: Floats | None = None
    delays = 1

    @classmethod
    def over(cls, signal: Floats, delays: int) -> DelayLine:
        """`delay_line(signal, delays)[:, delays - 1:]`, for at least `delays` samples."""
        chips, _, n = signal.shape
        newest_first = np.ascontiguousarray(signal[:, ::-1]).reshape(chips, -1)
        line = sliding_window_view(newest_first, delays * n, axis=1)[:, ::-n].view(cls)
        line.signal, line.delays = signal, delays
        return line


def batches(x: Floats, delays: int, values_per_vector: int) -> Iterator[tuple[int, Floats]]:
    """Cut the vectors that `x` feeds an array into cache-sized runs: (first vector, run)."""
    step = max(LEAST_VECTORS, _CHUNK // values_per_vector)
    for begin in range(0, max(x.shape[1], 1), step):
        yield begin, delay_line(x, delays, begin, begin + step)


def fir(taps: Floats, signal: Floats, delays: int) -> Floats:
    """`delay_line(signal) @ taps`, where `taps` is (chips or 1, delays * inputs, outputs)."""
    chips, time = max(len(taps), len(signal)), signal.shape[1]
    # A transform would spread one infinity over a whole block.
    if spectral.suits(delays, time) and np.isfinite(signal).all():
        return spectral.fir(taps, signal, delays)
    out = np.empty((chips, time, taps.shape[2]), taps.dtype)
    if taps.shape[1:] == (delays, 1) and time >= _LONG_LINE:
        for chip in range(chips):
            line, own = signal[chip % len(signal), :, 0], taps[chip % len(taps), :, 0]
            out[chip, :, 0] = np.convolve(line, own)[:time]
        return out
    for begin, run in batches(signal, delays, len(signal) * taps.shape[1]):
        np.matmul(run, taps, out=out[:, begin : begin + run.shape[1]])
    return out


def outer(
    weights: Matrix,
    x: Floats,
    d: Floats,
    rate: float,
    decay: Floats | float | None,
    mask: Bools | None,
    limits: tuple[Floats | float, Floats | float] | None,
    where: Bools | None,
) -> Count:
    """`W <- clip(W + mask * (rate * x.T @ d - decay * W))` on the chips that `where` picks.

    `x` and `d` have the weights' type. `decay` and the `limits` broadcast against the weights;
    `mask` is (rows, columns) and `where` (chips,). Returns how many weights were clipped.
    """
    held, d = weights.host, rate * d
    if where is not None:
        # Choosing among the signals is far cheaper than choosing among the weights.
        picked = where[:, None, None]
        x, d = np.where(picked, x, 0), np.where(picked, d, 0)
        decay = None if decay is None else np.where(picked, decay, 0).astype(held.dtype)
    if len(x) == len(d) == 1:
        step = x[0].T.dot(d[0])[None]
    elif x.shape[1] == 1:
        step = np.einsum("...i,...j->...ij", x[:, 0], d[:, 0])  # twice as fast as broadcasting
    else:
        step = x.swapaxes(1, 2) @ d
    if decay is not None:
        step = step - decay * held
    if mask is not None:
        step = np.where(mask, step, 0)
    if len(step) > len(held):
        held = (held + step).astype(held.dtype, copy=False)
    else:
        held += step
    clipped: Count = 0
    if limits is not None and not _within(held, *limits):
        beyond = (held < limits[0]) | (held > limits[1])
        if beyond.any():
            clipped = beyond.sum(axis=(1, 2))
            held = np.clip(held, *limits).astype(held.dtype, copy=False)
    weights.replace(held)
    return clipped


def _within(values: Floats, low: Floats | float, high: Floats | float) -> bool:
    """True only if no value is beyond its limits. It takes two quick passes and no temporaries."""
    low = low if isinstance(low, float) else np.max(low)
    high = high if isinstance(high, float) else np.min(high)
    return bool(values.item(values.argmin()) >= low and values.item(values.argmax()) <= high)
