"""What memories with feedback share: a state that is stepped until it rests."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.network.parameters import Size
from hwsim.substrate import checks

from .memory import Domain, Memory, as_asked, patterns
from .recall import Recall, Step, iterate


class Dynamics(NamedTuple):
    """How a batch of states moves."""

    start: Floats
    step: Step
    rest: float = 0.0
    """A state rests when one step moves no entry by more than this."""

    def path(self) -> Iterator[Floats]:
        """The start, and every state after it."""
        state = self.start
        while True:
            yield state
            state = self.step(state, None)

    def record(self, steps: int) -> Floats:
        """The start and `steps` more states, (chips or 1, batch, steps + 1, n)."""
        states = islice(self.path(), checks.whole(steps, "steps") + 1)
        return np.stack(np.broadcast_arrays(*states), axis=2)


class Feedback(Memory):
    """A paradigm supplies `_dynamics` and, if it has a Lyapunov function, `_energy`."""

    max_steps: Size = 100
    """The most steps that recall takes."""

    def _dynamics(self, cues: Floats) -> Dynamics:
        raise NotImplementedError

    def _energy(self, weights: Floats, state: Floats, cues: Floats) -> Floats:
        """(chips or 1, batch), for the array named `weights`."""
        raise NotImplementedError

    def _outputs(self, state: Floats) -> Floats:
        """What a user sees of a state."""
        return state

    def _run(self, dynamics: Dynamics) -> Recall:
        start, step, rest = dynamics
        return iterate(step, start, self.max_steps, rest, cores=self.cores_.values())

    def _recall(self, cues: Floats) -> Recall:
        end = self._run(self._dynamics(cues))
        return end._replace(state=self._outputs(end.state))

    def trajectory(self, X: ArrayLike, steps: int) -> Floats:
        """The outputs at the start and after each step, (cues, steps + 1, outputs)."""
        cues = self._inputs(X)
        return as_asked(self._answer(lambda net: net._trace(net._dynamics(cues), steps)), X, self)

    def _trace(self, dynamics: Dynamics, steps: int) -> Floats:
        states = dynamics.record(steps)
        outputs = self._outputs(states.reshape(len(states), -1, states.shape[3]))
        return outputs.reshape(len(outputs), *states.shape[1:3], -1)

    def _wire(self, cues: ArrayLike, units: int, *wiring: Any) -> Self:
        """`fit` with no patterns to store: `_start` and `_learn` also get the `wiring`."""
        sample = patterns(cues, "the cues", self.CUES, self, units)
        return self._afresh(self._train, sample, sample[:, :0], *wiring)


def square(values: ArrayLike, what: str, domain: Domain, owner: object) -> Floats:
    """The weights among one field's units, checked, as (units, units)."""
    weights: Floats = patterns(values, what, domain, owner)[0]
    if np.ndim(values) != 2 or weights.shape[0] != weights.shape[1]:
        raise InputError(f"{what} must be square, but its shape is {np.shape(values)}")
    return weights


def joined(first: Floats, second: Floats) -> Floats:
    """The states of two fields as one."""
    if len(first) != len(second):
        chips = max(len(first), len(second))
        first, second = (np.broadcast_to(one, (chips, *one.shape[1:])) for one in (first, second))
    return np.concatenate([first, second], axis=2)
