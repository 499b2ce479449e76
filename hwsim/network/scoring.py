"""The task of an imported network: the user's own rows, unscaled."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.data.splitting import split
from hwsim.errors import InputError, at
from hwsim.network.model import Model
from hwsim.network.task import ACCURACY, NMSE, Task

SPARE_SHARE, MOST_SPARE_ROWS = 0.2, 1000
"""What is set aside to calibrate on, where nothing else is named."""


class Scoring(Task):
    """Score the `test` rows if some are named, and otherwise all the rows that are not spare.

    Ranges come from the `calibration` rows, from the main rows if `test` rows are named, or else
    from spare ones. Fine-tuning uses the same rows, and prefers the main ones.
    """

    inference = "the answer to one row"
    by_row = ("X_test", "y_test")

    def __init__(self, paradigm: type[Model], data: Dataset | None, seed: int) -> None:
        if data is None or data.y is None:
            raise InputError("an imported network is scored on [data], with labels or targets")
        whole = data.y.size == len(data.y) and data.y.dtype.kind != "f"
        self.paradigm, self.credit, self.shape = paradigm, data.credit, data.shape
        self.name = data.name
        self.metrics = (ACCURACY, NMSE) if whole else (NMSE,)
        if data.test is not None or data.calibration is None:
            share = min(SPARE_SHARE, MOST_SPARE_ROWS / len(data.X))
            rest, held = split(data, seed, stratified=False, share=share)
            taught, scored = (held, rest) if data.test is None else (rest, held)
        else:
            taught, scored = data.calibration, data
        self.X, self.y = taught.X, taught.y
        self.X_test, self.y_test = scored.X, np.asarray(scored.y)
        self.X_calibration = taught.X if data.calibration is None else data.calibration.X
        if data.calibration is None and len(taught.X) > MOST_SPARE_ROWS:
            rows = np.random.default_rng(seed).permutation(len(taught.X))[:MOST_SPARE_ROWS]
            self.X_calibration = taught.X[rows]
        self.title = f"{data.name}: {len(self.X_test):,} rows to test on"
        if self.X_calibration is not self.X_test:
            self.title += f", {len(self.X_calibration):,} to calibrate on"

    def model(self, parameters: Mapping[str, Any]) -> Any:
        return self.paradigm.create(parameters)

    def fit(self, model: Any) -> None:
        if model.aware_of is None and model.hardware is None:
            model.load()
            with at(self.name):
                model._inputs(self._shaped(self.X_test[:1]))
        elif self.y is None:
            raise InputError("fine-tuning needs labelled rows apart from the test: name `test` too")
        else:
            model.fit(self._shaped(self.X), self.y)

    def calibration(self) -> Any:
        return self._shaped(self.X_calibration)

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        scores, x, rows = {}, self._shaped(self.X_test), len(self.X_test)
        if "accuracy" in metrics:
            with at(self.name):
                labels = model.head_.indices(self.y_test)
            chosen = model.choices(x).reshape(-1, rows)
            scores["accuracy"] = np.where(
                (chosen < 0).all(axis=1)[:, None], np.nan, chosen == labels
            )
        if "nmse" in metrics:
            if self.y_test.size != rows * model.head_.size:
                raise InputError(f"nmse needs a target for each of the {model.head_.size} outputs")
            scores["nmse"] = self._errors(
                model.decision_function(x).reshape(-1, rows, model.head_.size)
            )
        return scores

    def trivial(self, metric: str) -> float:
        if metric == "nmse":
            return 1.0
        return float(np.unique(self.y_test, return_counts=True)[1].max() / len(self.y_test))

    def _shaped(self, rows: Floats) -> Floats:
        """Rows as their file had them, so that a network can refuse axes in another order."""
        return rows if self.shape is None else rows.reshape(-1, *self.shape)

    def _errors(self, outputs: Floats) -> Floats:
        if self.y_test.dtype.kind not in "biuf":
            raise InputError("nmse needs numbers as targets, and these are text")
        targets = self.y_test.reshape(outputs.shape[1:]).astype(np.float64)
        if not np.ptp(targets, axis=0).all():
            raise InputError("a target never varies in the test rows, so nmse has no scale")
        errors: Floats = (np.square(outputs - targets) / targets.var(axis=0)).mean(axis=2)
        errors[~np.isfinite(errors).all(axis=1)] = np.nan
        return errors
