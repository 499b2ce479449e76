"""The adaptive heuristic critic."""

from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.network.model import Facts
from hwsim.network.parameters import NonNegative, Positive, Share, Size
from hwsim.network.task import Task
from hwsim.substrate.periphery import RandomSource, sign

from .agent import Agent
from .environments import Environment
from .tasks.reinforcement import Balancing, Choosing


class AdaptiveHeuristicCritic(Agent):
    """An actor, and a critic that learns to foresee its rewards.

    Recall: the action is `y = sign(x·w + noise)`, and the prediction `p = x·v`, or 0 once a trial
    is over.
    Encode: on acting, the traces `e <- δ e + (1 - δ) y x` and `x̄ <- λ x̄ + (1 - λ) x`. After the
    move, `r̂ = r + γ p(new) - p(old)`, `w += α r̂ e` and `v += β r̂ x̄`. Each trial starts with
    clear traces. `history` gives each trial's length, and 0 for those that were not needed.

    A. G. Barto, R. S. Sutton and C. W. Anderson, "Neuronlike adaptive elements that can solve
    difficult learning control problems", IEEE Transactions on Systems, Man and Cybernetics 13,
    1983.

    >>> from hwsim.paradigms.environments import CartPole
    >>> int(AdaptiveHeuristicCritic(goal=200).fit(CartPole()).history().max())
    200
    """

    actor_rate: Positive = 1000.0
    """α."""
    critic_rate: NonNegative = 0.5
    """β."""
    discount: Share = 0.95
    """γ."""
    actor_decay: Share = 0.9
    """δ."""
    critic_decay: Share = 0.8
    """λ."""
    noise: NonNegative = 0.01
    """The standard deviation of the noise on the action's sum."""
    trials: Size = 200
    """The most trials."""
    goal: Size = 10_000
    """A chip stops learning once a trial has lasted this many steps."""

    FACTS = Facts(
        "Adaptive heuristic critic",
        "Barto, Sutton and Anderson 1983",
        "supervised",
        "feedforward",
        "balancing a pole on a cart",
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        if data is None:
            return Balancing(cls, {"trials": 70, "goal": 300})
        return Choosing(cls, data, seed, {"trials": 3000, "actor_rate": 3.0, "noise": 0.3})

    def _start(self, seen: Floats, world: Environment) -> None:
        for name in ("action", "critic"):
            self._array(name, np.zeros((seen.shape[2], 1)))

    def _learn(self, seen: Floats, world: Environment) -> None:
        actor, critic, rng = self.cores_["action"], self.cores_["critic"], self.rng_
        source, span = self._source(rng), float(np.abs(seen).max()) or 1.0
        chips = np.arange(len(self.substrate_.chips))
        lengths = np.zeros((len(chips), self.trials), np.int64)
        trial, learning = np.zeros(len(chips), np.int64), np.ones(len(chips), bool)
        state = world.start(1, rng)
        eligible = visited = 0 * world.observe(state)
        while learning.any():
            where = None if learning.all() else learning
            x = world.observe(state)
            y = self._act(x, source, where)
            pushed = (2 * y[..., None] - 1) * x
            eligible = actor.hold(pushed + self.actor_decay * (eligible - pushed), span, where)
            visited = critic.hold(x + self.critic_decay * (visited - x), span, where)

            state, reward, done = world.step(state, y, rng)
            both = np.concatenate(np.broadcast_arrays(x, world.observe(state)), axis=1)
            predictions = critic.forward(both, where)
            old, new = predictions[:, 0], np.where(done, 0, predictions[:, 1])
            surprise = (reward + self.discount * new - old)[..., None]
            actor.update(eligible, surprise, self.actor_rate, None, where)
            critic.update(visited, surprise, self.critic_rate, None, where)

            lengths[chips, trial] += learning
            ends = learning & done[:, 0]
            learning = learning & (lengths[chips, trial] < self.goal)
            learning &= trial + ends < self.trials
            trial += ends & learning
            over = done[..., None]
            state = np.where(over, world.start(1, rng), state)
            eligible, visited = np.where(over, 0, eligible), np.where(over, 0, visited)
        self.history_ = lengths

    def _act(self, x: Floats, source: RandomSource, where: Any = None) -> Floats:
        core = self.cores_["action"]
        margin = core.forward(x, where) + self.noise * source.normal(x.shape[1], 1, where=where)
        return sign(core, margin, 0.0, (0.0, 1.0), where)[..., 0]
