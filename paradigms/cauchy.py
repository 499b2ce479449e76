"""The Cauchy machine, and the Cauchy search over continuous states."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Facts, Model
from hwsim.network.parameters import Positive, Size
from hwsim.network.task import Task
from hwsim.substrate import checks
from hwsim.substrate.periphery import RandomSource

from .boltzmann import StochasticNetwork
from .memory import patterns
from .recall import SETTLED, UNFINISHED, Recall, ended
from .tasks.annealing import Minimisation


class CauchyMachine(StochasticNetwork):
    """A Boltzmann machine with heavy-tailed noise, which may cool much faster.

    Recall: clamp the units that the cue gives (0 leaves one free). One unit at a time,
    `P(s_i = 1) = ½ + arctan(h_i / T) / π`, with `T = T₀ / (1 + t)` in sweep t; then greedy sweeps.
    Encode: `design` takes an energy to minimise. `fit` borrows Boltzmann's rule as a heuristic,
    since these states do not follow the Boltzmann distribution.

    H. Szu and R. Hartley, "Fast simulated annealing", Physics Letters A 122, 1987.

    >>> machine = CauchyMachine().design([[0, -1], [-1, 0]], bias=[3, -3])
    >>> machine.predict([0, 0]).tolist()
    [1.0, -1.0]
    """

    temperature: Positive = 30.0
    """T₀."""
    sweeps: Size = 300
    """The sweeps of an anneal."""
    greedy_sweeps: Size = 10
    """Sweeps at zero temperature that end a recall. It has settled if the last changed nothing."""

    FACTS = Facts("Cauchy machine", "Szu 1986", "supervised", "feedforward", "global minimisation")

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Minimisation(cls, data, seed, {"sweeps": 100, "temperature": 15.0})

    def _schedule(self) -> Floats:
        return self.temperature / (1 + np.arange(self.sweeps))

    def _noise(self, source: RandomSource, *shape: int) -> Floats:
        return source.cauchy(*shape)

    def _recall(self, cues: Floats) -> Recall:
        rng = self._recall_rng()
        state, clamps = self._anneal(cues, rng)
        before = self._sweeps(state, clamps, np.zeros(self.greedy_sweeps - 1), rng)
        state = self._sweeps(before, clamps, np.zeros(1), rng)
        outcome = np.where((state == before).all(axis=2), SETTLED, UNFINISHED)
        return ended(state[..., : cues.shape[2]], outcome, self.sweeps + self.greedy_sweeps)


class CauchySearch(Model):
    """Fast annealing of a continuous state, on `E = -½ x W xᵀ + potential(x)`.

    The array gives the quadratic part. At step t, with `T = T₀ / (1 + t)`, the state jumps by `T`
    times a standard Cauchy draw, and keeps the jump with probability `σ(-ΔE / T)`.

    H. Szu and R. Hartley, "Fast simulated annealing", Physics Letters A 122, 1987.

    >>> search = CauchySearch(potential=lambda x: -6 * x[..., 0]).fit([[-2]])
    >>> round(float(search.predict([[0]])[0, 0]))
    3
    """

    potential: Callable[[Floats], Floats] | None = None
    """The rest of the energy, from states (..., n) to (...). The periphery computes it."""
    temperature: Positive = 10.0
    """T₀."""
    steps: Size = 2000

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Program the square matrix `X` as `W`."""
        weights = checks.per_chip(X, "X", ("units", "units"), 1)
        if weights.shape[1] != weights.shape[2] or y is not None:
            raise InputError(f"fit takes one square matrix alone; X has the shape {np.shape(X)}")
        self.n_features_in_ = weights.shape[1]
        return self._train(weights)

    def predict(self, X: ArrayLike) -> Floats:
        """Where a search from each row of `X` ends."""
        starts = self._inputs(X)
        ends: Floats = self._answer(lambda net: net._search(starts))
        return ends[0] if np.ndim(X) == 1 and self.chips is None else ends

    def _start(self, weights: Floats) -> None:
        self._array("weights", weights, learns=False)

    def _learn(self, weights: Floats) -> None:
        """The energy is designed."""

    def _inputs(self, X: Any) -> Floats:
        check_is_fitted(self)
        return patterns(X, "the starts", "real", self, self.n_features_in_)

    def _exercise(self, x: Floats) -> None:
        """Cauchy jumps have no range, so each vector sets its own scale."""

    def _search(self, x: Floats) -> Floats:
        core = self.cores_["weights"]
        source = RandomSource(core, self._recall_rng())
        energy = self._energy(x)
        for step in range(self.steps):
            temperature = self.temperature / (1 + step)
            trial = core.hold(x + temperature * source.cauchy(*x.shape[1:]))
            trial_energy = self._energy(trial)
            keep = energy - trial_energy > temperature * source.logistic(x.shape[1])
            x, energy = np.where(keep[..., None], trial, x), np.where(keep, trial_energy, energy)
        return np.where(np.isfinite(energy)[..., None], x, np.nan)

    def _energy(self, x: Floats) -> Floats:
        quadratic: Floats = -0.5 * (x * self.cores_["weights"].forward(x)).sum(axis=2)
        if self.potential is None:
            return quadratic
        if np.shape(rest := self.potential(x)) != x.shape[:2]:
            raise InputError(
                f"potential must give one number per state, but made {np.shape(rest)} of {x.shape}"
            )
        return quadratic + rest
