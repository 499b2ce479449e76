"""Read a user's `.npy` and `.npz` files, without ever unpickling."""

import math
import zipfile
import zlib
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from hwsim.arrays import Floats
from hwsim.data.tables import MOST_CELLS, existing
from hwsim.errors import InputError, unknown

MOST_BYTES = 2**30
"""Of one array, once it is decompressed."""

_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error)


def is_array_file(path: str | PathLike[str]) -> bool:
    return Path(path).suffix.lower() in (".npy", ".npz")


def read_array(
    path: str | PathLike[str], name: str = "X", required: bool = True
) -> NDArray[Any] | None:
    """The array in an `.npy` file, or the one in an `.npz` that has this name in any case."""
    file = existing(path, 2 * MOST_BYTES)
    try:
        if file.suffix.lower() == ".npy":
            with file.open("rb") as stream:
                return _read(stream)
        with zipfile.ZipFile(file) as archive:
            members = {member.removesuffix(".npy"): member for member in archive.namelist()}
            alike = [key for key in members if key.casefold() == name.casefold()]
            if name in members or len(alike) == 1:
                with archive.open(members[name if name in members else alike[0]]) as stream:
                    return _read(stream)
            if required:
                raise unknown("array", name, list(members)[:50])
            return None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except _DAMAGE as error:
        raise InputError(
            f"{file}: this is not a whole NumPy file ({str(error)[:100]}). Save it again."
        ) from None


def finite(values: NDArray[Any], what: str) -> Floats:
    """`values` as float64. The error for one that is not finite gives its row and column."""
    if values.dtype.kind not in "biuf":
        raise InputError(f"{what} must hold real numbers, not {values.dtype.name}")
    if values.size == 0 or values.ndim == 0:
        raise InputError(f"{what} has the shape {values.shape}, so it has no rows")
    good = np.isfinite(values).reshape(len(values), -1)
    if not good.all():
        row, column = divmod(int(good.argmin()), good.shape[1])
        raise InputError(
            f"{what}: row {row}, column {column} (counting from 0) is "
            f"{values[row].flat[column]}. Fill it in, or remove the row."
        )
    return values.astype(np.float64, copy=False)


def _read(stream: IO[bytes]) -> NDArray[Any]:
    """The header says how large the array is before any room is made for it."""
    formats = np.lib.format
    old = formats.read_magic(stream) == (1, 0)
    shape, _, dtype = (formats.read_array_header_1_0 if old else formats.read_array_header_2_0)(
        stream
    )
    if dtype.hasobject:
        raise InputError(
            "it holds Python objects, which are not safe to load. "
            "Save text with .astype(str), and numbers with .astype(float)."
        )
    if math.prod(shape) > min(MOST_CELLS, MOST_BYTES // max(dtype.itemsize, 1)):
        raise InputError(
            f"an array of shape {shape} is past the limit of {MOST_CELLS:,} values "
            f"or {MOST_BYTES:,} bytes"
        )
    stream.seek(0)
    return formats.read_array(stream, allow_pickle=False)
