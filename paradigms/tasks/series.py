"""Tasks on a time series: predict its next step, or a target that goes with each step."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hwsim.arrays import Floats
from hwsim.data import Dataset, load
from hwsim.data.splitting import TEST_SHARE
from hwsim.errors import InputError
from hwsim.network.model import Model
from hwsim.network.task import NMSE

from .standard import Standard, per_chip

LEAST_STEPS = 12
_USUAL_SPLITS = {"laser": (1000, 2000), "sunspots": (221, 256)}
"""Where training ends, and where testing does."""


def past_and_future(data: Dataset) -> tuple[Dataset, Dataset]:
    """The steps to train on and to test on: the data's own test series, or the last third."""
    if data.test is not None:
        return replace(data, test=None), data.test
    if len(data.X) < LEAST_STEPS:
        raise InputError(f"{data.name} has {len(data.X)} steps; a series needs {LEAST_STEPS}")
    usual = data.name in _USUAL_SPLITS and len(data.X) == len(load(data.name).X)
    cut, end = _USUAL_SPLITS[data.name] if usual else (round(len(data.X) * (1 - TEST_SHARE)), None)
    past, future = (
        replace(data, X=data.X[steps], y=None if data.y is None else data.y[steps])
        for steps in (slice(cut), slice(cut, end))
    )
    return past, future


def sunspot_table(lags: int = 12) -> Dataset:
    """Each year's sunspot number beside the `lags` before it: to 1920, and 1921 to 1955 to test."""
    data, (cut, end) = load("sunspots"), _USUAL_SPLITS["sunspots"]
    rows = sliding_window_view(data.X[:end, 0], lags + 1)
    train, test = (replace(data, X=r[:, :-1], y=r[:, -1]) for r in np.split(rows, [cut - lags]))
    return replace(train, test=test)


class Prediction(Standard):
    """One-step prediction, by default of the Santa Fe laser. With labels, those are the targets.

    Inputs and targets are standardised by the training steps. The network runs on through the
    end of the training steps into the test steps, unless those are a series of their own. The error
    is relative to the test targets' variance. The trivial method repeats the last value, or gives
    the labels' mean.
    """

    inference = "one step of the series"
    by_vector = True
    metrics = (NMSE,)
    ordered = True

    def __init__(self, paradigm: type[Model], data: Dataset | None) -> None:
        super().__init__(paradigm)
        data = data or load("laser")
        past, future = past_and_future(data)
        self.credit, self._continues = data.credit, data.test is None
        self.title = (
            f"{data.name}: {'one-step prediction, with ' if data.y is None else ''}"
            f"{len(past.X):,} steps to train on and {len(future.X):,} to test on"
        )
        self.X, self.X_test = _standardised(past.X, past.X), _standardised(future.X, past.X)
        self.X_calibration = data.calibration and _standardised(data.calibration.X, past.X)
        self.y = None
        if past.y is None or future.y is None:
            self.targets = self.X_test if self._continues else self.X_test[1:]
        elif past.y.dtype.kind in "biuf" and future.y.dtype.kind in "biuf":
            self.y, self.targets = _standardised(past.y, past.y), _standardised(future.y, past.y)
        else:
            raise InputError(f"{data.name} has text labels; {paradigm.__name__} needs numbers")
        if len(self.targets) < 2 or not np.ptp(self.targets, axis=0).all():
            raise InputError(f"a target of {data.name} never varies in the test steps")

    def fit(self, model: Any) -> None:
        model.fit(self.X, self.y)

    def calibration(self) -> Any:
        return self.X_calibration

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        return {"nmse": self._errors(per_chip(model, model.predict(self._shown(model.history))))}

    def trivial(self, metric: str) -> float:
        guess = self._shown(0) if self.y is None else np.zeros_like(self.targets)
        return float(self._errors(guess[None]).mean())

    def _shown(self, history: int) -> Floats:
        """The inputs whose last outputs are scored, with as much before them as is remembered."""
        lead = self.X[-(history + 1) :] if self._continues else self.X[:0]
        steps = np.concatenate([lead, self.X_test])
        return steps[:-1] if self.y is None else steps

    def _errors(self, outputs: Floats) -> Floats:
        squares = np.square(outputs[:, -len(self.targets) :] - self.targets)
        errors: Floats = (squares / self.targets.var(axis=0)).mean(axis=2)
        errors[~np.isfinite(errors).all(axis=1)] = np.nan
        return errors


def _standardised(values: Floats, by: Floats) -> Floats:
    values, by = (np.asarray(v, np.float64).reshape(len(v), -1) for v in (values, by))
    spread = np.where(np.ptp(by, axis=0) > 0, by.std(axis=0), 1)
    standard: Floats = (values - by.mean(axis=0)) / spread
    return standard
