"""Phase-change memory: programming noise, drift and accumulated 1/f noise.

The statistical model of Nandakumar et al. (ICECS 2019) and Joshi et al. (Nat. Commun. 11, 2473,
2020), fitted on an array of a million devices. The constants are those of aihwkit 1.1.0.

Populations spend most of their time here, so the arithmetic works in place. NumPy has vector code
for `exp` and `log` on every processor, and for `exp2`, `log2` and powers only on some.
"""

from collections.abc import Mapping
from math import isclose, log
from typing import ClassVar

import numpy as np

from hwsim.analog.cells.cell import Cell, Evidence, Spread, die_factor, like
from hwsim.analog.selection import Selection
from hwsim.arrays import Floats
from hwsim.engines.pieces import in_pieces

FITTED_G_MAX_S = 25e-6
FIRST_READ_S = 20.0
LAST_READ_S = 1e5
"""Joshi et al. followed their devices for about a day."""
READ_PULSE_S = 250e-9


class PCM(Cell):
    """Phase-change memory. Its per-read noise grows as the square root of the conductance."""

    drift_spread: Spread = 0.0
    """Die-to-die spread of the drift exponent: the standard deviation of its logarithm."""

    TUNING: ClassVar[Mapping[str, tuple[str, ...]]] = {"drift": ("drift_spread",)}
    OBSERVED: ClassVar[str | None] = "1/f noise"
    NOISY: ClassVar[bool] = True

    @property
    def evidence(self) -> Evidence:
        stretched = not isclose(self.g_max, FITTED_G_MAX_S)
        return Evidence((FIRST_READ_S, LAST_READ_S), (0.0, FITTED_G_MAX_S), stretched)

    def program(self, target: Floats, dice: Selection) -> Floats:
        return _program(dice.normal("program"), target, self.expected_error(target))

    def drift(
        self, written: Floats, target: Floats, age_s: Floats | float, dice: Selection
    ) -> Floats:
        """`g(t) = g(t0) (t / t0)^-nu`."""
        exponent = dice.keep("exponent", lambda: self.drift_exponent(target, dice))
        log_ratio = like(np.log(FIRST_READ_S / age_s), written)
        return _drift(np.empty_like(exponent), written, exponent, log_ratio)

    def observe(
        self, held: Floats, written: Floats, age_s: Floats | float, dice: Selection
    ) -> Floats:
        """Add the 1/f noise that has built up since the write."""
        strength = dice.keep(
            "flicker", lambda: _flicker_strength(np.empty_like(written), written, self.g_max)
        )
        growth = np.sqrt(np.log((age_s + READ_PULSE_S) / (2 * READ_PULSE_S)))
        draws = dice.normal_at("flicker", age_s)
        return _flicker(draws, strength, like(growth, draws), held)

    def expected_error(self, target: Floats) -> Floats:
        """The standard deviation of programming: `0.26348 + 1.9650 u - 1.1731 u²` µS."""
        unit = 1e-6 * self.g_max / FITTED_G_MAX_S
        error = target * (-1.1731 * unit / self.g_max**2)
        error += 1.9650 * unit / self.g_max
        error *= target
        error += 0.26348 * unit
        return error

    def drift_exponent(self, target: Floats, dice: Selection) -> Floats:
        """Cells near the amorphous state drift fastest, and least predictably."""
        log_u = target / self.g_max
        np.log(log_u.clip(1e-7, np.inf, out=log_u), out=log_u)
        spread = (-0.0125 * log_u - 0.0059).clip(0.008, 0.045)
        mean = (-0.0155 * log_u + 0.0244).clip(0.049, 0.1)
        die = die_factor(self.drift_spread, dice, "drift")
        return _exponent(dice.normal("drift"), mean, spread, die)

    def read_variance(self, conductance: Floats) -> Floats:
        return (self.read_noise**2 * self.g_max) * conductance


@in_pieces
def _program(draws: Floats, target: Floats, error: Floats) -> None:
    draws *= error
    draws += target
    draws.clip(0, np.inf, out=draws)


@in_pieces
def _exponent(draws: Floats, mean: Floats, spread: Floats, die: Floats | float) -> None:
    draws *= spread
    draws += mean
    draws *= die
    np.abs(draws, out=draws)


@in_pieces
def _drift(out: Floats, written: Floats, exponent: Floats, log_ratio: Floats) -> None:
    np.multiply(exponent, log_ratio, out=out)
    np.exp(out, out=out)
    out *= written


@in_pieces
def _flicker_strength(out: Floats, written: Floats, g_max: float) -> None:
    """`Q = min(0.0088 / u^0.65, 0.2)`."""
    written.clip(g_max * (0.0088 / 0.2) ** (1 / 0.65), np.inf, out=out)
    np.log(out, out=out)
    out *= -0.65
    out += log(0.0088 * g_max**0.65)
    np.exp(out, out=out)


@in_pieces
def _flicker(draws: Floats, strength: Floats, growth: Floats, held: Floats) -> None:
    draws *= strength
    draws *= growth
    draws += 1
    draws *= held
    draws.clip(0, np.inf, out=draws)
