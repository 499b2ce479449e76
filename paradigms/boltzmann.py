"""The Boltzmann machine."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Bools, Floats, Ints
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Facts
from hwsim.network.parameters import Natural, Positive, Share, Size
from hwsim.network.task import Task
from hwsim.substrate import checks
from hwsim.substrate.periphery import RandomSource
from hwsim.substrate.settling import Visits

from .memory import Memory
from .recall import SETTLED, UNFINISHED, Recall, ended
from .tasks.annealing import Completion


class StochasticNetwork(Memory):
    """Bipolar units that change one at a time by chance, with Boltzmann's learning rule.

    The visible units come first, then the hidden ones. A paradigm supplies `_schedule`, `_noise`
    and `_recall`.
    """

    hidden: Natural = 0
    """Units that the patterns do not set."""
    connections: Any = None
    """A symmetric (units, units) table of which units are linked. By default, all are."""
    rate: Positive = 0.1
    """η."""
    cycles: Size = 100
    """Rounds of a clamped phase, a free phase and an update."""
    anneals: Size = 2
    """Runs for each pattern in each phase."""
    samples: Size = 5
    """Sweeps at the last temperature, over which the statistics are gathered."""
    clamp_noise: tuple[Share, Share] = (0.0, 0.0)
    """While learning, the chances that an on-bit is clamped off, and an off-bit on."""

    PATTERNS, CUES = "bipolar", "ternary"

    def _schedule(self) -> Floats:
        """The temperature of each sweep of an anneal."""
        raise NotImplementedError

    def _noise(self, source: RandomSource, *shape: int) -> Floats:
        """Random thresholds at temperature 1: a unit turns on if its sum is above its own."""
        raise NotImplementedError

    def design(self, weights: ArrayLike, bias: ArrayLike | None = None) -> Self:
        """Take given weights, symmetric with a zero diagonal, in place of learning them."""
        held = checks.per_chip(weights, "weights", ("units", "units"), 1)[0]
        if not np.array_equal(held, held.T) or held.diagonal().any():
            raise InputError("weights must be square and symmetric, with a zero diagonal")
        if (visible := len(held) - checks.whole(self.hidden, "hidden")) < 1:
            raise InputError(f"hidden: {self.hidden} leaves none of the {len(held)} units visible")
        self.n_features_in_ = self.n_outputs_ = visible
        return self._train(np.zeros((1, 16, visible)), None, held, bias)

    def _start(self, keys: Floats, values: Any, weights: Any = None, bias: Any = None) -> None:
        units = keys.shape[2] + self.hidden
        checks.size("hidden", units**2)
        mask = ~np.eye(units, dtype=bool)
        if self.connections is not None:
            mask &= checks.flags(self.connections, "connections", mask.shape)
            if (mask != mask.T).any():
                raise InputError("connections must be symmetric")
        learns = weights is None
        weights = np.zeros((units, units)) if learns else weights
        self._array(
            "weights", weights, np.zeros(units) if bias is None else bias, mask, None, learns
        )

    def _learn(self, keys: Floats, values: Any, weights: Any = None, bias: Any = None) -> None:
        if weights is not None:
            return
        core = self.cores_["weights"]
        source = RandomSource(core, self.rng_)
        shown = np.tile(keys, (1, self.anneals, 1))
        flip = np.where(shown > 0, *self.clamp_noise)
        for _ in range(self.cycles):
            noisy = np.where(source.uniform(*shown.shape[1:]) < flip, -shown, shown)
            phases = [self._gather(cues, self.rng_) for cues in (noisy, 0 * noisy)]
            clamped, free = (
                p.reshape(len(p), -1, p.shape[3]) for p in np.broadcast_arrays(*phases)
            )
            signed = np.concatenate([clamped, -free], axis=1)
            step = self.rate / clamped.shape[1]
            core.update(np.concatenate([clamped, free], axis=1), signed, step)
            core.update_bias(signed, step)

    def _anneal(self, cues: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Cool from a random state. Returns it, and the clamps: `cues`, with 0 for hidden units."""
        clamps = np.pad(cues, ((0, 0), (0, 0), (0, self.hidden)))
        chance = RandomSource(self.cores_["weights"], rng).uniform(*clamps.shape[1:])
        state = np.where(clamps == 0, np.where(chance < 0.5, -1.0, 1.0), clamps)
        return self._sweeps(state, clamps, self._schedule(), rng), clamps

    def _gather(self, cues: Floats, rng: np.random.Generator) -> Floats:
        """States after an anneal, (chips or 1, samples, batch, units)."""
        state, clamps = self._anneal(cues, rng)
        last = self._schedule()[-1:]
        states = [state := self._sweeps(state, clamps, last, rng) for _ in range(self.samples)]
        return np.stack(np.broadcast_arrays(*states), axis=1)

    def _sweeps(
        self, state: Floats, clamps: Floats, temperatures: Floats, rng: np.random.Generator
    ) -> Floats:
        """One sweep at each temperature, each in a new random order."""
        core = self.cores_["weights"]
        free: Ints = np.flatnonzero((clamps == 0).any(axis=(0, 1)))
        order = rng.permuted(np.tile(free, (len(temperatures), 1)), axis=1).ravel()
        noise = self._noise(RandomSource(core, rng), state.shape[1], len(order))
        thresholds = noise * np.repeat(temperatures, len(free))
        # A unit that only some cues clamp is held by a threshold that no sum can reach.
        held: Bools = clamps[..., order] != 0
        thresholds = np.where(held, np.copysign(np.inf, -clamps[..., order]), thresholds)
        return core.sweep(state, Visits(order, thresholds=thresholds))


