"""Boil the scores of single cases, and running counts, down to what a block keeps."""

from dataclasses import dataclass

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.network.task import Metric
from hwsim.study import statistics
from hwsim.study.scores import Events
from hwsim.study.statistics import Support


@dataclass(frozen=True, eq=False)
class Reduced:
    values: Floats
    failed: Bools
    influence: Floats
    cases: int
    support: Support


def reduce(scores: Floats, metric: Metric, chips: int, ordered: bool) -> Reduced:
    """From the scores of single cases to each chip's value, and each case's pull on the mean."""
    scores = np.ascontiguousarray(np.broadcast_to(scores, (chips, scores.shape[1])), np.float64)
    cases, finish = scores.shape[1], metric.finish
    with np.errstate(all="ignore"):
        values = means = scores.mean(axis=1)
        slopes = np.ones(chips)
        if finish is not None:
            step = 1e-6 * np.where(means == 0, 1e-6, np.abs(means))
            values = finish(means)
            slopes = (finish(means + step) - finish(means - step)) / (2 * step)
        failed = np.isnan(values) | (values == (-np.inf if metric.higher_is_better else np.inf))
        sound = ~failed & np.isfinite(slopes) & np.isfinite(means)
        scores = scores[sound]
        pull = ((scores - means[sound, None]) * slopes[sound, None]).sum(axis=0) / cases
    support = _support(scores, metric)
    values = np.where(failed, metric.failed, values)
    return Reduced(values, failed, statistics.grouped(pull, ordered), cases, support)


def _support(scores: Floats, metric: Metric) -> Support:
    """A metric that ends at 0 or ±1 and whose scores never pass 1 is taken to be a share."""
    if metric.finish is not None:
        return Support.ANY
    seen = {
        Support.FRACTIONS: ((scores != 0) & (scores != 1)).any(),
        Support.NEGATIVE: (scores < 0).any(),
        Support.ABOVE_ONE: (scores > 1).any() or metric.failed not in (-1, 0, 1),
    }
    return Support(sum(flag for flag, found in seen.items() if found))


def tally(counts: list[Events], chips: int) -> tuple[Events, Bools]:
    """From running counts on each chip to totals for each stage, and the extrapolated reads."""
    events: Events = {}
    extrapolated = np.zeros((len(counts) - 1, chips), bool)
    for layer, names in counts[-1].items():
        for name in names:
            running = [np.broadcast_to(stage[layer].get(name, 0), chips) for stage in counts]
            steps = np.diff(np.array(running, np.float64), axis=0, prepend=0)
            events.setdefault(layer, {})[name] = steps.sum(axis=1)
            if name == "extrapolated_reads":
                extrapolated |= steps[1:] > 0
    return events, extrapolated
