"""Grossberg's additive and shunting networks."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import exprel

from hwsim.arrays import Bools, Floats
from hwsim.data import Dataset
from hwsim.errors import InputError, unknown
from hwsim.network.model import Facts
from hwsim.network.parameters import Flag, Natural, NonNegative, Positive, Size
from hwsim.network.task import Task
from hwsim.substrate import Core, checks
from hwsim.substrate.thresholds import THRESHOLDS, Curve, Threshold

from .feedback import Dynamics, Feedback, square
from .foundations import cohen_grossberg
from .tasks.cleaning import Cleaning
from .tasks.contrast import Contrast


@dataclass(frozen=True)
class Square(Threshold):
    """`u²` where `u > 0`, and otherwise 0: a signal that is faster than linear."""

    def __call__(self, u: Floats) -> Floats:
        y: Floats = np.maximum(u, 0) ** 2
        return y

    def slope(self, u: Floats, y: Floats) -> Floats:
        return 2 * np.maximum(u, 0)


@dataclass(frozen=True)
class Saturating(Threshold):
    """`u / (¼ + u)` where `u > 0`, and otherwise 0: a signal that is slower than linear."""

    def __call__(self, u: Floats) -> Floats:
        y: Floats = np.maximum(u, 0) / (0.25 + np.maximum(u, 0))
        return y

    def slope(self, u: Floats, y: Floats) -> Floats:
        slope: Floats = np.where(u > 0, 4 * (1 - y) ** 2, 0)
        return slope


_SIGNALS = THRESHOLDS | {"square": Square(), "saturating": Saturating()}


class _Grossberg(Feedback):
    """One field of leaky units, whose excitatory weights learn by Hebb's rule with decay."""

    signal: Any = "tanh"
    """S: the name of a threshold function, `"square"`, `"saturating"`, or any function."""
    leak: Positive = 1.0
    """A, the rate at which an activity decays."""
    cue: Literal["input", "start"] = "input"
    """Whether a cue is the input I, from rest, or the activity to start from, with no input."""
    dt: Positive = 0.01
    """The time that one step of recall covers."""
    max_steps: Size = 2000
    """The most steps that recall takes."""
    tolerance: NonNegative = 1e-4
    """Recall has settled when no activity changes faster than this."""
    learning_rate: NonNegative = 0.1
    """β."""
    forgetting: NonNegative = 0.1
    """α, the rate at which a weight decays."""
    gated: Flag = False
    """Whether a weight decays only as its source signals: `α S(x_i)` in place of α."""
    exposure: Positive = 0.1
    """The time for which the activities are clamped at each pattern."""
    epochs: Natural = 50
    """How often each pattern is presented. At 0, `fit` only sets up the field."""

    def _curve(self) -> Curve:
        if isinstance(self.signal, str) and self.signal in _SIGNALS:
            return _SIGNALS[self.signal]
        if not callable(self.signal):
            raise unknown("signal", self.signal, _SIGNALS)
        curve: Curve = self.signal
        return curve

    def _encode(self, core: Core, patterns: Floats) -> None:
        curve = self._curve()
        if self.gated and (curve(patterns) < 0).any():
            raise InputError(
                "gated decay needs signals of at least 0, or it makes the weights grow: "
                "give patterns that are not negative, or a signal such as 'logistic'"
            )
        for _ in range(self.epochs):
            for x in patterns[0, :, None, None]:
                # With x clamped the law is linear in W, so one update covers an exposure exactly.
                signals = core.activate(curve, x)
                fading = self.forgetting * self.exposure * (signals if self.gated else 1.0)
                lost: Floats = -np.expm1(-np.asarray(fading))
                core.update(
                    signals * exprel(-fading),
                    signals,
                    self.learning_rate * self.exposure,
                    decay=lost.swapaxes(1, 2) if self.gated else float(lost),
                )

    def _start_and_input(self, cues: Floats) -> tuple[Floats, Floats]:
        none = np.zeros_like(cues)
        return (none, cues) if self.cue == "input" else (cues, none)


class AdditiveGrossberg(_Grossberg):
    """Leaky units that add up their inputs and each other's signals.

    Encode, with x clamped at each pattern in turn: `Ẇ = -αW + β S(x)⊗S(x)`.
    Recall, in Euler steps: `ẋ = -Ax + S(x)W + I`. The answer is x.

    S. Grossberg, "Some nonlinear networks capable of learning a spatial pattern of arbitrary
    complexity", PNAS 59, 1968.

    >>> net = AdditiveGrossberg().fit([[2, 2, 2, -2, -2, -2]])
    >>> np.sign(net.predict([1, -0.5, 1, -1, 0, -1])).tolist()
    [1.0, 1.0, 1.0, -1.0, -1.0, -1.0]
    """

    FACTS = Facts(
        "Additive Grossberg",
        "Grossberg 1968",
        "unsupervised",
        "feedback",
        "storing patterns and enhancing corrupted ones",
    )
    HEADROOM = 1.1

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        quick = {"dt": 0.2, "max_steps": 40, "exposure": 0.25, "epochs": 20}
        return Cleaning(cls, data, seed, units=64, stored=6, flipped=0.2, defaults=quick)

    def wire(self, weights: ArrayLike, cues: ArrayLike | None = None) -> Self:
        """Take these weights in place of `fit`. Sample `cues` set the converters' ranges."""
        given = square(weights, "weights", "real", self)
        if cues is None:
            cues = np.concatenate([np.sign(given.T), -np.sign(given.T)])
        return self._wire(cues, len(given), given)

    def _start(self, keys: Floats, values: Floats, given: Floats | None = None) -> None:
        units = keys.shape[2]
        self._array("weights", np.zeros((units, units)) if given is None else given)

    def _learn(self, keys: Floats, values: Floats, *wiring: Floats) -> None:
        self._encode(self.cores_["weights"], values)

    def _dynamics(self, cues: Floats) -> Dynamics:
        core, curve = self.cores_["weights"], self._curve()
        start, inputs = self._start_and_input(cues)

        def step(x: Floats, where: Bools | None) -> Floats:
            fed = core.forward(core.activate(curve, x), where)
            return core.hold(x + self.dt * (-self.leak * x + fed + inputs))

        return Dynamics(start, step, self.tolerance * self.dt)

    def _energy(self, weights: Floats, state: Floats, cues: Floats) -> Floats:
        inputs = self._start_and_input(cues)[1]
        return cohen_grossberg(state, weights, inputs, self._curve(), self.leak)


