"""The interface that memories share: `fit` stores patterns, and `recall` answers cues."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.network.model import Model
from hwsim.substrate import checks

from .recall import Recall

Domain = Literal["real", "bipolar", "binary", "ternary", "fuzzy", "boxed", "non-negative"]

_DOMAINS: dict[Domain, tuple[str, Any]] = {
    "bipolar": ("-1 or +1", lambda x: np.abs(x) == 1),
    "binary": ("0 or 1", lambda x: (x == 0) | (x == 1)),
    "ternary": ("-1, +1, or 0 where unknown", lambda x: (x == 0) | (np.abs(x) == 1)),
    "fuzzy": ("between 0 and 1", lambda x: (x >= 0) & (x <= 1)),
    "boxed": ("between -1 and 1", lambda x: np.abs(x) <= 1),
    "non-negative": ("at least 0", lambda x: x >= 0),
}


def check_domain(values: Floats, domain: Domain, what: str, owner: object) -> None:
    """Refuse `values`, (..., rows, n), that a paradigm is not defined on."""
    if domain != "real" and not (inside := _DOMAINS[domain][1](values)).all():
        at = tuple(np.argwhere(~inside)[0])
        raise InputError(
            f"{type(owner).__name__} needs every value of {what} to be {_DOMAINS[domain][0]}, "
            f"but row {at[-2]}, column {at[-1]} is {values[at]:g}"
        )


def patterns(
    values: ArrayLike, what: str, domain: Domain, owner: object, width: int | None = None
) -> Floats:
    """One pattern or a row for each, checked, as (1, rows, n) float64."""
    found = checks.numbers(values, what)
    if found.ndim not in (1, 2) or found.size == 0 or width not in (None, found.shape[-1]):
        n = width or "n"
        raise InputError(f"{what} has the shape {found.shape}; expected ({n},) or (patterns, {n})")
    rows = np.array(found, np.float64, ndmin=3)
    check_domain(rows, domain, what, owner)
    return rows


def as_asked[T: (Recall, Floats)](found: T, X: Any, model: Model) -> T:
    """An array or a `Recall`, without the batch axis if `X` was one vector on one chip."""
    if np.ndim(X) != 1 or model.chips is not None:
        return found
    one: T = Recall._make(part[0] for part in found) if isinstance(found, Recall) else found[0]
    return one


class Memory(Model):
    """`_start` and `_learn` get the keys and their values, each (1, patterns, n).

    In an autoassociative memory the values are the keys. A paradigm supplies `_recall`.
    """

    PATTERNS: ClassVar[Domain] = "real"
    """What it can store."""
    CUES: ClassVar[Domain] = "real"
    """What it can recall from."""
    PAIRS: ClassVar[bool] = False
    """Whether it can store values that differ from their keys."""

    def _recall(self, cues: Floats) -> Recall:
        """Recall from (1, batch, n), with a chip axis on everything."""
        raise NotImplementedError

    def _inputs(self, X: Any) -> Floats:
        check_is_fitted(self)
        return patterns(X, "the cues", self.CUES, self, self.n_features_in_)

    def _exercise(self, x: Floats) -> Any:
        return self._recall(x)

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Store the rows of `X` or, in a memory of pairs, each with its row of `y`."""
        return self._afresh(self._train, *self._pairs(X, y, None, None))

    def partial_fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Store more, on the chips that the memory is on."""
        if self.__sklearn_is_fitted__():
            return self._train_more(*self._pairs(X, y, self.n_features_in_, self.n_outputs_))
        return self._afresh(self._train_more, *self._pairs(X, y, None, None))

    def recall(self, X: ArrayLike) -> Recall:
        """What each cue leads to, whether that settled, and in how many steps."""
        cues = self._inputs(X)
        return as_asked(self._answer(lambda net: net._recall(cues)), X, self)

    def predict(self, X: ArrayLike) -> Floats:
        """What each cue leads to."""
        return self.recall(X).state

    def _afresh(self, train: Callable[..., Self], keys: Floats, values: Floats, *more: Any) -> Self:
        self.n_features_in_: int = keys.shape[2]
        self.n_outputs_: int = values.shape[2]
        return train(keys, values, *more)

    def _pairs(
        self, X: Any, y: Any, inputs: int | None, outputs: int | None
    ) -> tuple[Floats, Floats]:
        if y is not None and not self.PAIRS:
            raise InputError(f"{type(self).__name__} is autoassociative, so it takes no y")
        keys = patterns(X, "X", self.PATTERNS, self, inputs)
        if y is None and outputs not in (None, keys.shape[2]):
            raise InputError("y is missing: this memory holds pairs")
        values = patterns(X if y is None else y, "y", self.PATTERNS, self, outputs)
        if keys.shape[1] != values.shape[1]:
            raise InputError(f"X holds {keys.shape[1]} patterns, but y holds {values.shape[1]}")
        return keys, values


class TwoWay(Memory):
    """A memory of pairs that also finds keys from values. It supplies `_recall_backward`."""

    PAIRS = True

    def _recall_backward(self, cues: Floats) -> Recall:
        raise NotImplementedError

    def recall_backward(self, y: ArrayLike) -> Recall:
        """The key that each value leads to, through the same cells."""
        check_is_fitted(self)
        cues = patterns(y, "the cues", self.CUES, self, self.n_outputs_)
        return as_asked(self._answer(lambda net: net._recall_backward(cues)), y, self)
