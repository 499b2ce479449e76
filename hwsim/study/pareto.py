"""Pareto fronts: the designs that no other beats on both quality and cost."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hwsim.arrays import Bools, Floats
from hwsim.study import costs

if TYPE_CHECKING:
    from hwsim.study.results import Results

COSTS = ("energy_j", "latency_s", "area_m2")
_COLUMNS = ["quality", "cost", "design", "value", "low", "high", "amount", "standing", "beaten_by"]


def dominance(merit: Floats, amount: Floats) -> Bools:
    """[i, j]: whether j is as good and as cheap as i, and better or cheaper."""
    good, cheap = merit >= merit[:, None], amount <= amount[:, None]
    beats: Bools = good & cheap & ((merit > merit[:, None]) | (amount < amount[:, None]))
    return beats


def fronts(results: Results) -> pd.DataFrame:
    """Each design's standing at the last age, for the first metric and yield against each cost.

    It is on the `front` if no design dominates it. It is `beaten` if one that does is also clearly
    ahead: cheaper by more than the cost model's error, or with a 95% interval wholly above its own.
    Otherwise it is `tied` with those that dominate it.
    """
    study, table, metric = results.study, results.summary, results.study.metrics[0]
    last = table[(table["metric"] == metric.name) & (table["age_s"] == study.ages_s[-1])]
    designs, rows = {design.name: design for design in results.designs}, []
    qualities = [(metric.name, "mean", 1 if metric.higher_is_better else -1), ("yield", "yield", 1)]
    for (quality, column, sign), cost in ((q, cost) for q in qualities for cost in COSTS):
        known = last[np.isfinite(last[column].astype(float)) & (last[cost] > 0)]
        names, amount = known["design"].tolist(), known[cost].to_numpy(float)
        value, low, high = (known[column + end].to_numpy(float) for end in ("", "_low", "_high"))
        worst, best = (low, high) if sign > 0 else (-high, -low)
        beats = dominance(sign * value, amount)
        for i, name in enumerate(names):
            rivals = sorted(np.flatnonzero(beats[i]).tolist(), key=amount.__getitem__)
            clear = (
                j
                for j in rivals
                if worst[j] > best[i]
                or not costs.tied(study, designs[name], designs[names[j]], (amount[i], amount[j]))
            )
            winner = next(clear, None)
            standing = "front" if not rivals else "tied" if winner is None else "beaten"
            rival = None if winner is None else names[winner]
            rows.append(
                (quality, cost, name, value[i], low[i], high[i], amount[i], standing, rival)
            )
    found = pd.DataFrame(rows, columns=_COLUMNS)
    return found.assign(extrapolated=found["design"].isin(last["design"][last["extrapolated"]]))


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
