"""What a run returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from hwsim.study import costs, pareto, tables
from hwsim.study.blocks import Failure
from hwsim.study.display import Displayed
from hwsim.study.findings import Findings, findings
from hwsim.study.scores import Scores
from hwsim.study.study import Design, Study

if TYPE_CHECKING:
    from hwsim.study.report import Table


@dataclass(frozen=True, eq=False, repr=False)
class Results(Displayed):
    """The tables of a study. Each is also in `folder`, as a CSV file of the same name."""

    study: Study
    scores: Mapping[str, Scores]
    """By design, for those that finished."""
    references: Mapping[str, Scores]
    """What each of those designs' baselines scores in float."""
    failures: Mapping[str, Failure]
    setting: Mapping[str, Any]
    """The engine, the device and the versions."""
    folder: Path

    @property
    def designs(self) -> list[Design]:
        """Those that finished."""
        return [design for design in self.study.designs if design.name in self.scores]

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each design, repeat, age, chip and metric."""
        return pd.concat(tables.measurements(self), ignore_index=True).infer_objects()

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each design, age and metric."""
        return tables.summary(self)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """For each age and metric, how far each design is behind the one with the best mean."""
        return tables.comparisons(self)

    @cached_property
    def events(self) -> pd.DataFrame:
        """What one chip did and clipped on average, by design, stage and layer."""
        return tables.events(self)

    @cached_property
    def costs(self) -> pd.DataFrame:
        """What one inference costs at the last age, by design, layer and component."""
        return costs.breakdown(self)

    @cached_property
    def pareto(self) -> pd.DataFrame:
        """Each design's standing for the metric and yield, against energy, latency and area."""
        return pareto.fronts(self)

    @cached_property
    def findings(self) -> Findings:
        """The answer in words."""
        return findings(self)

    def _overview(self) -> Table:
        from hwsim.study.report.sections import summary_table

        return summary_table(self, 0)
