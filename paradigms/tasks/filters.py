"""The task of a plain filter: how faithfully hardware runs it, and what becomes of its response."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Model
from hwsim.network.task import Metric

from ..fir_filter import LEVEL
from .series import past_and_future
from .standard import Standard, per_chip

NOISE_STEPS = 4096
_FLOOR = 1e-15  # a ratio of amplitudes, 300 dB, below which float64 resolves nothing


def _decibels_below(power: Floats) -> Floats:
    level: Floats = -10 * np.log10(np.maximum(power, _FLOOR**2))
    return level


SQNR = Metric("sqnr_db", "signal-to-noise ratio (dB)", True, -np.inf, _decibels_below)
RIPPLE = Metric("ripple_db", "pass-band ripple (dB)", False, np.inf)
STOPBAND = Metric("stopband_db", "stop-band attenuation (dB)", True, -np.inf)


class Response(NamedTuple):
    """A filter's gain against frequency."""

    frequency: Floats
    gain_db: Floats
    """(chips, frequencies), as measured through the hardware."""
    ideal_db: Floats
    unit: str


class Filtering(Standard):
    """Filter white noise, or the user's signal, and compare the result with the exact one.

    - `sqnr_db`: the exact output's power over that of the error, whatever its cause.
    - `ripple_db`: the highest gain in the pass bands over the lowest.
    - `stopband_db`: the mean gain in the pass bands over the highest in the stop bands.

    The trivial method passes nothing for `sqnr_db`, and everything for the other two.
    """

    inference = "one step of the signal"
    by_vector = True
    metrics = (SQNR, RIPPLE, STOPBAND)
    ordered = True

    def __init__(self, paradigm: type[Model], data: Dataset | None, seed: int) -> None:
        super().__init__(paradigm)
        self.seed = seed
        self.signals = None if data is None else past_and_future(data)
        self.title = f"{NOISE_STEPS:,} steps of white noise, 1 dB below full scale"
        if self.signals is not None:
            past, future = self.signals
            self.title = f"{past.name}: {len(future.X):,} steps of the signal"
            self.credit = past.credit
            if past.y is not None:
                raise InputError(f"{past.name} has labels, and a filter takes only a signal")

    def fit(self, model: Any) -> None:
        model.fit(None if self.signals is None else self.signals[0].X)

    def calibration(self) -> Any:
        named = self.signals and self.signals[0].calibration
        return named.X if named else None

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        # The signal goes first, so that it meets the same noise whatever else is measured.
        scores = {"sqnr_db": self._errors(model)} if "sqnr_db" in metrics else {}
        if {"ripple_db", "stopband_db"}.isdisjoint(metrics):
            return scores
        taps = per_chip(model, model.impulse_response())
        passed = _gains(taps, model, "passband")
        if "ripple_db" in metrics:
            scores["ripple_db"] = _ratio_db(passed.max(axis=1), passed.min(axis=1))
        if "stopband_db" in metrics:
            stopped = _gains(taps, model, "stopband")
            scores["stopband_db"] = _ratio_db(passed.mean(axis=1), stopped.max(axis=1))
        return scores

    def trivial(self, metric: str) -> float:
        return 0.0

    def response(self, model: Any, points: int = 513) -> Response:
        """The gain of every chip, from 0 to the Nyquist frequency."""
        frequency = np.linspace(0, 0.5, points)
        measured, ideal = (
            -_decibels_below(_gain(taps, frequency) ** 2)
            for taps in (per_chip(model, model.impulse_response()), model.taps_)
        )
        unit = "share of the Nyquist frequency" if model.sample_rate == 2 else "Hz"
        return Response(frequency * model.sample_rate, measured, ideal, unit)

    def _errors(self, model: Any) -> Floats:
        if self.signals is None:
            rng = np.random.default_rng([3, self.seed])
            signal = rng.uniform(-LEVEL, LEVEL, NOISE_STEPS) * model.amplitude_
        else:
            signal = self.signals[1].X[:, 0]
        exact = np.convolve(signal, model.taps_)[: len(signal)]
        if not exact.any():
            raise InputError("the filter's exact output on the test signal is all zeros")
        errors: Floats = (per_chip(model, model.predict(signal)) - exact) ** 2 / np.mean(exact**2)
        errors[~np.isfinite(errors).all(axis=1)] = np.nan
        return errors


def _gain(taps: Floats, cycles: Floats) -> Floats:
    """|H| at frequencies in cycles per step, by Horner's rule, which needs no table of phases."""
    gain: Floats = np.abs(np.polynomial.polynomial.polyval(np.exp(-2j * np.pi * cycles), taps.T))
    return gain


def _ratio_db(high: Floats, low: Floats) -> Floats:
    """One case for each chip. A chip that passes nothing has failed."""
    ratio = np.where(high > 0, high, np.nan) / np.maximum(low, _FLOOR * high + 1e-300)
    level: Floats = 20 * np.log10(ratio)[:, None]
    return level


def _gains(taps: Floats, model: Any, name: str) -> Floats:
    """(chips, n): the gain all over the `passband` or `stopband`, its very edges included."""
    size = max(4096, 32 * taps.shape[1])
    cycles, on_grid = np.fft.rfftfreq(size), np.abs(np.fft.rfft(taps, size))
    if (given := model.edges(name)) is None:
        return on_grid[:, _found_band(np.abs(np.fft.rfft(model.taps_, size)), name)]
    edges = np.array(given) / model.sample_rate
    inside = ((edges[:, :1] <= cycles) & (cycles <= edges[:, 1:])).any(axis=0)
    return np.hstack([on_grid[:, inside], _gain(taps, edges.ravel())])


def _found_band(ideal: Floats, name: str) -> Bools:
    """Where the gain is above or below half of its peak, less the slopes at either end.

    A pass band runs between its outermost crests, and a stop band between its outermost nulls.
    A pass band with one crest runs to where it has fallen by 3 dB.
    """
    passing = name == "passband"
    height = ideal if passing else -ideal
    mirrored = np.pad(height, 1, mode="reflect")
    crests = (height >= mirrored[:-2]) & (height >= mirrored[2:])
    candidates = np.flatnonzero((ideal >= ideal.max() / 2) == passing)
    band = np.zeros(len(ideal), bool)
    for run in np.split(candidates, np.flatnonzero(np.diff(candidates) > 1) + 1):
        if len(ends := run[crests[run]]) > 1:
            last = run[-1] if run[-1] == len(ideal) - 1 else ends[-1]
            band[0 if run[0] == 0 else ends[0] : last + 1] = True
        elif passing:
            band[run] = ideal[run] >= ideal[run].max() / 2**0.5
    if not band.any():
        raise InputError(f"{name}: these taps show none, so give its edges as [low, high]")
    return band
