"""The interface that sequence networks share: frames go in, and an output comes out for each."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.network.model import Model
from hwsim.substrate import checks

from .memory import Domain, check_domain


def sequences(
    values: Any, what: str, domain: Domain, owner: object, width: int | None = None
) -> list[Floats]:
    """One sequence or several, checked, each as (1, time, n) float64.

    One is (time, n), or (time,) for a scalar series. Several are (sequences, time, n), or a list
    of (time, n) arrays, whose lengths may differ.
    """
    listed = isinstance(values, list | tuple) and values and np.ndim(values[0]) == 2
    found = []
    for one in values if listed else [values]:
        frames = checks.numbers(one, what).astype(np.float64)
        shaped = frames[:, None] if frames.ndim == 1 else frames
        width = width or (shaped.shape[-1] if shaped.ndim else None)
        if shaped.ndim not in (2, 3) or shaped.size == 0 or shaped.shape[-1] != width:
            expected = f"(time, {width or 'n'}), or several such sequences"
            raise InputError(f"{what} has the shape {frames.shape}; expected {expected}")
        check_domain(shaped, domain, what, owner)
        found += [each[None] for each in np.array(shaped, ndmin=3, copy=None)]
    return found


class SequenceNetwork(Model):
    """`_start` and `_learn` get a list of sequences, each (1, time, n), and what `_targets` gives.

    A paradigm supplies `_respond`.
    """

    FRAMES: ClassVar[Domain] = "real"

    def _targets(self, x: list[Floats], y: Any, first: bool) -> Any:
        """Check `y`. On the `first` lot of data, this may also set attributes, such as classes."""
        if y is not None:
            raise InputError(f"{type(self).__name__} learns from the frames alone: it takes no y")

    def _respond(self, x: Floats) -> Floats:
        """The outputs, (chips or 1, time, outputs), for one sequence, starting from rest."""
        raise NotImplementedError

    def _inputs(self, X: Any) -> list[Floats]:
        check_is_fitted(self)
        return sequences(X, "X", self.FRAMES, self, self.n_features_in_)

    def _exercise(self, x: list[Floats]) -> Any:
        return [self._respond(one) for one in x]

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn from one sequence, (time, n), or from a list of them."""
        return self._train(*self._first(X, y))

    def partial_fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Go on learning, on the chips that the network is on."""
        if not self.__sklearn_is_fitted__():
            return self._train_more(*self._first(X, y))
        x = self._inputs(X)
        return self._train_more(x, self._targets(x, y, False))

    def predict(self, X: ArrayLike) -> Floats:
        """The output at each step of one sequence, (time, outputs). It depends on no later frame.

        For a scalar series with one output, it is (time,).
        """
        x = self._inputs(X)
        if len(x) > 1:
            raise InputError(f"predict takes one sequence at a time, not {len(x)}")
        outputs: Floats = self._answer(lambda net: net._respond(x[0]))
        return outputs[..., 0] if np.ndim(X) == 1 and outputs.shape[-1] == 1 else outputs

    def _first(self, X: Any, y: Any) -> tuple[list[Floats], Any]:
        x = sequences(X, "X", self.FRAMES, self)
        targets = self._targets(x, y, True)
        self.n_features_in_: int = x[0].shape[2]
        return x, targets
