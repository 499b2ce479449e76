"""Tasks for Adalines: identifying a filter, and an exclusive or.

These rules learn fastest from inputs of mean 0, so each feature is standardised.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hwsim.data import Dataset
from hwsim.network.model import Model

from .tables import Classification, Regression, Table


class Identification(Regression):
    """Learn an unknown filter of 16 taps from its response to white noise, heard at 20 dB SNR."""

    def __init__(self, paradigm: type[Model], data: Dataset | None, seed: int) -> None:
        rng = np.random.default_rng(seed)
        taps = rng.standard_normal(16) * 0.85 ** np.arange(16)
        x = sliding_window_view(rng.standard_normal(1215), len(taps))[:, ::-1]
        y = x @ (taps / np.linalg.norm(taps)) + 0.1 * rng.standard_normal(len(x))
        defaults = None if data else {"epochs": 1}
        super().__init__(paradigm, data or Dataset("an unknown filter", x, y), seed, defaults)
        _standardise(self)


class Quadrants(Classification):
    """Four clouds at the corners of a square. Opposite corners share a class."""

    def __init__(self, paradigm: type[Model], data: Dataset | None, seed: int) -> None:
        rng = np.random.default_rng(seed)
        corners = rng.choice([-1, 1], (450, 2))
        x, y = corners + 0.25 * rng.standard_normal(corners.shape), corners.prod(axis=1)
        defaults = None if data else {"epochs": 6}
        super().__init__(paradigm, data or Dataset("a noisy exclusive or", x, y), seed, defaults)
        _standardise(self)


def _standardise(task: Table) -> None:
    mean, spread = task.X.mean(axis=0), task.X.std(axis=0)
    spread = np.where(spread > 0, spread, 1)
    task.X, task.X_test = (task.X - mean) / spread, (task.X_test - mean) / spread
    if task.X_calibration is not None:
        task.X_calibration = (task.X_calibration - mean) / spread
