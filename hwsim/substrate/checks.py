"""Check what users pass in, and give it the shapes that cores take."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.errors import InputError

MOST_WEIGHTS = 1 << 28
"""In one array, and in one network. It also bounds what training may hold at a time."""


def size(keys: str, count: int, what: str = "weights") -> None:
    """Refuse `keys` that ask for more than memory can be expected to hold."""
    if count > MOST_WEIGHTS:
        raise InputError(f"{keys}: {count:,} {what} are more than the limit of {MOST_WEIGHTS:,}")


def numbers(values: Any, what: str) -> Floats:
    """`values` as a finite float32 or float64 array. It may be the caller's own."""
    try:
        found = np.asarray(values)
        if found.dtype.kind in "cSUMm":
            raise TypeError(f"it holds {found.dtype.name}")
        if found.dtype != np.float32:
            found = found.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of real numbers: {error}") from None
    # A sum of squares is finite only if every value is, and BLAS finds it fastest.
    if found.size > 4096 or not np.vdot(found, found) < np.inf:
        finite = np.isfinite(found)
        if not finite.all():
            at = tuple(int(index) for index in np.argwhere(~finite)[0])
            problem = "NaN" if np.isnan(found[at]) else "infinity"
            raise InputError(f"{what} must be finite, but there is {problem} at index {at}")
    return found


def per_chip(values: Any, what: str, shape: tuple[int | str, ...], chips: int) -> Floats:
    """`values`, of `shape` or with a chip axis before it, as (chips or 1, *shape).

    A string in `shape` names an axis of any length but 0.
    """
    found = numbers(values, what)
    stacked = found[None] if found.ndim == len(shape) else found
    if not (
        stacked.ndim == len(shape) + 1
        and len(stacked) in (1, chips)
        and all(
            n > 0 if isinstance(want, str) else n == want
            for n, want in zip(stacked.shape[1:], shape, strict=True)
        )
    ):
        one, each = (", ".join(map(str, axes)) for axes in (shape, (chips, *shape)))
        raise InputError(
            f"{what} has the shape {found.shape}; expected ({one}) or, for each chip, ({each})"
        )
    return stacked


def signal(values: Any, what: str, width: int, chips: int) -> tuple[Floats, int]:
    """A vector, a batch or a batch per chip as (chips or 1, batch, width), and the axes it had."""
    found = numbers(values, what)
    axes = found.ndim
    if (
        not 1 <= axes <= 3
        or found.shape[-1] != width
        or (axes == 3 and len(found) not in (1, chips))
    ):
        raise InputError(
            f"{what} has the shape {found.shape}; "
            f"expected ({width},), (batch, {width}) or ({chips}, batch, {width})"
        )
    return (found[None, None] if axes == 1 else found[None] if axes == 2 else found), axes


def flags(values: Any, what: str, shape: tuple[int, ...]) -> Bools:
    """`values` as a new boolean array of exactly this shape."""
    found = numbers(values, what)
    if found.shape != shape:
        raise InputError(f"{what} has the shape {found.shape}; expected {shape}")
    if not ((found == 0) | (found == 1)).all():
        raise InputError(f"{what} must hold only True and False")
    return found.astype(bool)


def scalar(value: Any, what: str) -> float:
    """`value` as one finite float."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{what} must be a finite number, not {value!r}")
    return float(value)


def whole(value: Any, what: str, least: int = 0) -> int:
    """`value` as an integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{what} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def decay(values: Any, rows: int, columns: int, chips: int) -> Floats | float:
    """A decay as a float, or with three axes that broadcast against the weights."""
    found = numbers(values, "decay")
    if found.size == 1 and found.ndim <= 1:
        return float(found.item())
    if found.ndim == 1 and len(found) == rows == columns:
        raise InputError(
            f"decay is ambiguous on a square array: give the shape ({rows}, 1) "
            f"for one value per row, or (1, {columns}) for one per column"
        )
    shaped = found[:, None] if found.shape == (rows,) else found
    shaped = shaped.reshape((1,) * (3 - shaped.ndim) + shaped.shape)
    if len(shaped) not in (1, chips) or shaped.shape[1:] not in ((1, 1), (rows, 1), (1, columns)):
        raise InputError(
            f"decay has the shape {found.shape}; expected a number, "
            f"or one value for each of the {rows} rows or of the {columns} columns"
        )
    return shaped
