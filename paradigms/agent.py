"""The interface that reinforcement learners share: `fit` meets a world, and `predict` acts."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from hwsim.arrays import Floats, Ints
from hwsim.errors import InputError
from hwsim.network.model import Model
from hwsim.substrate import checks
from hwsim.substrate.periphery import RandomSource

from .environments import Environment
from .memory import patterns


class Agent(Model):
    """`_start` and `_learn` get typical observations and the world.

    A paradigm supplies `_act`, names an array `action`, and sets `history_`, (chips or 1, trials).
    """

    def _act(self, x: Floats, source: RandomSource, where: Any = None) -> Floats:
        """The action, 0 or 1, for each observation: (chips or 1, runs)."""
        raise NotImplementedError

    def _inputs(self, X: Any) -> Floats:
        check_is_fitted(self)
        return patterns(X, "the observations", "real", self, self.n_features_in_)

    def _exercise(self, x: Floats) -> Any:
        return [core.forward(x) for core in self.cores_.values()]

    def fit(self, environment: Environment) -> Self:
        """Learn by trial and error, each chip in its own copy of the world."""
        seen = self._observations(environment, None)
        self.n_features_in_: int = seen.shape[2]
        return self._train(seen, environment)

    def partial_fit(self, environment: Environment) -> Self:
        """Go on learning, on the chips that the learner is on."""
        fitted = self.__sklearn_is_fitted__()
        seen = self._observations(environment, self.n_features_in_ if fitted else None)
        self.n_features_in_ = seen.shape[2]
        return self._train_more(seen, environment)

    def history(self) -> Floats:
        """A figure for each trial of the last `fit`. Each paradigm says which."""
        figures: Floats = self._answer(lambda net: net.history_.copy())
        return figures

    def predict(self, X: ArrayLike) -> Floats:
        """An action, 0 or 1, for each observation, drawn as it is while learning."""
        x = self._inputs(X)
        return self._answer(lambda net: net._act(x, net._source(net._recall_rng())))

    def play(
        self, environment: Environment, runs: int = 1, steps: int = 1000
    ) -> tuple[Floats, Ints]:
        """Trials of at most `steps`, without learning: the reward and the length of each."""
        check_is_fitted(self)
        self._observations(environment, self.n_features_in_)
        runs, steps = checks.whole(runs, "runs", 1), checks.whole(steps, "steps", 1)
        return self._answer(lambda net: net._play(environment, runs, steps))

    def _play(self, world: Environment, runs: int, steps: int) -> tuple[Floats, Ints]:
        source = self._source(rng := self._recall_rng())
        state, going = world.start(runs, rng), np.ones((1, runs), bool)
        earned, lengths = np.zeros((1, runs)), np.zeros((1, runs), np.int64)
        for _ in range(steps):
            move = world.step(
                state, self._act(world.observe(state), source, going.any(axis=1)), rng
            )
            earned, lengths = earned + np.where(going, move.reward, 0), lengths + going
            going = going & ~move.done
            state = np.where(going[..., None], move.state, state)
            if not going.any():
                break
        return earned, lengths

    def _source(self, rng: np.random.Generator) -> RandomSource:
        return RandomSource(self.cores_["action"], rng)

    def _observations(self, environment: object, width: int | None) -> Floats:
        if not isinstance(environment, Environment):
            raise InputError(
                f"{type(self).__name__} learns from an Environment, such as Bandit() or "
                f"CartPole(), not from a {type(environment).__name__}"
            )
        return patterns(environment.observations(), "the observations", "real", self, width)
