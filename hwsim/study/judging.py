"""Judge chips against a study's target."""

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.study.scores import Scores
from hwsim.study.statistics import average
from hwsim.study.study import Study

_ROUNDING = 1e-12  # so that 0.95 is within 0.02 of 0.97


def limits(study: Study, reference: Scores) -> Floats:
    """The worst value that passes, (repeats,). It is NaN where the loss is against a failure."""
    target, metric = study.target, study.metrics[0]
    assert target is not None
    floats = np.array([average(values) for values in reference.values[:, 0, 0]])
    if target.max_loss is None:
        return np.full(len(floats), target.min if metric.higher_is_better else target.max)
    found = floats + (-target.max_loss if metric.higher_is_better else target.max_loss)
    return np.where(reference.failed[:, 0, 0].all(axis=1), np.nan, found)


def passes(study: Study, scores: Scores, reference: Scores, age: int = -1) -> Bools:
    """Which chips meet the target at one age, (repeats, chips). One that has failed never does."""
    sign = 1 if study.metrics[0].higher_is_better else -1
    least = sign * limits(study, reference)[:, None]
    least = least * (1 - _ROUNDING * np.sign(least))
    passed: Bools = (sign * scores.values[:, age, 0] >= least) & ~scores.failed[:, age, 0]
    return passed
