"""What the adaptive resonance networks share: search, commitment, and running out of categories.

Each column of the array `templates` is a category. Trying them in falling order of choice, and
resetting those that fail the vigilance test, ends at the best of those that pass. One forward
product gives all that the tests need, so the search is a single competition among these.
"""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Bools, Floats, Ints
from hwsim.errors import InputError
from hwsim.network.estimators import Clusterer
from hwsim.network.parameters import Size
from hwsim.substrate import checks
from hwsim.substrate.runs import resonate, search


class ChipsFailedWarning(RuntimeWarning):
    """Some chips of a population ran out of categories. The others went on."""


class Resonance(Clusterer):
    """A paradigm supplies `_field`, `_merit` and `_template`, which work along the last axis.

    `labels_` holds the category that each row took when it was last presented.
    """

    categories: Size = 256
    """The most categories that there can be: the columns of the array."""
    epochs: Size = 1
    """Passes over the rows, in the order given. `partial_fit` makes one."""

    HEADROOM = 1.0

    def _field(self, x: Floats) -> Floats:
        """What the input field presents to the array, `u`."""
        raise NotImplementedError

    def _merit(self, sums: Floats, u: Floats, sizes: Floats) -> Floats:
        """Each category's choice value, or -inf if it fails the vigilance test."""
        raise NotImplementedError

    def _template(self, x: Floats, u: Floats, old: Floats, fresh: Bools) -> Floats:
        """What a category holds after it has learned an input."""
        raise NotImplementedError

    def _binary(self, u: Floats) -> tuple[Floats, float] | None:
        """See `resonate`."""
        return None

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find categories among the rows `X`, and put each row's in `labels_`.

        If they run out, a single chip raises `InputError`. In a population, that chip has `failed`.
        """
        return super().fit(X)._checked()

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """Go on learning, on the chips that the network is on."""
        return super().partial_fit(X)._checked()

    def predict(self, X: ArrayLike) -> Ints:
        """Each row's category, or -1 if it resonates with none. Nothing is learned."""
        x = self._inputs(X)
        labels: Ints = self._answer(lambda net: net._in_runs(net._assign, x))
        return labels

    def templates(self) -> Floats:
        """What each category holds now, (categories, features), as far as the last one in use."""
        held = self._answer(lambda net: net.cores_["templates"].read().swapaxes(1, 2))
        used = self._answer(lambda net: net.sizes_ != 0).reshape(-1, held.shape[-2]).any(axis=0)
        return held[..., : len(np.trim_zeros(used, "b")), :]

    def categories_used(self) -> Any:
        """How many categories are committed."""
        return self._answer(lambda net: np.count_nonzero(net.sizes_, axis=(1, 2)))

    def failed(self) -> Any:
        """Whether a chip has met a row that it could not place. It then predicts only -1."""
        return self._answer(lambda net: net.failed_)

    def _start(self, x: Floats) -> None:
        checks.size("categories", x.shape[2] * self.categories)
        self._array("templates", np.zeros((x.shape[2], self.categories)))
        self.sizes_, self.failed_ = np.zeros((1, 1, self.categories)), np.zeros(1, bool)

    def _learn(self, x: Floats) -> None:
        for _ in range(self.epochs):
            self._learn_more(x)

    def _learn_more(self, x: Floats) -> None:
        core, u = self.cores_["templates"], self._field(x)
        self.presented_, self.sizes_ = resonate(
            core, x, u, self.sizes_, self._merit, self._template, self._binary(u)
        )
        self.failed_ = self.failed_ | (self.presented_ < 0).any(axis=1)

    def _labels(self, x: Floats) -> Ints:
        labels = self.presented_
        del self.presented_
        return labels

    def _exercise(self, x: Floats) -> Any:
        core = self.cores_["templates"]
        # A deployed copy needs the ranges of the transposed product too, to go on learning.
        core.backward(np.eye(int(np.count_nonzero(self.sizes_)), core.slot.columns)[None])
        return core.forward(self._field(x))

    def _assign(self, x: Floats) -> Ints:
        chosen, _ = search(self.cores_["templates"], self._field(x), self.sizes_, self._merit)
        return np.where(self.failed_[:, None], -1, chosen)

    def _refuse_blanks(self, x: Floats) -> None:
        if len(blank := np.flatnonzero(~x[0].any(axis=1))):
            raise InputError(
                f"{type(self).__name__} cannot match a row that is all zeros, as row {blank[0]} is"
            )

    def _checked(self) -> Self:
        if not np.any(failed := self.failed()):
            return self
        name, advice = type(self).__name__, "raise categories, or lower vigilance"
        room = self.sizes_.shape[2]
        if self.chips is not None:
            message = (
                f"{name} ran out of its {room} categories, or read sums that were not "
                f"finite, on {failed.sum()} of {len(failed)} chips. failed() names them; {advice}"
            )
            warnings.warn(message, ChipsFailedWarning, stacklevel=3)
            return self
        # The caller has been told, and what partial_fit did learn stays usable.
        self.failed_ = np.zeros(1, bool)
        lost = np.flatnonzero(self.labels_ < 0)
        at = f" at row {lost[0]}" if len(lost) else ""
        if self.categories_used() < room:
            raise InputError(f"{name} read sums that were not finite{at}")
        raise InputError(f"{name} ran out of its {room} categories{at}: {advice}")
