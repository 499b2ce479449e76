"""Numbers, ages and lists as a reader would write them."""

import math
from collections.abc import Hashable, Mapping, Sequence
from itertools import accumulate
from typing import Any

_PREFIXES = dict(zip(range(-18, 10, 3), [*"afpnµm", "", *"kMG"], strict=True))
_UNITS = {
    "year": 31_557_600,
    "day": 86_400,
    "hour": 3600,
    "min": 60,
    "s": 1,
    "ms": 1e-3,
    "µs": 1e-6,
}


def number(value: float, digits: int = 4) -> str:
    """To so many significant digits, and from 1 up never to less than a tenth."""
    if math.isnan(value):
        return "–"
    if 1 <= abs(value) < 1e6:
        digits = max(digits, len(f"{abs(value):.0f}") + 1)
    text = f"{value:#.{digits}g}".rstrip(".") if value else "0"
    return text.replace("inf", "∞").replace("-", "−")


def interval(low: float, high: float, digits: int = 4) -> str:
    """An interval that is too narrow to show is given as one number."""
    if math.isnan(low) or math.isnan(high):
        return "–"
    return " to ".join(dict.fromkeys([number(low, digits), number(high, digits)]))


def estimate(value: float, low: float, high: float, digits: int = 4, form: str = " ({})") -> str:
    """A figure, and then its interval in this `form`, unless that is too narrow to show."""
    ends = interval(low, high, digits)
    return number(value, digits) + form.format(ends) * (" to " in ends)


def with_interval(row: Mapping[Hashable, Any], name: str, digits: int = 4) -> str:
    """The column `name` of a row, with its interval beneath it."""
    return estimate(row[name], row[f"{name}_low"], row[f"{name}_high"], digits, "\n{}")


def amount(value: float, column: str, digits: int = 2) -> str:
    """A figure of a column such as `energy_j`, with its unit. The model merits only two digits."""
    if not math.isfinite(value):
        return "–"
    unit = {"j": "J", "s": "s", "w": "W", "hz": "Hz", "m2": "mm²"}[column.rpartition("_")[2]]
    value = float(f"{value * (1e6 if unit == 'mm²' else 1):.{digits}g}")
    if unit == "mm²" or not value or (unit == "s" and value >= 1):
        return f"{value:g} {unit}"
    power = min(max(3 * math.floor(math.log10(abs(value)) / 3 + 1e-9), -18), 9)
    return f"{value / 10**power:g} {_PREFIXES[power]}{unit}"


def percent(share: float, rounding: str = "nearest") -> str:
    """Never 0% or 100% unless it is exactly so. A bound is rounded `"down"` or `"up"`."""
    if math.isnan(share):
        return "–"
    gap = min(share, 1 - share)
    scale = 10 ** max(3, math.ceil(-math.log10(gap))) if gap > 0 else 1
    ways = {"down": math.floor, "up": math.ceil}
    whole = ways[rounding](round(share * scale, 6)) if rounding in ways else round(share * scale)
    return f"{100 * whole / scale:.10g}%"


def age(seconds: float, digits: int = 4) -> str:
    unit = next((name for name, size in _UNITS.items() if seconds >= size), "s")
    count = f"{float(f'{seconds / _UNITS[unit]:.{digits}g}'):g}"
    return f"{count} {unit}{'s' if unit in ('year', 'day', 'hour') and count != '1' else ''}"


def when(seconds: float) -> str:
    return f"after {age(seconds)}" if seconds else "when just programmed"


def names(items: Sequence[str], room: int = 80) -> str:
    """As many as fit in about so many characters, and a count of the rest."""
    fit = max(1, sum(used <= room for used in accumulate(len(item) + 2 for item in items)))
    shown = list(items) if len(items) <= fit + 1 else [*items[:fit], f"{len(items) - fit} others"]
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"


def count(n: float, noun: str) -> str:
    return f"{n:,.10g} {noun}{'' if n == 1 else 's'}"


def opening(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]
