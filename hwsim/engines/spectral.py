"""Long FIR filters by overlap-save: products of spectra, block by block."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hwsim.arrays import Floats

LEAST_DELAYS = 400
"""Shorter filters are summed term by term, where an error is relative to each sum's own terms."""

_CHUNK = 1 << 18  # values at a time, which keeps the spectra in cache


def suits(delays: int, time: int) -> bool:
    return delays >= LEAST_DELAYS and time >= 2 * delays


def fir(taps: Floats, signal: Floats, delays: int) -> Floats:
    """`dense.fir` for finite values. Its rounding error is relative to the block's peak."""
    from scipy import fft

    (_, time, inputs), outputs = signal.shape, taps.shape[2]
    chips, size = max(len(taps), len(signal)), 1 << min(4 * delays, time + delays).bit_length() - 1
    size *= 2 if size < 2 * delays else 1
    hop = size - delays + 1
    blocks = -(-time // hop)
    padded = np.zeros((len(signal), inputs, delays - 1 + blocks * hop), signal.dtype)
    padded[..., delays - 1 : delays - 1 + time] = signal.swapaxes(1, 2)
    windows = sliding_window_view(padded, size, axis=2)[:, :, ::hop]
    by_line = taps.reshape(-1, delays, inputs, outputs).transpose(0, 2, 3, 1)
    response = fft.rfft(by_line, size)[:, :, :, None]  # (chips, inputs, outputs, 1, frequencies)

    out = np.empty((chips, blocks, hop, outputs), taps.dtype)
    step = max(_CHUNK // (size * chips * max(inputs, outputs)), 1)
    for begin in range(0, blocks, step):
        spectra = fft.rfft(windows[:, :, None, begin : begin + step])
        total = spectra[:, 0] * response[:, 0]
        for line in range(1, inputs):
            total += spectra[:, line] * response[:, line]
        filtered = fft.irfft(total, size, overwrite_x=True)
        out[:, begin : begin + step] = filtered[..., delays - 1 :].transpose(0, 2, 3, 1)
    return out.reshape(chips, blocks * hop, outputs)[:, :time]
