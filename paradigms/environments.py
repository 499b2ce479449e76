"""Worlds for reinforcement learners. Each steps many runs on many chips at once."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Bools, Floats
from hwsim.errors import InputError
from hwsim.substrate import checks


class Move(NamedTuple):
    """What an action led to. `reward` and `done` are (chips or 1, runs)."""

    state: Floats
    reward: Floats
    done: Bools
    """Whether the trial is over."""


class Environment(ABC):
    """A world with two actions, 0 and 1. It keeps no state: that is (chips or 1, runs, n).

    Draw the same random numbers whatever the state, with no chip axis. Then all chips meet the
    same luck, and none depends on another.
    """

    @abstractmethod
    def start(self, runs: int, rng: np.random.Generator) -> Floats:
        """The first state of a trial, (1, runs, n)."""

    @abstractmethod
    def observe(self, state: Floats) -> Floats:
        """What the learner sees of a state, (chips or 1, runs, inputs)."""

    @abstractmethod
    def step(self, state: Floats, action: Floats, rng: np.random.Generator) -> Move:
        """Take the `action`, (chips or 1, runs). One that is NaN gives a reward of NaN."""

    @abstractmethod
    def observations(self) -> Floats:
        """Typical observations, (rows, inputs), to set the ranges of converters."""


class Bandit(Environment):
    """A two-armed bandit with context: each trial shows a random row of `contexts`, and ends.

    `payoffs[k, a]` is the chance that action `a` in context `k` earns a reward of 1, and not 0.
    The defaults are the problem of Barto and Anandan (1985).
    """

    def __init__(
        self,
        contexts: ArrayLike = ((1, 0), (1, 1)),
        payoffs: ArrayLike = ((0.9, 0.6), (0.2, 0.4)),
    ) -> None:
        self.contexts: Floats = checks.per_chip(contexts, "contexts", ("contexts", "inputs"), 1)[0]
        self.payoffs = checks.per_chip(payoffs, "payoffs", (len(self.contexts), 2), 1)[0]
        if self.payoffs.min() < 0 or self.payoffs.max() > 1:
            raise InputError("payoffs are probabilities, so they must be between 0 and 1")

    def start(self, runs: int, rng: np.random.Generator) -> Floats:
        return rng.integers(len(self.contexts), size=(1, runs, 1))

    def observe(self, state: Floats) -> Floats:
        seen: Floats = self.contexts[state[..., 0]]
        return seen

    def step(self, state: Floats, action: Floats, rng: np.random.Generator) -> Move:
        payoffs = self.payoffs[state[..., 0]]
        chance = np.where(action == 1, payoffs[..., 1], payoffs[..., 0])
        reward = (rng.random(state.shape[1]) < chance) + 0 * action
        return Move(state, reward, np.ones(reward.shape, bool))

    def observations(self) -> Floats:
        return self.contexts


class CartPole(Environment):
    """The frictionless cart and pole of Barto, Sutton and Anderson (1983), seen as 162 boxes.

    The state is position, speed, angle and angular speed. Action 1 pushes right with 10 N, and
    action 0 left. The reward is -1 when the cart passes 2.4 m or the pole 12°, and otherwise 0.
    A trial starts at rest, give or take a uniform `jitter` on each of the four.
    """

    STEP_S, GRAVITY, FORCE_N = 0.02, 9.8, 10.0
    POLE_KG, TOTAL_KG, HALF_POLE_M = 0.1, 1.1, 0.5
    TRACK_M, FALLEN_RAD = 2.4, np.radians(12)
    BOXES = 162
    _CUTS = np.array([-0.8, 0.8, -0.5, 0.5, *np.radians([-6, -1, 0, 1, 6, -50, 50])])
    _CUT_AXES = np.repeat([0, 1, 2, 3], [2, 2, 5, 2])
    _CUT_STRIDES = np.repeat([1, 3, 9, 54], [2, 2, 5, 2])

    def __init__(self, jitter: float = 0.0) -> None:
        self.jitter = checks.scalar(jitter, "jitter")

    def start(self, runs: int, rng: np.random.Generator) -> Floats:
        return rng.uniform(-self.jitter, self.jitter, (1, runs, 4))

    def observe(self, state: Floats) -> Floats:
        box = (state[..., self._CUT_AXES] >= self._CUTS) @ self._CUT_STRIDES
        seen: Floats = (box[..., None] == np.arange(self.BOXES)).astype(np.float64)
        return seen

    def step(self, state: Floats, action: Floats, rng: np.random.Generator) -> Move:
        speed, angle, spin = state[..., 1], state[..., 2], state[..., 3]
        sin, cos, moment = np.sin(angle), np.cos(angle), self.POLE_KG * self.HALF_POLE_M
        push = (self.FORCE_N * (2 * action - 1) + moment * spin**2 * sin) / self.TOTAL_KG
        inertia = self.HALF_POLE_M * (4 / 3 - self.POLE_KG / self.TOTAL_KG * cos**2)
        turning = (self.GRAVITY * sin - push * cos) / inertia
        rates = np.empty((*turning.shape, 4))
        rates[..., 0], rates[..., 2], rates[..., 3] = speed, spin, turning
        rates[..., 1] = push - moment / self.TOTAL_KG * turning * cos
        state = state + self.STEP_S * rates
        fallen = (np.abs(state[..., 0]) > self.TRACK_M) | (np.abs(state[..., 2]) > self.FALLEN_RAD)
        return Move(state, 0 * action - fallen, fallen | np.isnan(action))

    def observations(self) -> Floats:
        return np.eye(self.BOXES)
