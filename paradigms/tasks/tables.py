"""Tasks on a table of rows: classification and regression."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.data import Dataset, load
from hwsim.data.splitting import split
from hwsim.errors import InputError
from hwsim.network.model import Model
from hwsim.network.task import ACCURACY, NMSE

from .standard import Standard, per_chip


class Table(Standard):
    """Rows to train on and rows to test on. By default they are the digits.

    Each feature is scaled so that its training rows span 0 to 1. The digits' pixels share one
    scale. With `clip`, test rows are kept within 0 to 1 too.
    """

    inference = "the answer to one row"
    stratified = True

    def __init__(
        self,
        paradigm: type[Model],
        data: Dataset | None,
        seed: int,
        defaults: Mapping[str, Any] | None = None,
        clip: bool = False,
    ) -> None:
        super().__init__(paradigm, defaults)
        data = data or load("digits")
        train, test = split(data, seed, self.stratified)
        axis = None if data.name == "digits" else 0
        low, span = train.X.min(axis), np.ptp(train.X, axis)

        def scaled(rows: Floats) -> Floats:
            unit: Floats = (rows - low) / np.where(span > 0, span, 1)
            return unit.clip(0, 1) if clip else unit

        self.X, self.y = scaled(train.X), train.y
        self.X_test, self.y_test = scaled(test.X), test.y
        self.X_calibration = data.calibration and scaled(data.calibration.X)
        self.name, self.credit = data.name, data.credit
        self.title = (
            f"{data.name}: {len(self.X):,} rows to train on, {len(self.X_test):,} to test on"
        )

    def fit(self, model: Any) -> None:
        model.fit(self.X, self.y)

    def calibration(self) -> Any:
        return self.X_calibration

    def answers(self) -> tuple[Any, Any]:
        """The labels of the training rows and of the test rows."""
        if self.y is None or self.y_test is None:
            raise InputError(
                f"{self.name} has no labels, which {self.paradigm.__name__} needs. "
                "Say where they are with label."
            )
        return self.y, self.y_test


class Classification(Table):
    """Label the test rows. The trivial method always gives the commonest training label."""

    metrics = (ACCURACY,)
    by_row: tuple[str, ...] = ("X_test", "y_test")

    def fit(self, model: Any) -> None:
        labels = self.answers()[0]
        if labels.size > len(labels):
            raise InputError(
                f"{self.name} has {labels[0].size} labels for each row. "
                "Give one: of one-hot rows, their argmax."
            )
        model.fit(self.X, labels)

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        chosen = per_chip(model, model.choices(self.X_test))
        right = ((model.classes_[chosen] == self.y_test) & (chosen >= 0)).astype(np.float64)
        right[(chosen < 0).all(axis=1)] = np.nan
        return {"accuracy": right}

    def trivial(self, metric: str) -> float:
        train, test = self.answers()
        labels, counts = np.unique(train, return_counts=True)
        return float(np.mean(test == labels[counts.argmax()]))


class Regression(Table):
    """Predict the test rows' targets, which are standardised by the training rows.

    The error is relative to the test targets' variance. The trivial method gives the training mean.
    """

    metrics = (NMSE,)
    by_row = ("X_test", "y_test")
    stratified = False

    def fit(self, model: Any) -> None:
        model.fit(self.X, self._standardised()[0])

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        return {"nmse": self._errors(per_chip(model, model.predict(self.X_test)))}

    def trivial(self, metric: str) -> float:
        return float(self._errors(np.zeros((1, 1, 1))).mean())

    def _standardised(self) -> tuple[Floats, Floats]:
        if any(y.dtype.kind not in "biuf" for y in self.answers()):
            raise InputError(f"{self.name} has text labels; {self.paradigm.__name__} needs numbers")
        train, test = (np.asarray(y, np.float64).reshape(len(y), -1) for y in self.answers())
        if not (np.ptp(train, axis=0).all() and np.ptp(test, axis=0).all()):
            raise InputError(
                f"a target of {self.name} never varies, so there is nothing to predict"
            )
        mean, spread = train.mean(axis=0), train.std(axis=0)
        return (train - mean) / spread, (test - mean) / spread

    def _errors(self, outputs: Floats) -> Floats:
        targets = self._standardised()[1]
        errors: Floats = ((outputs - targets) ** 2 / targets.var(axis=0)).mean(axis=2)
        errors[~np.isfinite(errors).all(axis=1)] = np.nan
        return errors
