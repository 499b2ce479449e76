"""Read a user's table, however a spreadsheet or a script has saved it.

Cells may be separated by commas, semicolons or tabs, and numbers may have decimal commas. A byte
order mark, empty rows, a title above the header and the letter case of headings make no
difference. Whatever cannot be read raises `InputError`, with the file, the line and the column.
"""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import chain, compress, islice
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from hwsim.arrays import Floats
from hwsim.data import cells, layout
from hwsim.data.layout import UNIT_SEPARATOR
from hwsim.errors import InputError, unknown

MOST_BYTES = 2**29
MOST_ROWS = 5_000_000
MOST_CELLS = 100_000_000
LONGEST_LINE = 2**22
_HEADER_WITHIN = 100  # lines
_CELLS_AT_ONCE = 2**18

Column = str | int
"""A column's name, in any letter case and with or without its unit, or else its index."""


def existing(path: str | PathLike[str], most_bytes: int = MOST_BYTES) -> Path:
    """`path`, once it is known to be an ordinary file that is neither empty nor too large."""
    file = Path(path)
    try:
        size = file.stat().st_size if file.is_file() else None
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    if size is None:
        raise InputError(f"{file}: there is no such file")
    if size == 0:
        raise InputError(f"{file}: the file is empty")
    if size > most_bytes:
        raise InputError(f"{file}: {size:,} bytes is more than the limit of {most_bytes:,}")
    return file


def read_table(
    path: str | PathLike[str], header: Sequence[str] = (), decimal: str | None = None
) -> Table:
    """Read a CSV file.

    Parameters
    ----------
    header
        Columns that must be there. The header is the row that names them all. With none, the
        data begin at the first row of numbers, and the row above is the header if it is as wide.
    decimal
        `"."` or `","`. By default the numbers show which, and are refused if they do not.
    """
    file = existing(path)
    try:
        with file.open(encoding="utf-8-sig") as text:
            rest = _lines(text)
            first = list(islice(rest, _HEADER_WITHIN))
            found = layout.under_header(first, header) if header else layout.from_numbers(first)
            every: Iterator[str] = chain(first, rest)
            if len(found.columns) == 1:
                every = _without_gaps(every)
            lines, rows = _rows(islice(every, found.start, None), found)
    except UnicodeDecodeError:
        raise InputError(f"{file}: this is not UTF-8 text. Save it as CSV UTF-8.") from None
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    return Table(file, found, lines, rows, decimal)


