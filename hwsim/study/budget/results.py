"""What `hwsim budget` returns, and a budget in words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from hwsim.study.blocks import Failure
from hwsim.study.budget.switching import REST, TOTAL
from hwsim.study.display import Displayed
from hwsim.study.findings import Findings, Row
from hwsim.study.study import Study
from hwsim.study.wording import estimate, names, number, opening, when

MOST_CAUSES = 3


@dataclass(frozen=True, eq=False, repr=False)
class BudgetResults(Displayed):
    study: Study
    budget: pd.DataFrame
    """A row for each design, age, metric and cause, as in `budget.csv`."""
    failures: Mapping[str, Failure]
    folder: Path

    @cached_property
    def findings(self) -> Findings:
        study, label = self.study, self.study.metrics[0].label
        own = dict(each(study, self.budget, study.ages_s[-1]))
        told = {name: f"it loses {_loss(rows)}. {limits(rows)}" for name, rows in own.items()}
        answer = [opening(f"{when(study.ages_s[-1])}, this is what costs each design its {label}.")]
        if len(told) == 1:
            name, rows = told.popitem()[0], next(iter(own.values()))
            headline = f"{when(study.ages_s[-1])}, {name} loses {_loss(rows)} in {label}."
            answer = [opening(headline), limits(rows)]
        cautions = [
            f"There is no budget for {name}, which failed: {failure.cause}"
            for name, failure in self.failures.items()
        ]
        if beyond := [name for name, rows in own.items() if rows["extrapolated"].any()]:
            cautions.append(extrapolated(beyond))
        return Findings(answer, told, cautions)


def each(
    study: Study, table: pd.DataFrame, age_s: float | None = None
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each design's rows for the first metric at one age: by default, the last that it has."""
    for name, rows in table[table["metric"] == study.metrics[0].name].groupby("design", sort=False):
        yield str(name), rows[rows["age_s"] == (rows["age_s"].max() if age_s is None else age_s)]


def ranked(rows: pd.DataFrame, by: str) -> list[Row]:
    """The effects or the layers, the most harmful first, by the mean of the two measures."""
    own = rows[rows["by"] == by]
    order = own[["alone", "removed"]].mean(axis=1).sort_values(ascending=False, kind="stable")
    return own.loc[order.index].to_dict("records")


def limits(rows: pd.DataFrame) -> str:
    """What one design's budget shows. A cause is named only if an interval lies above zero."""
    effects, layers = (
        [row for row in ranked(rows, by) if row["alone_low"] > 0 or row["removed_low"] > 0]
        for by in ("effect", "layer")
    )
    said, every = [], ranked(rows, "effect")
    if effects := effects[:MOST_CAUSES]:
        told = names([_cause(row) for row in effects], 400)
        lead = [row["cause"] for row in effects] == [row["cause"] for row in every[: len(effects)]]
        which = "largest" if lead else "clearest"
        said.append(f"The {which} {'causes are' if effects[1:] else 'cause is'} {told}.")
    elif not every:
        said.append("Its hardware has no effects.")
    elif max(every[0]["alone"], every[0]["removed"]) > 0:
        said.append(
            f"The likeliest cause, though its intervals include zero, is {_cause(every[0])}."
        )
    else:
        said.append("No single effect does any harm on these cases.")
    if layers and len(own := ranked(rows, "layer")) > 1:
        lead = layers[0]["cause"] == own[0]["cause"]
        said.append(
            f"The layer that loses most{'' if lead else ' clearly'} is {_cause(layers[0])}."
        )
    if (rest := total(rows, REST))["alone_low"] > 0:
        said.append(
            f"With every effect off it is still {number(rest['alone'], 2)} worse than float: it "
            "holds another network, or its kind has an error that it does not declare."
        )
    return " ".join(said)


def total(rows: pd.DataFrame, cause: str = TOTAL) -> Row:
    return rows[(rows["by"] == "total") & (rows["cause"] == cause)].to_dict("records")[0]


def extrapolated(designs: list[str]) -> str:
    return (
        f"Results for {names(designs)} are extrapolated: the cells were read at ages or "
        "conductances that their model has no measurements for."
    )


def _cause(row: Row) -> str:
    alone, removed = number(row["alone"], 2), number(row["removed"], 2)
    return f"{row['cause']} ({alone} alone, {removed} regained without it)"


def _loss(rows: pd.DataFrame) -> str:
    row = total(rows)
    return estimate(row["alone"], row["alone_low"], row["alone_high"], 2)
