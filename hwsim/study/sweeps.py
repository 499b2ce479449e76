"""Spread a `sweep` out into points, and lay a point over a design's keys."""

import json
import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from hwsim.errors import InputError
from hwsim.study.keys import MOST_DESIGNS

Point = dict[tuple[str, ...], Any]
"""Values by their path through nested tables. A part of a path may itself be a dotted key."""


def points(sweep: Any) -> list[Point]:
    """A table of lists is a grid, whose last key varies fastest. A list of tables is as given."""
    if sweep is None:
        return [{}]
    if isinstance(sweep, list) and sweep and all(isinstance(one, Mapping) for one in sweep):
        return [dict(_leaves(one)) for one in sweep]
    if not (isinstance(sweep, Mapping) and sweep):
        raise InputError(
            'expected lists by key, such as { "adc.bits" = [4, 6, 8] }, or a list of tables'
        )
    grid = dict(_leaves(sweep))
    for path, values in grid.items():
        if not (isinstance(values, list) and values):
            raise InputError(f"{'.'.join(path)}: expected a list of values, not {values!r}")
    if len({".".join(path) for path in grid}) < len(grid):
        raise InputError("the same key is swept twice")
    if (size := math.prod(map(len, grid.values()))) > MOST_DESIGNS:
        raise InputError(f"the grid has {size:,} points, and the limit is {MOST_DESIGNS:,}")
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def apply(keys: Mapping[str, Any], point: Point) -> dict[str, Any]:
    """`keys` with the point's values in place of their own."""
    changed = dict(keys)
    for (key, *rest), value in point.items():
        # Put it last, so that it also prevails over the same key in a dotted spelling.
        old = changed.pop(key, None)
        if rest:
            value = apply(old if isinstance(old, Mapping) else {}, {tuple(rest): value})
        elif isinstance(old, Mapping) and isinstance(value, Mapping):
            value = apply(old, dict(_leaves(value)))
        changed[key] = value
    return changed


def shown(point: Point) -> dict[str, Any]:
    """A point by dotted key, with each value as one cell of a table."""
    return {
        ".".join(path): value
        if isinstance(value, str | int | float) and not isinstance(value, bool)
        else json.dumps(value, default=str, ensure_ascii=False)
        for path, value in point.items()
    }


def label(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in point.items())


def _leaves(table: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from (((key, *path), leaf) for path, leaf in _leaves(value))
        else:
            yield (key,), value