class ShuntingGrossberg(_Grossberg):
    """Competing units whose activities stay between -C and B, however strong the input.

    Recall: `ẋ = -Ax + (B - x)(I + S(x)W⁺) - (x + C)(J + S(x)W⁻)`, with `J_i = Σ_{k≠i} I_k`. Each
    step takes the terms in x at its end, which keeps the bounds for any `dt`. The field starts
    on-centre, off-surround: W⁺ is the identity, and W⁻ is 1 everywhere else.
    Encode: as in the additive network, on W⁺.

    S. Grossberg, "Contour enhancement, short term memory, and constancies in reverberating neural
    networks", Studies in Applied Mathematics 52, 1973.

    >>> field = ShuntingGrossberg(signal="square", cue="start", epochs=0).fit([0.4, 0.8, 0.6])
    >>> field.predict([0.4, 0.8, 0.6]).round(2).tolist()
    [0.0, 2.62, 0.0]
    """

    signal: Any = "ratio-of-squares"
    """S: the name of a threshold function, `"square"`, `"saturating"`, or any function."""
    ceiling: Positive = 3.0
    """B, the highest activity."""
    floor: NonNegative = 0.0
    """C: the lowest activity is -C."""

    FACTS = Facts(
        "Shunting Grossberg",
        "Grossberg 1973",
        "unsupervised",
        "feedback",
        "picking stored patterns out of clutter, at any intensity",
    )
    PATTERNS = CUES = "non-negative"
    HEADROOM = 1.1

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Contrast(cls, data, seed)

    def wire(
        self, excitatory: ArrayLike, inhibitory: ArrayLike, cues: ArrayLike | None = None
    ) -> Self:
        """Take W⁺ and W⁻ in place of `fit`. Sample `cues` set the converters' ranges."""
        on = square(excitatory, "excitatory", "non-negative", self)
        off = square(inhibitory, "inhibitory", "non-negative", self)
        if on.shape != off.shape:
            raise InputError(f"excitatory is {on.shape}, but inhibitory is {off.shape}")
        if cues is None:
            cues = self.ceiling * np.vstack([np.eye(len(on)), np.ones(len(on))])
        return self._wire(cues, len(on), on, off)

    def _pairs(
        self, X: Any, y: Any, inputs: int | None, outputs: int | None
    ) -> tuple[Floats, Floats]:
        keys, values = super()._pairs(X, y, inputs, outputs)
        if self.cue == "start":
            # The keys only set ranges, and clutter can start more units than any pattern does.
            full = np.full_like(keys[:, :1], checks.scalar(self.ceiling, "ceiling"))
            keys = np.concatenate([np.minimum(keys, full), full], axis=1)
        return keys, values

    def _start(self, keys: Floats, values: Floats, *wiring: Floats) -> None:
        centre = np.eye(keys.shape[2])
        on, off = wiring or (centre, 1 - centre)
        self._array("excitatory", on)
        self._array("inhibitory", off, learns=False)

    def _learn(self, keys: Floats, values: Floats, *wiring: Floats) -> None:
        self._encode(self.cores_["excitatory"], values)

    def _dynamics(self, cues: Floats) -> Dynamics:
        on, off, curve = self.cores_["excitatory"], self.cores_["inhibitory"], self._curve()
        start, inputs = self._start_and_input(cues)
        if start.max() > self.ceiling:
            raise InputError(
                f"an activity cannot start at {start.max():g}, above the ceiling {self.ceiling:g}"
            )
        surround = inputs.sum(axis=2, keepdims=True) - inputs

        def step(x: Floats, where: Bools | None) -> Floats:
            signals = on.activate(curve, x)
            # These are conductances, which no noise can make negative.
            excited = self.dt * np.maximum(inputs + on.forward(signals, where), 0)
            inhibited = self.dt * np.maximum(surround + off.forward(signals, where), 0)
            pulled = x + self.ceiling * excited - self.floor * inhibited
            x = pulled / (1 + self.dt * self.leak + excited + inhibited)
            return on.hold(x, max(self.ceiling, self.floor))

        return Dynamics(start, step, self.tolerance * self.dt)
