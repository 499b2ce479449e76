"""Tasks for reinforcement learners: choosing the arm that pays, and balancing a pole."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Model
from hwsim.network.task import Metric

from ..environments import Bandit, CartPole
from .standard import Standard, per_chip
from .tables import Classification

BETTER = Metric(
    "better_action", "share of trials with the better action", True, failed=0.0, most=1.0
)
BALANCED = Metric("steps", "steps that the pole stays up", higher_is_better=True, failed=0.0)


class Choosing(Standard):
    """Barto and Anandan's bandit, or a table of two classes, where the right label pays.

    The trivial method always takes the action that is more often the better one.
    """

    inference = "the choice of one action"
    metrics = (BETTER,)

    def __init__(
        self, paradigm: type[Model], data: Dataset | None, seed: int, defaults: Mapping[str, Any]
    ) -> None:
        super().__init__(paradigm, defaults)
        if data is None:
            self.world = Bandit()
            self.seen = np.tile(self.world.contexts, (100, 1))
            self.better = np.tile(self.world.payoffs.argmax(axis=1), 100)
            self.title = "a two-armed bandit with two contexts, tested on 200 trials"
            return
        table = Classification(paradigm, data, seed)
        labels, test_labels = table.answers()
        if len(classes := np.unique(labels)) != 2:
            raise InputError(
                f"{paradigm.__name__} has two actions, but {data.name} has {len(classes)} labels"
            )
        centre = table.X.mean(axis=0)
        length = np.linalg.norm(table.X - centre, axis=1).mean() or 1.0
        contexts, self.seen = (
            np.insert((rows - centre) / length, 0, 1, axis=1) for rows in (table.X, table.X_test)
        )
        self.world = Bandit(contexts, labels[:, None] == classes)
        self.better = (test_labels == classes[1]).astype(int)
        self.title, self.credit = table.title, table.credit

    def fit(self, model: Any) -> None:
        model.fit(self.world)

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        actions = per_chip(model, model.predict(self.seen)).astype(np.float64)
        return {"better_action": 1 - np.abs(actions - self.better)}

    def trivial(self, metric: str) -> float:
        return float(np.mean(self.better == self.world.payoffs.mean(axis=0).argmax()))


class Balancing(Standard):
    """Keep the pole up from starts near rest. The trivial method pushes at random."""

    inference = "the choice of one push"
    by_vector = True
    RUNS, STEPS = 30, 200
    metrics = (BALANCED,)
    title = f"a pole on a cart, balanced for up to {STEPS} steps from {RUNS} starts near rest"
    world = CartPole(jitter=0.01)

    def fit(self, model: Any) -> None:
        model.fit(self.world)

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        earned, lengths = model.play(self.world, self.RUNS, self.STEPS)
        return {"steps": per_chip(model, lengths + 0 * earned)}

    def trivial(self, metric: str) -> float:
        rng, runs = np.random.default_rng(0), 1000
        state, going, steps = self.world.start(runs, rng), np.ones((1, runs), bool), 0
        for _ in range(self.STEPS):
            steps += int(going.sum())
            move = self.world.step(state, rng.integers(2, size=(1, runs)).astype(float), rng)
            going &= ~move.done
            state = np.where(going[..., None], move.state, state)
        return steps / runs
