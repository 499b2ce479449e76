"""Run a search from its study file to its report."""

from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING

from hwsim.errors import InputError, at
from hwsim.study import lab as labs
from hwsim.study import statistics
from hwsim.study.blocks import causes
from hwsim.study.keys import Search
from hwsim.study.lab import DesignError, Lab
from hwsim.study.loading import Source, load
from hwsim.study.runner import give_up
from hwsim.study.search import descent
from hwsim.study.search.cases import Division, divide
from hwsim.study.search.standing import judge
from hwsim.study.search.walk import Walk
from hwsim.study.study import Design, Study

if TYPE_CHECKING:
    from hwsim.study.search.results import Confirmation, SearchResults

MOST_BUDGETS = 4


def run(
    study: Source,
    out: str | PathLike[str] | None = None,
    engine: str = "auto",
    workers: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
) -> SearchResults:
    """Find the cheapest of a study's designs that meets its target, and write tables and a report.

    The arguments are those of `hwsim.run`, and an interrupted search continues in the same way.
    By default the folder is `results/`, the name of the study's file, and `-search`.
    """
    from hwsim.study import tables
    from hwsim.study.report import search as report

    study = load(study)
    keys, division = prepare(study)
    options = out, engine, workers, scheduler, progress
    with labs.opened(study, "search", division.identity, *options) as lab:
        results = _search(lab, division, keys)
        for name in ("designs", "confirmation", "budget"):
            if len(table := getattr(results, name)):
                tables.save(results.folder / f"{name}.csv", [table])
        report.write(results)
        lab.folder.record("finished", failures=causes(results.failures), answer=results.answer())
    return results


def prepare(study: Study) -> tuple[Search, Division]:
    """Check a study's `[search]`, and divide its cases."""
    keys = study.keys.search or Search()
    with at(study.source):
        _check_target(study)
        descent.check(study.designs, keys.per_layer)
        return keys, divide(study, keys)


def _check_target(study: Study) -> None:
    if study.target is None:
        raise InputError("a search needs a target, such as { max_loss = 0.01, yield = 0.95 }")
    required = study.target.required_yield
    if required and study.keys.chips < (least := statistics.chips_to_show(required)):
        raise InputError(
            f"chips: {study.keys.chips:,} cannot show a yield of {100 * required:.10g}%, so no "
            f"design could win. That takes at least {least:,}."
        )


def _search(lab: Lab, division: Division, keys: Search) -> SearchResults:
    import pandas as pd

    from hwsim.study.budget import switching
    from hwsim.study.search.results import SearchResults

    walk = Walk(lab, division, keys)
    if keys.per_layer:
        descent.descend(walk, keys.per_layer)
    study = replace(division.study, designs=tuple(walk.designs.values()))
    leaders = walk.leaders()
    if not leaders and walk.nearest():
        leaders = walk.leaders()  # on all of its chips, the closest may meet the target after all
    if len(walk.failures) == len(study.designs):
        raise give_up(lab.folder, study, walk.failures)
    ties, confirmations = [], []
    if leaders:
        ties = sorted([*leaders[1:], *walk.siblings(leaders[0])], key=walk.queue.index)
        for lot, design in enumerate(walk.candidates(leaders[0]), 1):
            confirmations.append(_confirm(lab, division, design, lot))
            if confirmations[-1].verdict == "met":
                break
    nearest, budgets = walk.nearest(), []
    explained = [*leaders[:1], *nearest][: MOST_BUDGETS if keys.budget_chips else 0]
    for design in explained:
        age = walk.standing(design).age
        chips = range(min(keys.budget_chips, study.keys.chips))
        try:
            budget = switching.measure(lab, division.validation, design, chips)
        except DesignError as error:
            walk.failures[f"the budget of {design.name}"] = error.failure
        else:
            budgets.append(budget[budget["age_s"] == study.ages_s[age]])
    table = pd.concat(budgets, ignore_index=True) if budgets else pd.DataFrame()
    found = ties, nearest, confirmations, table
    return SearchResults(study, walk, division.source, *found, lab.folder.path)


def _confirm(lab: Lab, division: Division, design: Design, lot: int) -> Confirmation:
    """Each confirmation has a lot of chips that nothing else has seen."""
    from hwsim.study.search.results import Confirmation

    study = division.study
    chips = range(lot * study.keys.chips, (lot + 1) * study.keys.chips)
    try:
        [scores] = lab.scores(division.test, [design], chips)
        reference = lab.reference(division.test, design)
    except DesignError as error:
        raise give_up(lab.folder, study, {design.name: error.failure}) from None
    return Confirmation(design, chips, scores, reference, judge(study, scores, reference))
