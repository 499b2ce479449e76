"""Choose the sites of a single-fault campaign, and bound what it found."""

import math
from collections.abc import Mapping

import numpy as np
from scipy import special

from hwsim.arrays import Ints
from hwsim.errors import InputError
from hwsim.faults import Sites
from hwsim.study.statistics import CONFIDENCE, Interval

MOST_INJECTIONS = 5_000_000


def sample_size(margin: float) -> int:
    """Enough injections for `share_bounds` to lie within `margin` of any share."""
    z = float(special.ndtri((1 + CONFIDENCE) / 2))
    return math.ceil((z / (2 * margin)) ** 2 + 1 / margin)


def choose(sites: Mapping[str, Sites], margin: float, seed: int) -> dict[str, Ints]:
    """Flat indices by array: of every site, or of a sample in which all are equally likely.

    Every site is taken if `margin` is 0, or if a sample would hold half of them.
    """
    ends = np.cumsum([len(one) for one in sites.values()])
    total = int(ends[-1])
    wanted = total if margin == 0 or total <= 2 * sample_size(margin) else sample_size(margin)
    if wanted > MOST_INJECTIONS:
        raise InputError(
            f"margin: this takes {wanted:,} injections, and the limit is {MOST_INJECTIONS:,}. "
            "Give a wider margin, or fewer layers or bits"
        )
    if wanted == total:
        numbers = np.arange(total)
    else:
        numbers = np.sort(np.random.default_rng(seed).choice(total, wanted, replace=False))
    parts = zip(
        sites.items(), np.split(numbers, np.searchsorted(numbers, ends[:-1])), ends, strict=True
    )
    return {
        name: one.flat(part - (end - len(one))) for (name, one), part, end in parts if len(part)
    }


def share_bounds(found: int, tried: int, exhaustive: bool) -> Interval:
    """The two-sided Clopper-Pearson interval. A share of all the sites is exact."""
    if exhaustive:
        return Interval(found / tried, found / tried)
    tail = (1 - CONFIDENCE) / 2
    return Interval(
        float(special.betaincinv(found, tried - found + 1, tail)) if found else 0.0,
        float(special.betaincinv(found + 1, tried - found, 1 - tail)) if found < tried else 1.0,
    )
