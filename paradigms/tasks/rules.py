"""Follow a control curve with fuzzy rules."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.data.splitting import split
from hwsim.errors import InputError
from hwsim.network.task import NMSE

from ..memory import Memory, patterns
from .pairs import diverged
from .standard import Standard, per_chip

RULES, POINTS = 9, 33


def triangles(centres: Floats, points: Floats, half_width: float) -> Floats:
    """A triangular fuzzy set about each centre, sampled at the points."""
    sets: Floats = np.maximum(1 - np.abs(points - centres[:, None]) / half_width, 0)
    return sets


def centroids(sets: Floats, points: Floats) -> Floats:
    """The centre of each fuzzy set, or NaN if it is empty."""
    with np.errstate(invalid="ignore"):
        centres: Floats = sets @ points / sets.sum(axis=-1, dtype=np.float64)
    return centres


class Rules(Standard):
    """Predict one number, y, as the centroid of the rules' answers.

    If X is one column, a rule covers each ninth of its range. Otherwise each training row is a
    fuzzy set, and makes a rule. The trivial method gives the training mean, and so does a cue that
    fires no rule.
    """

    inference = "the rules' answer to one row"
    metrics = (NMSE,)

    def __init__(self, paradigm: type[Memory], data: Dataset | None, seed: int) -> None:
        super().__init__(paradigm)
        if data is None:
            error = np.random.default_rng(seed).uniform(-1, 1, (240, 1))
            data = Dataset("a saturating control curve", error, -np.tanh(3 * error[:, 0]))
        train, test = split(data, seed, stratified=False)
        y, self.targets = _targets(train), _targets(test)
        self.mean, self.credit = y.mean(), data.credit
        if train.X.shape[1] == 1:
            self.keys, y, self.cues = _cover(train.X[:, 0], y, test.X[:, 0])
        else:
            self.keys, self.cues = (
                patterns(part.X, data.name, "fuzzy", paradigm())[0] for part in (train, test)
            )
        half_width = np.ptp(_targets(train)) / (RULES - 1)
        self.points = np.linspace(y.min() - half_width, y.max() + half_width, POINTS)
        self.values = triangles(y, self.points, half_width)
        self.title = f"{data.name}: {len(self.keys)} rules, tested on {len(self.cues)} inputs"

    def fit(self, model: Any) -> None:
        model.fit(self.keys, self.values)

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        sets = per_chip(model, model.predict(self.cues))
        crisp = np.nan_to_num(centroids(sets, self.points), nan=self.mean)
        return {"nmse": np.where(diverged(sets), np.nan, self._errors(crisp))}

    def trivial(self, metric: str) -> float:
        return float(self._errors(self.mean).mean())

    def _errors(self, crisp: Floats) -> Floats:
        errors: Floats = (crisp - self.targets) ** 2 / self.targets.var()
        return errors


def _targets(data: Dataset) -> Floats:
    if data.y is None or data.y.size != len(data.X) or data.y.dtype.kind not in "biuf":
        raise InputError(f"fuzzy rules need one number to predict for each row of {data.name}")
    y = data.y.astype(np.float64).ravel()
    if not np.ptp(y):
        raise InputError(f"the target of {data.name} never varies, so there is nothing to predict")
    return y


def _cover(x: Floats, y: Floats, tests: Floats) -> tuple[Floats, Floats, Floats]:
    """Sets that cover the range of `x`, the mean `y` under each, and a narrow set for each test."""
    if not (span := np.ptp(x)):
        raise InputError("the input never varies, so no rule can tell its values apart")
    centres, points = (np.linspace(x.min(), x.max(), n) for n in (RULES, POINTS))
    fits = triangles(centres, x, span / (RULES - 1))
    used = fits.any(axis=1)
    keys = triangles(centres[used], points, span / (RULES - 1))
    cues = triangles(tests.clip(x.min(), x.max()), points, span / (POINTS - 1))
    return keys, fits[used] @ y / fits[used].sum(axis=1), cues / cues.max(axis=1, keepdims=True)
