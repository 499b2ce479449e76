"""Find the separator and the header in the first lines of a table."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hwsim.data import cells
from hwsim.errors import InputError, unknown

UNIT_SEPARATOR = "\x1f"
"""Stands between the cells of a stored row. It is also the separator of a single column."""

_SEPARATORS = ("\t", ";", ",")
_DECIMAL_COMMA = re.compile(r"\s*[-+−]?\d+(,\d+([eE][-+]?\d+)?)?\s*")


@dataclass(frozen=True)
class Layout:
    separator: str
    start: int
    """The index of the first line of data."""
    columns: tuple[str, ...]
    """The headings. They are all empty if the table has no header."""


def under_header(lines: Sequence[str], header: Sequence[str]) -> Layout:
    """The layout whose header is the widest row that holds all the names in `header`."""
    best, nearest = None, (0, 0, [""])
    wanted = [cells.fold(name) for name in header]
    for index, line in enumerate(lines):
        hopeful = any(name in cells.fold(line) for name in wanted)
        for separator in _SEPARATORS if hopeful or (best is None and index < 10) else ():
            row = _split(line, separator)
            found = len(header) - len(_missing(header, row))
            if found == len(header) and (best is None or len(row) > len(best.columns)):
                best = Layout(separator if len(row) > 1 else UNIT_SEPARATOR, index + 1, tuple(row))
            words = sum(not cells.meant_as_number(cell) for cell in row)
            nearest = max(nearest, (found, words, row), key=lambda entry: entry[:2])
    if best is None:
        row = nearest[2]
        missing = _missing(header, row)[0]
        shown = [cell[:40] for cell in (row if len(row) <= 20 else row[:10] + row[-10:])]
        raise InputError(f"no header row names it: {unknown('column', missing, shown)}")
    return best


def from_numbers(lines: Sequence[str]) -> Layout:
    """The layout of a table of numbers, with or without a header."""
    for separator in _SEPARATORS:
        rows = [_split(line, separator) for line in lines]
        data = [i for i, row in enumerate(rows) if any(map(cells.meant_as_number, row))]
        widths = Counter(len(rows[i]) for i in data)
        width = max(widths, key=lambda n: (widths[n], n), default=0)
        if width > 1 or any(separator in lines[i] for i in data[-1:]):
            break
    if not data:
        raise InputError("there are no numbers in this table")
    # A first row that is short of cells is damaged data, not a title, if it opens with a number.
    start = next(i for i in data if len(rows[i]) == width or cells.meant_as_number(rows[i][0]))
    above = next((row for row in reversed(rows[:start]) if row), [])
    if len(above) == 1 and len(data) > 1 and all(_DECIMAL_COMMA.fullmatch(lines[i]) for i in data):
        return Layout(UNIT_SEPARATOR, start, (above[0],))
    return Layout(separator, start, tuple(above) if len(above) == width else ("",) * width)


def _missing(header: Sequence[str], row: list[str]) -> list[str]:
    present = set().union(*map(cells.spellings, row))
    return [name for name in header if cells.fold(name) not in present]


def _split(line: str, separator: str) -> list[str]:
    """The cells of a line, less any empty ones at its end."""
    reader = csv.reader([line], delimiter=separator, skipinitialspace=True)
    try:
        row = [cell.strip() for cell in next(reader, [])]
    except csv.Error:  # a wide table, split at the wrong character, is one enormous cell
        return []
    while row and not row[-1]:
        row.pop()
    return row
