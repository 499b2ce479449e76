"""Photon counting: Poisson noise made from one normal draw, so that both engines count alike."""

import numpy as np

from hwsim.arrays import Floats

DIM = 16.0
"""Below this mean, the count inverts the Poisson distribution term by term."""

BRIGHT = 1e5
"""Above this mean, the skew is under 0.004 and the count is not rounded to whole photons."""

MOST_TERMS = 56


def shot_noise(mean: Floats, z: Floats) -> Floats:
    """A Poisson count less its mean, at the quantile of the standard normal draw `z`.

    From `DIM` up, this is the normal expansion of the inverse distribution function in Giles,
    "Algorithm 955", ACM TOMS 42 (2016). Returning the difference keeps float32 exact enough.
    """
    mean, z = np.broadcast_arrays(mean, z)
    safe = np.maximum(mean, DIM)
    root, square = np.sqrt(safe), z * z
    spread = root * z
    skew = (square + 2) * (1 / 6 - z / (72 * root)) + ((3 * square + 7) * square - 16) / (
        810 * safe
    )
    counted = np.maximum(np.floor(mean + spread + skew), 0) - mean
    noise: Floats = np.where(mean > BRIGHT, spread, counted)
    dim = mean < DIM
    if dim.any():
        noise[dim] = _invert(mean[dim], z[dim]) - mean[dim]
    return noise


def _invert(mean: Floats, z: Floats) -> Floats:
    from scipy.special import ndtr

    term = np.exp(-mean)
    left = ndtr(z) - term
    count = np.zeros_like(mean)
    for k in range(1, MOST_TERMS):
        # Rounding can leave a sliver that no term uses up; stop once the terms are below it.
        going = (left > 0) & ((term > 1e-8) | (mean > k))
        if not going.any():
            break
        count += going
        term = term * mean * (1 / k)
        left -= term
    return count
