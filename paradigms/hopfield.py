"""The discrete autocorrelator, or Hopfield network."""

from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.network.model import Facts
from hwsim.network.parameters import Size
from hwsim.network.task import Task
from hwsim.substrate.settling import settle

from .memory import Memory
from .recall import SETTLED, UNFINISHED, Recall, ended
from .tasks.cleaning import Cleaning


class Hopfield(Memory):
    """Bipolar patterns as the minima of an energy, `E = -½ x W xᵀ`.

    Encode: `W = Σ a⊗a`, with a zero diagonal.
    Recall: one unit at a time in random order, `x_i <- sign((xW)_i)`, unchanged on a tie, until a
    sweep changes nothing. A cue may hold 0 where a unit is unknown.

    J. J. Hopfield, "Neural networks and physical systems with emergent collective computational
    abilities", PNAS 79, 1982.

    >>> Hopfield().fit([[1, 1, 1, -1, -1, -1]]).predict([1, -1, 1, -1, -1, -1]).tolist()
    [1.0, 1.0, 1.0, -1.0, -1.0, -1.0]
    """

    max_sweeps: Size = 100
    """The most times that recall visits each unit."""

    FACTS = Facts(
        "Discrete autocorrelator",
        "Amari 1972, Hopfield 1982",
        "unsupervised",
        "feedback",
        "recall of corrupted patterns",
    )
    PATTERNS, CUES = "bipolar", "ternary"
    HEADROOM = 1.0

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Cleaning(cls, data, seed, units=100, stored=11, flipped=0.25)

    def _start(self, keys: Floats, values: Floats) -> None:
        units = keys.shape[2]
        self._array("weights", np.zeros((units, units)), mask=~np.eye(units, dtype=bool))

    def _learn(self, keys: Floats, values: Floats) -> None:
        self.cores_["weights"].update(keys, keys, 1.0)

    def _recall(self, cues: Floats) -> Recall:
        end = settle(self.cores_["weights"], cues, self.entropy_, self.max_sweeps)
        return ended(end.state, np.where(end.settled, SETTLED, UNFINISHED), end.sweeps)

    def _exercise(self, x: Floats) -> Any:
        # Sums are largest at the stored patterns, so one pass shows their range.
        return self.cores_["weights"].forward(x)
