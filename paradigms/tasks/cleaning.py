"""Recall stored bipolar patterns from cues with some bits flipped."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.network.model import Model
from hwsim.network.task import Metric

from ..memory import patterns
from .standard import Standard, per_chip

OVERLAP = Metric(
    "overlap", "overlap with the stored pattern", higher_is_better=True, failed=-1.0, most=1.0
)
EXACT = Metric(
    "exact_recall", "share of cues recalled exactly", higher_is_better=True, failed=0.0, most=1.0
)
LEAST_CUES = 40


def corrupt(rows: Floats, share: float, rng: np.random.Generator) -> Floats:
    """`rows`, each with exactly this share of its signs flipped, and at least one."""
    flips = np.arange(rows.shape[1]) < max(1, round(share * rows.shape[1]))
    return np.where(rng.permuted(np.broadcast_to(flips, rows.shape), axis=1), -rows, rows)


class Cleaning(Standard):
    """Random patterns, or the user's rows. The trivial method hands each cue back unchanged."""

    inference = "the recall of one cue, until it settles"
    metrics = (OVERLAP, EXACT)

    def __init__(
        self,
        paradigm: type[Model],
        data: Dataset | None,
        seed: int,
        units: int,
        stored: int,
        flipped: float,
        defaults: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(paradigm, defaults)
        rng = np.random.default_rng(seed)
        if data is None:
            self.patterns = rng.choice([-1.0, 1.0], (stored, units))
        else:
            self.patterns = patterns(data.X, data.name, "bipolar", paradigm())[0]
            self.credit = data.credit
        self.answers = np.tile(self.patterns, (-(-LEAST_CUES // len(self.patterns)), 1))
        self.cues = corrupt(self.answers, flipped, rng)
        stored, units = self.patterns.shape
        self.title = (
            f"{stored} patterns of {units} bits, recalled from {len(self.cues)} cues "
            f"with {np.sum(self.cues[0] != self.answers[0])} bits flipped"
        )

    def fit(self, model: Any) -> None:
        model.fit(self.patterns)

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        return self._scores(per_chip(model, model.predict(self.cues)))

    def trivial(self, metric: str) -> float:
        return float(self._scores(self.cues[None])[metric].mean())

    def _scores(self, states: Floats) -> dict[str, Floats]:
        agreement = np.sign(states) * self.answers
        overlap = agreement.mean(axis=2, dtype=np.float64)
        exact = (agreement == 1).all(axis=2) + 0 * overlap
        return {"overlap": overlap, "exact_recall": exact}
