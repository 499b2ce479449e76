"""The 4f correlator (VanderLugt, IEEE Trans. Inf. Theory 10, 139, 1964).

The input plane shows what the delay line holds. A lens transforms it, the hologram multiplies it
by a filter's spectrum, and a second lens transforms it back. The detector sits at the one point
of the output plane where the circular convolution wraps nothing around.

Row `k * inputs + i` holds tap k of input i, or bin k of its spectrum. Any rows after those, such
as a bias, are not filters and pass unchanged.
"""

from collections.abc import Callable

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.optical.interferometer import Fields
from hwsim.optical.lines import cut, join
from hwsim.substrate.grid import Grid


def spectra(taps: Floats, delays: int) -> Fields:
    """The spectrum of each filter in `taps`, (C, rows, columns)."""
    return _along_delays(np.fft.fft, taps, delays)


def responses(filters: Fields, delays: int, aperture: float = 1.0) -> Fields:
    """The impulse responses of these spectra, within the aperture."""
    passed = _passband(delays, aperture)[:, None]
    return _along_delays(lambda bins, axis: np.fft.ifft(bins * passed, axis=axis), filters, delays)


def imaged(page: Fields, grid: Grid, aperture: float) -> Fields:
    """A page of weights as lenses of this aperture show it: smoothed along each tile's inputs."""
    if aperture == 1:
        return page
    bins = np.fft.fft(cut(page, grid), axis=-2) * _passband(grid.block, aperture)[:, None]
    return join(np.fft.ifft(bins, axis=-2), grid)


def _passband(bins: int, aperture: float) -> Bools:
    passed: Bools = np.abs(np.fft.fftfreq(bins)) <= aperture / 2 + 1e-12
    return passed


def _along_delays(transform: Callable[..., Fields], values: Fields, delays: int) -> Fields:
    chips, rows, columns = values.shape
    filtered = rows - rows % delays
    out = values.astype(np.complex128)
    lines = values[:, :filtered].reshape(chips, delays, -1)
    out[:, :filtered] = transform(lines, axis=1).reshape(chips, filtered, columns)
    return out
