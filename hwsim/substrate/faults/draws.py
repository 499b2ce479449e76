"""The random numbers behind faults. With each of them, a higher rate only adds faults."""

from typing import Any

import numpy as np

from hwsim.arrays import Count, Floats, Ints
from hwsim.engines import random


def clustered(uniform: Floats, radius: float) -> Floats:
    """Draws, (chips, *shape), made alike among neighbours. Each is still exactly uniform.

    They become a Gaussian field whose correlation at a distance d is `exp(-d² / (2 radius²))`.
    """
    from scipy import ndimage, special

    field = special.ndtri(uniform)
    for axis, size in enumerate(uniform.shape[1:], 1):
        reach = min(int(np.ceil(3 * radius)), size - 1)
        kernel = np.exp(-((np.arange(-reach, reach + 1) / radius) ** 2))
        variance = ndimage.correlate1d(np.ones(size), kernel**2, mode="constant")
        field = ndimage.correlate1d(field, kernel, axis, mode="constant")
        field /= np.sqrt(variance).reshape(size, *[1] * (uniform.ndim - 1 - axis))
    smooth: Floats = special.ndtr(field)
    return smooth


def failed_by(rate: float, exposure: Any, shape: float) -> Any:
    """The Weibull law that reaches `rate` at an `exposure` of 1."""
    with np.errstate(over="ignore"):
        return -np.expm1(np.log1p(-rate) * np.power(exposure, shape, dtype=np.float64))


class Upsets:
    """The sites, of `sites`, that are struck during each of a run of reads.

    Only the faults are drawn, and not every site, so the cost follows their number. A read is one
    vector on one chip, and is numbered `chip * vectors + vector`.
    """

    def __init__(self, keys: Ints, first: Count, vectors: int, sites: int) -> None:
        numbers = np.zeros((len(keys), 1), np.int64) + np.reshape(first, (-1, 1))
        self._start = (numbers + np.arange(vectors)).astype(np.uint64).reshape(-1, 1) << 32
        self._keys, self._sites = np.repeat(keys, vectors, axis=0), sites

    def at_rate(self, rate: float) -> tuple[Ints, Ints]:
        """The read and the site of each fault. A site may come twice.

        Hits arrive as a Poisson process and land anywhere, so the sites are independent.
        """
        if rate == 1:
            return np.divmod(np.arange(len(self._keys) * self._sites), self._sites)
        expected = -np.log1p(-rate) * self._sites
        step = int(expected + 2 * np.sqrt(expected)) + 1
        reads, elapsed = np.arange(len(self._keys)), np.zeros((len(self._keys), 1))
        found: list[tuple[Ints, Ints]] = []
        done = 0
        while len(reads) or not found:
            draws = random.uniform(self._keys[reads], self._start[reads] + 2 * done, 2 * step)
            times = elapsed - np.log(draws[:, ::2]).cumsum(axis=1)
            read, hit = np.nonzero(times < expected)
            found.append((reads[read], (draws[read, 2 * hit + 1] * self._sites).astype(np.int64)))
            more = times[:, -1] < expected
            reads, elapsed, done = reads[more], times[more, -1:], done + step
        return np.concatenate([r for r, _ in found]), np.concatenate([s for _, s in found])

    def exactly(self, count: int) -> tuple[Ints, Ints]:
        """The same for `count` different sites in each read."""
        draws = random.uniform(self._keys, self._start, count)
        picked = (draws * (self._sites - np.arange(count))).astype(np.int64)
        for done in range(1, count):
            # Each draw is a rank among the sites that are left, so it skips those that are taken.
            gaps = np.sort(picked[:, :done], axis=1) - np.arange(done)
            picked[:, done] += (gaps <= picked[:, done, None]).sum(axis=1)
        return np.repeat(np.arange(len(picked)), count), picked.ravel()
