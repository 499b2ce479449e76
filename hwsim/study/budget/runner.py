"""Work out the error budgets of a study's designs, from its file to its report."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING

from hwsim.errors import InputError, at, unknown
from hwsim.study import lab as labs
from hwsim.study.blocks import causes
from hwsim.study.lab import Cases, DesignError
from hwsim.study.loading import Source, load
from hwsim.study.runner import give_up
from hwsim.study.study import Design, Study

if TYPE_CHECKING:
    from hwsim.study.budget.results import BudgetResults

MOST_DESIGNS = 16


def run(
    study: Source,
    out: str | PathLike[str] | None = None,
    engine: str = "auto",
    workers: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
    designs: str | Sequence[str] = (),
) -> BudgetResults:
    """Find what each effect and each layer costs each design, and write a table and a report.

    `designs` names some designs, or whole `[hardware.NAME]` tables; by default, all. The other
    arguments are those of `hwsim.run`, and an interrupted run continues in the same way. By
    default the folder is `results/`, the name of the study's file, and `-budget`.
    """
    import pandas as pd

    from hwsim.study import tables
    from hwsim.study.budget import switching
    from hwsim.study.budget.results import BudgetResults
    from hwsim.study.report import budget as report

    study = load(study)
    with at(study.source):
        chosen = _chosen(study, [designs] if isinstance(designs, str) else designs)
    cases, parts, failures = Cases("test", study), [], {}
    keys = [design.name for design in chosen]
    with labs.opened(study, "budget", keys, out, engine, workers, scheduler, progress) as lab:
        for design in chosen:
            try:
                lab.layers(cases, design)
            except DesignError as error:
                failures[design.name] = error.failure
        for design in (design for design in chosen if design.name not in failures):
            try:
                parts.append(switching.measure(lab, cases, design, range(study.keys.chips)))
            except DesignError as error:
                failures[design.name] = error.failure
        if not parts:
            raise give_up(lab.folder, study, failures)
        table = pd.concat(parts, ignore_index=True)
        results = BudgetResults(study, table, failures, lab.folder.path)
        tables.save(results.folder / "budget.csv", [table])
        report.write(results)
        lab.folder.record("finished", failures=causes(failures))
    return results


def _chosen(study: Study, names: Sequence[str]) -> list[Design]:
    known = {name for design in study.designs for name in (design.name, design.family)}
    for name in names:
        if name not in known:
            raise unknown("design", name, known)
    chosen = [d for d in study.designs if not names or {d.name, d.family} & set(names)]
    if len(chosen) > MOST_DESIGNS:
        raise InputError(
            f"these are {len(chosen):,} designs, and the limit for budgets is {MOST_DESIGNS}. "
            f"Choose some with --design, such as --design {chosen[0].name!r}."
        )
    return chosen
