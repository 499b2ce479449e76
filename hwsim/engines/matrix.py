"""Weights that an engine may keep, and change, on its device."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hwsim.arrays import Floats

ALIGNMENT = 128  # bytes: the widest OpenCL type, and what CPU runtimes need to share memory


def empty(shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
    """Like `np.empty`, but aligned so that a CPU device works on it in place."""
    size = prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % ALIGNMENT)


class Resident(dict[Any, Any]):
    """What an engine keeps on its devices. Copies and pickles are empty, and fill up again."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Resident, ()


class Matrix:
    """A stack of matrices, (chips or 1, rows, columns), on the host, the device or both.

    `resident` holds whatever the OpenCL engine has made of the values. A kernel that changes them
    sets `fetch` and `shape`, and the host copy is brought up to date when it is next asked for.
    """

    __slots__ = ("_host", "dtype", "fetch", "resident", "shape")

    def __init__(self, values: Floats) -> None:
        self.replace(values)

    def replace(self, values: Floats) -> None:
        """Take `values`, without copying them, and drop what the device holds."""
        self._host = values
        self.shape: tuple[int, ...] = values.shape
        self.dtype = values.dtype
        self.resident = Resident()
        self.fetch: Callable[[], Floats] | None = None

    @property
    def host(self) -> Floats:
        """The current values. Call `replace` after changing them."""
        if self.fetch is not None:
            self._host, self.fetch = self.fetch(), None
        return self._host

    def __reduce__(self) -> tuple[Any, ...]:
        return Matrix, (self.host,)
