"""Choose a value of some keys for each layer, where a grid of them all would be far too large.

Every layer starts at the finest values. One key of one layer at a time then takes a step down, the
step that saves most for the loss that it adds, until none is left that keeps the target.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hwsim.errors import InputError, at
from hwsim.study import sweeps
from hwsim.study.keys import MOST_DESIGNS
from hwsim.study.search.walk import FIRST_CHIPS, Walk
from hwsim.study.study import Design
from hwsim.substrate import Hardware, hardware

Ladders = Mapping[str, Sequence[Any]]
"""By key, its values from the coarsest to the finest."""
Rungs = dict[tuple[str, str], int]
"""By layer and key, the place of its value."""
_SLIGHT = 0.1  # of the allowed loss: steps that add less than this are ranked by their saving


def check(designs: Sequence[Design], ladders: Ladders) -> None:
    """Each key must suit some design, and all of its values must suit any design that has it."""
    firsts = {design.family: design.hardware for design in reversed(designs)}.values()
    parts = [one.for_layer(name) for one in reversed(firsts) for name in ["", *one.layers]]
    for key, values in ladders.items():
        with at("search.per_layer"):
            for part in [part for part in parts if _has(part, key, values)] or parts[:1]:
                for value in values:
                    _with(part, key, value)


def descend(walk: Walk, ladders: Ladders) -> None:
    """Add the designs on the way down to `walk`, for each sweep that could win or tie."""
    for family in dict.fromkeys(design.family for design in walk.queue):
        own = [design for design in walk.queue if design.family == family]
        leaders = walk.leaders()
        top = _top(walk, own[0], ladders)
        if not top:
            continue
        floor = _varied(own[0], ladders, dict.fromkeys(top, 0))
        if leaders and (least := walk.add(floor)) and not walk.rivals(least, leaders[0]):
            continue
        meeting = next((design for design in own if walk.qualifies(design)), None)
        closest = (design for design in walk.nearest() if design.family == family)
        _descend(walk, meeting or next(closest, own[0]), ladders)


def _descend(walk: Walk, base: Design, ladders: Ladders) -> None:
    rungs = _top(walk, base, ladders)
    current = walk.add(_varied(base, ladders, rungs))
    if current is None or not walk.qualifies(current):
        return
    # A step's merit changes little as others are taken, so only the best is worked out again.
    merits = {slot: math.inf for slot, rung in rungs.items() if rung}
    fresh: set[tuple[str, str]] = set()
    while merits:
        slot = max(merits, key=merits.__getitem__)
        lower = rungs | {slot: rungs[slot] - 1}
        step = walk.add(_varied(base, ladders, lower))
        if step is None or not (walk.score(step, FIRST_CHIPS) and walk.standing(step).in_reach):
            del merits[slot]
        elif slot not in fresh:
            merits[slot] = _merit(walk, current, step)
            fresh.add(slot)
        elif merits[slot] >= 0 and walk.qualifies(step):
            current, rungs, fresh = step, lower, set()
            if not rungs[slot]:
                del merits[slot]
        else:
            del merits[slot]


def _merit(walk: Walk, before: Design, after: Design) -> float:
    """The saving for each unit of loss, or -1 if the step saves nothing."""
    saving = walk.prices[before][walk.cost] - walk.prices[after][walk.cost]
    old, new = walk.standing(before), walk.standing(after)
    harm = max(new.loss.mean - old.loss.mean, 0) + _SLIGHT * abs(new.allowed)
    return saving / (harm or 1e-12) if saving > 0 else -1


def _top(walk: Walk, design: Design, ladders: Ladders) -> Rungs:
    rungs = {
        (layer, key): len(values) - 1
        for key, values in ladders.items()
        for layer in walk.layers(design)
        if _has(design.hardware.for_layer(layer), key, values)
    }
    if (steps := sum(rungs.values())) > MOST_DESIGNS:
        raise InputError(
            f"{walk.study.source}: search.per_layer: over all layers these values make "
            f"{steps:,} steps, and the limit is {MOST_DESIGNS:,}"
        )
    return rungs


def _varied(base: Design, ladders: Ladders, rungs: Rungs) -> Design:
    """Its name gives each key's values in the order of the layers, as in `weight_bits=4/6`."""
    layers: dict[str, dict[str, Any]] = {}
    listed: dict[str, list[str]] = {}
    point = dict(base.point)
    for (layer, key), rung in rungs.items():
        layers.setdefault(layer, {})[key] = point[f"layers.{layer}.{key}"] = ladders[key][rung]
        listed[key] = [*listed.get(key, ()), str(ladders[key][rung])]
    by_layer = sweeps.label({key: "/".join(own) for key, own in listed.items()})
    with at(f"search.per_layer, on {base.name}"):
        changed = hardware(base.hardware, layers=layers)
    return replace(base, name=f"{base.name} with {by_layer}", point=point, hardware=changed)


def _has(part: Hardware, key: str, values: Sequence[Any]) -> bool:
    for value in values:
        try:
            _with(part, key, value)
        except InputError:
            continue
        return True
    return False


def _with(part: Hardware, key: str, value: Any) -> Hardware:
    changes: dict[str, Any] = {"layers": None, key: value}
    return hardware(part, **changes)
