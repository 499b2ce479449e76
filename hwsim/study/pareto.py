"""Pareto fronts: the designs that no other beats on both quality and cost."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hwsim.arrays import Bools, Floats
from hwsim.study import costs
from hwsim.study.wording import amount, names

if TYPE_CHECKING:
    from hwsim.study.findings import Row
    from hwsim.study.results import Results

COSTS = ("energy_j", "latency_s", "area_m2")
_COLUMNS = ["quality", "cost", "design", "value", "low", "high", "amount", "standing", "beaten_by"]


def dominance(merit: Floats, spent: Floats) -> Bools:
    """[i, j]: whether j is as good and as cheap as i, and better or cheaper."""
    good, cheap = merit >= merit[:, None], spent <= spent[:, None]
    beats: Bools = good & cheap & ((merit > merit[:, None]) | (spent < spent[:, None]))
    return beats


def fronts(results: Results) -> pd.DataFrame:
    """Each design's standing at the last age, for the first metric and yield against each cost.

    It is on the `front` if no design dominates it. It is `beaten` if one that does is also clearly
    ahead: cheaper by more than the cost model's error, or with a 95% interval wholly above its own.
    Otherwise it is `tied` with those that dominate it. A design that cannot reach the `rate` is
    `too slow`, and dominates none.
    """
    study, table, metric = results.study, results.summary, results.study.metrics[0]
    last = table[(table["metric"] == metric.name) & (table["age_s"] == study.ages_s[-1])]
    codes: dict[object, int] = {}
    kinds = {d.name: codes.setdefault(costs.kinds(d), len(codes)) for d in results.designs}
    rows = []
    qualities = [(metric.name, "mean", 1 if metric.higher_is_better else -1), ("yield", "yield", 1)]
    for (quality, column, sign), cost in ((q, cost) for q in qualities for cost in COSTS):
        known = last[np.isfinite(last[column].astype(float)) & (last[cost] > 0)]
        designs, spent = known["design"].tolist(), known[cost].to_numpy(float)
        value, low, high = (known[column + end].to_numpy(float) for end in ("", "_low", "_high"))
        worst, best = (low, high) if sign > 0 else (-high, -low)
        kind = np.array([kinds[name] for name in designs])
        error = np.where(kind == kind[:, None], study.cost.error_within_kind, study.cost.error)
        slow = known["reaches_rate"].isin([False]).to_numpy()
        beats = dominance(sign * value, spent) & ~slow & ~slow[:, None]
        clearly = beats & ((worst > best[:, None]) | (error * spent < spent[:, None]))
        for i, name in enumerate(designs):
            standing = "beaten" if clearly[i].any() else "tied" if beats[i].any() else "front"
            standing = "too slow" if slow[i] else standing
            rival = designs[np.where(clearly[i], spent, np.inf).argmin()]
            point = value[i], low[i], high[i], spent[i]
            rows.append((quality, cost, name, *point, standing, rival * (standing == "beaten")))
    found = pd.DataFrame(rows, columns=_COLUMNS)
    return found.assign(extrapolated=found["design"].isin(last["design"][last["extrapolated"]]))


def qualified(rows: list[Row]) -> list[Row]:
    """The summary rows that have a cost, reach the rate and meet the target.

    Where the target requires no yield, every chip must meet it.
    """
    return [
        row
        for row in rows
        if row["energy_j"] > 0
        and row["reaches_rate"] is not False
        and (row["verdict"] == "met" if isinstance(row["verdict"], str) else row["yield"] == 1)
    ]


def in_words(results: Results, last: list[Row]) -> Iterator[str]:
    """What is too slow, and which design meets the target on the least energy."""
    if slow := [row["design"] for row in last if row["reaches_rate"] is False]:
        rate = amount(results.study.cost.rate or 0, "rate_hz")
        yield f"The rate of {rate} is beyond {names(slow)}."
    met = {row["design"]: row["energy_j"] for row in qualified(last)}
    if len(met) > 1:
        first, *tied = cheapest(results, "energy_j", list(met))
        tie = f", tied with {names(tied)} within the cost model's error" if tied else ""
        yield (
            f"Of the designs that qualify, {first} takes the least energy: "
            f"{amount(met[first], 'energy_j')} for an inference{tie}."
        )


def cheapest(results: Results, cost: str, among: list[str]) -> list[str]:
    """Of these designs, the cheapest at the last age, and then those that are tied with it."""
    amounts = {name: costs.figures(results.scores[name])[cost] for name in among}
    order = sorted((name for name in among if amounts[name] > 0), key=amounts.__getitem__)
    designs = {design.name: design for design in results.designs}
    return [
        name
        for name in order
        if costs.tied(
            results.study, designs[order[0]], designs[name], (amounts[order[0]], amounts[name])
        )
    ]
