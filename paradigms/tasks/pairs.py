"""Recall the value that was stored with each key.

A user's data give the keys as X. The values are y if it has a column for each output, a code with
one unit for each label if y holds labels, and the keys themselves if there is no y.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.task import NMSE, Metric

from ..memory import Memory, patterns
from .cleaning import EXACT, LEAST_CUES, OVERLAP, corrupt
from .standard import Standard, per_chip

JACCARD = Metric(
    "jaccard", "Jaccard index of the recalled ones", higher_is_better=True, failed=0.0, most=1.0
)


def diverged(found: Floats) -> Bools:
    """(chips, 1): the chips on which some of `found`, (chips, cues, n), is not finite."""
    lost: Bools = np.reshape(~np.isfinite(found).all(axis=(1, 2)), (-1, 1))
    return lost


class Pairs(Standard):
    """Pairs to store, cues, and the answer to each. The trivial method ignores the cue."""

    inference = "the recall of one cue"
    keys: Floats
    values: Floats
    cues: Floats
    answers: Floats

    def fit(self, model: Any) -> None:
        model.fit(self.keys, self.values)

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        found = per_chip(model, model.predict(self.cues)).astype(np.float64)
        lost = diverged(found)
        return {name: np.where(lost, np.nan, one) for name, one in self._scores(found).items()}

    def trivial(self, metric: str) -> float:
        return float(self._scores(self._guess()[None, None])[metric].mean())

    def _guess(self) -> Floats:
        """The one answer that the trivial method gives."""
        mean: Floats = self.values.mean(axis=0)
        return mean

    def _scores(self, found: Floats) -> dict[str, Floats]:
        raise NotImplementedError

    def _take(self, paradigm: type[Memory], data: Dataset, low: float, numbers: bool) -> None:
        """Store the user's pairs. One column of y is a target if `numbers`, or else labels."""
        owner, y = paradigm(), data.X if data.y is None else data.y
        if y.ndim == 1 and numbers and y.dtype.kind == "f":
            y = y[:, None]
        elif y.ndim == 1:
            y = np.where(y[:, None] == np.unique(y), 1.0, low)
        self.keys = patterns(data.X, data.name, paradigm.PATTERNS, owner)[0]
        self.values = patterns(y, f"y of {data.name}", paradigm.PATTERNS, owner)[0]
        self.credit = data.credit

    def _stored(self) -> str:
        return f"{len(self.keys)} pairs of {self.keys.shape[1]} and {self.values.shape[1]} units"


class NoisyKeys(Pairs):
    """Bipolar pairs, recalled from keys with some signs flipped. Only the answers' signs count."""

    metrics = (OVERLAP, EXACT)

    def __init__(
        self,
        paradigm: type[Memory],
        data: Dataset | None,
        seed: int,
        shape: tuple[int, int],
        stored: int,
        flipped: float,
        defaults: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(paradigm, defaults)
        rng = np.random.default_rng(seed)
        if data is None:
            self.keys, self.values = (rng.choice([-1.0, 1.0], (stored, n)) for n in shape)
        else:
            self._take(paradigm, data, low=-1.0, numbers=False)
        repeats = -(-LEAST_CUES // len(self.keys)), 1
        self.cues = corrupt(np.tile(self.keys, repeats), flipped, rng)
        self.answers = np.sign(np.tile(self.values, repeats))
        self.title = (
            f"{self._stored()}, recalled from {len(self.cues)} keys "
            f"with {flipped:.0%} of their signs flipped"
        )

    def _guess(self) -> Floats:
        return np.where(self.answers.mean(axis=0) < 0, -1.0, 1.0)

    def _scores(self, found: Floats) -> dict[str, Floats]:
        signs = np.sign(found)
        exact = (signs == self.answers).all(axis=2)
        return {"overlap": (signs * self.answers).mean(axis=2), "exact_recall": 1.0 * exact}


class SparsePairs(Pairs):
    """Binary pairs with few ones, recalled from their keys."""

    metrics = (JACCARD, EXACT)

    def __init__(self, paradigm: type[Memory], data: Dataset | None, seed: int) -> None:
        super().__init__(paradigm)
        if data is None:
            ones = np.broadcast_to(1.0 * (np.arange(64) < 4), (2, 60, 64))
            self.keys, self.values = np.random.default_rng(seed).permuted(ones, axis=2)
        else:
            self._take(paradigm, data, low=0.0, numbers=False)
        self.cues, self.answers = self.keys, self.values
        self.title = f"{self._stored()}, with {self.keys.mean():.0%} of the keys' bits set"

    def _guess(self) -> Floats:
        """The commonest ones, as many as a value has."""
        ranks = np.argsort(np.argsort(-self.values.sum(axis=0), kind="stable"))
        guess: Floats = 1.0 * (ranks < round(self.values.sum(axis=1).mean()))
        return guess

    def _scores(self, found: Floats) -> dict[str, Floats]:
        both = np.minimum(found, self.answers).sum(axis=2)
        either = np.maximum(found, self.answers).sum(axis=2)
        index = np.where(either > 0, both / np.maximum(either, 1), 1.0)
        return {"jaccard": index, "exact_recall": 1.0 * (both == either)}


class KeyValue(Pairs):
    """Real values, recalled from their keys, or from a user's test rows if there are any."""

    metrics = (NMSE,)

    def __init__(
        self, paradigm: type[Memory], data: Dataset | None, seed: int, correlation: float
    ) -> None:
        super().__init__(paradigm)
        if data is None:
            rng = np.random.default_rng(seed)
            common = rng.choice([-1.0, 1.0], 128)
            kept = rng.random((16, 128)) < (1 + np.sqrt(correlation)) / 2
            self.keys = np.where(kept, common, -common)
            self.values = rng.choice([-1.0, 1.0], (16, 64))
            self.cues, self.answers = self.keys, self.values
        else:
            self._take_with_tests(paradigm, data)
        self._variance = self.answers.var(axis=0).mean()
        if not np.ptp(self.answers, axis=0).any():
            raise InputError("the values never vary, so there is nothing to recall")
        own = data is None or data.test is None
        self.title = f"{self._stored()}, recalled from {'their keys' if own else 'test rows'}"

    def _take_with_tests(self, paradigm: type[Memory], data: Dataset) -> None:
        if (test := data.test) is None:
            self._take(paradigm, data, low=0.0, numbers=True)
            self.cues, self.answers = self.keys, self.values
            return
        # Both parts are coded together, so that each label gets the same unit in each.
        y = None if data.y is None or test.y is None else np.concatenate([data.y, test.y])
        whole = Dataset(data.name, np.concatenate([data.X, test.X]), y, credit=data.credit)
        self._take(paradigm, whole, low=0.0, numbers=True)
        self.keys, self.cues = np.split(self.keys, [len(data.X)])
        self.values, self.answers = np.split(self.values, [len(data.X)])

    def _scores(self, found: Floats) -> dict[str, Floats]:
        return {"nmse": ((found - self.answers) ** 2).mean(axis=2) / self._variance}
