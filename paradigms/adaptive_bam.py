"""The adaptive bidirectional associative memory."""

from collections.abc import Iterator

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.data import Dataset
from hwsim.network.model import Facts
from hwsim.network.parameters import NonNegative, Positive, Size
from hwsim.network.task import Task
from hwsim.substrate.thresholds import Tanh

from .feedback import Dynamics, Feedback, joined
from .foundations import adaptive_bam
from .memory import TwoWay
from .recall import Recall
from .tasks.pairs import NoisyKeys

_S = Tanh()


class AdaptiveBAM(Feedback, TwoWay):
    """Two fields of analog units, whose weights learn while their activities move.

        ẋ = -x + S(y)Wᵀ + I,    ẏ = -y + S(x)W + J,    Ẇ = η(-W + S(x)⊗S(y)),    S = tanh

    Encode: each key and value in turn are the inputs I and J, with the fields starting at rest.
    Recall: the cue is I, J is 0 and W is frozen. The answer is `S(y)`.

    B. Kosko, "Adaptive bidirectional associative memories", Applied Optics 26, 1987.

    >>> keys, values = [[1, 1, -1, -1], [1, -1, 1, -1]], [[1, -1], [1, 1]]
    >>> np.sign(AdaptiveBAM().fit(keys, values).predict(keys)).tolist()
    [[1.0, -1.0], [1.0, 1.0]]
    """

    learning_rate: Positive | None = None
    """η. At 1 the weights follow one pair; they must be far slower to hold several. By default it
    is 0.01, or less for wide fields, whose feedback would otherwise drown the inputs."""
    decay: NonNegative = 1.0
    """Multiplies the `-W`. Without it, the weights grow without bound."""
    steps: Size = 30
    """The steps for which each pair is presented."""
    epochs: Size = 5
    """How often each pair is presented."""
    dt: Positive = 0.1
    """The time that one Euler step covers."""
    spread: NonNegative = 0.0
    """The standard deviation of the random weights that learning starts from."""
    max_steps: Size = 300
    """The most steps that recall takes."""
    tolerance: NonNegative = 1e-4
    """Recall has settled when no activity changes faster than this."""

    FACTS = Facts(
        "Adaptive bidirectional associative memory",
        "Kosko 1987",
        "unsupervised",
        "feedback",
        "recall of analog pairs from corrupted keys",
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        quick = {"dt": 0.25, "steps": 12, "epochs": 4, "max_steps": 40}
        return NoisyKeys(cls, data, seed, (32, 24), stored=4, flipped=0.1, defaults=quick)

    def _start(self, keys: Floats, values: Floats) -> None:
        shape = keys.shape[2], values.shape[2]
        self._array("weights", self.rng_.normal(0, self.spread, shape))

    def _learn(self, keys: Floats, values: Floats) -> None:
        inputs = joined(keys, values)
        for _ in range(self.epochs):
            for pair in range(inputs.shape[1]):
                for _ in self._present(inputs[:, pair, None]):
                    pass

    def _present(self, inputs: Floats) -> Iterator[Floats]:
        """Learn from one pair, and give the activities after each step."""
        core, n = self.cores_["weights"], self.n_features_in_
        rate = self.dt * (self.learning_rate or min(0.01, 0.3 / np.sqrt(n * self.n_outputs_)))
        state = np.zeros_like(inputs)
        for _ in range(self.steps):
            signals = core.activate(_S, state)
            state = self._move(state, signals, inputs, None)
            core.update(signals[..., :n], signals[..., n:], rate, decay=rate * self.decay)
            yield state

    def _move(self, state: Floats, signals: Floats, inputs: Floats, where: Bools | None) -> Floats:
        core, n = self.cores_["weights"], self.n_features_in_
        fed = joined(core.backward(signals[..., n:], where), core.forward(signals[..., :n], where))
        return core.hold(state + self.dt * (-state + fed + inputs))

    def _driven(self, inputs: Floats) -> Dynamics:
        def step(state: Floats, where: Bools | None) -> Floats:
            return self._move(state, self.cores_["weights"].activate(_S, state), inputs, where)

        return Dynamics(np.zeros_like(inputs), step, self.tolerance * self.dt)

    def _dynamics(self, cues: Floats) -> Dynamics:
        return self._driven(joined(cues, np.zeros((*cues.shape[:2], self.n_outputs_))))

    def _outputs(self, state: Floats) -> Floats:
        return self.cores_["weights"].activate(_S, state[..., self.n_features_in_ :])

    def _recall_backward(self, cues: Floats) -> Recall:
        n = self.n_features_in_
        end = self._run(self._driven(joined(np.zeros((*cues.shape[:2], n)), cues)))
        return end._replace(state=self.cores_["weights"].activate(_S, end.state[..., :n]))

    def _energy(self, weights: Floats, state: Floats, cues: Floats) -> Floats:
        x, y = np.split(state, [self.n_features_in_], axis=2)
        return adaptive_bam(x, y, weights, (cues, 0.0))
