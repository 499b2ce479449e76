"""The continuous Hopfield network."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Bools, Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Facts
from hwsim.network.parameters import NonNegative, Positive, Size
from hwsim.network.task import Task
from hwsim.substrate import checks
from hwsim.substrate.thresholds import Logistic

from .feedback import Dynamics, Feedback, square
from .foundations import cohen_grossberg
from .stability import asymmetry
from .tasks.tours import Tours

_EDGE = 1e-9  # an output of exactly 0 or 1 would need an infinite potential


class ContinuousHopfield(Feedback):
    """Graded amplifiers that slide down an energy, to recall a pattern or to solve a problem.

    Recall, in Euler steps: `u̇ = -u + vW + I`, with `v = ½(1 + tanh(u/u₀))`. A cue is the outputs v
    to start from, between 0 and 1, and the answer is v.
    Encode: `wire` takes a designed W and I. `fit` stores binary patterns by Hebb's rule:
    `W = Σ s⊗s / n` with `s = 2a - 1` and a zero diagonal, and `I_j = -½ Σ_i w_ij`.

    J. J. Hopfield, "Neurons with graded response have collective computational properties like
    those of two-state neurons", PNAS 81, 1984; J. J. Hopfield and D. W. Tank, "'Neural'
    computation of decisions in optimization problems", Biological Cybernetics 52, 1985.

    >>> flip_flop = ContinuousHopfield().wire([[0, -2], [-2, 0]], inputs=1)
    >>> flip_flop.predict([0.6, 0.4]).round(3).tolist()
    [1.0, 0.0]
    """

    width: Positive = 0.02
    """u₀, the width of the amplifiers' sigmoid. The smaller it is, the higher their gain."""
    dt: Positive | None = None
    """The time that one Euler step covers. By default it is 0.01, or less if the weights given to
    `wire` inhibit so strongly that such steps would oscillate."""
    max_steps: Size = 2000
    """The most steps that recall takes."""
    tolerance: NonNegative = 1e-4
    """Recall has settled when no potential changes faster than this."""

    FACTS = Facts(
        "Continuous Hopfield",
        "Hopfield 1984, Hopfield and Tank 1985",
        "unsupervised",
        "feedback",
        "a short tour of ten cities",
    )
    PATTERNS, CUES = "binary", "fuzzy"
    HEADROOM = 1.0

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Tours(cls, data, seed)

    def wire(
        self, weights: ArrayLike, inputs: ArrayLike = 0.0, cues: ArrayLike | None = None
    ) -> Self:
        """Take a symmetric W and I in place of `fit`. Sample `cues` set the converters' ranges."""
        given = square(weights, "weights", "real", self)
        if (skew := asymmetry(given)) > 1e-6:
            raise InputError(f"weights must be symmetric, but their asymmetry is {skew:.2g}")
        bias, units = checks.numbers(inputs, "inputs"), len(given)
        if bias.shape not in ((), (units,)):
            raise InputError(f"inputs has the shape {bias.shape}; expected a number or ({units},)")
        if cues is None:
            cues = np.random.default_rng(0).random((16, units))
        return self._wire(cues, units, given, np.full(units, bias, np.float64))

    def _start(self, keys: Floats, values: Floats, *wiring: Floats) -> None:
        units = keys.shape[2]
        self.inhibition_ = max(-float(np.linalg.eigvalsh(wiring[0])[0]), 0) if wiring else 0.0
        if wiring:
            self._array("weights", wiring[0], wiring[1])
        else:
            others = ~np.eye(units, dtype=bool)
            self._array("weights", np.zeros((units, units)), np.zeros(units), mask=others)

    def _learn(self, keys: Floats, values: Floats, *wiring: Floats) -> None:
        if not wiring:
            core, s, rate = self.cores_["weights"], 2 * values - 1, 1 / values.shape[2]
            own = 0 if core.slot.mask is None else s
            core.update(s, s, rate)
            core.update_bias(s * (s.sum(axis=2, keepdims=True) - own), -rate / 2)

    def _dynamics(self, cues: Floats) -> Dynamics:
        core = self.cores_["weights"]
        # Euler steps are stable while dt times the fastest rate of decay is below 2.
        dt = self.dt or min(0.01, 1.8 / (1 + self.inhibition_ / (2 * self.width)))

        def step(u: Floats, where: Bools | None) -> Floats:
            return core.hold(u + dt * (-u + core.forward(self._outputs(u), where)))

        start = self.width * np.arctanh(2 * cues.clip(_EDGE, 1 - _EDGE) - 1)
        return Dynamics(start, step, self.tolerance * dt)

    def _outputs(self, state: Floats) -> Floats:
        # ½(1 + tanh z) is the logistic function of 2z.
        return self.cores_["weights"].activate(Logistic(), state * (2 / self.width))

    def _energy(self, weights: Floats, state: Floats, cues: Floats) -> Floats:
        bias, half = self.cores_["weights"].read_bias(), self.width / 2
        assert bias is not None
        return cohen_grossberg(state / half, weights, bias[:, None], "logistic", leak=half)
