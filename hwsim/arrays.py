"""Names for the NumPy array types that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
"""float32 or float64. A signal has the shape `(chips or 1, batch, n)`."""

Ints: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]

Count: TypeAlias = Any
"""An `int` while every chip has the same count, and otherwise an integer array, `(chips,)`."""
