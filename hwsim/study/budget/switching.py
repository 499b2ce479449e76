"""Switch each effect and each layer on alone and off alone, and compare on the same chips."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from hwsim.errors import InputError
from hwsim.study import statistics
from hwsim.study.keys import MOST_MEASUREMENTS
from hwsim.study.lab import Cases, Lab
from hwsim.study.scores import Scores
from hwsim.study.study import Design
from hwsim.substrate import Hardware, effects

Off = frozenset[tuple[str, str]]
"""What is switched off, as pairs of a layer and an effect."""
TOTAL, REST = "all together", "no effect"


class Cause(NamedTuple):
    """One row of a budget. Each comparison is a pair: without the cause, and with it."""

    by: str
    name: str
    alone: tuple[Off, Off]
    removed: tuple[Off, Off]
    needs: str = ""
    needed_by: str = ""


def causes(hardware: Hardware, layers: list[str]) -> Iterator[Cause]:
    """All effects together, then each effect, then each layer.

    An effect is never on without those that it needs. So those stay on in both halves of `alone`,
    and those that need it stay off in both halves of `removed`, and nothing is counted twice.
    """
    needs = effects.present(hardware, layers)
    every: Off = frozenset(
        (layer, name) for layer in layers for name in effects.present(hardware, [layer])
    )
    nothing: Off = frozenset()

    def everywhere(*names: str) -> Off:
        return frozenset(pair for pair in every if pair[1] in names)

    yield Cause("total", TOTAL, (every, nothing), (every, nothing))
    for name, needed in needs.items():
        dependents = [other for other in needs if name in needs[other]]
        alone = every - everywhere(*needed), every - everywhere(name, *needed)
        removed = everywhere(name, *dependents), everywhere(*dependents)
        yield Cause("effect", name, alone, removed, *map("; ".join, (sorted(needed), dependents)))
    for layer in layers:
        own = frozenset(pair for pair in every if pair[0] == layer)
        yield Cause("layer", layer, (every, every - own), (own, nothing))


def measure(lab: Lab, cases: Cases, design: Design, chips: range) -> pd.DataFrame:
    """The budget of one design: a row for each age, metric and cause."""
    study, layers = cases.study, lab.layers(cases, design)
    found = list(causes(design.hardware, layers))
    variants = {
        off: _variant(design, off, layers) for one in found for off in (*one.alone, *one.removed)
    }
    size = len(variants) * study.keys.repeats * len(study.ages_s) * len(study.metrics) * len(chips)
    if size > MOST_MEASUREMENTS:
        raise InputError(
            f"{study.source}: the budget of {design.name!r} takes {size:,} measurements, and the "
            f"limit is {MOST_MEASUREMENTS:,}. Use fewer chips or ages."
        )
    scored = lab.scores(cases, list(variants.values()), chips, like=design)
    scores, in_float = dict(zip(variants, scored, strict=True)), lab.reference(cases, design)
    ideal, rows = scores[found[0].alone[0]], []
    for age, age_s in enumerate(study.ages_s):
        for index, metric in enumerate(study.metrics):
            place = {"design": design.name, "age_s": age_s, "metric": metric.name}
            place |= {"chips": len(chips)}
            at = age, index, metric.higher_is_better
            rest = _harm(in_float, ideal, *at, ageless=True)
            rows.append(place | _row("total", REST, rest, rest, "", "", False))
            for one in found:
                pairs = (one.alone, one.removed)
                alone, removed = (_harm(scores[a], scores[b], *at) for a, b in pairs)
                beyond = any(scores[pair[1]].extrapolated[:, age].any() for pair in pairs)
                rows.append(place | _row(*one[:2], alone, removed, *one[4:], beyond))
    return pd.DataFrame(rows)


def _variant(design: Design, off: Off, layers: list[str]) -> Design:
    if not off:
        return design
    hardware = effects.without(
        design.hardware, lambda layer: {name for at, name in off if at == layer}, layers
    )
    return replace(design, name=json.dumps([design.name, sorted(off)]), hardware=hardware)


def _harm(
    without: Scores, having: Scores, age: int, metric: int, higher: bool, ageless: bool = False
) -> tuple[float, ...]:
    before, after = without.sample(0 if ageless else age, metric), having.sample(age, metric)
    loss = statistics.shortfall(before, after, higher)
    return loss.mean, *loss.whole


def _row(*cells: Any) -> dict[str, Any]:
    by, cause, alone, removed, *notes = cells
    ends = [f"{way}{end}" for way in ("alone", "removed") for end in ("", "_low", "_high")]
    names = ["by", "cause", *ends, "needs", "needed_by", "extrapolated"]
    return dict(zip(names, [by, cause, *alone, *removed, *notes], strict=True))
