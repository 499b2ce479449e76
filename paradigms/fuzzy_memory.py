"""The fuzzy associative memory."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Facts
from hwsim.network.task import Task
from hwsim.substrate import checks

from .memory import TwoWay
from .recall import Recall, ended
from .tasks.rules import Rules, centroids


class FuzzyAssociativeMemory(TwoWay):
    """Rules "if a then b" between fuzzy sets, whose memberships lie between 0 and 1.

    Encode, one array for each rule: `w_ij = min(a_i, b_j)`.
    Recall: `b_j = max_i min(a_i, w_ij)`, or backward, `a_i = max_j min(b_j, w_ij)`. The rules'
    answers are added, so they may exceed 1, and `centroid` turns them into one number.

    B. Kosko, *Neural Networks and Fuzzy Systems*, Prentice Hall, 1992, chapter 8.

    >>> rule = FuzzyAssociativeMemory().fit([0.3, 0.4, 0.8, 1.0], [0.8, 0.4, 0.5])
    >>> rule.predict([0.3, 0.4, 0.8, 1.0]).tolist()
    [0.8, 0.4, 0.5]
    """

    combine: Literal["sum", "max"] = "sum"
    """With `"max"`, all rules share one array that holds their largest weights. It is smaller,
    but rules that overlap blur into each other."""

    FACTS = Facts(
        "Fuzzy associative memory",
        "Kosko 1987",
        "unsupervised",
        "feedforward",
        "a control curve from fuzzy rules",
    )
    PATTERNS = CUES = "fuzzy"

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Rules(cls, data, seed)

    def partial_fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Add rules, on the chips that the memory is on."""
        return super().partial_fit(X, y) if self.__sklearn_is_fitted__() else self.fit(X, y)

    def centroid(self, X: ArrayLike, points: ArrayLike) -> Floats:
        """The mean of `points`, one for each output, weighted by each cue's answer.

        It is NaN where no rule fires.
        """
        check_is_fitted(self)
        at = checks.numbers(points, "points")
        if at.shape != (self.n_outputs_,):
            raise InputError(f"points has the shape {at.shape}; expected ({self.n_outputs_},)")
        return centroids(self.predict(X), at)

    def _start(self, keys: Floats, values: Floats) -> None:
        rules = (np.minimum.outer(a, b) for a, b in zip(keys[0], values[0], strict=True))
        if self.combine == "sum":
            for rule in rules:
                self._array(f"rule{len(self.cores_)}", rule, bound=1.0)
            return
        merged = next(rules)
        for rule in rules:
            np.maximum(merged, rule, out=merged)
        if "rules" in self.cores_:
            core = self.cores_["rules"]
            core.write(merged[None], cells=merged > core.read())
        else:
            self._array("rules", merged, bound=1.0)

    def _learn(self, keys: Floats, values: Floats) -> None:
        """The rules were written when their arrays were made."""

    def _learn_more(self, keys: Floats, values: Floats) -> None:
        self._start(keys, values)

    def _recall(self, cues: Floats, backward: bool = False) -> Recall:
        # A cell's error can take its weight out of the range that a membership has.
        fired = (core.maxmin(cues, backward).clip(0, 1) for core in self.cores_.values())
        return ended(sum(fired, start=np.zeros((1, 1, 1))))

    def _recall_backward(self, cues: Floats) -> Recall:
        return self._recall(cues, backward=True)
