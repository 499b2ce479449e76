"""The drive-reinforcement model of classical conditioning."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from hwsim.arrays import Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Facts
from hwsim.network.parameters import NonNegative, Positive, Real, Size
from hwsim.network.task import Task

from .sequence import SequenceNetwork, sequences
from .tasks.episodes import Conditioning


def _saturate(u: Floats) -> Floats:
    return np.clip(u, 0, 1)


def _twice(x: Floats) -> Floats:
    """Each stimulus drives its excitatory row and its inhibitory one."""
    return np.concatenate([x, x], axis=2)


class DriveReinforcement(SequenceNetwork):
    """Units that learn which rises in their inputs come shortly before a change in their output.

    `X` holds the conditioned stimuli. `y`, in the same layout, holds each unit's unconditioned
    stimulus, which has a fixed weight of 1. Each sequence is a trial that starts from rest.
    `predict` gives the response to the conditioned stimuli alone.

    Recall: `y = clip(xW + US − θ, 0, 1)`.
    Encode: `Δw_i(t) = Δy(t) Σ_k c_k |w_i(t − k)| [Δx_i(t − k)]⁺`, where Δ is one step's change.
    The array `weights` has an excitatory row for each stimulus, and then an inhibitory row for
    each. Weights start at `±least_weight`, and come no nearer to zero.

    A. H. Klopf, "A neuronal model of classical conditioning", Psychobiology 16, 1988.

    >>> bell, food = [0, 0.2, 0.2, 0.2, 0], [0, 0, 0.5, 0.5, 0]
    >>> DriveReinforcement(epochs=100).fit(bell, food).predict([0, 0.2]).round(2).tolist()
    [0.0, 0.7]
    """

    learning_rates: Annotated[tuple[NonNegative, ...], Field(min_length=1)] = (
        5,
        3,
        1.5,
        0.75,
        0.25,
    )
    """c_k, for a rise in an input k = 1, 2, ... steps ago."""
    threshold: Real = 0.0
    """θ."""
    least_weight: Positive = 0.1
    """The least size of a weight. A weight of zero could never change."""
    epochs: Size = 1
    """How many times `fit` runs through the trials. `partial_fit` does so once."""

    FACTS = Facts(
        "Drive-reinforcement",
        "Klopf 1986, 1988",
        "unsupervised",
        "feedforward",
        "classical conditioning",
    )
    FRAMES = "non-negative"

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        return Conditioning(cls, data, seed)

    def _targets(self, x: list[Floats], y: Any, first: bool) -> list[Floats]:
        if y is None:
            raise InputError("DriveReinforcement needs y, the unconditioned stimulus at each step")
        drives = sequences(y, "y", "real", self, None if first else self.n_outputs_)
        ours, theirs = ([one.shape[1] for one in trials] for trials in (x, drives))
        if len(ours) != len(theirs):
            raise InputError(f"X holds {len(ours)} trials, but y holds {len(theirs)}")
        for trial, (steps, given) in enumerate(zip(ours, theirs, strict=True)):
            if steps != given:
                raise InputError(f"trial {trial} has {steps} steps in X, but {given} in y")
        self.n_outputs_: int = drives[0].shape[2]
        return drives

    def _signs(self) -> Floats:
        return np.repeat([1.0, -1.0], self.n_features_in_)[:, None]

    def _start(self, x: list[Floats], drives: list[Floats]) -> None:
        self._array("weights", self.least_weight * self._signs() * np.ones(self.n_outputs_))

    def _learn(self, x: list[Floats], drives: list[Floats]) -> None:
        for _ in range(self.epochs):
            self._learn_more(x, drives)

    def _learn_more(self, x: list[Floats], drives: list[Floats]) -> None:
        for stimuli, drive in zip(x, drives, strict=True):
            self._trial(_twice(stimuli), drive)

    def _trial(self, x: Floats, drive: Floats) -> None:
        core, rates = self.cores_["weights"], self.learning_rates
        rises = np.maximum(np.diff(x[0], axis=0, prepend=0), 0)
        traces: dict[int, Floats] = {}  # |w| [Δx]⁺ at each recent step that had a rise
        previous: Floats | float = float(_saturate(np.array(-self.threshold)))
        for t, rising in enumerate(rises.any(axis=1)):
            y = self._output(x[:, t, None], drive[:, t, None])
            traces.pop(t - len(rates) - 1, None)
            if rising or traces:
                weights = core.read()
                core.count("weight_reads", weights[0].size)
                if traces:
                    eligible = sum(rates[t - then - 1] * trace for then, trace in traces.items())
                    self._change(weights, (y - previous) * eligible)
                if rising:
                    traces[t] = core.hold(np.abs(weights) * rises[t, :, None])
            previous = core.hold(y, 1.0)

    def _change(self, weights: Floats, step: Floats) -> None:
        """Add `step`, a column at a time, without bringing a weight inside its limit."""
        signs = self._signs()
        room = np.maximum(signs * weights - self.least_weight, 0)
        step = signs * np.maximum(signs * step, -room)
        if (moving := step.any(axis=(1, 2))).any():
            where, columns = None if moving.all() else moving, np.eye(self.n_outputs_)[None]
            self.cores_["weights"].update(step.swapaxes(1, 2), columns, 1.0, where=where)

    def _output(self, x: Floats, drive: Floats | float) -> Floats:
        core = self.cores_["weights"]
        return core.activate(_saturate, core.forward(x) + drive - self.threshold)

    def _respond(self, x: Floats) -> Floats:
        return self._output(_twice(x), 0.0)
