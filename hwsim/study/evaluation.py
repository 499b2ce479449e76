"""Train a design's network, and score it on a range of chips."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from hwsim.arrays import Bools, Floats
from hwsim.network.task import Metric
from hwsim.study import statistics
from hwsim.study.scores import Events, Scores
from hwsim.study.statistics import Support
from hwsim.study.study import Design, Study
from hwsim.substrate import hardware

FLOAT = "float32"
"""The hardware that losses are measured against."""

_FLOAT_CHIPS = 32  # enough to average a network whose recall is random


@dataclass(frozen=True, eq=False)
class Trained:
    """A network in float, ready for any number of deployments."""

    model: Any
    ranges: Any
    """What `deploy` takes as `calibration`."""
    diverged: bool


def train(study: Study, design: Design, repeat: int = 0, engine: str = "auto") -> Trained:
    """Train in float, aware of the design's hardware if its `training` says so."""
    aware = {"aware_of": design.hardware} if design.training == "hardware-aware" else {}
    model = _fitted(study, design, repeat, engine=engine, **aware)
    with _one_thread():
        diverged = not all(np.isfinite(weights).all() for weights in model.weights().values())
        rows = None if diverged else design.recipe.task.calibration()
        return Trained(model, None if rows is None else model.ranges(rows), diverged)


def evaluate(
    study: Study,
    design: Design,
    chips: range,
    trained: Trained | None = None,
    repeat: int = 0,
    engine: str = "auto",
) -> Scores:
    """Score one design on these chips, at each of the study's ages.

    Pass what `train` returned to share one training among calls. Chips that learn for themselves
    need none. To score a variant, pass `dataclasses.replace(design, hardware=...)`.
    """
    task, names = design.recipe.task, [metric.name for metric in study.metrics]
    if design.training == "on-chip":
        placing = {"hardware": design.hardware, "chips": chips, "engine": engine}
        model = _fitted(study, design, repeat, **placing)
    else:
        trained = trained or train(study, design, repeat, engine)
        model = _deployed(study, design, chips, trained, engine)
    counts, rows, age_s = [model.events()], [], 0.0
    with _one_thread():
        for next_age_s in study.ages_s:
            model.advance(next_age_s - age_s)
            age_s = next_age_s
            scores = task.measure(model, names)
            if trained is not None and trained.diverged:
                scores = {name: np.full_like(one, np.nan) for name, one in scores.items()}
            rows.append(
                [_reduce(scores[m.name], m, len(chips), task.ordered) for m in study.metrics]
            )
            counts.append(model.events())
    events, extrapolated = _tally(counts, len(chips))
    by_metric = list(zip(*rows, strict=True))
    return Scores(
        np.array([[[one.values for one in row] for row in rows]]),
        np.array([[[one.failed for one in row] for row in rows]]),
        extrapolated[None],
        tuple(np.stack([one.influence for one in ages]) for ages in by_metric),
        tuple(ages[0].cases for ages in by_metric),
        tuple(int(max(one.support for one in ages)) for ages in by_metric),
        events,
        _response(task, model) if chips[0] == 0 and hasattr(task, "response") else None,
    )


def in_float(design: Design) -> Design:
    """The design that another's losses are measured against."""
    return replace(design, hardware=hardware(FLOAT), training="offline")


def reference(
    study: Study, design: Design, trained: Trained, repeat: int = 0, engine: str = "auto"
) -> Scores:
    """What the design's network scores in float, at one age, given `train` of `in_float`."""
    study, design = replace(study, ages_s=(0.0,)), in_float(design)
    scores = evaluate(study, design, range(2), trained, repeat, engine)
    if (scores.values[..., 0] != scores.values[..., 1]).any():
        scores = evaluate(study, design, range(_FLOAT_CHIPS), trained, repeat, engine)
    else:
        scores = Scores.join([scores] * (_FLOAT_CHIPS // 2))
    for layer, counts in trained.model.events().items():
        learning = counts.get("macs", 0) + counts.get("update_macs", 0)
        scores.events[layer]["training_macs"] = np.array([learning * _FLOAT_CHIPS, 0.0])
    return scores


def _deployed(study: Study, design: Design, chips: range, trained: Trained, engine: str) -> Any:
    if trained.diverged:
        return deepcopy(trained.model)  # no hardware can be programmed with NaN
    with _one_thread():
        return trained.model.deploy(
            design.hardware, chips, study.keys.seed, engine, calibration=trained.ranges
        )


def _fitted(study: Study, design: Design, repeat: int, **placing: Any) -> Any:
    task, parameters = design.recipe.task, design.recipe.parameters
    state = parameters.get("random_state", study.keys.seed) + repeat
    model = task.model({**parameters, "random_state": state, "seed": study.keys.seed, **placing})
    with _one_thread():
        task.fit(model)
    return model


def _response(task: Any, model: Any) -> dict[str, Any]:
    with _one_thread():
        found = task.response(model)
    # Order statistics need no arithmetic, which a gain of minus infinity would spoil.
    gains = np.sort(found.gain_db, axis=0)
    curves = {
        "frequency": found.frequency,
        "ideal_db": found.ideal_db,
        "lowest_db": gains[0],
        "median_db": gains[len(gains) // 2],
        "highest_db": gains[-1],
    }
    lists = {name: np.asarray(curve, np.float64).tolist() for name, curve in curves.items()}
    return lists | {"unit": found.unit, "chips": len(gains)}


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def _one_thread() -> Iterator[None]:
    """BLAS rounds differently with more threads, which also spin and starve an OpenCL CPU."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


@dataclass(frozen=True, eq=False)
class _Reduced:
    values: Floats
    failed: Bools
    influence: Floats
    cases: int
    support: Support


def _reduce(scores: Floats, metric: Metric, chips: int, ordered: bool) -> _Reduced:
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
    if finish is not None or (scores < 0).any():
        support = Support.ANY
    elif ((scores == 0) | (scores == 1)).all():
        support = Support.PASS_OR_FAIL
    else:
        support = Support.NOT_NEGATIVE
    values = np.where(failed, metric.failed, values)
    return _Reduced(values, failed, statistics.grouped(pull, ordered), cases, support)


def _tally(counts: list[Events], chips: int) -> tuple[Events, Bools]:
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
