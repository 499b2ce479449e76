"""Train a design's network, and score it on a range of chips."""

import warnings
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hwsim.errors import InputError
from hwsim.network.shortfall import UpdatesCutShortWarning
from hwsim.study import costs
from hwsim.study.reducing import reduce, tally
from hwsim.study.scores import Scores
from hwsim.study.study import Design, Recipe, Study
from hwsim.study.threads import one_thread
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
    """Train in float, aware of the design's hardware if its `training` says so.

    Offline training is always on NumPy. It magnifies rounding, so each engine would otherwise put
    another network on the chips.
    """
    aware = design.training == "hardware-aware"
    engine = engine if aware else "numpy"
    awareness = {"aware_of": design.hardware, **design.awareness} if aware else {}
    try:
        model = _fitted(study, design, repeat, engine=engine, **awareness)
    except InputError:
        # Training in plain float refuses to diverge, where a chip is scored as failed.
        if aware or (wreck := _wreck(study, design, repeat, engine)) is None:
            raise
        return Trained(wreck, None, diverged=True)
    with one_thread():
        diverged = not all(np.isfinite(weights).all() for weights in model.weights().values())
        rows = None if diverged else design.recipe.task.calibration()
        return Trained(model, None if rows is None else model.ranges(rows), diverged)


def place(
    study: Study,
    design: Design,
    chips: range,
    trained: Trained | None = None,
    repeat: int = 0,
    engine: str = "auto",
) -> Any:
    """The design's network on these chips, at age 0: deployed there, or trained there."""
    if design.training == "on-chip":
        return _fitted(study, design, repeat, hardware=design.hardware, chips=chips, engine=engine)
    return _deployed(study, design, chips, trained or train(study, design, repeat, engine), engine)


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
    if design.training != "on-chip":
        trained = trained or train(study, design, repeat, engine)
    try:
        model = place(study, design, chips, trained, repeat, engine)
    except InputError:
        # Chips take their ranges from a rehearsal in float. If that diverges, they all fail.
        if design.training != "on-chip" or (model := _wreck(study, design, repeat, engine)) is None:
            raise
        trained = Trained(model, None, diverged=True)
    counts, rows, age_s = [model.events()], [], 0.0
    meter = costs.Meter(study, model)
    with one_thread():
        for next_age_s in study.ages_s:
            model.advance(next_age_s - age_s)
            age_s = next_age_s
            scores = task.measure(model, names)
            if trained is not None and trained.diverged:
                scores = {name: np.full_like(one, np.nan) for name, one in scores.items()}
            rows.append(
                [reduce(scores[m.name], m, len(chips), task.ordered) for m in study.metrics]
            )
            counts.append(model.events())
            meter.passed(costs.inferences(task, rows[-1][0].cases, *counts[-2:]))
    events, extrapolated = tally(counts, len(chips))
    by_metric = list(zip(*rows, strict=True))
    return Scores(
        np.array([[[one.values for one in row] for row in rows]]),
        np.array([[[one.failed for one in row] for row in rows]]),
        extrapolated[None],
        tuple(np.stack([one.influence for one in ages]) for ages in by_metric),
        tuple(ages[0].cases for ages in by_metric),
        tuple(int(np.bitwise_or.reduce([one.support for one in ages])) for ages in by_metric),
        events,
        _response(task, model) if chips[0] == 0 and hasattr(task, "response") else None,
        {} if trained is not None and trained.diverged else meter.totals(len(chips)),
    )


def in_float(design: Design, recipe: Recipe | None = None) -> Design:
    """The design that another's losses are measured against, or else `recipe` in float."""
    recipe = recipe or design.baseline
    plain = hardware(FLOAT)
    design = replace(design, training="offline", retraining=None)
    return replace(design, hardware=plain, recipe=recipe, baseline=recipe)


def reference(
    study: Study, design: Design, trained: Trained, repeat: int = 0, engine: str = "auto"
) -> Scores:
    """What the design's baseline scores in float, at one age, given `train` of `in_float`."""
    study, design = replace(study, ages_s=(0.0,)), in_float(design)
    scores = evaluate(study, design, range(2), trained, repeat, engine)
    if (scores.values[..., 0] != scores.values[..., 1]).any():
        scores = evaluate(study, design, range(_FLOAT_CHIPS), trained, repeat, engine)
    else:
        scores = Scores.join([scores] * (_FLOAT_CHIPS // 2))
    for layer, counts in trained.model.events().items():
        learning = np.sum(counts.get("macs", 0) + counts.get("update_macs", 0))
        scores.events[layer]["training_macs"] = np.array([learning * _FLOAT_CHIPS, 0.0])
    return scores


def _wreck(study: Study, design: Design, repeat: int, engine: str) -> Any:
    """The network on one float chip, if it learns without complaint and then fails."""
    name = study.metrics[0].name
    with suppress(InputError), one_thread():
        model = _fitted(study, design, repeat, engine=engine, hardware=FLOAT, chips=1)
        if np.isnan(design.recipe.task.measure(deepcopy(model), [name])[name]).any():
            return model
    return None


def _deployed(study: Study, design: Design, chips: range, trained: Trained, engine: str) -> Any:
    if trained.diverged:
        return deepcopy(trained.model)  # no hardware can be programmed with NaN
    placing = design.hardware, chips, study.keys.seed, engine, trained.ranges
    with (
        one_thread(),
        warnings.catch_warnings(action="ignore", category=UpdatesCutShortWarning),
        np.errstate(over="ignore"),  # weights too large for their format show in the scores
    ):
        if design.retraining is None:
            return trained.model.deploy(*placing)
        epochs, headroom = design.retraining
        # A population that learns must stay whole, and the study has already cut it into blocks.
        model = trained.model.deploy(*placing, headroom=headroom, memory=2.0**62)
        for _ in range(epochs):
            design.recipe.task.fit_more(model)
        return model


def _fitted(study: Study, design: Design, repeat: int, **placing: Any) -> Any:
    task, parameters = design.recipe.task, design.recipe.parameters
    state = parameters.get("random_state", study.keys.seed) + repeat
    model = task.model({**parameters, "random_state": state, "seed": study.keys.seed, **placing})
    # The findings report updates that were cut short, once for the whole study.
    with one_thread(), warnings.catch_warnings(action="ignore", category=UpdatesCutShortWarning):
        task.fit(model)
    return model


def _response(task: Any, model: Any) -> dict[str, Any]:
    with one_thread():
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
