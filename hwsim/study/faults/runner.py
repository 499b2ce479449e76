"""Run a study's fault campaigns from its file to its report."""

from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hwsim.errors import InputError
from hwsim.study import tables
from hwsim.study.blocks import Campaign, causes
from hwsim.study.faults.logs import Injections
from hwsim.study.faults.plan import Plan
from hwsim.study.faults.singles import Bench, Singles
from hwsim.study.loading import Source, load
from hwsim.study.runner import bar, claimed, give_up
from hwsim.substrate.checks import whole

if TYPE_CHECKING:
    from hwsim.study.faults.results import FaultResults

TABLES = ("rates", "tolerated", "injections", "criticality")


def run(
    study: Source,
    out: str | PathLike[str] | None = None,
    engine: str = "auto",
    workers: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
) -> FaultResults:
    """Run the campaigns of a study's `[faults]`, write their tables and report, and return them.

    The arguments are those of `hwsim.run`, and an interrupted run continues in the same way.
    By default the folder is `results/`, the name of the study's file, and `-faults`.
    """
    from hwsim.study.faults.results import FaultResults
    from hwsim.study.report import faults as report
    from hwsim.study.results import Results

    plan = Plan.of(study := load(study))
    swept = plan.swept
    keys = plan.keys.model_dump(mode="json")
    with claimed(study, out, engine, workers, scheduler, faults=keys) as (folder, pool, shared):
        path = folder.path
        singles = Singles(plan, path, engine)
        injections = singles.survey(pool)
        chips = len(swept.designs) * study.keys.repeats * study.keys.chips
        with bar("Chips and injections", chips + injections, progress) as advance:
            campaign = Campaign(swept, folder, shared, advance)
            campaign.complete(pool)
            singles.complete(pool, advance)
        failures = singles.failures | campaign.failures
        scores, logs = campaign.scores(), singles.results()
        if not (scores or logs):
            raise give_up(folder, study, failures)
        points = Results(swept, scores, campaign.references(), campaign.failures, shared, path)
        sites = {design: survey.sites for design, survey in singles.surveys.items()}
        results = FaultResults(plan, points, sites, logs, failures)
        if scores:
            tables.save(path / "results.csv", tables.measurements(points))
        for name in TABLES:
            if len(table := getattr(results, name)):
                tables.save(path / f"{name}.csv", [table])
        report.write(results)
        folder.record("finished", failures=causes(failures))
    return results


class Replay(NamedTuple):
    """One injection of a study, done again."""

    row: dict[Any, Any]
    """As in `injections.csv`."""
    network: Any
    """On a population of one chip, which has that fault."""


def replay(study: Source, injection: int, engine: str = "auto") -> Replay:
    """Repeat one row of `injections.csv`, by its `injection` number, through the whole network."""
    plan, left = Plan.of(load(study)), whole(injection, "injection")
    bench = Bench.of(plan, engine)
    for design, fault in plan.singles:
        survey = bench.survey(design, [fault])
        for layer, flat in bench.tried(survey, fault).items():
            if left < len(flat):
                injector, site = bench.injector(design, survey.trained), np.array([flat[left]])
                outcome = injector.outcomes(fault, layer, site, whole=True)
                log = Injections(fault, survey.sites[fault], {layer: site}, outcome, 0.0).log
                row = {"injection": injection, "design": design.name, **log.to_dict("records")[0]}
                return Replay(row, injector.network(fault, layer, site))
            left -= len(flat)
    raise InputError(f"injection: this study has only {injection - left:,}, numbered from 0")
