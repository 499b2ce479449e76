"""What a search returns."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from hwsim.study import statistics
from hwsim.study.blocks import Failure
from hwsim.study.designs import jsonable
from hwsim.study.display import Displayed
from hwsim.study.findings import Findings
from hwsim.study.results import Results
from hwsim.study.scores import Scores
from hwsim.study.search import findings
from hwsim.study.search.standing import Standing
from hwsim.study.search.walk import COSTS, Walk
from hwsim.study.statistics import Verdict
from hwsim.study.study import Design, Study

_MEASURED = "age_s", "passed", "yield_low", "yield_high", "mean", "loss", "loss_low", "loss_high"


class Confirmation(NamedTuple):
    """One design on the test cases and on fresh chips."""

    design: Design
    chips: range
    scores: Scores
    reference: Scores
    standing: Standing

    @property
    def verdict(self) -> Verdict:
        return self.standing.verdict


@dataclass(frozen=True, eq=False, repr=False)
class SearchResults(Displayed):
    """Each table is also in `folder`, as a CSV file of the same name, unless it is empty."""

    study: Study
    walk: Walk
    validated_on: str
    ties: list[Design]
    """Those that meet the target on the validation cases, within the cost's error of the winner."""
    nearest: list[Design]
    """The closest of each sweep in which nothing was found to meet the target, closest first."""
    confirmations: list[Confirmation]
    """Of the winner and, if that was not confirmed, of up to two fallbacks."""
    budget: pd.DataFrame
    """The error budgets of the winner and of the nearest, on the validation cases."""
    folder: Path

    @property
    def winner(self) -> Design | None:
        """The cheapest design that meets the target on the validation cases."""
        return self.confirmations[0].design if self.confirmations else None

    @property
    def verdict(self) -> Verdict | None:
        """The winner's, on the test cases and fresh chips."""
        return self.confirmations[0].verdict if self.confirmations else None

    @property
    def confirmed(self) -> Design | None:
        """The design to build: the winner if it was confirmed, or else a fallback that was."""
        return next((one.design for one in self.confirmations if one.verdict == "met"), None)

    @property
    def failures(self) -> Mapping[str, Failure]:
        return self.walk.failures

    @cached_property
    def designs(self) -> pd.DataFrame:
        """A row for each design, from the cheapest up, with what became of it and why."""
        others = [design for design in self.study.designs if design not in self.walk.queue]
        rows = [self._row(design) for design in [*self.walk.queue, *others]]
        table = pd.DataFrame(rows)
        for key in self.study.swept:
            table[key] = pd.Series([row[key] for row in rows], dtype=object)
        return table

    @cached_property
    def confirmation(self) -> pd.DataFrame:
        """The rows of a study's summary, for the winner and any fallback."""
        parts = []
        for one in self.confirmations:
            role = "winner" if one.design is self.winner else "fallback"
            study, name = replace(self.study, designs=(one.design,)), one.design.name
            results = Results(study, {name: one.scores}, {name: one.reference}, {}, {}, self.folder)
            parts.append(results.summary.assign(role=role, first_chip=one.chips[0]))
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

    @cached_property
    def findings(self) -> Findings:
        return findings.findings(self)

    def answer(self) -> dict[str, Any]:
        """For `run.json`. The `hardware` is the confirmed design's keys."""
        keys = self.confirmed and self.confirmed.hardware.table()
        return {
            "winner": self.winner and self.winner.name,
            "verdict": self.verdict,
            "confirmed": self.confirmed and self.confirmed.name,
            "hardware": json.loads(json.dumps(keys, default=jsonable)),
            "ties": [design.name for design in self.ties],
        }

    def _row(self, design: Design) -> dict[str, Any]:
        walk, (status, reason) = self.walk, findings.fate(self, design)
        row: dict[str, Any] = {"hardware": design.family, "design": design.name}
        row |= {key: design.point.get(key) for key in self.study.swept} | {"status": status}
        price = walk.prices.get(design, {})
        costs = {column: price.get(column, math.nan) for column in COSTS.values()}
        chips, measured = 0, [math.nan] * len(_MEASURED)
        if design in walk.scores:
            found = walk.standing(design)
            chips, bounds = found.chips, statistics.yield_bounds(found.passed, found.chips)
            measured = [self.study.ages_s[found.age], found.passed, *bounds, found.mean]
            measured += [found.loss.mean, *found.loss.whole]
        figures = dict(zip(_MEASURED, measured, strict=True))
        return {**row, **costs, "chips": chips, **figures, "reason": reason}
