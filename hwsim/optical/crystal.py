"""Holograms that share one photorefractive crystal (Mok, Burr and Psaltis, Opt. Lett. 21, 1996).

An exposure of length t writes the amplitude `A0 (1 - exp(-t / write_time))`, and leaves the share
`exp(-t / erase_time)` of all that came before. The diffraction efficiency is the amplitude squared.
"""

from functools import lru_cache

import numpy as np

from hwsim.arrays import Floats


@lru_cache(maxsize=64)
def equalising_times(holograms: int, write_time: float, erase_time: float) -> Floats:
    """The exposures that leave all holograms equally strong. The first saturates the crystal."""
    if write_time == erase_time:
        written = 1 / np.arange(1, holograms + 1)
    else:
        from scipy.optimize import brentq

        def excess(depth: float, last: float) -> float:
            return float(depth - last * (1 - depth) ** (write_time / erase_time))

        written = np.ones(holograms)
        for m in range(1, holograms):
            written[m] = brentq(excess, 0, written[m - 1], args=(written[m - 1],), xtol=1e-300)
    times: Floats = np.append(np.inf, -write_time * np.log1p(-written[1:]))
    return times


def surviving(times: Floats, erase_time: float) -> Floats:
    """Entry s is the share of an amplitude that outlasts the last s exposures."""
    shares: Floats = np.exp(-np.append(0, np.cumsum(times[::-1])) / erase_time)
    return shares


def amplitudes(times: Floats, write_time: float, erase_time: float) -> Floats:
    """The amplitude of each hologram after all these exposures, as a share of A0."""
    shares: Floats = -np.expm1(-times / write_time) * surviving(times, erase_time)[-2::-1]
    return shares
