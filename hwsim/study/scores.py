"""What was measured on some chips of one design."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.study.statistics import Sample, Support

Events = dict[str, dict[str, Floats]]
"""Counts by layer and by event."""


@dataclass(frozen=True, eq=False)
class Scores:
    """Its axes follow the study's `ages_s` and `metrics`."""

    values: Floats
    """(repeats, ages, metrics, chips). A chip that failed holds the metric's worst value."""
    failed: Bools
    """The same shape: where a chip diverged or ran out of categories."""
    extrapolated: Bools
    """(repeats, ages, chips): where a cell model was read outside what was measured."""
    influence: tuple[Floats, ...]
    """For each metric, (ages, groups): `Sample.influence`, summed over repeats and chips."""
    cases: tuple[int, ...]
    """For each metric, the number of test cases."""
    support: tuple[int, ...]
    events: Events
    """Each count is (1 + ages,), summed over repeats and chips. The first is for programming or
    learning, and the others for the pass over the test cases at each age."""
    response: dict[str, Any] | None = None
    """A filter's gain at the last age, over the block that holds chip 0, as lists by name."""
    costs: Events = field(default_factory=dict)
    """Each amount is (ages,), summed over repeats and chips. `costs.figures` reads them."""

    @property
    def population(self) -> int:
        """Chips times repeats: what `influence` and `events` are summed over."""
        return int(self.values.shape[0] * self.values.shape[-1])

    def sample(self, age: int = -1, metric: int = 0) -> Sample:
        """One age and one metric, by index, for `hwsim.study.statistics`."""
        influence = self.influence[metric][age] / self.population
        support = Support(self.support[metric])
        return Sample(self.values[:, age, metric], influence, self.cases[metric], support)

    @classmethod
    def join(cls, parts: Sequence[Self], axis: int = -1) -> Self:
        """Put blocks of chips side by side or, with `axis=0`, repeats."""
        each_metric = range(len(parts[0].cases))
        return cls(
            np.concatenate([part.values for part in parts], axis),
            np.concatenate([part.failed for part in parts], axis),
            np.concatenate([part.extrapolated for part in parts], axis),
            tuple(np.sum([part.influence[m] for part in parts], axis=0) for m in each_metric),
            parts[0].cases,
            tuple(np.bitwise_or.reduce([part.support for part in parts]).tolist()),
            _added([part.events for part in parts]),
            parts[0].response,
            _added([part.costs for part in parts]) if all(part.costs for part in parts) else {},
        )

    def save(self, file: IO[bytes]) -> None:
        facts: dict[str, Any] = {
            "cases": self.cases,
            "support": self.support,
            "events": self.events,
            "costs": self.costs,
        }
        facts["response"] = self.response
        np.savez(
            file,
            *self.influence,
            values=self.values,
            failed=self.failed,
            extrapolated=self.extrapolated,
            facts=np.bytes_(json.dumps(facts, default=np.ndarray.tolist)),
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            facts = json.loads(arrays["facts"].item())
            return cls(
                arrays["values"],
                arrays["failed"],
                arrays["extrapolated"],
                tuple(arrays[f"arr_{m}"] for m in range(len(facts["cases"]))),
                tuple(facts["cases"]),
                tuple(facts["support"]),
                _added([facts["events"]]),
                facts["response"],
                _added([facts.get("costs", {})]),
            )


def _added(parts: Sequence[Events]) -> Events:
    events: Events = {}
    for part in parts:
        for layer, counts in part.items():
            totals = events.setdefault(layer, {})
            totals.update({name: np.add(totals.get(name, 0), n) for name, n in counts.items()})
    return events
