"""Infer hidden concepts from the others, with a map that was learned from their history."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.task import ACCURACY

from ..memory import Memory, patterns
from .pairs import diverged
from .standard import Standard, per_chip


class WhatIf(Standard):
    """Concepts that follow or oppose four slowly changing causes, or the user's rows in order.

    The first two thirds are the history. In each later row half the concepts are clamped, and the
    rest start off and are inferred. The trivial method gives each its commonest past state.
    """

    inference = "the settling of one scenario"
    metrics = (ACCURACY,)
    ordered = True

    def __init__(
        self, paradigm: type[Memory], data: Dataset | None, seed: int, defaults: Mapping[str, Any]
    ) -> None:
        super().__init__(paradigm, defaults)
        rng = np.random.default_rng(seed)
        if data is None:
            causes = np.cumsum(rng.random((300, 4)) < 0.12, axis=0)
            concept = np.arange(32)
            data = Dataset("a made-up history", 1.0 * ((causes[:, concept // 8] + concept) % 2))
        rows = patterns(data.X, data.name, "fuzzy", paradigm())[0]
        if len(rows) < 3 or rows.shape[1] < 2:
            raise InputError(f"{data.name} needs at least 3 rows and 2 concepts")
        if data.test is None:
            self.history, later = np.split(rows, [2 * len(rows) // 3])
        else:
            self.history = rows
            later = patterns(data.test.X, data.test.name, "fuzzy", paradigm(), rows.shape[1])[0]
        n = rows.shape[1]
        self.clamped = rng.permuted(np.broadcast_to(np.arange(n) < n / 2, later.shape), axis=1)
        self.cues, self.answers, self.credit = later * self.clamped, later > 0.5, data.credit
        self.title = (
            f"{data.name}: {n} concepts over {len(self.history)} steps, "
            f"then half of them inferred in each of {len(later)} more"
        )

    def fit(self, model: Any) -> None:
        model.fit(self.history)

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        states = per_chip(model, model.predict(self.cues, self.clamped))
        return {"accuracy": np.where(diverged(states), np.nan, self._right(states))}

    def trivial(self, metric: str) -> float:
        return float(self._right((self.history > 0.5).mean(axis=0)).mean())

    def _right(self, states: Floats) -> Floats:
        share: Floats = ((states > 0.5) == self.answers).mean(axis=-1, where=~self.clamped)
        return share
