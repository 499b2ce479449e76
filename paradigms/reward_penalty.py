"""The associative reward-penalty element."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Facts
from hwsim.network.parameters import Positive, Share, Size
from hwsim.network.task import Task
from hwsim.substrate.periphery import RandomSource
from hwsim.substrate.thresholds import Logistic

from .agent import Agent
from .environments import Environment
from .tasks.reinforcement import Choosing


class AssociativeRewardPenalty(Agent):
    """A stochastic unit that learns which of two actions pays in each context.

    Recall: `y = 1` with probability `p = σ(x·w)`.
    Encode: on reward `w += ρ (y - p) x`; on penalty `w += ρ λ (1 - y - p) x`. A reward between
    0 and 1 mixes the two. `history` gives each trial's reward.

    A. G. Barto and P. Anandan, "Pattern-recognizing stochastic learning automata", IEEE
    Transactions on Systems, Man and Cybernetics 15, 1985.

    >>> from hwsim.paradigms.environments import Bandit
    >>> unit = AssociativeRewardPenalty(trials=1000).fit(Bandit())
    >>> unit.probability([[1, 0], [1, 1]]).round().tolist()
    [0.0, 1.0]
    """

    rate: Positive = 0.5
    """ρ."""
    penalty: Share = 0.05
    """λ. At 0, the unit may lock onto the worse action."""
    trials: Size = 5000

    FACTS = Facts(
        "Associative reward-penalty",
        "Barto and Anandan 1985",
        "supervised",
        "feedforward",
        "a two-armed bandit with context",
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Choosing(cls, data, seed, {"trials": 1500 if data is None else 3000})

    def probability(self, X: ArrayLike) -> Floats:
        """The probability of action 1 for each observation."""
        x = self._inputs(X)
        return self._answer(lambda net: net._probability(x))

    def _start(self, seen: Floats, world: Environment) -> None:
        self._array("action", np.zeros((seen.shape[2], 1)))

    def _learn(self, seen: Floats, world: Environment) -> None:
        source, rewards = self._source(self.rng_), []
        state = world.start(1, self.rng_)
        for _ in range(self.trials):
            x = world.observe(state)
            p = self._probability(x)
            y = self._draw(p, source)
            state, r, done = world.step(state, y, self.rng_)
            if (r < 0).any() or (r > 1).any():
                raise InputError(f"this rule needs rewards from 0 to 1, but got {r.flat[0]:g}")
            error = r * (y - p) + self.penalty * (1 - r) * (1 - y - p)
            self.cores_["action"].update(x, error[..., None], self.rate)
            state = np.where(done[..., None], world.start(1, self.rng_), state)
            rewards.append(r)
        self.history_ = np.concatenate(np.broadcast_arrays(*rewards), axis=1)

    def _probability(self, x: Floats, where: Any = None) -> Floats:
        core = self.cores_["action"]
        return core.activate(Logistic(), core.forward(x, where))[..., 0]

    def _draw(self, p: Floats, source: RandomSource, where: Any = None) -> Floats:
        y: Floats = (source.uniform(p.shape[1], where=where) < p) + 0 * p
        return y

    def _act(self, x: Floats, source: RandomSource, where: Any = None) -> Floats:
        return self._draw(self._probability(x, where), source, where)
