"""The linear associative memory, and its optimal form."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Facts
from hwsim.network.parameters import Positive, Size
from hwsim.network.task import Task

from .memory import Memory, as_asked
from .recall import Recall, ended
from .tasks.pairs import KeyValue


class _Linear(Memory):
    """Recall is one product, `b = aW`."""

    PAIRS = True

    def _start(self, keys: Floats, values: Floats) -> None:
        self._array("weights", np.zeros((keys.shape[2], values.shape[2])))

    def _recall(self, cues: Floats) -> Recall:
        return ended(self.cores_["weights"].forward(cues))


def _over_square_length(keys: Floats) -> Floats:
    squares = (keys * keys).sum(axis=2, keepdims=True)
    if not squares.all():
        raise InputError(f"row {squares.argmin()} of X is all zeros, so it cannot be a key")
    scaled: Floats = keys / squares
    return scaled


class LinearAssociativeMemory(_Linear):
    """The correlation matrix of keys and values. Recall is exact for orthogonal keys.

    Encode: `W = Σ a⊗b / ‖a‖²`, which is `Σ a⊗b` for keys of unit length.
    Recall: `b = aW`.

    J. A. Anderson, "A simple neural network generating an interactive memory", Mathematical
    Biosciences 14, 1972; T. Kohonen, "Correlation matrix memories", IEEE Trans. Computers 21, 1972.

    >>> LinearAssociativeMemory().fit([[1, 1], [1, -1]], [[3], [5]]).predict([1, -1]).tolist()
    [5.0]
    """

    FACTS = Facts(
        "Linear associative memory",
        "Anderson 1972, Kohonen 1972",
        "unsupervised",
        "feedforward",
        "recall of values from random keys",
    )
    HEADROOM = 1.0

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return KeyValue(cls, data, seed, correlation=0.0)

    def _learn(self, keys: Floats, values: Floats) -> None:
        self.cores_["weights"].update(_over_square_length(keys), values, 1.0)


class OptimalLinearAssociativeMemory(_Linear):
    """The least-squares map from keys to values. Recall is exact for independent keys.

    Encode: `W = pinv(A) B`, with the keys and values as rows; or, on the array and from zero,
    `W += η a⊗(b - aW) / ‖a‖²` for each pair in turn.
    Recall: `b = aW`. Without values, W projects onto the keys, and `a - aW` is the novelty.

    T. Kohonen and M. Ruohonen, "Representation of associated data by matrix operators", IEEE Trans.
    Computers 22, 1973.

    >>> memory = OptimalLinearAssociativeMemory().fit([[1, 1, 0], [1, 0, 0]], [[3], [5]])
    >>> memory.predict([[1, 1, 0], [1, 0, 0]]).round(9).tolist()
    [[3.0], [5.0]]
    """

    method: Literal["pseudoinverse", "iterative"] = "pseudoinverse"
    """The pseudoinverse is worked out beside the array, and `partial_fit` keeps it exact. The
    iterative form reads and updates the array, and `partial_fit` goes over the new pairs alone."""
    epochs: Size | None = None
    """How often the iterative form presents each pair. By default, 100 times."""
    learning_rate: Positive | None = None
    """η of the iterative form, below 2. By default, 1. Lower it if no W fits every pair."""

    FACTS = Facts(
        "Optimal linear associative memory",
        "Kohonen and Ruohonen 1973",
        "unsupervised",
        "feedforward",
        "recall of values from correlated keys",
    )
    HEADROOM = 1.2

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return KeyValue(cls, data, seed, correlation=0.5)

    def novelty(self, X: ArrayLike) -> Floats:
        """`a - aW`: the part of each cue that no mixture of the stored patterns explains."""
        cues = self._inputs(X)
        if not self.autoassociative_:
            raise InputError("novelty needs a memory that was fitted without y")
        return as_asked(self._answer(lambda net: cues - net._recall(cues).state), X, self)

    def _start(self, keys: Floats, values: Floats) -> None:
        super()._start(keys, values)
        self.autoassociative_ = True
        # R, with RᵀR = AᵀA: all that least squares needs to know of the keys so far.
        self.key_factor_: Floats = np.zeros((1, 0, keys.shape[2]))

    def _learn(self, keys: Floats, values: Floats) -> None:
        if self.method != "iterative" and (self.epochs or self.learning_rate):
            raise InputError('epochs and learning_rate apply only to method="iterative"')
        if (self.learning_rate or 1.0) >= 2:
            raise InputError(f"learning_rate must be below 2, not {self.learning_rate}")
        core, known = self.cores_["weights"], self.key_factor_.shape[1]
        stacked = np.concatenate([self.key_factor_, keys], axis=1)
        if self.method == "iterative":
            rows = [one[0, :, None, None] for one in (keys, _over_square_length(keys), values)]
            for _ in range(self.epochs or 100):
                for a, scaled, b in zip(*rows, strict=True):
                    core.update(scaled, b - core.forward(a), self.learning_rate or 1.0)
        else:
            inverse = np.linalg.pinv(stacked, max(stacked.shape) * np.finfo(np.float64).eps)
            if known:
                core.update(inverse[..., known:].swapaxes(1, 2), values - core.forward(keys), 1.0)
            else:
                core.write(inverse @ values)
        self.key_factor_ = np.asarray(np.linalg.qr(stacked, mode="r"))
        self.autoassociative_ &= np.array_equal(keys, values)
