"""Make a data set of a user's table or arrays."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwsim.arrays import Floats
from hwsim.data import cells
from hwsim.data.arrays import finite, is_array_file, read_array
from hwsim.data.dataset import Dataset
from hwsim.data.tables import Table, read_table
from hwsim.errors import InputError

_MISSING = {"nan", "na", "n/a", "#n/a", "null", "?"}


def read(
    path: str | PathLike[str],
    label: str | int | PathLike[str] | None = None,
    features: Sequence[str] | None = None,
    decimal: str | None = None,
) -> Dataset:
    """Read a CSV table, an `.npz` with `X` and `y`, or an `.npy` array.

    Parameters
    ----------
    label
        In a table, the name of the column that holds labels or targets. For arrays, the number of
        a column of `X`, the name of an array in the `.npz`, or the path of another `.npy` file.
    features
        The columns of a table to use, in this order. By default, all but the label.
    decimal
        A table's decimal mark, where its numbers do not show it.
    """
    file = Path(path)
    if not is_array_file(file):
        if not isinstance(label, str | None):
            raise InputError(f"{file}: label must be the name of a column, not {label!r}")
        return _from_table(file, label, features, decimal)
    if features is not None:
        raise InputError(f"{file}: features names columns of a table, and arrays have no names")
    return _from_arrays(file, label)


def read_taps(path: str | PathLike[str]) -> Floats:
    """The taps of one filter, (delays,), from one row or one column of numbers."""
    if is_array_file(path):
        taps = finite(np.asarray(read_array(path, "taps")), str(path))
    else:
        table = read_table(path)
        columns = list(range(len(table.columns)))
        if len(table) > 1 and all(table.columns):  # columns of remarks hold no taps
            columns = [i for i in columns if any(map(cells.meant_as_number, table.text(i, True)))]
        if len(columns) == 2 and len(table) > 1 and _numbers_the_rows(table, columns[0]):
            columns = columns[1:]
        taps = table.numbers(columns)
    if taps.size != max(taps.shape):
        raise InputError(f"{path}: expected one row or one column of taps, not {taps.shape}")
    return taps.ravel()


def _from_table(
    file: Path, label: str | None, features: Sequence[str] | None, decimal: str | None
) -> Dataset:
    # The label alone finds the header, so that a misspelt feature is an error of its own.
    table = read_table(file, [label] if label else list(features or ())[:1], decimal)
    target = table.index(label) if label else None
    if features is not None:
        columns = [table.index(name) for name in features]
        if target in columns:
            raise InputError(f"{file}: the label {label!r} cannot also be a feature")
    else:
        columns = [i for i in range(len(table.columns)) if i != target]
        if columns[:1] == [0] and not table.columns[0] and any(table.columns):
            del columns[0]  # pandas and R save their row numbers or names under no heading
        if (
            label is None
            and len(columns) > 1
            and not cells.meant_as_number(table.text(columns[-1])[0])
        ):
            raise table.error(
                0, columns[-1], "this is text. If these are labels, name them in label."
            )
        if not columns:
            raise InputError(f"{file}: there is no column of features beside the label")
        if len(columns) > 1 and len(table) >= 10 and _numbers_the_rows(table, columns[0]):
            raise InputError(
                f"{file}: column {table.columns[columns[0]] or 1!r} only numbers the rows. "
                "Remove it, or list the columns to use in features."
            )
    names = tuple(table.columns[i] for i in columns)
    y = None if target is None else _labels(table, target)
    return Dataset(file.name, table.numbers(columns), y, features=names if all(names) else None)


def _numbers_the_rows(table: Table, column: int) -> bool:
    steps = np.diff(table.numbers(column))
    return bool((steps == 1).all())


def _labels(table: Table, column: int) -> NDArray[Any]:
    """Numbers if most cells are numbers, so that a damaged one is not taken for a class."""
    text = table.text(column)
    distinct, first, counts = np.unique(text.astype(str), return_index=True, return_counts=True)
    numeric = [any(cells.number(one, mark) is not None for mark in ".,") for one in distinct]
    if counts[numeric].sum() > 0.9 * len(text):
        return _whole_if_possible(table.numbers(column))
    seen: dict[str, str] = {}
    for index in np.argsort(-counts, kind="stable"):
        name, row = str(distinct[index]), int(first[index])
        if name.casefold() in _MISSING:
            raise table.error(row, column, f"{name!r} marks a missing label. Remove the row.")
        # Single letters in two cases are classes of their own in handwriting.
        key = cells.plain(name).casefold().rstrip(".") if len(name) > 1 else name
        if seen.setdefault(key, name) != name:
            raise table.error(
                row, column, f"{name!r} is {seen[key]!r} elsewhere. Spell it one way."
            )
    return text.astype(str)


def _whole_if_possible(y: Floats) -> NDArray[Any]:
    return y.astype(np.int64) if (np.abs(y) < 2**53).all() and (y == np.rint(y)).all() else y


def _from_arrays(file: Path, label: str | int | PathLike[str] | None) -> Dataset:
    X = finite(np.asarray(read_array(file, "X")), f"{file}: X")
    shape = X.shape[1:] if X.ndim > 2 else None
    X, y = X.reshape(len(X), -1), None
    if isinstance(label, int):
        if shape or not -X.shape[1] <= label < X.shape[1] or X.shape[1] < 2:
            raise InputError(f"{file}: label {label} is not a spare column of X")
        X, y = np.delete(X, label, axis=1), X[:, label]
    elif label is not None and is_array_file(label):
        y = read_array(label, "y")
    elif file.suffix.lower() == ".npz":
        y = read_array(file, str(label or "y"), required=label is not None)
    elif label is not None:
        raise InputError(f"{file}: label must be a column's number or an .npy file, not {label!r}")
    if y is not None:
        y = y[:, 0] if list(y.shape[1:]) == [1] else y
        if y.shape[:1] != X.shape[:1]:
            raise InputError(f"{file}: X has {len(X)} rows, but y has the shape {y.shape}")
        if y.dtype.kind == "S":
            y = np.strings.decode(y, "utf-8", "replace")
        elif y.dtype.kind != "U":
            y = _whole_if_possible(finite(y, f"{file}: y"))
    return Dataset(file.name, X, y, shape=shape)
