"""The fuzzy cognitive map."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Bools, Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Facts
from hwsim.network.parameters import Real, Share
from hwsim.network.task import Task
from hwsim.substrate import checks
from hwsim.substrate.periphery import sign

from .feedback import Dynamics, Feedback, square
from .memory import as_asked
from .recall import Recall
from .tasks.what_if import WhatIf


class FuzzyCognitiveMap(Feedback):
    """Concepts that turn each other on and off. `w_ij`, from -1 to 1, is the effect of i on j.

    Encode: `wire` takes the maps that experts drew. `fit` takes a history, a row for each time,
    and learns by the differential Hebbian rule: where `Δc_i ≠ 0`, `w_ij += η(Δc_i Δc_j - w_ij)`.
    Recall, all concepts at once: `c <- step(cW - θ)`, and then the `clamped` ones are put back.
    They are given as indices, or as True and False for each concept, or for each cue and concept.

    B. Kosko, "Fuzzy cognitive maps", International Journal of Man-Machine Studies 24, 1986.

    >>> chain = FuzzyCognitiveMap().wire([[0, 1, 0], [0, 0, 1], [0, 0, 0]])
    >>> chain.predict([1, 0, 0], clamped=[0]).tolist()
    [1.0, 1.0, 1.0]
    """

    learning_rate: Share = 0.1
    """η."""
    threshold: Real = 0.0
    """θ. At 0, noise decides a concept whose causes are absent or cancel: on noisy hardware, set
    it between 0 and the smallest sum that should count."""

    FACTS = Facts(
        "Fuzzy cognitive map",
        "Kosko 1986",
        "supervised",
        "feedback",
        "what-if inference, learned from a history",
    )
    PATTERNS = CUES = "fuzzy"

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return WhatIf(cls, data, seed, {"max_steps": 20})

    def wire(self, maps: ArrayLike, credibility: ArrayLike | None = None) -> Self:
        """In place of `fit`, take one map, or the mean of several weighted by `credibility`."""
        given = checks.numbers(maps, "maps")
        each = [
            square(one, "a map", "boxed", self) for one in (given if given.ndim == 3 else [given])
        ]
        if any(one.diagonal().any() for one in each):
            raise InputError("a concept cannot cause itself: the diagonal of a map must be 0")
        trust = checks.numbers(
            [1] * len(each) if credibility is None else credibility, "credibility"
        )
        if trust.shape != (len(each),) or trust.min() < 0 or not trust.any():
            raise InputError(f"credibility must be {len(each)} numbers of at least 0, not all 0")
        weights = np.average(each, axis=0, weights=trust)
        # These states give each concept its highest and its lowest sum.
        return self._wire(np.vstack([weights.T > 0, weights.T < 0]), len(weights), weights)

    def recall(self, X: ArrayLike, clamped: ArrayLike | None = None) -> Recall:
        """Where each state leads, whether it settled or cycled, and in how many steps."""
        cues = self._inputs(X)
        held = _mask(clamped, cues)
        return as_asked(self._answer(lambda net: net._run(net._dynamics(cues, held))), X, self)

    def predict(self, X: ArrayLike, clamped: ArrayLike | None = None) -> Floats:
        """Where each state leads."""
        return self.recall(X, clamped).state

    def trajectory(self, X: ArrayLike, steps: int, clamped: ArrayLike | None = None) -> Floats:
        """The concepts at the start and after each step, (cues, steps + 1, concepts)."""
        cues = self._inputs(X)
        held = _mask(clamped, cues)
        return as_asked(self._answer(lambda net: net._dynamics(cues, held).record(steps)), X, self)

    def _start(self, keys: Floats, values: Floats, *wiring: Floats) -> None:
        n = keys.shape[2]
        weights = wiring[0] if wiring else np.zeros((n, n))
        self._array("weights", weights, mask=~np.eye(n, dtype=bool), bound=1.0)

    def _learn(self, keys: Floats, values: Floats, *wiring: Floats) -> None:
        if values.shape[1] == 1:
            raise InputError("a history needs at least 2 rows, since the map learns from changes")
        changes, rate = np.diff(values[0], axis=0), self.learning_rate
        for change in changes[changes.any(axis=1), None, None]:
            moved = (change != 0).swapaxes(1, 2)
            self.cores_["weights"].update(change, change, rate, decay=rate * moved)

    def _dynamics(self, cues: Floats, clamped: Bools | bool = False) -> Dynamics:
        core = self.cores_["weights"]

        def step(c: Floats, where: Bools | None) -> Floats:
            c = sign(core, core.forward(c, where) - self.threshold, tied=0.0, levels=(0.0, 1.0))
            return core.hold(np.where(clamped, cues, c), 1.0)

        return Dynamics(cues, step)


def _mask(clamped: ArrayLike | None, cues: Floats) -> Bools:
    clamped = [] if clamped is None else clamped
    checks.numbers(clamped, "clamped")
    given, n = np.asarray(clamped), cues.shape[2]
    if given.dtype == bool:
        return checks.flags(given, "clamped", cues.shape[1:] if given.ndim == 2 else (n,))
    # A row of zeros and ones that repeats itself is a mask in disguise, and not a list of indices.
    indices = given.dtype.kind in "iu" and given.ndim < 2 and len(np.unique(given)) == given.size
    if given.size and not (indices and given.min() >= 0 and given.max() < n):
        raise InputError(
            f"clamped must be distinct indices from 0 to {n - 1}, or booleans, not {clamped!r}"
        )
    return np.isin(np.arange(n), given)
