"""Names for the NumPy array types that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[Any]
"""float32 or float64. A signal has the shape `(chips or 1, batch, n)`."""

type Ints = NDArray[Any]
type Bools = NDArray[np.bool_]

type Count = Any
"""An `int` while every chip has the same count, and otherwise an integer array, `(chips,)`."""
