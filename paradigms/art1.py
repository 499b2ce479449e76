"""Adaptive resonance for binary patterns."""

from typing import Annotated

import numpy as np
from pydantic import Field

from hwsim.arrays import Bools, Floats
from hwsim.data import Dataset
from hwsim.network.model import Facts
from hwsim.network.parameters import Flag, Real, Share
from hwsim.network.task import Task

from .memory import check_domain
from .resonance import Resonance
from .tasks.clusters import Categories


class ART1(Resonance):
    """Categories of binary patterns. Each one's template is what all its members have in common.

    With `|·|` the count of ones, try the committed categories in falling order of
    `L |x∧t_j| / (L − 1 + |t_j|)`, the lowest index first on a tie. Accept the first with
    `|x∧t_j| ≥ ρ |x|`, and learn `t_j <- x∧t_j`. If there is none, commit a new one with `t = x`.

    G. A. Carpenter and S. Grossberg, "A massively parallel architecture for a self-organizing
    neural pattern recognition machine", Computer Vision, Graphics, and Image Processing 37, 1987.

    >>> rows = [[1, 1, 1, 1, 0, 0], [1, 1, 0, 0, 0, 0], [1, 1, 1, 1, 0, 0]]
    >>> ART1(vigilance=0.6).fit(rows).labels_.tolist()
    [0, 0, 1]
    """

    vigilance: Share = 0.7
    """ρ: the share of an input's ones that a template must have. It must have one at least."""
    choice: Annotated[Real, Field(gt=1)] = 2.0
    """L. The nearer it is to 1, the more a small template that fits is preferred to a large one."""
    threshold: Real | None = None
    """If given, inputs of at least this are ones and the rest zeros. If not, they are binary."""
    complement: Flag = False
    """Whether each input is followed by its opposite, so that zeros must match as well as ones."""

    FACTS = Facts(
        "Binary adaptive resonance (ART1)",
        "Carpenter and Grossberg 1987",
        "unsupervised",
        "feedback",
        "clustering binary images",
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        defaults = {"epochs": 2, "categories": 200, "threshold": 0.5}
        return Categories(cls, data, seed, defaults)

    def _check_domain(self, x: Floats) -> None:
        if self.threshold is None:
            check_domain(x, "binary", "X", self)
        self._refuse_blanks(self._field(x))

    def _field(self, x: Floats) -> Floats:
        bits = x if self.threshold is None else (x >= self.threshold).astype(x.dtype)
        return np.concatenate([bits, 1 - bits], axis=2) if self.complement else bits

    def _start(self, x: Floats) -> None:
        super()._start(self._field(x[:, :1]))

    def _least(self, u: Floats) -> Floats:
        """How many of each input's ones a template must have."""
        # Without the allowance, rounding would make 0.55 × 100 ask for 56 ones.
        least: Floats = self.vigilance * u.sum(-1, np.float64, keepdims=True) - 1e-9
        return np.maximum(least, 1)

    def _merit(self, sums: Floats, u: Floats, sizes: Floats) -> Floats:
        shared = np.rint(sums, dtype=np.float64)  # a count, whatever noise the sum has
        choices: Floats = np.where(
            shared < self._least(u), -np.inf, shared / (self.choice - 1 + sizes)
        )
        return choices

    def _binary(self, u: Floats) -> tuple[Floats, float]:
        return self._least(u), self.choice - 1

    def _template(self, x: Floats, u: Floats, old: Floats, fresh: Bools) -> Floats:
        return u * ((old > 0.5) | fresh)
