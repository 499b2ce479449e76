"""The temporal associative memory."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from hwsim.arrays import Bools, Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Facts
from hwsim.network.parameters import Flag, Size
from hwsim.network.task import Task
from hwsim.substrate import checks
from hwsim.substrate.periphery import sign

from .feedback import Dynamics
from .memory import as_asked, patterns
from .recall import Recall, Step, iterate
from .sequence import SequenceNetwork
from .tasks.replay import Replay


class TemporalAssociativeMemory(SequenceNetwork):
    """Sequences of bipolar frames, each of which calls up the next.

    Encode: `W = Σ a_k⊗a_{k+1}`.
    Recall, all units at once and unchanged on a tie: `a <- sign(aW)` steps forward, and
    `a <- sign(aWᵀ)` steps back. `predict` gives the frame that follows each frame.

    S. Amari, "Learning patterns and pattern sequences by self-organizing nets of threshold
    elements", IEEE Trans. Computers 21, 1972.

    >>> tune = [[1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]]
    >>> TemporalAssociativeMemory().fit(tune).replay(tune[0], steps=3).tolist()
    [[1.0, -1.0, 1.0, -1.0], [1.0, -1.0, -1.0, 1.0], [1.0, 1.0, -1.0, -1.0]]
    """

    cyclic: Flag = True
    """Whether the last frame of each sequence is linked to its first."""
    max_steps: Size = 100
    """The most steps that `recall` takes."""

    FACTS = Facts(
        "Temporal associative memory",
        "Amari 1972, Kosko 1988",
        "unsupervised",
        "feedback",
        "replaying a sequence from a corrupted frame",
    )
    FRAMES = "bipolar"
    HEADROOM = 1.0

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Replay(cls, data, seed)

    def replay(self, X: ArrayLike, steps: int, backward: bool = False) -> Floats:
        """The frames that follow each cue, or that came before it: (cues, steps, n)."""
        cues, steps = self._cues(X), checks.whole(steps, "steps", 1)
        frames = self._answer(lambda net: Dynamics(cues, net._step(backward)).record(steps))
        return as_asked(frames[..., 1:, :], X, self)

    def recall(self, X: ArrayLike, backward: bool = False) -> Recall:
        """Run from each cue until a frame comes round again. A stored sequence is `"cycled"`."""
        cues = self._cues(X)
        found = self._answer(
            lambda net: iterate(net._step(backward), cues, net.max_steps, cores=net.cores_.values())
        )
        return as_asked(found, X, self)

    def _cues(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return patterns(X, "the cues", "ternary", self, self.n_features_in_)

    def _targets(self, x: list[Floats], y: Any, first: bool) -> None:
        super()._targets(x, y, first)
        if min(frames.shape[1] for frames in x) < 2:
            raise InputError("a sequence needs at least 2 frames, so that one can follow another")

    def _start(self, x: list[Floats], targets: None) -> None:
        self._array("weights", np.zeros((self.n_features_in_, self.n_features_in_)))

    def _learn(self, x: list[Floats], targets: None) -> None:
        for frames in x:
            links = frames.shape[1] - (not self.cyclic)
            following = np.roll(frames, -1, axis=1)
            self.cores_["weights"].update(frames[:, :links], following[:, :links], 1.0)

    def _step(self, backward: bool) -> Step:
        core = self.cores_["weights"]
        read = core.backward if backward else core.forward

        def step(a: Floats, where: Bools | None) -> Floats:
            return core.hold(sign(core, read(a, where), tied=a), 1.0)

        return step

    def _respond(self, x: Floats) -> Floats:
        return self._step(backward=False)(x, None)

    def _exercise(self, x: list[Floats]) -> Any:
        return [self._step(backward)(frames, None) for frames in x for backward in (False, True)]
