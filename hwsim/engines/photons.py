"""Photon counting: Poisson noise made from one normal draw, so that both engines count alike."""

import numpy as np

from hwsim.arrays import Floats

DIM = 16.0
"""Below this mean, the count inverts the Poisson distribution term by term."""

BRIGHT = 1e5
"""Above this mean, the skew is under 0.004 and the count is not rounded to whole photons."""

MOST_TERMS = 56
_TERMS_AT_ONCE = 6


def shot_noise(mean: Floats, z: Floats) -> Floats:
    """A Poisson count less its mean, at the quantile of the standard normal draw `z`.

    From `DIM` up, this is the normal expansion of the inverse distribution function in Giles,
    "Algorithm 955", ACM TOMS 42 (2016). Returning the difference keeps float32 exact enough.
    """
    mean, z = np.broadcast_arrays(mean, z)
    dim = np.flatnonzero(mean < DIM)
    noise = (
        np.empty(mean.shape, np.result_type(mean, z)) if len(dim) == mean.size else _expand(mean, z)
    )
    if len(dim):
        few = mean.take(dim)
        noise.put(dim, _invert(few, z.take(dim)) - few)
    return noise


def _expand(mean: Floats, z: Floats) -> Floats:
    safe = np.maximum(mean, DIM)
    root, square = np.sqrt(safe), z * z
    spread = root * z
    skew = (square + 2) * (1 / 6 - z / (72 * root)) + ((3 * square + 7) * square - 16) / (
        810 * safe
    )
    count: Floats = np.floor(mean + spread + skew)
    noise: Floats = np.where(mean > BRIGHT, spread, np.maximum(count, 0) - mean)
    return noise


def _invert(mean: Floats, z: Floats) -> Floats:
    from scipy.special import ndtr

    term = np.exp(-mean)
    left = ndtr(z) - term
    counts, places = np.zeros_like(mean), np.arange(len(mean))
    for begin in range(1, MOST_TERMS, _TERMS_AT_ONCE):
        # Most counts end long before the largest, so only those still going take further terms.
        going = np.flatnonzero(left > 0)
        if not len(going):
            break
        places, mean, term, left = (values.take(going) for values in (places, mean, term, left))
        more = np.zeros(len(going), np.uint8)
        for k in range(begin, min(begin + _TERMS_AT_ONCE, MOST_TERMS)):
            # Rounding can leave a sliver that no term uses up; stop once the terms are below it.
            left *= (term > 1e-8) | (mean > k)
            more += left > 0
            term *= mean
            term *= 1 / k
            left -= term
        counts[places] += more
    return counts
