"""Numbers, ages and lists as a reader would write them."""

import math
from collections.abc import Sequence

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
    if math.isnan(value):
        return "–"
    text = f"{value:#.{digits}g}".rstrip(".") if value else "0"
    return text.replace("inf", "∞").replace("-", "−")


def interval(low: float, high: float, digits: int = 4) -> str:
    if math.isnan(low) or math.isnan(high):
        return "–"
    return f"{number(low, digits)} to {number(high, digits)}"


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


def names(items: Sequence[str], most: int = 4) -> str:
    shown = list(items)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1} others"]
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"


def count(n: float, noun: str) -> str:
    return f"{n:,.10g} {noun}{'' if n == 1 else 's'}"


def opening(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]
