"""Confidence intervals for a metric, for the difference of two designs, and for yield.

A mean is uncertain for three reasons: there are only so many chips, only so many test cases and,
with repeats, only so many trainings. Each gets its own 95% interval, and the whole interval adds
their half-widths in quadrature on each side (Zou and Donner, Statist. Med. 27, 2008).
"""

import math
from dataclasses import dataclass
from enum import IntFlag
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from hwsim.arrays import Floats

CONFIDENCE = 0.95
MOST_GROUPS = 2003  # a prime, so that classes which come in rotation do not fall into step
MOST_BATCHES = 20

Verdict = Literal["met", "failed", "undecided"]


class Interval(NamedTuple):
    """Both ends are NaN where there is too little to go on."""

    low: float
    high: float

    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


UNKNOWN = Interval(math.nan, math.nan)


class Support(IntFlag):
    """The values that the score of one test case takes, besides 0 and 1."""

    PASS_OR_FAIL = 0
    FRACTIONS = 1
    NEGATIVE = 2
    ABOVE_ONE = 4
    ANY = 7


@dataclass(frozen=True, eq=False)
class Sample:
    """One metric of one design at one age."""

    values: Floats
    """(repeats, chips). A chip that failed holds the metric's worst value."""
    influence: Floats
    """(groups,): how far each independent group of test cases pulls the mean."""
    cases: int
    support: Support = Support.ANY


class Estimate(NamedTuple):
    mean: float
    whole: Interval
    chips: Interval
    test_set: Interval
    training: Interval


