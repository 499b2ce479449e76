"""Threshold functions and their derivatives. Each keeps its input's float type, and NaN."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hwsim.arrays import Floats
from hwsim.errors import unknown


@dataclass(frozen=True)
class Threshold:
    """A threshold function, `y = f(u)`. Subclasses add parameters and a derivative."""

    def __call__(self, u: Floats) -> Floats:
        raise NotImplementedError

    def slope(self, u: Floats, y: Floats) -> Floats:
        """`f'(u)`, given also `y = f(u)`, from which it is often quicker."""
        raise NotImplementedError

    def derivative(self, u: Floats) -> Floats:
        """`f'(u)`."""
        return self.slope(u, self(u))


@dataclass(frozen=True)
class Linear(Threshold):
    """`gain * u`."""

    gain: float = 1.0

    def __call__(self, u: Floats) -> Floats:
        return u if self.gain == 1 else self.gain * u

    def slope(self, u: Floats, y: Floats) -> Floats:
        return np.full_like(y, self.gain)


@dataclass(frozen=True)
class Ramp(Threshold):
    """`u` clipped to ±`limit`."""

    limit: float = 1.0

    def __call__(self, u: Floats) -> Floats:
        return np.clip(u, -self.limit, self.limit)

    def slope(self, u: Floats, y: Floats) -> Floats:
        return (np.abs(u) < self.limit).astype(y.dtype)


@dataclass(frozen=True)
class Step(Threshold):
    """`high` where `u > 0`, and otherwise `low`."""

    high: float = 1.0
    low: float = 0.0

    def __call__(self, u: Floats) -> Floats:
        return np.where(u > 0, self.high, np.where(u <= 0, self.low, u))

    def slope(self, u: Floats, y: Floats) -> Floats:
        return np.zeros_like(y)


@dataclass(frozen=True)
class Logistic(Threshold):
    """`1 / (1 + exp(-u))`."""

    def __call__(self, u: Floats) -> Floats:
        # This form cannot overflow, and NumPy's tanh is vectorised where SciPy's expit is not.
        y: Floats = np.tanh(0.5 * u)
        y += 1
        y *= 0.5
        return y

    def slope(self, u: Floats, y: Floats) -> Floats:
        slope: Floats = y * (1 - y)
        return slope


@dataclass(frozen=True)
class Tanh(Threshold):
    """`tanh(u)`."""

    def __call__(self, u: Floats) -> Floats:
        return np.tanh(u)

    def slope(self, u: Floats, y: Floats) -> Floats:
        return 1 - y * y


@dataclass(frozen=True)
class RatioOfSquares(Threshold):
    """`u² / (1 + u²)` where `u > 0`, and otherwise 0: the augmented ratio of squares."""

    def __call__(self, u: Floats) -> Floats:
        square = np.maximum(u, 0) ** 2
        y: Floats = square / (1 + square)
        return y

    def slope(self, u: Floats, y: Floats) -> Floats:
        slope: Floats = 2 * np.maximum(u, 0) * (1 - y) ** 2
        return slope


@dataclass(frozen=True)
class Rectifier(Threshold):
    """`max(u, 0)`."""

    def __call__(self, u: Floats) -> Floats:
        return np.maximum(u, 0)

    def slope(self, u: Floats, y: Floats) -> Floats:
        return (u > 0).astype(y.dtype)


type Curve = Callable[[Floats], Floats]

THRESHOLDS: dict[str, Threshold] = {
    "linear": Linear(),
    "ramp": Ramp(),
    "step": Step(),
    "logistic": Logistic(),
    "tanh": Tanh(),
    "ratio-of-squares": RatioOfSquares(),
    "relu": Rectifier(),
}


def threshold(name: str | Threshold) -> Threshold:
    """The threshold function of this name."""
    if isinstance(name, Threshold):
        return name
    if not isinstance(name, str) or name not in THRESHOLDS:
        raise unknown("activation", name, THRESHOLDS)
    return THRESHOLDS[name]
