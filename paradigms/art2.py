"""Adaptive resonance for analog patterns, and its quick approximation."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from hwsim.arrays import Bools, Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Facts
from hwsim.network.parameters import NonNegative, Positive, Share
from hwsim.network.task import Task

from .memory import check_domain
from .resonance import Resonance
from .tasks.clusters import Categories

SETTLING_ROUNDS, LEARNING_ROUNDS = 5, 30
_MATCHED = 1e-9  # so that rounding does not part an input from its own template


def _unit(v: Floats) -> Floats:
    squares: Any = np.vecdot(v, v, dtype=np.float64)
    scaled: Floats = v / np.sqrt(squares[..., None] + 1e-300)
    return scaled


class _Analog(Resonance):
    noise_floor: NonNegative | None = None
    """θ: entries of a unit vector that are below it become zero. It can be at most `1 / √n`.
    By default it is 0.1, or `0.8 / √n` for more than 64 inputs."""

    HEADROOM = 1.2

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def _check_domain(self, x: Floats) -> None:
        try:
            check_domain(x, "non-negative", "X", self)
        except InputError as error:  # scikit-learn's wording, which its tools look for
            raise InputError(f"Negative values in data: {error}") from None
        self._refuse_blanks(x)

    def _start(self, x: Floats) -> None:
        most = x.shape[2] ** -0.5
        self.floor_ = min(0.1, 0.8 * most) if self.noise_floor is None else self.noise_floor
        if self.floor_ > most:
            raise InputError(
                f"noise_floor can be at most 1/√n = {most:.4g}, or it would erase an even input "
                f"whole; it is {self.floor_:g}"
            )
        super()._start(x)

    def _quench(self, v: Floats) -> Floats:
        """f."""
        return v * (v >= self.floor_ - 1e-12)


class ART2(_Analog):
    """Categories of non-negative analog patterns, by their direction, with noise suppressed.

    `N(v) = v / ‖v‖`, and f zeroes entries below θ. For an input s, a round of the input field is
    `p = u + d z_J`, or `p = u` with no winner, and then `u <- N(f(N(s + au)) + b f(N(p)))`.
    Run 5 rounds from `u = 0`, and try the committed categories in falling order of `u·z_j`. Accept
    the first with `‖u + cp‖ / (‖u‖ + c‖p‖) ≥ ρ`. If there is none, commit a new one with `z = 0`.
    Fast learning is 30 rounds, each followed by `z_J = u / (1 − d)`.

    G. A. Carpenter and S. Grossberg, "ART 2: self-organization of stable category recognition
    codes for analog input patterns", Applied Optics 26, 1987.

    >>> ART2().fit([[1, 0.9, 0, 0], [0, 0.1, 2, 2], [5, 6, 0.2, 0]]).labels_.tolist()
    [0, 1, 0]
    """

    vigilance: Share = 0.95
    """ρ. No match is below about 0.7, so useful values are near 1."""
    a: NonNegative = 10.0
    """The feedback in the field's lower loop."""
    b: NonNegative = 10.0
    """The feedback in its upper loop."""
    c: Positive = 0.1
    """The weight of `p` in the match. `cd / (1 − d)` can be at most 1."""
    d: Annotated[Positive, Field(lt=1)] = 0.9
    """The winner's output. Each template has the length `1 / (1 − d)`."""

    FACTS = Facts(
        "Analog adaptive resonance (ART2)",
        "Carpenter and Grossberg 1987",
        "unsupervised",
        "feedback",
        "clustering grey images",
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Categories(cls, data, seed, {"categories": 96})

    def _start(self, x: Floats) -> None:
        if (ratio := self.c * self.d / (1 - self.d)) > 1 + 1e-12:
            raise InputError(
                f"c d / (1 − d) can be at most 1, or learning could undo a match; it is {ratio:.4g}"
            )
        super()._start(x)

    def _round(self, s: Floats, u: Floats, q: Floats) -> Floats:
        """One round of the field, where `q = N(p)`."""
        u = _unit(self._quench(_unit(s + self.a * u)) + self.b * self._quench(q))
        return self.cores_["templates"].hold(u, 1.0)

    def _field(self, x: Floats) -> Floats:
        u = np.zeros(x.shape)
        for _ in range(SETTLING_ROUNDS):
            u = self._round(x, u, u)
        return u

    def _merit(self, sums: Floats, u: Floats, sizes: Floats) -> Floats:
        # ‖u‖ = 1 and ‖z_j‖ = 1 / (1 − d), so the lengths follow from the sum u·z_j.
        c, cross, top = self.c, 2 * self.d * sums.astype(np.float64), (self.d / (1 - self.d)) ** 2
        joint = np.sqrt((1 + c) ** 2 + (1 + c) * c * cross + c * c * top)
        match = joint / (1 + c * np.sqrt(1 + cross + top))
        return np.where(match < self.vigilance - _MATCHED, -np.inf, sums)

    def _template(self, x: Floats, u: Floats, old: Floats, fresh: Bools) -> Floats:
        u = self._round(x, u, _unit(u + self.d * np.where(fresh, 0.0, old)))
        for _ in range(LEARNING_ROUNDS - 1):
            u = self._round(x, u, u)  # z_J now lies along u, and so does p
        return u / (1 - self.d)


class ART2A(_Analog):
    """ART2 with its field and its learning in closed form.

    The input is `u = N(f(N(s)))`. Accept the category of the largest `u·z_j` if that is at least ρ,
    and learn `z_J <- N(β N(Ψ) + (1 − β) z_J)`, where Ψ is u with zeros wherever `z_J ≤ θ`.
    Otherwise commit a new one with `z = u`.

    G. A. Carpenter, S. Grossberg and D. B. Rosen, "ART 2-A: an adaptive resonance algorithm for
    rapid category learning and recognition", Neural Networks 4, 1991.

    >>> ART2A().fit([[1, 0.9, 0, 0], [0, 0.1, 2, 2], [5, 6, 0.2, 0]]).labels_.tolist()
    [0, 1, 0]
    """

    vigilance: Share = 0.8
    """ρ: the least cosine between an input and its template."""
    learning_rate: Share = 0.1
    """β."""

    FACTS = Facts(
        "ART 2-A",
        "Carpenter, Grossberg and Rosen 1991",
        "unsupervised",
        "feedback",
        "clustering grey images",
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Categories(cls, data, seed, {"categories": 96})

    def _field(self, x: Floats) -> Floats:
        return self.cores_["templates"].hold(_unit(self._quench(_unit(x))), 1.0)

    def _merit(self, sums: Floats, u: Floats, sizes: Floats) -> Floats:
        return np.where(sums < self.vigilance - _MATCHED, -np.inf, sums)

    def _template(self, x: Floats, u: Floats, old: Floats, fresh: Bools) -> Floats:
        shared = _unit(u * (old > self.floor_))
        z = _unit(self.learning_rate * shared + (1 - self.learning_rate) * old)
        return self.cores_["templates"].hold(np.where(fresh, u, z), 1.0)