class Table:
    """The rows below a header. `numbers` and `text` convert the columns that are asked for."""

    def __init__(
        self,
        path: Path,
        found: layout.Layout,
        lines: list[int],
        rows: list[str],
        decimal: str | None,
    ) -> None:
        self.path = path
        self.columns = found.columns
        """The headings as they are written; empty where a column has none."""
        self.lines = lines
        """The line of the file that each row starts on, counting from 1."""
        self._separator, self._rows, self._given_decimal = found.separator, rows, decimal

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, name: str) -> bool:
        return cells.fold(name) in self._alike

    @cached_property
    def _alike(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index, heading in enumerate(self.columns):
            for spelling in cells.spellings(heading):
                found.setdefault(spelling, []).append(index)
        return found

    def index(self, column: Column) -> int:
        """Where a column is. A heading that is spelt exactly so comes before one that is alike."""
        if isinstance(column, int):
            return column
        alike = self._alike.get(cells.fold(column), [])
        found = [index for index in alike if self.columns[index] == column] or alike
        if not found:
            raise InputError(f"{self.path}: {unknown('column', column, self.columns[:100])}")
        if len(found) > 1:
            raise InputError(f"{self.path}: {len(found)} columns are named {column!r}. Rename one.")
        return found[0]

    def unit(self, column: Column) -> str:
        """The unit in a heading such as `time (s)` or `time [s]`, or else an empty string."""
        return cells.name_and_unit(self.columns[self.index(column)])[1]

    def error(self, row: int, column: Column, problem: str) -> InputError:
        """The error for one cell, where `row` is an index into this table."""
        index = self.index(column)
        name = repr(self.columns[index]) if self.columns[index] else index + 1
        return InputError(f"{self.path}: line {self.lines[row]}, column {name}: {problem}")

    def only(self, kept: NDArray[np.bool_]) -> Table:
        """The rows for which `kept` is true."""
        part = copy(self)
        part.lines, part._rows = list(compress(self.lines, kept)), list(compress(self._rows, kept))
        return part

    def text(self, column: Column, allow_empty: bool = False) -> NDArray[Any]:
        """One column as an array of `str` objects, without padding."""
        index = self.index(column)
        found = [row.split(UNIT_SEPARATOR, index + 1)[index].strip() for row in self._rows]
        if not allow_empty and "" in found:
            raise self.error(found.index(""), index, "the cell is empty")
        return np.array([unicodedata.normalize("NFC", cell) for cell in found], dtype=object)

    def numbers(self, columns: Column | Sequence[Column]) -> Floats:
        """One column as (rows,), or several as (rows, columns). Finite float64."""
        if isinstance(columns, str | int):
            return self.numbers([columns])[:, 0]
        indices = [self.index(column) for column in columns]
        values = np.empty((len(self), len(indices)))
        step = max(1, _CELLS_AT_ONCE // len(self.columns))
        for start in range(0, len(self), step):
            values[start : start + step] = self._convert(start, start + step, indices)
        return values

    def _convert(self, start: int, stop: int, indices: list[int]) -> Floats:
        rows = self._rows[start:stop]
        if self._decimal == ",":
            rows = [row.replace(".", "!").replace(",", ".") for row in rows]
        try:
            values = np.loadtxt(
                rows, delimiter=UNIT_SEPARATOR, usecols=indices, comments=None, ndmin=2
            )
            if np.isfinite(values).all():
                return values
        except ValueError:
            pass
        # Cell by cell is slower, but it reads typographic digits and can say what is wrong.
        split = enumerate((row.split(UNIT_SEPARATOR) for row in self._rows[start:stop]), start)
        return np.array([[self._number(n, i, row[i]) for i in indices] for n, row in split])

    def _number(self, row: int, index: int, cell: str) -> float:
        value = cells.number(cell, self._decimal)
        if value is not None and np.isfinite(value):
            return value
        if not cell.strip():
            raise self.error(row, index, "the cell is empty. Fill it in, or remove the row.")
        hint = ""
        if re.search(r"\d[.,\s']\d", cell[:100]):
            hint = f" Use {self._decimal!r} for decimals throughout, and no thousands mark or unit."
        raise self.error(row, index, f"{cell.strip()[:40]!r} is not a finite number.{hint}")

    @cached_property
    def _decimal(self) -> str:
        """The decimal mark, as shown by any number in which it cannot be marking thousands."""
        if self._given_decimal:
            return self._given_decimal
        doubtful = None
        for mark in ".,":
            pattern = re.compile(
                rf"(?:^|\x1f) *([-+−]?\d*[{mark}]\d+(?:[eE][-+]?\d+)?) *(?=\x1f|$)"
            )
            for n, row in enumerate(self._rows):
                for match in pattern.finditer(row) if mark in row else ():
                    usual = mark == ("," if self._separator == ";" else ".")
                    if usual or not re.fullmatch(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}", match[1]):
                        return mark
                    doubtful = doubtful or (n, row.count("\x1f", 0, match.end()), match[1])
        if doubtful:
            n, index, cell = doubtful
            raise self.error(
                n,
                index,
                f"{cell!r} may have a decimal mark or a thousands mark. Remove the thousands "
                f"marks, or write one number with a fourth decimal, as {cell}0.",
            )
        return "."


def _lines(text: TextIO) -> Iterator[str]:
    while line := text.readline(LONGEST_LINE + 1):
        if len(line) > LONGEST_LINE:
            raise InputError(f"a line is longer than the limit of {LONGEST_LINE:,} characters")
        if "\0" in line or UNIT_SEPARATOR in line:
            raise InputError("it holds control characters, such as NUL. Save it as CSV UTF-8.")
        yield line


def _without_gaps(lines: Iterator[str]) -> Iterator[str]:
    """In a single column, only its quotation marks tell an empty cell from an empty row."""
    for number, line in enumerate(lines, 1):
        if line.strip() == '""':
            raise InputError(f"line {number}: the cell is empty. Fill it in, or remove the row.")
        yield line


def _rows(text: Iterator[str], found: layout.Layout) -> tuple[list[int], list[str]]:
    """Each row that is not empty, as one string: a string per cell would take 20 times the room."""
    width = len(found.columns)
    most = min(MOST_ROWS, MOST_CELLS // width)
    lines: list[int] = []
    rows: list[str] = []
    line = found.start + 1
    for first in text:
        # Most lines need no parser.
        if '"' not in first and first.count(found.separator) == width - 1:
            joined, length = first.removesuffix("\n").replace(found.separator, UNIT_SEPARATOR), 1
        else:
            joined, length = _parsed(chain([first], text), found, line)
        if joined.strip():
            if len(rows) == most:
                raise InputError(f"the limit is {MOST_ROWS:,} rows and {MOST_CELLS:,} cells")
            lines.append(line)
            rows.append(joined)
        line += length
    if not rows:
        raise InputError("there are no rows below the header")
    return lines, rows


def _parsed(text: Iterator[str], found: layout.Layout, line: int) -> tuple[str, int]:
    """The row that starts on this `line`, and how many lines it takes."""
    reader = csv.reader(text, delimiter=found.separator, skipinitialspace=True)
    try:
        row = next(reader)
    except csv.Error as error:
        raise InputError(f"line {line}: {error}. Is a quotation mark left open?") from None
    joined, width = UNIT_SEPARATOR.join(row), len(found.columns)
    if joined.strip():
        if len(row) < width or "".join(row[width:]).strip():
            cause = "Is the file cut short?" if len(row) < width else "Is one unquoted?"
            raise InputError(f"line {line} has {len(row)} cells, not {width}. {cause}")
        if joined.endswith("\n") or joined.partition("\n")[2].count(found.separator) > 1:
            raise InputError(f"line {line} opens a quotation mark that it does not close")
    return joined.replace("\n", " "), reader.line_num
