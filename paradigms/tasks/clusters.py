"""Tasks for networks that group rows without being told their labels."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hwsim.arrays import Floats, Ints
from hwsim.data import Dataset, load
from hwsim.data.splitting import split
from hwsim.errors import InputError
from hwsim.network.model import Model
from hwsim.network.task import ACCURACY, Metric

from ..resonance import ChipsFailedWarning
from .standard import per_chip
from .tables import Classification

DISTORTION = Metric(
    "distortion", "normalised squared distance", higher_is_better=False, failed=np.inf
)


class Grouping(Classification):
    """Place the test rows in clusters that were found among the training rows.

    `distortion` is the squared distance from a test row to the centre of its cluster, over that to
    the mean of all training rows. `accuracy`, if the rows have labels, names each cluster after
    its commonest training label. The trivial method has one cluster.
    """

    inference = "the placing of one row in a cluster"
    by_vector = True
    by_row = ()
    metrics: Any

    def fit(self, model: Any) -> None:
        model.fit(self.X)

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        test = per_chip(model, model.predict(self.X_test))
        scores = {metric: np.empty(test.shape) for metric in metrics}
        train, centres = self._known(model, metrics)
        for chip, chosen in enumerate(test):
            if "accuracy" in metrics:
                scores["accuracy"][chip] = self._right(train[chip], chosen)
            if "distortion" in metrics:
                found = self._means(train[chip], chosen) if centres is None else centres[chip]
                scores["distortion"][chip] = self._distortion(found, chosen)
        for values in scores.values():
            values[self._failed(model, test)] = np.nan
        return scores

    def trivial(self, metric: str) -> float:
        return 1.0 if metric == "distortion" else super().trivial(metric)

    def _known(self, model: Any, metrics: Sequence[str]) -> tuple[Any, Any]:
        """Each chip's clusters of the training rows, and its centres if it has its own."""
        return per_chip(model, model.predict(self.X)), None

    def _failed(self, model: Any, test: Ints) -> Any:
        return (test < 0).all(axis=1)

    def _right(self, train: Ints, test: Ints) -> Any:
        labels, answers = self.answers()
        names, indices = np.unique(labels, return_inverse=True)
        # The last row is for -1, no cluster. It, and any cluster without members, is always wrong.
        votes = np.zeros((max(train.max(), test.max()) + 2, len(names)))
        np.add.at(votes, (train, indices), train >= 0)
        return (names[votes.argmax(axis=1)][test] == answers) & votes[test].any(axis=1)

    def _means(self, train: Ints, test: Ints) -> Floats:
        """The mean of each cluster's training rows, or of all of them if it has none."""
        mean, clusters = self.X.mean(axis=0), max(train.max(), test.max()) + 2
        sums = np.zeros((clusters, len(mean)))
        np.add.at(sums, train, self.X - mean)
        members = np.bincount(train % clusters, minlength=clusters)
        centres: Floats = mean + sums / np.maximum(members, 1)[:, None]
        return centres

    def _distortion(self, centres: Floats, test: Ints) -> Floats:
        mean = self.X.mean(axis=0)
        if not (spread := np.square(self.X_test - mean).sum(axis=1).mean()):
            raise InputError(f"the rows of {self.name} are all alike, so there is nothing to group")
        nearest = np.where(test[:, None] < 0, mean, centres[test])
        distances: Floats = np.square(self.X_test - nearest).sum(axis=1) / spread
        return distances


class Quantisation(Grouping):
    """The centres are the network's own prototypes, as each chip holds them."""

    def __init__(
        self,
        paradigm: type[Model],
        data: Dataset | None,
        seed: int,
        defaults: Mapping[str, Any] | None,
    ) -> None:
        super().__init__(paradigm, data, seed, defaults)
        self.metrics = (DISTORTION,) if self.y is None else (DISTORTION, ACCURACY)

    def _known(self, model: Any, metrics: Sequence[str]) -> tuple[Any, Any]:
        train = super()._known(model, metrics)[0] if "accuracy" in metrics else None
        return train, per_chip(model, model.prototypes())


class Categories(Grouping):
    """For adaptive resonance, which takes the user's rows unscaled.

    By default the rows are 300 digits to learn and 300 to test, with pixels from 0 to 1.
    `for_digits` holds the parameters that suit digits.
    """

    ROWS = 300
    failure = "because it runs out of categories: raise categories, or lower vigilance"

    def __init__(
        self,
        paradigm: type[Model],
        data: Dataset | None,
        seed: int,
        for_digits: Mapping[str, Any],
    ) -> None:
        defaults = dict(for_digits)
        if data is None:
            train, test = split(load("digits"), seed)
            data = replace(_first(train, self.ROWS), test=_first(test, self.ROWS))
        else:
            defaults["categories"] = 1024  # for all the digits
        super().__init__(paradigm, data, seed, defaults if data.name == "digits" else None)
        if data.name != "digits":
            self.X, self.X_test = (part.X for part in split(data, seed))
            self.X_calibration = data.calibration and data.calibration.X
        self.metrics = (DISTORTION,) if self.y is None else (ACCURACY, DISTORTION)

    def fit(self, model: Any) -> None:
        with warnings.catch_warnings(action="ignore", category=ChipsFailedWarning):
            model.fit(self.X)  # `measure` reports them

    def _failed(self, model: Any, test: Ints) -> Any:
        return per_chip(model, model.failed())


def _first(data: Dataset, rows: int) -> Dataset:
    return replace(data, X=data.X[:rows], y=None if data.y is None else data.y[:rows])
