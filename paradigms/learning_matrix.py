"""Steinbuch's learning matrix."""

from typing import Literal

import numpy as np

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Facts
from hwsim.network.task import Task
from hwsim.substrate.periphery import sign, winner

from .memory import Memory
from .recall import Recall, ended
from .tasks.pairs import SparsePairs


class LearningMatrix(Memory):
    """Sparse binary pairs, stored in switches that are only ever closed.

    Encode: `W <- min(1, W + a⊗b)`.
    Recall: `b_j = 1` where `(aW)_j >= |a|`, the number of ones in the cue; an empty cue recalls
    nothing. The comparators sit at `|a| - ½`, halfway between two sums that can occur.

    K. Steinbuch, "Die Lernmatrix", Kybernetik 1, 1961; D. J. Willshaw, O. P. Buneman and
    H. C. Longuet-Higgins, "Non-holographic associative memory", Nature 222, 1969.

    >>> memory = LearningMatrix().fit([[1, 1, 0, 0], [0, 1, 1, 0]], [[1, 0, 1], [0, 1, 1]])
    >>> memory.predict([0, 1, 1, 0]).tolist()
    [0.0, 1.0, 1.0]
    """

    readout: Literal["threshold", "winner"] = "threshold"
    """With `"winner"`, only the largest sum gives a 1: Steinbuch's classifier, for a one-hot b."""

    FACTS = Facts(
        "Learning matrix",
        "Steinbuch 1961",
        "unsupervised",
        "feedforward",
        "recall of sparse binary pairs",
    )
    PATTERNS = CUES = "binary"
    PAIRS = True

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return SparsePairs(cls, data, seed)

    def _start(self, keys: Floats, values: Floats) -> None:
        if self.bound not in (None, 1):
            raise InputError(f"bound: a learning matrix saturates at 1, not at {self.bound}")
        self._array("weights", np.zeros((keys.shape[2], values.shape[2])), bound=1.0)

    def _learn(self, keys: Floats, values: Floats) -> None:
        self.cores_["weights"].update(keys, values, 1.0)

    def _recall(self, cues: Floats) -> Recall:
        core = self.cores_["weights"]
        sums, ones = core.forward(cues), cues.sum(axis=2, keepdims=True)
        if self.readout == "winner":
            best = winner(core, sums)[..., None]
            found = np.where(best < 0, np.nan, best == np.arange(sums.shape[2]))
        else:
            found = sign(core, sums - (ones - 0.5), tied=1.0, levels=(0.0, 1.0))
        return ended(found * (ones > 0))
