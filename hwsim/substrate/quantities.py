"""Numbers with units. A quantity is an SI number, or a string such as "25 uS" or "1 year"."""

import math
import re
from functools import cache, lru_cache
from numbers import Integral, Real
from typing import Annotated, Any

from pydantic import BeforeValidator

from hwsim.errors import InputError

# Pint would evaluate any arithmetic, so it only ever sees unit names with small powers.
_UNIT = r"(?:[^\W\d]|°)+(?:(?:\^|\*\*)-?\d(?:\.5)?)?"
_QUANTITY = re.compile(
    rf"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(/?\s*{_UNIT}(?:(?:\s*[*/]\s*|\s+){_UNIT})*)?\s*"
)
_LONGEST = 64
_USUAL = {"s": "ms, min, hour, day, month or year", "S": "nS, uS or mS"}


def quantity(value: object, unit: str) -> float:
    """`value` as a number of `unit`. Raises `InputError` if it is of another dimension."""
    if isinstance(value, str):
        number = _parse(value, unit)
    elif isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
    else:
        raise InputError(f"expected a number of {unit} or a string with a unit, not {value!r}")
    if not math.isfinite(number):
        raise InputError(f"expected a finite number of {unit}, not {value!r}")
    return number


@lru_cache(maxsize=256)
def _parse(text: str, unit: str) -> float:
    match = _QUANTITY.fullmatch(text) if len(text) <= _LONGEST else None
    if match is None:
        raise InputError(
            f'cannot read {text[:_LONGEST]!r}: write a number and a unit, as "2 {unit}"'
        )
    if match[2] is None:
        return float(match[1])
    from pint import PintError

    try:
        given = _registry().Quantity(float(match[1]), re.sub("^/", "1/", match[2]))
        return float(given.m_as(unit))
    except PintError, ValueError, OverflowError:
        usual = f", such as {_USUAL[unit]}" if unit in _USUAL else ""
        raise InputError(
            f"wrong unit in {text!r}: expected one that converts to {unit}{usual}"
        ) from None


@cache
def _registry() -> Any:
    from pint import UnitRegistry

    return UnitRegistry()


def in_units(unit: str) -> BeforeValidator:
    """Marks a field of a description as a quantity: `Annotated[float, in_units("V")]`."""
    return BeforeValidator(lambda value: quantity(value, unit))


def _number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"expected a plain number, not {value!r}")
    return float(value)


def _whole(value: object) -> int:
    if not isinstance(value, Integral) and not _number(value).is_integer():
        raise InputError(f"expected a whole number, not {value!r}")
    if isinstance(value, bool):
        raise InputError(f"expected a whole number, not {value!r}")
    return int(value)  # type: ignore[call-overload,no-any-return]


Number = Annotated[float, BeforeValidator(_number)]
Whole = Annotated[int, BeforeValidator(_whole)]
Seconds = Annotated[float, in_units("s")]
Siemens = Annotated[float, in_units("S")]