class BoltzmannMachine(StochasticNetwork):
    """A network whose states follow `exp(-E / T)`, with `E = -½ s W sᵀ - b·s`.

    Recall: clamp the units that the cue gives (0 leaves one free), and anneal. One unit at a time,
    `P(s_i = 1) = σ(2 h_i / T)` with `h = sW + b`. The answer is each visible unit's commoner value
    over the last sweeps, and it has settled if they all agree.
    Encode: `W += η (⟨s⊗s⟩ clamped - ⟨s⊗s⟩ free)`, and `b` likewise from `⟨s⟩`.

    D. H. Ackley, G. E. Hinton and T. J. Sejnowski, "A learning algorithm for Boltzmann machines",
    Cognitive Science 9, 1985.

    >>> machine = BoltzmannMachine(cycles=30).fit([[1, 1, -1, -1], [-1, -1, 1, 1]])
    >>> machine.predict([1, 1, 0, 0]).tolist()
    [1.0, 1.0, -1.0, -1.0]
    """

    temperatures: tuple[Positive, ...] = (2, 2, 1.5, 1.5, 1.2, 1.2, 1, 1, 1, 1)
    """One sweep is made at each. The last is the one that states are sampled at."""

    FACTS = Facts(
        "Boltzmann machine",
        "Ackley, Hinton and Sejnowski 1985",
        "supervised",
        "feedforward",
        "completing patterns",
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Completion(cls, data, seed, {"hidden": 2, "cycles": 20})

    def sample(self, runs: int = 1) -> Floats:
        """Visible states of the free machine, (samples, runs, units): each run anneals first."""
        cues = np.zeros((1, checks.whole(runs, "runs", 1), self.n_features_in_))
        states: Floats = self._answer(lambda net: net._gather(cues, net._recall_rng()))
        return states[..., : self.n_features_in_]

    def _schedule(self) -> Floats:
        if not len(self.temperatures):
            raise InputError("temperatures must hold at least one")
        return np.array(self.temperatures, np.float64)

    def _noise(self, source: RandomSource, *shape: int) -> Floats:
        return source.logistic(*shape) / 2

    def _recall(self, cues: Floats) -> Recall:
        states = self._gather(cues, self._recall_rng())[..., : cues.shape[2]]
        votes = states.mean(axis=1)
        agreed = (np.abs(votes) == 1).all(axis=2)
        state = np.where(votes == 0, states[:, -1], np.sign(votes))
        steps = len(self.temperatures) + self.samples
        return ended(state, np.where(agreed, SETTLED, UNFINISHED), steps)
