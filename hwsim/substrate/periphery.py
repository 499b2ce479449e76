"""The units beside an array: comparators and random sources. Their work is counted on it.

`where` picks the chips that count it. A comparator is given the `inputs` that its sums came from,
unless those are of size 1, since what counts as a tie grows and shrinks with them.
"""

import numpy as np

from hwsim.arrays import Bools, Floats, Ints
from hwsim.engines.settle import compare
from hwsim.substrate.core import Core


def _tie(core: Core, inputs: Floats | None) -> Floats | float:
    """`core.tie` for sums of these `inputs`, (chips or 1, batch, n), or of inputs of size 1."""
    tie = core.tie
    if inputs is None or (isinstance(tie, float) and not tie):
        return tie
    scaled: Floats = tie * np.abs(inputs).max(axis=2, keepdims=True)
    return scaled


def winner(
    core: Core,
    scores: Floats,
    excluded: Bools | None = None,
    where: Bools | None = None,
    inputs: Floats | None = None,
) -> Ints:
    """The index of the largest score that is not `excluded`, (chips or 1, batch).

    The lowest index wins a tie. It is -1 if all are excluded, or if one that is not is not finite.
    """
    core.count("comparisons", scores.shape[1] * (scores.shape[2] - 1), where)
    # Zero times a score is NaN unless the score is finite, and NaN survives the maximum.
    scores = scores + 0 * scores
    if (excluded := core.barred(scores.shape, excluded)) is not None:
        scores = np.where(excluded, -np.inf, scores)
    best = scores.max(axis=2, keepdims=True)
    first: Ints = (scores >= best - _tie(core, inputs)).argmax(axis=2)
    return np.where(best[..., 0] > -np.inf, first, -1)


def sign(
    core: Core,
    margin: Floats,
    tied: Floats | float,
    levels: tuple[float, float] = (-1.0, 1.0),
    where: Bools | None = None,
    inputs: Floats | None = None,
) -> Floats:
    """The high level where `margin` is above 0, the low one below, `tied` at 0, and NaN at NaN."""
    core.count("comparisons", margin.shape[1] * margin.shape[2], where)
    if (silent := core.silent(margin)) is not None:
        margin = np.where(silent, -np.inf, margin)
    return compare(margin, _tie(core, inputs), tied, levels)


class RandomSource:
    """Draws for stochastic units, (1, *shape).

    They belong to the algorithm, so every chip gets the same ones: what differs between chips is
    then the hardware, and not the dice.
    """

    def __init__(self, core: Core, generator: np.random.Generator) -> None:
        self._core, self._generator = core, generator

    def uniform(self, *shape: int, where: Bools | None = None) -> Floats:
        """In [0, 1)."""
        return self._counted(self._generator.random(shape), where)

    def normal(self, *shape: int, where: Bools | None = None) -> Floats:
        return self._counted(self._generator.standard_normal(shape), where)

    def logistic(self, *shape: int, where: Bools | None = None) -> Floats:
        """A sum `u` exceeds one of these with probability `1 / (1 + exp(-u))`."""
        return self._counted(self._generator.logistic(size=shape), where)

    def cauchy(self, *shape: int, where: Bools | None = None) -> Floats:
        """A sum `u` exceeds one of these with probability `1/2 + arctan(u) / π`."""
        return self._counted(self._generator.standard_cauchy(shape), where)

    def _counted(self, draws: Floats, where: Bools | None) -> Floats:
        self._core.count("random_draws", draws.size, where)
        return draws[None]
