"""Tasks for networks that anneal: completing patterns, and minimising an energy."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Model
from hwsim.network.task import Metric

from ..memory import patterns
from .cleaning import LEAST_CUES
from .standard import Standard, per_chip

COMPLETED = Metric(
    "completed", "share of missing bits filled in rightly", True, failed=0.0, most=1.0
)
ENERGY = Metric("energy", "energy reached", higher_is_better=False, failed=np.inf)
GROUND = Metric(
    "ground_state", "share of runs that find the ground state", True, failed=0.0, most=1.0
)
MOST_ENUMERATED = 20


class Completion(Standard):
    """Fill in the third of each pattern that a cue leaves out. The trivial method guesses."""

    inference = "the annealing of one cue"
    metrics = (COMPLETED,)

    def __init__(
        self, paradigm: type[Model], data: Dataset | None, seed: int, defaults: Mapping[str, Any]
    ) -> None:
        super().__init__(paradigm, defaults)
        rng = np.random.default_rng(seed)
        if data is None:
            self.patterns = rng.choice([-1.0, 1.0], (3, 12))
        else:
            self.patterns = patterns(data.X, data.name, "bipolar", paradigm())[0]
            self.credit = data.credit
        stored, units = self.patterns.shape
        self.answers = np.tile(self.patterns, (-(-LEAST_CUES // stored), 1))
        missing = np.arange(units) < (left_out := max(1, units // 3))
        self.missing = rng.permuted(np.broadcast_to(missing, self.answers.shape), axis=1)
        self.title = (
            f"{stored} patterns of {units} bits, completed from {len(self.answers)} cues "
            f"with {left_out} bits missing"
        )

    def fit(self, model: Any) -> None:
        model.fit(self.patterns)

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        states = per_chip(model, model.predict(np.where(self.missing, 0, self.answers)))
        right = (1 + states * self.answers) / 2
        return {"completed": (right * self.missing).sum(axis=2) / self.missing.sum(axis=1)}

    def trivial(self, metric: str) -> float:
        return 0.5


class Minimisation(Standard):
    """Find a low state of `E = -½ s W sᵀ`, for a random 16-unit `W` or the user's own.

    States are scored by the true weights. The trivial method picks a state at random.
    """

    inference = "one run of annealing"
    RUNS = 60

    def __init__(
        self, paradigm: type[Model], data: Dataset | None, seed: int, defaults: Mapping[str, Any]
    ) -> None:
        super().__init__(paradigm, defaults)
        if data is None:
            upper = np.triu(np.random.default_rng(seed).standard_normal((16, 16)), 1)
            self.weights = upper + upper.T
        else:
            self.weights, self.credit = data.X, data.credit
            if not np.array_equal(data.X, data.X.T) or data.X.diagonal().any():
                raise InputError(f"{data.name} must be a symmetric matrix with a zero diagonal")
        units = len(self.weights)
        self.title = f"an energy of {units} units, minimised in {self.RUNS} runs"
        self.metrics = (ENERGY,)
        if units <= MOST_ENUMERATED:
            # Flipping every unit keeps the energy, so half of the states are enough.
            states = (np.arange(2 ** (units - 1))[:, None] >> np.arange(units) & 1) * 2.0 - 1
            energies = self._energy(states)
            self.lowest = energies.min() * (1 - 1e-9)
            self.chance = float(np.mean(energies <= self.lowest))
            self.metrics = (ENERGY, GROUND)

    def fit(self, model: Any) -> None:
        model.design(self.weights)

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        if model.hidden:
            raise InputError("hidden: the energy is given, so it has no hidden units")
        free = np.zeros((self.RUNS, len(self.weights)))
        scores = {"energy": (energy := self._energy(per_chip(model, model.predict(free))))}
        if GROUND in self.metrics:
            scores["ground_state"] = (energy <= self.lowest) + 0 * energy
        return scores

    def trivial(self, metric: str) -> float:
        return 0.0 if metric == "energy" else self.chance

    def _energy(self, states: Floats) -> Floats:
        energy: Floats = -0.5 * (states @ self.weights * states).sum(axis=-1)
        return energy