def grouped(pull: Floats, ordered: bool) -> Floats:
    """Sum the pulls of single cases into groups that are independent of each other.

    The steps of a time series go into a few long batches (the method of batch means). Other cases
    are independent already, and are dealt into groups only to keep a large test set small.
    """
    cases = len(pull)
    if ordered:
        groups = min(MOST_BATCHES, math.ceil(math.sqrt(cases)))
        return np.bincount(np.arange(cases) * groups // cases, pull)
    return np.bincount(np.arange(cases) % MOST_GROUPS, pull)


def average(values: Floats) -> float:
    """The mean, which for equal values is exactly that value."""
    first = float(values.flat[0])
    with np.errstate(all="ignore"):
        return float(first + (values - first).mean() if math.isfinite(first) else values.mean())


def estimate(sample: Sample) -> Estimate:
    """The mean over chips and repeats, with its intervals."""
    mean = average(sample.values)
    if not math.isfinite(mean):
        return Estimate(mean, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN)
    chips, training = (_margin(sample.values.mean(axis=axis)) for axis in (0, 1))
    parts = [_around(mean, chips), _test_set(mean, sample), _around(mean, training)]
    lowest = -math.inf if Support.NEGATIVE in sample.support else 0.0
    highest = math.inf if Support.ABOVE_ONE in sample.support else 1.0
    intervals = np.clip([_whole(mean, *parts), *parts], min(lowest, mean), max(highest, mean))
    return Estimate(mean, *(Interval(*ends) for ends in intervals.tolist()))


def difference(a: Sample, b: Sample, same_cases: bool = True) -> Estimate:
    """The mean of `a` less that of `b`, paired chip by chip, case by case and repeat by repeat."""
    first, second = average(a.values), average(b.values)
    mean = first - second
    if not math.isfinite(mean):  # one chip with an infinite score settles an infinite mean
        return Estimate(mean, Interval(mean, mean), UNKNOWN, UNKNOWN, UNKNOWN)

    # Reads run in float32, and its rounding differs from engine to engine: it is no difference.
    rounding = 1e-7 * max(abs(first), abs(second))
    mean = 0.0 if abs(mean) <= rounding else mean

    def margin(x: Floats, y: Floats, paired: bool = True) -> float:
        found = (
            _margin(x - y) if paired and len(x) == len(y) else math.hypot(_margin(x), _margin(y))
        )
        return 0.0 if found <= rounding else found

    chips, training = (margin(a.values.mean(axis), b.values.mean(axis)) for axis in (0, 1))
    test_set = margin(a.influence * len(a.influence), b.influence * len(b.influence), same_cases)
    parts = [_around(mean, one) for one in (chips, test_set, training)]
    return Estimate(mean, _whole(mean, *parts), *parts)


def shortfall(a: Sample, b: Sample, higher_is_better: bool, same_cases: bool = True) -> Estimate:
    """How much worse `b` is than `a`."""
    return difference(a, b, same_cases) if higher_is_better else difference(b, a, same_cases)


def spread(values: Floats) -> tuple[float, Interval]:
    """The standard deviation from chip to chip of (repeats, chips) values, with its interval."""
    if values.shape[1] < 2 or not np.isfinite(values).all():
        return math.nan, UNKNOWN
    centred = np.stack([row - average(row) for row in values])
    deviation = math.sqrt(np.square(centred).mean(axis=0).sum() / (values.shape[1] - 1))
    freedom = min(_freedom(row) for row in centred)
    tails = special.chdtri(freedom, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return deviation, Interval(*(deviation * np.sqrt(freedom / tails)).tolist())


def yield_bounds(passed: float, chips: int) -> Interval:
    """Exact binomial bounds (Clopper and Pearson, 1934), each one-sided at 95%."""
    failed = chips - passed
    return Interval(
        float(special.betaincinv(passed, failed + 1, 1 - CONFIDENCE)) if passed > 0 else 0.0,
        float(special.betaincinv(passed + 1, failed, CONFIDENCE)) if failed > 0 else 1.0,
    )


def verdict(bounds: Interval, required: float) -> Verdict:
    return "met" if bounds.low >= required else "failed" if bounds.high < required else "undecided"


def chips_to_show(required: float) -> int:
    """The fewest chips that show a yield, if all of them pass."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log(required))


def _freedom(centred: Floats) -> float:
    """The degrees of freedom of a variance. There are few when a few values make most of it.

    So three bad chips, or three cases that two designs disagree on, count for as little as they
    should (O'Neill, Am. Stat. 68, 2014).
    """
    n, peak = len(centred), np.abs(centred).max()
    if n < 4 or peak == 0:
        return n - 1
    squares = np.square(centred / peak)
    kurtosis = np.square(squares).mean() / squares.mean() ** 2
    return min(n - 1, float(2 * n / (kurtosis - (n - 3) / (n - 1))))


def _quantile(freedom: float) -> float:
    return float(special.stdtrit(freedom, (1 + CONFIDENCE) / 2))


def _margin(values: Floats) -> float:
    """The half-width of Student's interval for the mean of independent values."""
    if len(values) < 2:
        return math.nan
    centred = values - average(values)
    error = math.hypot(*centred.tolist()) / math.sqrt(len(values) * (len(values) - 1))
    return _quantile(_freedom(centred)) * error


def _around(mean: float, margin: float) -> Interval:
    return Interval(mean - margin, mean + margin)


def _test_set(mean: float, sample: Sample) -> Interval:
    groups = len(sample.influence)
    pulls = sample.influence * groups
    if groups < 2:
        return UNKNOWN
    if sample.support == Support.PASS_OR_FAIL and 0 <= mean <= 1:
        # Wilson's interval, for as many cases as they are worth (Korn and Graubard, 1998).
        # It has a width even when every case is right.
        variance, t = pulls.var() / groups, _quantile(groups - 1)
        n = min(sample.cases, mean * (1 - mean) / variance) if variance > 0 else sample.cases
        n = max(n, 1)
        centre, root = mean + t**2 / (2 * n), math.sqrt(mean * (1 - mean) / n + (t / (2 * n)) ** 2)
        low, high = ((centre + sign * t * root) / (1 + t**2 / n) for sign in (-1, 1))
        return Interval(min(low, mean), max(high, mean))
    margin = _margin(pulls)
    if Support.ABOVE_ONE in sample.support and Support.NEGATIVE not in sample.support and mean > 0:
        # Errors are skewed, and are nearer to normal on a logarithmic scale.
        factor = math.exp(min(margin / mean, 50))
        return Interval(mean / factor, mean * factor)
    return _around(mean, margin)


def _whole(mean: float, chips: Interval, test_set: Interval, training: Interval) -> Interval:
    """One test case or one training leaves that source out. One chip leaves nothing known."""
    parts = [chips, *(part for part in (test_set, training) if not math.isnan(part.low))]
    return Interval(
        mean - math.hypot(*(mean - part.low for part in parts)),
        mean + math.hypot(*(part.high - mean for part in parts)),
    )
