"""The avalanche matched filter."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwsim.arrays import Floats, Ints
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Facts
from hwsim.network.parameters import NonNegative, Positive, Share
from hwsim.network.task import Task
from hwsim.substrate.periphery import winner
from hwsim.substrate.thresholds import Rectifier

from .kohonen import Rate
from .sequence import SequenceNetwork
from .tasks.episodes import Recognition


def _unit(frames: Floats) -> Floats:
    lengths = np.linalg.norm(frames, axis=2, keepdims=True)
    scaled: Floats = frames / np.where(lengths > 0, lengths, 1)
    return scaled


class AvalancheMatchedFilter(SequenceNetwork):
    """A chain of units for each class. Activity runs down it only if the frames come in order.

    `fit` takes sequences and a label for each; without labels, each is a class of its own. Frames
    are scaled to unit length. A chain has a unit for each frame of its first sequence, and later
    ones are stretched evenly to that length.

    Encode: `w_k += η (q_k − w_k)`, for frame `q_k`. The first sequence is written as it is.
    Recall, for each frame q: `u_k = −x_k + b [q·w_k + d x_{k−1} − Γ]⁺`, with `x_0 = 1`. Add `u_k`
    to `x_k` if it is positive and `c u_k` if not, and clip to [0, 1]. `predict` gives the last unit
    of each chain, and a sequence's score is that unit's peak. Published variants differ from this
    discrete form and its constants.

    R. Hecht-Nielsen, "Nearest matched filter classification of spatiotemporal patterns", Applied
    Optics 26, 1987.

    >>> up = np.eye(4)
    >>> net = AvalancheMatchedFilter().fit([up, up[::-1]], ["up", "down"])
    >>> net.classify([up.repeat(2, axis=0), up[::-1]]).tolist()
    ['up', 'down']
    """

    learning_rate: Rate | None = None
    """η. By default it is 1/m for a class's m-th sequence, so that a chain holds their mean."""
    gain: Positive = 4.0
    """b."""
    decay: Share = 0.1
    """c: how fast a unit fades, beside how fast it rises. It sets the pause that a chain bears."""
    priming: NonNegative = 0.5
    """d: the help that a unit gets from the one before it."""
    threshold: NonNegative = 1.0
    """Γ. A primed unit fires for a frame whose cosine with its own is above `Γ − d`."""

    FACTS = Facts(
        "Avalanche matched filter",
        "Grossberg 1969, Hecht-Nielsen 1987",
        "supervised",
        "feedforward",
        "recognising sequences despite time warping",
    )
    HEADROOM = 1.0

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Recognition(cls, data, seed)

    def scores(self, X: ArrayLike) -> Floats:
        """How well each sequence matches each of `classes_`, from 0 to 1: (sequences, classes)."""
        x = self._inputs(X)
        return self._answer(lambda net: net._peaks(x))

    def choices(self, X: ArrayLike) -> Ints:
        """Each sequence's best class as an index into `classes_`, or -1 if no chain responds."""
        x = self._inputs(X)
        return self._answer(lambda net: winner(net.cores_["frames"], p := net._peaks(x), p <= 0))

    def classify(self, X: ArrayLike) -> NDArray[Any]:
        """Each sequence's label. It is masked where no chain responds."""
        chosen = self.choices(X)
        return np.ma.masked_array(self.classes_[chosen], chosen < 0)

    def _targets(self, x: list[Floats], y: Any, first: bool) -> Ints:
        labels = np.arange(len(x)) if y is None else np.atleast_1d(y)
        if labels.shape != (len(x),):
            raise InputError(
                f"y has the shape {labels.shape}; expected a label for each of {len(x)} sequences"
            )
        if first:
            self.classes_ = np.unique(labels)
        elif y is None:
            raise InputError("partial_fit needs y, to know which chain each sequence belongs to")
        found = labels[:, None] == self.classes_
        if not (known := found.any(axis=1)).all():
            raise InputError(f"y holds labels that have no chain: {labels[~known]}")
        indices: Ints = found.argmax(axis=1)
        return indices

    def _start(self, x: list[Floats], labels: Ints) -> None:
        firsts = np.unique(labels, return_index=True)[1]
        self.ends_ = np.cumsum([0, *(x[first].shape[1] for first in firsts)])
        self.seen_ = np.zeros(len(firsts), np.int64)
        self._array("frames", np.zeros((x[0].shape[2], self.ends_[-1])))

    def _learn(self, x: list[Floats], labels: Ints) -> None:
        core = self.cores_["frames"]
        for frames, label in zip(x, labels, strict=True):
            begin, end = self.ends_[label : label + 2]
            units = 1.0 * (np.arange(begin, end)[None, :, None] == np.arange(self.ends_[-1]))
            times = (2 * np.arange(end - begin) + 1) * frames.shape[1] // (2 * (end - begin))
            q, chain = _unit(frames[:, times]), units.sum(axis=1, keepdims=True)
            self.seen_[label] += 1
            if self.seen_[label] == 1:
                core.write(q.swapaxes(1, 2) @ units, chain > 0)
            else:
                rate = self.learning_rate or 1 / int(self.seen_[label])
                core.update(q, units, rate, rate * chain)

    def _respond(self, x: Floats) -> Floats:
        return self._avalanche([x])[:, 0]

    def _exercise(self, x: list[Floats]) -> Any:
        return [self.cores_["frames"].forward(_unit(one)) for one in x]

    def _peaks(self, x: list[Floats]) -> Floats:
        lengths = np.array([one.shape[1] for one in x])
        peaks = np.empty((len(self.substrate_.chips), len(x), len(self.classes_)))
        for length in np.unique(lengths):
            alike = np.flatnonzero(lengths == length)
            for run in np.array_split(alike, -(-len(alike) // 32)):  # to bound the memory
                peaks[:, run] = self._avalanche([x[index] for index in run]).max(axis=2)
        return peaks

    def _avalanche(self, x: list[Floats]) -> Floats:
        """The chains' last units, (chips or 1, sequences, time, classes), for one length."""
        core = self.cores_["frames"]
        sums = core.forward(_unit(np.concatenate(x, axis=1)))
        sums = sums.reshape(len(sums), len(x), -1, sums.shape[2])
        state, outputs = np.zeros(sums[:, :, 0].shape), []
        for t in range(sums.shape[2]):
            before = np.roll(state, 1, axis=2)
            before[..., self.ends_[:-1]] = 1
            drive = sums[:, :, t] + self.priming * before - self.threshold
            u = self.gain * core.activate(Rectifier(), drive) - state
            state = core.hold(np.clip(state + np.where(u > 0, u, self.decay * u), 0, 1), 1.0)
            outputs.append(state[..., self.ends_[1:] - 1])
        return np.stack(outputs, axis=2)
