"""The noise-free float primitives in NumPy: product, FIR filter and outer-product update."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hwsim.arrays import Bools, Count, Floats
from hwsim.engines.matrix import Matrix

_CHUNK = 1 << 18  # values at a time, which keeps temporaries in cache
_LEAST_VECTORS = 64  # fewer would starve the matrix product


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


def batches(x: Floats, delays: int, values_per_vector: int) -> Iterator[tuple[int, Floats]]:
    """Cut the vectors that `x` feeds an array into cache-sized runs: (first vector, run)."""
    step = max(_LEAST_VECTORS, _CHUNK // values_per_vector)
    for begin in range(0, max(x.shape[1], 1), step):
        yield begin, delay_line(x, delays, begin, begin + step)


def fir(taps: Floats, signal: Floats, delays: int) -> Floats:
    """`delay_line(signal) @ taps`, where `taps` is (chips or 1, delays * inputs, outputs)."""
    chips = max(len(taps), len(signal))
    out = np.empty((chips, signal.shape[1], taps.shape[2]), taps.dtype)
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
    held = weights.host
    rows = x.swapaxes(1, 2)
    step = rows * (rate * d) if x.shape[1] == 1 else rows @ (rate * d)
    if decay is not None:
        step = step - decay * held
    if mask is not None:
        step = np.where(mask, step, 0)
    if where is not None:
        step = np.where(where[:, None, None], step, 0)
    if len(step) > len(held):
        held = (held + step).astype(held.dtype, copy=False)
    else:
        held += step
    clipped: Count = 0
    if limits is not None:
        beyond = (held < limits[0]) | (held > limits[1])
        if beyond.any():
            clipped = beyond.sum(axis=(1, 2))
            held = np.clip(held, *limits).astype(held.dtype, copy=False)
    weights.replace(held)
    return clipped
