"""Pick stored patterns out of clutter, whatever the overall intensity."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.task import Metric

from ..memory import Memory, patterns
from .cleaning import LEAST_CUES
from .standard import Standard, per_chip

COSINE = Metric(
    "cosine", "cosine with the stored pattern", higher_is_better=True, failed=0.0, most=1.0
)


class Contrast(Standard):
    """Separate groups of units, or the user's rows, each scaled to a peak of 1.

    A cue adds uniform clutter up to that peak, and has any intensity over a tenfold range.
    The trivial method hands each cue back unchanged.
    """

    inference = "the settling of one cue"
    metrics = (COSINE,)

    def __init__(self, paradigm: type[Memory], data: Dataset | None, seed: int) -> None:
        quick = {"dt": 0.2, "max_steps": 40, "exposure": 0.5, "epochs": 20}
        super().__init__(paradigm, quick | {"learning_rate": 1.0, "cue": "start"})
        rng = np.random.default_rng(seed)
        if data is None:
            rows = 1.0 * (rng.permutation(24) % 4 == np.arange(4)[:, None])
        else:
            rows, self.credit = (
                patterns(data.X, data.name, "non-negative", paradigm())[0],
                data.credit,
            )
            if not rows.any(axis=1).all():
                raise InputError(f"row {rows.any(axis=1).argmin()} of {data.name} is all zeros")
        self.patterns = rows / rows.max(axis=1, keepdims=True)
        self.answers = np.tile(self.patterns, (-(-LEAST_CUES // len(rows)), 1))
        intensity = 1.5 * 10 ** rng.uniform(-1, 0, (len(self.answers), 1))
        self.cues = intensity * (self.answers + rng.random(self.answers.shape))
        self.title = (
            f"{len(rows)} patterns of {rows.shape[1]} units, picked out of {len(self.cues)} "
            "cluttered cues whose intensity varies tenfold"
        )

    def fit(self, model: Any) -> None:
        model.fit(self.patterns)

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        cosines = self._cosines(per_chip(model, model.predict(self.cues)).astype(np.float64))
        cosines[np.isnan(cosines).any(axis=1)] = np.nan
        return {"cosine": cosines}

    def trivial(self, metric: str) -> float:
        return float(self._cosines(self.cues).mean())

    def _cosines(self, found: Floats) -> Floats:
        lengths = np.linalg.norm(found, axis=-1) * np.linalg.norm(self.answers, axis=-1)
        cosines: Floats = (found * self.answers).sum(axis=-1) / np.where(lengths == 0, 1, lengths)
        return cosines
