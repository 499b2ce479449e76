"""Replay a stored cycle of bipolar frames from a corrupted one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.network.model import Model

from .cleaning import Cleaning
from .standard import per_chip

_MOST_STEPS = 32


class Replay(Cleaning):
    """Random frames, or the user's rows in order. Each cue is scored over the lap that follows it.

    The trivial method repeats the cue.
    """

    inference = "the replay of one lap from a cue"

    def __init__(self, paradigm: type[Model], data: Dataset | None, seed: int) -> None:
        super().__init__(paradigm, data, seed, units=100, stored=10, flipped=0.2)
        length, units = self.patterns.shape
        self.steps = min(length, _MOST_STEPS)
        due = np.arange(len(self.cues))[:, None] + np.arange(1, self.steps + 1)
        self.answers = self.patterns[due % length].reshape(len(self.cues), -1)
        self.title = (
            f"a cycle of {length} frames of {units} bits, replayed for {self.steps} steps "
            f"from {len(self.cues)} corrupted frames"
        )

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        frames = per_chip(model, model.replay(self.cues, self.steps))
        return self._scores(frames.reshape(len(frames), len(self.cues), -1))

    def trivial(self, metric: str) -> float:
        return float(self._scores(np.tile(self.cues, self.steps)[None])[metric].mean())
