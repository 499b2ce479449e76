"""The bidirectional associative memory."""

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.data import Dataset
from hwsim.network.model import Facts
from hwsim.network.task import Task
from hwsim.substrate.periphery import sign

from .feedback import Dynamics, Feedback, joined
from .memory import TwoWay
from .recall import Recall
from .tasks.pairs import NoisyKeys


class BAM(Feedback, TwoWay):
    """Pairs of bipolar patterns as the minima of `E = -a W bᵀ`.

    Encode: `W = Σ a⊗b`.
    Recall: `b <- sign(aW)`, then `a <- sign(bWᵀ)`, unchanged on a tie, until neither changes.
    A unit is 0 while it is unknown: in a cue, and in an answer if its sum was always a tie.

    B. Kosko, "Bidirectional associative memories", IEEE Trans. SMC 18, 1988.

    >>> keys, values = [[1, -1, 1, -1, 1, -1], [1, 1, 1, -1, -1, -1]], [[1, 1, -1], [1, -1, 1]]
    >>> memory = BAM().fit(keys, values)
    >>> memory.predict([-1, -1, 1, -1, 1, -1]).tolist()
    [1.0, 1.0, -1.0]
    >>> memory.recall_backward([1, -1, 1]).state.tolist()
    [1.0, 1.0, 1.0, -1.0, -1.0, -1.0]
    """

    FACTS = Facts(
        "Bidirectional associative memory",
        "Kosko 1987",
        "unsupervised",
        "feedback",
        "recall of pairs from corrupted keys",
    )
    PATTERNS, CUES = "bipolar", "ternary"
    HEADROOM = 1.0

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return NoisyKeys(cls, data, seed, shape=(64, 48), stored=7, flipped=0.2)

    def _start(self, keys: Floats, values: Floats) -> None:
        self._array("weights", np.zeros((keys.shape[2], values.shape[2])))

    def _learn(self, keys: Floats, values: Floats) -> None:
        self.cores_["weights"].update(keys, values, 1.0)

    def _dynamics(self, cues: Floats, backward: bool = False) -> Dynamics:
        core, n = self.cores_["weights"], cues.shape[2]
        there, back = (core.backward, core.forward) if backward else (core.forward, core.backward)

        def step(state: Floats, where: Bools | None) -> Floats:
            a, b = state[..., :n], state[..., n:]
            b = sign(core, there(a, where), tied=b)
            a = sign(core, back(b, where), tied=a)
            return core.hold(joined(a, b), 1.0)

        unknown = np.zeros((*cues.shape[:2], self.n_features_in_ + self.n_outputs_ - n))
        return Dynamics(joined(cues, unknown), step)

    def _outputs(self, state: Floats) -> Floats:
        return state[..., self.n_features_in_ :]

    def _recall_backward(self, cues: Floats) -> Recall:
        end = self._run(self._dynamics(cues, backward=True))
        return end._replace(state=end.state[..., self.n_outputs_ :])

    def _energy(self, weights: Floats, state: Floats, cues: Floats) -> Floats:
        a, b = np.split(state, [self.n_features_in_], axis=2)
        energy: Floats = -((a @ weights) * b).sum(axis=2)
        return energy
