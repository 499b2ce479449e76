"""Keep the cases that a search looks at apart from those that confirm its choice."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hwsim.arrays import Floats, Ints
from hwsim.data import Dataset
from hwsim.data.arrays import is_array_file
from hwsim.data.splitting import TEST_SHARE, split
from hwsim.errors import InputError, at
from hwsim.network.task import Task
from hwsim.study import subject
from hwsim.study.files import Files
from hwsim.study.keys import Rows, Search
from hwsim.study.lab import Cases
from hwsim.study.study import Recipe, Study

PRICING_ROWS = 64


class Division(NamedTuple):
    study: Study
    """Its networks learn from no row that they are validated on."""
    pricing: Cases
    validation: Cases
    test: Cases
    source: str
    """Where the validation cases come from, as a phrase."""
    identity: dict[str, Any]
    """The keys of `[search]`, with a digest for each file."""


class _Half(Task):
    """One half of the cases of a task that must run them all."""

    def __init__(self, whole: Task, seed: int, which: int) -> None:
        self._whole, self._seed, self._which = whole, seed, which
        for name in ("title", "credit", "metrics", "ordered", "inference", "by_vector"):
            setattr(self, name, getattr(whole, name))

    def model(self, parameters: Mapping[str, Any]) -> Any:
        return self._whole.model(parameters)

    def fit(self, model: Any) -> None:
        self._whole.fit(model)

    def fit_more(self, model: Any) -> None:
        self._whole.fit_more(model)

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        scores = self._whole.measure(model, metrics)
        # A cost is for all the cases that were run, and only now is their number known.
        self.cases_read = self._whole.cases_read or scores[metrics[0]].shape[1]
        return {
            name: one[:, _halves(one.shape[1], self._seed, self.ordered)[self._which]]
            for name, one in scores.items()
        }

    def trivial(self, metric: str) -> float:
        return self._whole.trivial(metric)


def divide(study: Study, keys: Search) -> Division:
    """A `data.test` file is left whole where other rows can be had. Other test cases are halved."""
    seed, data = study.keys.seed, study.keys.data
    tasks = {design.recipe.task: design.recipe.paradigm for design in study.designs}
    identity = keys.model_dump(mode="json")
    if keys.validation and not (data and data.test):
        raise InputError("search.validation: name data.test too, to confirm the winner on")
    if data and data.test and (keys.validation or all(task.by_row for task in tasks)):
        files = Files(Path(study.source).parent)
        tested = subject.dataset(data, files)
        if keys.validation:
            named = data.model_copy(update={"test": keys.validation})
            searched = subject.dataset(named, files, "search.validation")
            source = f"the rows of {Path(keys.validation.file).name}"
            identity["validation"] = _digests(keys.validation, files)
            if files.digest(keys.validation.file) == files.digest(data.test.file):
                raise InputError("search.validation: these are the rows of data.test. Give others.")
        else:
            searched = _set_aside(tested, seed, list(tasks))
            source = f"rows set aside from {tested.name}"
        tested = replace(searched, test=tested.test)
        pairs = {
            task: [subject.task(name, rows, seed) for rows in (searched, tested)]
            for task, name in tasks.items()
        }
        study = _retasked(study, {task: pair[0] for task, pair in pairs.items()})
        pairs = {pair[0]: pair for pair in pairs.values()}
    else:
        pairs = {task: [_half(task, seed, which) for which in (0, 1)] for task in tasks}
        source = "one half of the study's test cases"
    validation, test = ({task: pair[k] for task, pair in pairs.items()} for k in (0, 1))
    judged = replace(study, metrics=study.metrics[:1])
    once = study.keys.model_copy(update={"repeats": 1})
    brief = replace(judged, ages_s=study.ages_s[-1:], keys=once)
    pricing = Cases("pricing", brief, {task: _few(own, seed) for task, own in validation.items()})
    scored = Cases("validation", judged, validation), Cases("test", study, test)
    return Division(study, pricing, *scored, source, identity)


def _digests(rows: Rows, files: Files) -> list[Any]:
    in_file = isinstance(rows.label, str) and is_array_file(rows.label)
    return [files.digest(rows.file), files.digest(str(rows.label)) if in_file else rows.label]


def _set_aside(data: Dataset, seed: int, tasks: list[Task]) -> Dataset:
    """`data`, tested on a share of its main rows: a third, or as many as its test has."""
    assert data.test is not None
    share = min(TEST_SHARE, len(data.test.X) / len(data.X))
    stratified = all(getattr(task, "stratified", False) for task in tasks)
    with at("data"):
        rest, held = split(replace(data, test=None), seed, stratified, share)
    return replace(rest, test=held)


def _retasked(study: Study, tasks: Mapping[Task, Task]) -> Study:
    @cache
    def moved(recipe: Recipe) -> Recipe:
        return replace(recipe, task=tasks[recipe.task])

    designs = (
        replace(one, recipe=moved(one.recipe), baseline=moved(one.baseline))
        for one in study.designs
    )
    return replace(study, designs=tuple(designs))


def _halves(cases: int, seed: int, ordered: bool) -> list[Ints]:
    """A series is cut in the middle. A single case cannot be cut, and serves as both."""
    order = np.arange(cases) if ordered else np.random.default_rng([seed, 1]).permutation(cases)
    return [np.sort(half) for half in np.array_split(order, 2)] if cases > 1 else [order, order]


def _half(task: Task, seed: int, which: int) -> Task:
    if not task.by_row:
        return _Half(task, seed, which)
    return _rows(task, _halves(len(getattr(task, task.by_row[0])), seed, False)[which])


def _few(task: Task, seed: int) -> Task:
    """Enough rows to price a design on. They hold different targets, as an error's scale needs."""
    if not task.by_row or (count := len(targets := getattr(task, task.by_row[-1]))) <= PRICING_ROWS:
        return task
    some = np.random.default_rng([seed, 2]).permutation(count)[:PRICING_ROWS]
    columns = np.reshape(targets, (count, -1))
    unlike = (columns != columns[some[0]]).argmax(axis=0)
    return _rows(task, np.union1d(some, unlike))


def _rows(task: Task, chosen: Ints) -> Task:
    part = copy(task)
    for name in task.by_row:
        setattr(part, name, getattr(task, name)[chosen])
    return part
