"""How a design stands against the target, on the chips that it has been scored on so far."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from hwsim.study import judging, statistics
from hwsim.study.scores import Scores
from hwsim.study.statistics import Estimate, Verdict
from hwsim.study.study import Study

_RISK = 1e-3  # of dropping, at one look, a design whose true yield is the required one


class Standing(NamedTuple):
    """At the age where fewest chips pass, and of such ages the last."""

    age: int
    chips: int
    passed: float
    verdict: Verdict
    in_reach: bool
    """Whether it may yet be shown to meet the target, on the rest of the study's chips."""
    mean: float
    loss: Estimate
    allowed: float
    """The largest loss that passes."""

    @property
    def hopeless(self) -> bool:
        """Whether even the mean chip misses, by more than about one standard error."""
        margin = (self.loss.mean - self.loss.whole.low) / 2 if np.isfinite(self.loss.mean) else 0
        return not self.in_reach and self.loss.mean - margin > self.allowed


def judge(study: Study, scores: Scores, reference: Scores, room: float = 0) -> Standing:
    """A chip must pass with `room` to spare, in standard errors of the loss over test cases."""
    higher, (repeats, ages, _, chips) = study.metrics[0].higher_is_better, scores.values.shape
    sign, in_float = 1 if higher else -1, reference.sample(0)
    losses = [statistics.shortfall(in_float, scores.sample(age), higher) for age in range(ages)]
    judged = scores
    if room:
        with np.errstate(invalid="ignore"):
            margins = np.nan_to_num([room * (one.test_set.high - one.mean) / 2 for one in losses])
        judged = replace(scores, values=scores.values - sign * margins[:, None, None])
    counts = [int(judging.passes(study, judged, reference, age).sum()) for age in range(ages)]
    age = min(reversed(range(ages)), key=counts.__getitem__)
    passed, left = counts[age] / repeats, study.keys.chips - chips
    in_reach = _verdict(study, passed + left, chips + left) == "met"
    if study.target and (required := study.target.required_yield) and left and passed < chips:
        in_reach &= bool(special.betainc(chips - passed, passed + 1, 1 - required) > _RISK)
    allowed = sign * (statistics.average(in_float.values) - judging.limits(study, reference).mean())
    mean = statistics.average(scores.values[:, age, 0])
    verdict = _verdict(study, passed, chips)
    return Standing(age, chips, passed, verdict, in_reach, mean, losses[age], float(allowed))


def _verdict(study: Study, passed: float, chips: int) -> Verdict:
    """Where no yield is required, every chip must pass."""
    required = study.target and study.target.required_yield
    if not required:
        return "met" if passed == chips else "failed"
    return statistics.verdict(statistics.yield_bounds(passed, chips), required)
