"""Tasks on short sequences: recognising them, and learning what they foretell."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Model
from hwsim.network.task import ACCURACY, Metric

from .cleaning import LEAST_CUES, corrupt
from .standard import Standard, per_chip

FRAMES = 10
ANTICIPATION = Metric(
    "anticipation", "response before a reward, less that elsewhere", True, failed=-1.0
)


class Recognition(Standard):
    """Name sequences that come at an uneven pace, with noise on every frame.

    By default, six classes put the same ten frames in different orders. In the user's data a row
    is a frame, and each run of rows with one label is a sequence; without labels, every ten rows
    are a class. The test sequences are the data's own, if it has any. The trivial method always
    gives the commonest training label.
    """

    inference = "the naming of one whole sequence"
    metrics = (ACCURACY,)
    FLIPPED = 0.06
    """The share of the signs that are flipped in a bipolar frame."""
    NOISE = 0.3
    """The length of the noise on any other frame, over the frame's own."""

    def __init__(self, paradigm: type[Model], data: Dataset | None, seed: int) -> None:
        super().__init__(paradigm)
        rng = np.random.default_rng(seed)
        if data is None:
            frames = rng.choice([-1.0, 1.0], (FRAMES, 64))
            data = Dataset("random frames", np.vstack([rng.permutation(frames) for _ in range(6)]))
        self.sequences, self.labels = _runs(data)
        if data.test is None:
            copies = -(-LEAST_CUES // len(self.labels))
            self.cues = [self._warped(one, rng) for one in self.sequences * copies]
            self.answers = np.tile(self.labels, copies)
        else:
            self.cues, self.answers = _runs(data.test)
        self.sample = data.calibration and data.calibration.X
        self.credit = data.credit
        self.title = (
            f"{data.name}: {len(self.labels):,} sequences to learn, {len(self.cues):,} "
            f"{'others' if data.test else 'warped and noisy copies'} to recognise"
        )

    def fit(self, model: Any) -> None:
        model.fit(self.sequences, self.labels)

    def calibration(self) -> Any:
        return self.sample

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        scores = per_chip(model, model.scores(self.cues))
        best = scores.max(axis=2, keepdims=True)
        # Scores saturate, so chains do tie. They then share the credit.
        leading = (scores == best) & (best > 0)
        right = (leading & (self.answers[:, None] == model.classes_)).sum(axis=2)
        return {"accuracy": right / np.maximum(leading.sum(axis=2), 1) + 0 * best[..., 0]}

    def trivial(self, metric: str) -> float:
        labels, counts = np.unique(self.labels, return_counts=True)
        return float(np.mean(self.answers == labels[counts.argmax()]))

    def _warped(self, frames: Floats, rng: np.random.Generator) -> Floats:
        slow = frames.repeat(rng.integers(1, 4, len(frames)), axis=0)
        if (np.abs(slow) == 1).all():
            return corrupt(slow, self.FLIPPED, rng)
        size = np.sqrt(np.square(slow).mean(axis=1, keepdims=True))
        noisy: Floats = slow + self.NOISE * size * rng.standard_normal(slow.shape)
        return noisy


def _runs(data: Dataset) -> tuple[list[Floats], NDArray[Any]]:
    labels = np.arange(len(data.X)) // FRAMES if data.y is None else data.y
    if labels.ndim != 1:
        raise InputError(f"{data.name} must have one label for each frame, not {labels.shape[1]}")
    starts = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    return np.split(data.X, starts), labels[np.r_[0, starts]]


class Conditioning(Standard):
    """Learn to respond to the stimuli that come before a reward, and not to the others.

    By default, two stimuli of four are followed by the reward. In the user's data a row is a step,
    with the stimuli as features and the reward as the label. The stimuli are then played alone.
    Among the steps that have one, the score is the mean response where a reward is due within five
    steps, less the mean response elsewhere. The trivial method responds to all alike.
    """

    inference = "the response to one step"
    by_vector = True
    metrics = (ANTICIPATION,)
    ordered = True
    HORIZON = 5

    def __init__(self, paradigm: type[Model], data: Dataset | None, seed: int) -> None:
        super().__init__(paradigm)
        data = data or _trials(np.random.default_rng(seed))
        self.X, self.rewards = data.X, _rewards(data)
        self.X_test, rewards = (data.test or data).X, _rewards(data.test or data)
        ahead = np.pad(rewards > 0, ((0, self.HORIZON), (0, 0)))
        self.steps = np.flatnonzero(self.X_test.any(axis=1))
        due = sliding_window_view(ahead, self.HORIZON + 1, axis=0)[self.steps].any(axis=2)
        if not due.any():
            raise InputError(
                f"in {data.name}, no reward comes within {self.HORIZON} steps of a stimulus, "
                "so there is nothing to anticipate"
            )
        # With these weights, the mean over the steps is the difference of the two means.
        self.weights = np.where(due, 1 / due.mean(), -1 / (1 - due.mean() or 1))
        self.sample = data.calibration and data.calibration.X
        self.credit = data.credit
        self.title = f"{data.name}: {self.X.shape[1]} stimuli over {len(self.X):,} steps"

    def fit(self, model: Any) -> None:
        model.fit(self.X, self.rewards)

    def calibration(self) -> Any:
        return self.sample

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        responses = per_chip(model, model.predict(self.X_test))[:, self.steps]
        return {"anticipation": (responses * self.weights).mean(axis=2)}

    def trivial(self, metric: str) -> float:
        return 0.0


def _trials(rng: np.random.Generator) -> Dataset:
    def played(stimuli: NDArray[Any]) -> tuple[Floats, Floats]:
        x, y = np.zeros((len(stimuli), 7, 4)), np.zeros((len(stimuli), 7))
        x[np.arange(len(stimuli)), 1:5, stimuli] = 0.2
        y[stimuli < 2, 2:5] = 0.5
        return x.reshape(-1, 4), y.ravel()

    test = Dataset("conditioning", *played(np.tile(np.arange(4), 4)))
    return Dataset("conditioning", *played(rng.permutation(np.tile(np.arange(4), 25))), test)


def _rewards(data: Dataset) -> Floats:
    if data.y is None or data.y.dtype.kind not in "biuf":
        raise InputError(f"{data.name} needs the reward at each step, as a numeric label")
    return np.asarray(data.y, np.float64).reshape(len(data.y), -1)
