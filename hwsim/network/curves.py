"""The threshold functions that imported networks use, beyond those of the paradigms."""

from dataclasses import dataclass

import numpy as np

from hwsim.arrays import Floats
from hwsim.network.storage import storable
from hwsim.substrate.thresholds import Logistic, Tanh, Threshold


@storable
@dataclass(frozen=True)
class Clip(Threshold):
    """`gain * u + offset`, held between `low` and `high` where they are given."""

    low: float | None = None
    high: float | None = None
    gain: float = 1.0
    offset: float = 0.0

    def __call__(self, u: Floats) -> Floats:
        plain = self.gain == 1 and self.offset == 0
        return np.clip(u if plain else self.gain * u + self.offset, self.low, self.high)

    def slope(self, u: Floats, y: Floats) -> Floats:
        inside = (y != self.low) & (y != self.high)
        slope: Floats = np.where(inside, y.dtype.type(self.gain), 0)
        return slope


@storable
@dataclass(frozen=True)
class LeakyRectifier(Threshold):
    """`u`, or `leak * u` where it is negative."""

    leak: float = 0.01

    def __call__(self, u: Floats) -> Floats:
        return np.where(u < 0, self.leak * u, u)

    def slope(self, u: Floats, y: Floats) -> Floats:
        slope: Floats = np.where(u < 0, y.dtype.type(self.leak), 1)
        return slope


@storable
@dataclass(frozen=True)
class ExponentialLinear(Threshold):
    """`gain * u`, or `gain * depth * (exp(u) - 1)` where `u` is negative."""

    depth: float = 1.0
    gain: float = 1.0

    def __call__(self, u: Floats) -> Floats:
        return self.gain * np.where(u < 0, self.depth * np.expm1(np.minimum(u, 0)), u)

    def slope(self, u: Floats, y: Floats) -> Floats:
        return np.where(u < 0, y + self.gain * self.depth, self.gain)


@storable
@dataclass(frozen=True)
class Softplus(Threshold):
    """`log(1 + exp(u))`."""

    def __call__(self, u: Floats) -> Floats:
        y: Floats = np.logaddexp(u, 0)
        return y

    def slope(self, u: Floats, y: Floats) -> Floats:
        return Logistic()(u)


@storable
@dataclass(frozen=True)
class Exponential(Threshold):
    """`exp(u)`."""

    def __call__(self, u: Floats) -> Floats:
        return np.exp(u)

    def slope(self, u: Floats, y: Floats) -> Floats:
        return y


@storable
@dataclass(frozen=True)
class ErrorFunction(Threshold):
    """`erf(u)`."""

    def __call__(self, u: Floats) -> Floats:
        from scipy.special import erf

        y: Floats = erf(u)
        return y

    def slope(self, u: Floats, y: Floats) -> Floats:
        slope: Floats = 2 / np.pi**0.5 * np.exp(-u * u)
        return slope


@storable
@dataclass(frozen=True)
class HardSwish(Threshold):
    """`u * clip(u / 6 + 1/2, 0, 1)`."""

    def __call__(self, u: Floats) -> Floats:
        y: Floats = u * np.clip(u / 6 + 0.5, 0, 1)
        return y

    def slope(self, u: Floats, y: Floats) -> Floats:
        return np.where(np.abs(u) < 3, u / 3 + 0.5, u > 0)


@storable
@dataclass(frozen=True)
class GaussianErrorLinear(Threshold):
    """`u` times the normal distribution function of `u`, or its `approximate` form in tanh."""

    approximate: bool = False

    def __call__(self, u: Floats) -> Floats:
        gate, inner, _ = self._parts(u)
        y: Floats = 0.5 * u * (1 + gate(inner))
        return y

    def slope(self, u: Floats, y: Floats) -> Floats:
        gate, inner, rate = self._parts(u)
        slope: Floats = 0.5 * (1 + gate(inner) + u * gate.derivative(inner) * rate)
        return slope

    def _parts(self, u: Floats) -> tuple[Threshold, Floats, Floats | float]:
        """The gate, its argument, and that argument's derivative."""
        if not self.approximate:
            return ErrorFunction(), 0.5**0.5 * u, 0.5**0.5
        gain, cubic = (2 / np.pi) ** 0.5, 0.044715 * u * u
        return Tanh(), gain * u * (1 + cubic), gain * (1 + 3 * cubic)
