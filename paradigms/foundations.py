"""The threshold functions, and the Lyapunov functions of the three stability theorems.

In each theorem a unit follows `ẋ = a(x)[b(x) + signals from the others]`, with `a >= 0` and a
non-decreasing signal function S, and V never rises. Each V is built on

    G(x) = -Σ_i ∫₀^{x_i} b_i(u) S'(u) du,    by default with b(u) = -leak u + inputs.

States are (units,) or (batch, units) with weights (rows, columns), or (chips, batch, units) with
weights (chips, rows, columns). There is one V for each state, and it is NaN where the state is.

M. A. Cohen and S. Grossberg, IEEE Trans. SMC 13, 1983; B. Kosko, Applied Optics 26, 1987.

>>> float(cohen_grossberg([1.0, -1.0], [[0, 2], [2, 0]], signal="linear"))
3.0
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.substrate import checks
from hwsim.substrate.thresholds import (
    Curve,
    Linear,
    Logistic,
    Ramp,
    RatioOfSquares,
    Rectifier,
    Step,
    Tanh,
    Threshold,
    threshold,
)

__all__ = [
    "Linear",
    "Logistic",
    "Ramp",
    "RatioOfSquares",
    "Step",
    "Tanh",
    "Threshold",
    "adaptive_bam",
    "cohen_grossberg",
    "cohen_grossberg_kosko",
    "quadratic_energy",
    "threshold",
]


def quadratic_energy(x: ArrayLike, weights: ArrayLike) -> Floats:
    """`E = -½ x W xᵀ`: the energy of the Hopfield network and of the brain-state-in-a-box."""
    x, weights, _ = _fields(x, weights, x)
    energy: Floats = -0.5 * _coupling(x, weights, x)
    return energy


def cohen_grossberg(
    x: ArrayLike,
    weights: ArrayLike,
    inputs: ArrayLike = 0.0,
    signal: str | Curve = "tanh",
    leak: float = 1.0,
    b: Curve | None = None,
) -> Floats:
    """`V = G(x) - ½ S W Sᵀ`, for `ẋ = a(x)[b(x) + S(x)W]` with W fixed and symmetric.

    A function `b` takes the place of `-leak x`, and then `signal` must be a smooth `Threshold`.
    """
    x, weights, _ = _fields(x, weights, x)
    curve = _curve(signal)
    energy: Floats = _potential(x, inputs, curve, leak, b) + quadratic_energy(curve(x), weights)
    return energy


def cohen_grossberg_kosko(
    x: ArrayLike,
    weights: ArrayLike,
    inputs: ArrayLike = 0.0,
    signal: str | Curve = "tanh",
    leak: float = 1.0,
    b: Curve | None = None,
) -> Floats:
    """`V = G(x) - ½ S W Sᵀ + ¼ Σw²`, for the same units while `Ẇ = -W + S⊗S`."""
    energy: Floats = cohen_grossberg(x, weights, inputs, signal, leak, b) + _squares(weights) / 4
    return energy


def adaptive_bam(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike,
    inputs: tuple[ArrayLike, ArrayLike] = (0.0, 0.0),
    signal: str | Curve = "tanh",
    leak: float = 1.0,
    b: Curve | None = None,
) -> Floats:
    """`V = G(x) + G(y) - S(x) W S(y)ᵀ + ½ Σw²`, for two fields while `Ẇ = -W + S(x)⊗S(y)`.

    `inputs` are those of x and those of y.
    """
    x, weights, y = _fields(x, weights, y)
    curve = _curve(signal)
    if not isinstance(inputs, tuple | list) or len(inputs) != 2:
        raise InputError("inputs must be a pair: those of x, and those of y")
    own = _potential(x, inputs[0], curve, leak, b) + _potential(y, inputs[1], curve, leak, b)
    energy: Floats = own - _coupling(curve(x), weights, curve(y)) + _squares(weights) / 2
    return energy


def _curve(signal: str | Curve) -> Curve:
    return signal if callable(signal) else threshold(signal)


def _fields(x: Any, weights: Any, y: Any) -> tuple[Floats, Floats, Floats]:
    try:
        x, weights, y = (np.asarray(values, np.float64) for values in (x, weights, y))
    except (TypeError, ValueError) as error:
        raise InputError(f"states and weights must be arrays of numbers: {error}") from None
    if not (x.ndim and y.ndim and weights.shape[-2:] == (x.shape[-1], y.shape[-1])):
        raise InputError(
            f"weights of shape {weights.shape} cannot join states of shapes {x.shape} and {y.shape}"
        )
    if weights.ndim > 2 and 2 in (x.ndim, y.ndim) and len(weights) > 1:
        raise InputError("with weights for each chip, give states as (chips or 1, batch, units)")
    if weights.ndim > 2:
        x, y = np.array(x, ndmin=3), np.array(y, ndmin=3)
    return x, weights, y


def _coupling(x: Floats, weights: Floats, y: Floats) -> Any:
    return ((x @ weights) * y).sum(axis=-1)


def _squares(weights: ArrayLike) -> Any:
    total = (np.asarray(weights, np.float64) ** 2).sum(axis=(-2, -1))
    return total[..., None] if total.ndim else total


def _potential(x: Floats, inputs: ArrayLike, curve: Curve, leak: float, b: Curve | None) -> Any:
    """G. For the default b it is integrated by parts, so S needs no derivative."""
    inputs, leak = checks.numbers(inputs, "inputs"), checks.scalar(leak, "leak")
    if inputs.shape[-1:] not in ((), x.shape[-1:]):
        raise InputError(f"inputs have the shape {inputs.shape}, for {x.shape[-1]} units")
    signals = curve(x)
    if b is None:
        own = leak * (x * signals - _integral(curve, x))
    elif leak != 1:
        raise InputError("give leak or b, not both")
    elif not isinstance(curve, Threshold) or isinstance(curve, Step):
        raise InputError("with a function b, signal must be a threshold function with a derivative")
    else:
        own = -_integral(lambda u: b(u) * curve.derivative(u), x)
    return (own - inputs * (signals - curve(np.zeros(1)))).sum(axis=-1)


def _integral(curve: Curve, x: Floats) -> Any:
    """`∫₀^x curve(u) du`."""
    match curve:
        case Linear() | Rectifier():
            return x * curve(x) / 2
        case Ramp():
            return curve(x) * (x - curve(x) / 2)
        case Step():
            return x * curve(x)
        case Logistic():
            return np.logaddexp(0, x) - np.log(2)
        case Tanh():
            return np.logaddexp(x, -x) - np.log(2)
        case RatioOfSquares():
            return np.maximum(x, 0) - np.arctan(np.maximum(x, 0))
    from scipy.integrate import quad_vec

    def along(t: float, /) -> Any:
        return curve(t * np.where(np.isfinite(x), x, 0))

    mean: Any = quad_vec(along, 0, 1, epsabs=1e-13, epsrel=1e-13)[0]
    return x * mean
