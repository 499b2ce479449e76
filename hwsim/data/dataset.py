"""Data as a task receives it."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from hwsim.arrays import Floats


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table, a set of patterns or a time series. `hwsim.data.load(name)` gives a bundled one."""

    name: str
    X: Floats
    """(rows, features) float64, finite and unscaled. In a series, a row is a time step."""
    y: NDArray[Any] | None = None
    """One label or target per row, as numbers or as text."""
    test: Dataset | None = None
    """Rows to score on. Without them, a task splits the rows above by its seed."""
    calibration: Dataset | None = None
    """Rows to set ranges from. Without them, the ranges recorded in training serve."""
    credit: str = ""
    shape: tuple[int, ...] | None = None
    """The shape that one row had in its file, such as (1, 28, 28), if it had several axes."""
    features: tuple[str, ...] | None = None
    """The headings of the columns of `X`, if they had any."""
