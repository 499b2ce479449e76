"""What one inference costs on each design, and what it cost to program."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hwsim.cost import Cost, Figures, Unpriced
from hwsim.network.task import Task
from hwsim.study.scores import Events, Scores
from hwsim.study.study import Design, Study

if TYPE_CHECKING:
    from hwsim.study.evaluation import Trained
    from hwsim.study.results import Results

PER_INFERENCE = ("energy_j", "static_energy_j", "latency_s", "area_m2", "static_power_w")
PROGRAMMING = ("programming_energy_j", "programming_time_s")
COLUMNS = (*PER_INFERENCE, *PROGRAMMING)


class Meter:
    """Reads a network's cost once it is programmed, and after each pass over the test cases."""

    def __init__(self, study: Study, model: Any) -> None:
        self._settings, self._model = study.cost, model
        self._passes: list[Cost] = []
        try:
            self._first: Cost | None = model.cost(self._settings, 1)
        except Unpriced:  # a user's own kind of hardware need not have a cost
            self._first = None
        self._last = self._first

    def passed(self, inferences: float) -> None:
        if self._last is None:
            return
        try:
            now = self._model.cost(self._settings, 1)
        except Unpriced:
            self._first = self._last = None
            return
        self._passes.append(now.since(self._last, inferences).per_inference())
        self._last = now

    def totals(self, chips: int) -> Events:
        """For `Scores.costs`: by layer, then by "component/column", for each age."""
        if self._first is None:
            return {}
        # Learning on the chip also reads, and it runs as fast as it can.
        flat_out = self._settings.model_copy(update={"rate": None})
        before = {
            place: {
                "programming_energy_j": row["programming_energy_j"] + row["energy_j"],
                "programming_time_s": row["programming_time_s"] + row["latency_s"],
            }
            for place, row in replace(self._first, settings=flat_out).rows()
        }
        found: Events = {}
        for age, cost in enumerate(self._passes):
            for (layer, component), row in cost.rows():
                row |= before.get((layer, component), dict.fromkeys(PROGRAMMING, 0.0))
                for column, mean in row.items():
                    amounts = found.setdefault(layer, {})
                    key = f"{component}/{column}"
                    amounts.setdefault(key, np.zeros(len(self._passes)))[age] = mean * chips
        return found


def inferences(task: Task, cases: int, before: Events, after: Events) -> float:
    """How many inferences one pass over the test cases made, given the events on either side."""
    cases = task.cases_read or cases
    if not task.by_vector:
        return cases
    reads = (
        np.mean(after[layer].get("forward_reads", 0) - before[layer].get("forward_reads", 0))
        for layer in after
    )
    return float(min((n for n in reads if n), default=cases))


def figures(scores: Scores, age: int = -1) -> dict[str, float]:
    """Each of `COLUMNS` for the mean chip, or NaN if the hardware has no cost."""
    found = dict.fromkeys(COLUMNS, 0.0 if scores.costs else math.nan)
    for own in scores.costs.values():
        for key, amounts in own.items():
            found[key.rpartition("/")[2]] += float(amounts[age]) / scores.population
    return found


def of_design(
    study: Study, design: Design, trained: Trained | None = None, engine: str = "auto"
) -> Figures:
    """One inference on chip 0 at the last age: the quickest way to the cost of a design."""
    from hwsim.study.evaluation import evaluate

    brief = replace(study, ages_s=study.ages_s[-1:], metrics=study.metrics[:1])
    found = figures(evaluate(brief, design, range(1), trained, engine=engine))
    return Figures(found["energy_j"], found["latency_s"], found["area_m2"])


def columns(study: Study, design: Design, scores: Scores, age: int) -> dict[str, Any]:
    """The cost columns of one row of the summary."""
    found, rate = figures(scores, age), study.cost.rate
    reached = None if rate is None or not scores.costs else found["latency_s"] * rate <= 1
    return {"inference": design.recipe.task.inference, **found, "reaches_rate": reached}


def breakdown(results: Results) -> pd.DataFrame:
    """A row for each design, layer and component, at the last age."""
    rows: dict[tuple[str, str, str], dict[str, float]] = {}
    for name, scores in results.scores.items():
        for layer, own in scores.costs.items():
            for key, amounts in own.items():
                component, _, column = key.rpartition("/")
                row = rows.setdefault((name, layer, component), {})
                row[column] = float(amounts[-1]) / scores.population
    table = [(*place, *(row[column] for column in COLUMNS)) for place, row in rows.items()]
    return pd.DataFrame(table, columns=["design", "layer", "component", *COLUMNS])


def tied(study: Study, one: Design, other: Design, amounts: Sequence[float]) -> bool:
    """Whether the two designs' `amounts` of some cost are within the model's error."""
    return study.cost.tied(amounts[0], amounts[1], kinds(one) == kinds(other))


def kinds(design: Design) -> frozenset[tuple[str, object]]:
    """What each layer is priced as. Kinds that share their constants name one `COSTED_AS`."""
    hardware = design.hardware
    placed = {name: hardware.for_layer(name) for name in ["", *hardware.layers]}
    found = {name: getattr(one, "COSTED_AS", type(one)) for name, one in placed.items()}
    return frozenset((name, kind) for name, kind in found.items() if not name or kind != found[""])
