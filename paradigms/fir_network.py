"""The FIR network, in which every synapse is a filter: Wan 1990, 1993.

    recall    s_l(k) = Σ_n a_{l−1}(k − n) W_l[n] + b_l,  a_l = f(s_l), with a linear output
    errors    δ_L(k) = t(k) − y(k)
              δ_l(k) = f'(s_l(k)) Σ_n δ_{l+1}(k + n) W_{l+1}[n]ᵀ
    encode    W_l[n] += η Σ_k a_{l−1}(k − n) ⊗ δ_l(k), over one block of steps

That is temporal backpropagation. Unfolding in time reaches the same sums by ordinary
backpropagation, through a copy of the lower layers for every delay.

The arrays are named `hidden1`, `hidden2` and so on, and `output`.
"""

from itertools import pairwise
from math import prod
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Floats
from hwsim.data.dataset import Dataset
from hwsim.errors import InputError
from hwsim.network.descent import Descent
from hwsim.network.estimators import r_squared
from hwsim.network.graph import INPUT, Graph, Node, joined
from hwsim.network.layers import FIR
from hwsim.network.model import Facts
from hwsim.network.parameters import Flag, Size, Sizes
from hwsim.network.periphery import Activation
from hwsim.network.task import Task
from hwsim.network.trainer import Loss, squared_error
from hwsim.network.unfolding import unfold
from hwsim.substrate import checks
from hwsim.substrate.thresholds import threshold

from .sequence import SequenceNetwork, sequences


class FIRNetwork(Descent, SequenceNetwork):
    """`fit(X, y)` learns one target for each step. `fit(X)` learns to predict the next frame.

    >>> wave = np.sin(0.3 * np.arange(200))
    >>> net = FIRNetwork(hidden=4, taps=3, epochs=50).fit(wave)
    >>> bool(net.score(wave) > 0.99)
    True
    """

    hidden: Sizes = (12, 12)
    """The number of units in each hidden layer."""
    taps: tuple[Size, ...] | Size | None = None
    """The length of the filters into each layer, the output last, or one length for all.
    By default it is 25 into the first layer and 5 into the others."""
    activation: Any = "tanh"
    """f, the hidden units' threshold function."""
    method: Literal["temporal", "unfolding"] = "temporal"
    """Temporal backpropagation, or unfolding in time, which takes many more reads."""
    block: Size = 20
    """The steps whose gradients are summed. Blocks are the samples that are shuffled."""
    rescale: Flag = True
    """Whether inputs and targets are standardised by the training data."""
    batch_size: Size = 4
    """Blocks in one update."""

    FACTS: ClassVar[Facts] = Facts(
        "FIR network", "Wan 1990, 1993", "supervised", "feedforward", "the Santa Fe laser series"
    )
    UPDATES: ClassVar[int] = 4000

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        from .tasks.series import Prediction

        return Prediction(cls, data)

    def _start(self, *data: Any) -> None:
        x, targets = (np.concatenate(frames, axis=1)[0] for frames in data)
        self.input_scale_, self.target_scale_ = self._moments(x), self._moments(targets)
        hidden, curve = np.ravel(self.hidden).tolist(), threshold(self.activation)
        names = [*(f"hidden{k + 1}" for k in range(len(hidden))), "output"]
        sizes = pairwise([x.shape[1], *hidden, targets.shape[1]])
        layers = list(zip(names, sizes, self._taps(len(names)), strict=True))
        checks.size("hidden, taps", sum(prod(size) * taps for _, size, taps in layers))
        nodes: list[Node] = []
        for name, (inputs, units), taps in layers:
            start = (taps * inputs) ** -0.5
            weights = self.rng_.uniform(-start, start, (taps * inputs + 1, units))
            self._array(name, weights[1:], bias=weights[0], delays=taps)
            nodes.append(FIR(name, (nodes[-1].name if nodes else INPUT,), units, taps))
            if name != "output":
                nodes.append(Activation(f"{name} activation", (name,), curve, beside=name))
        self.graph_ = Graph(tuple(nodes))

    def _lesson(self, *data: Any) -> tuple[Graph, Loss, Floats, Floats]:
        steps, count = self.history + self.block, sum(x.shape[1] // self.block + 1 for x in data[0])
        checks.size("taps, block", count * steps, "steps of blocks and their history")
        if self.method == "unfolding":
            layers = [node for node in self.graph_.nodes if isinstance(node, FIR)]
            copies = min(count, self.batch_size) * steps * prod(node.taps for node in layers)
            widest = max(self.n_features_in_, *(node.units for node in layers))
            checks.size("method", copies * widest, "unfolded values")
        cut = [
            self._cut(_standard(x, self.input_scale_), _standard(t, self.target_scale_))
            for x, t in zip(*data, strict=True)
        ]
        x, targets = (np.concatenate(blocks) for blocks in zip(*cut, strict=True))
        graph = unfold(self.graph_) if self.method == "unfolding" else self.graph_
        return graph, squared_error, x, targets

    def _pace(self, name: str) -> float:
        return (2 if name == "output" else 12) / self.block

    def _respond(self, x: Floats) -> Floats:
        y = self.graph_.run(self.cores_, _standard(x, self.input_scale_)[:, None])
        return _restored(y[:, 0], self.target_scale_)

    @property
    def history(self) -> int:
        """How many steps before the present one an output depends on."""
        return sum(node.taps - 1 for node in self.graph_.nodes if isinstance(node, FIR))

    def forecast(self, history: ArrayLike, steps: int) -> Floats:
        """Continue a series by feeding each prediction back in: (steps, n), or (steps,)."""
        x, steps = self._inputs(history), checks.whole(steps, "steps", 1)
        if len(x) > 1 or not self.predicts_next_:
            raise InputError("forecast takes one series, and a network that was fitted without y")
        future: Floats = self._answer(lambda net: net._iterate(x[0], steps))
        return future[..., 0] if np.ndim(history) == 1 else future

    def score(self, X: ArrayLike, y: ArrayLike | None = None) -> Any:
        """R², for each chip. It is minus infinity on a chip whose outputs are not all finite."""
        x = self._inputs(X)
        targets = np.concatenate(self._targets(x, y, False), axis=1)[0]
        known = ~np.isnan(targets[:, 0])
        outputs = self._answer(lambda net: joined(net._exercise(x), axis=1)[:, known])
        return r_squared(targets[known], outputs)

    def _iterate(self, x: Floats, steps: int) -> Floats:
        tape = self.graph_.trace(self.cores_, _standard(x, self.input_scale_)[:, None])
        lines = {
            node.name: node.last_line(tape[node.inputs[0]])
            for node in self.graph_.nodes
            if isinstance(node, FIR)
        }
        future = [_restored(tape[self.graph_.output][:, 0, -1:], self.target_scale_)]
        while len(future) < steps:
            a = _standard(future[-1], self.input_scale_)
            for node in self.graph_.nodes:
                if isinstance(node, FIR):
                    a, lines[node.name] = node.step(self.cores_, lines[node.name], a)
                else:
                    a = node.forward(self.cores_, a)
            future.append(_restored(a, self.target_scale_))
        return joined(future, axis=1)

    def _targets(self, x: list[Floats], y: Any, first: bool) -> list[Floats]:
        if first:
            self.predicts_next_ = y is None
        if y is None:
            if not self.predicts_next_:
                raise InputError("y: this network was fitted with targets, so it needs them here")
            if min(one.shape[1] for one in x) < 2:
                raise InputError("X: a series needs at least two steps for one to be predicted")
            return [np.concatenate([one[:, 1:], one[:, :1] * np.nan], axis=1) for one in x]
        targets = sequences(y, "y", "real", self, None if first else self.target_scale_.shape[1])
        if (steps := [one.shape[1] for one in x]) != (given := [t.shape[1] for t in targets]):
            raise InputError(f"X has {steps} steps, but y has {given}")
        return targets

    def _cut(self, x: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """One sequence as (blocks, history + block, n). Only a block's own steps have targets."""
        length, block, history = x.shape[1], self.block, self.history
        begin = np.arange(0, length, block)[:, None]
        # The first blocks start at step 0 and not before it, so their history is truly zero.
        time = np.maximum(begin - history, 0) + np.arange(history + block)
        own = (begin <= time) & (time < np.minimum(begin + block, length))
        time = np.minimum(time, length - 1)
        return x[0, time], np.where(own[..., None], targets[0, time], np.nan)

    def _taps(self, layers: int) -> list[int]:
        if self.taps is None:
            return [25] + [5] * (layers - 1)
        taps: list[int] = np.atleast_1d(self.taps).tolist()
        if np.ndim(self.taps) and len(taps) != layers:
            raise InputError(
                f"taps: give one length for each of the {layers} layers, the output included, "
                f"not {len(taps)}"
            )
        return taps if np.ndim(self.taps) else taps * layers

    def _moments(self, frames: Floats) -> Floats:
        """(2, n): what is taken from each channel, and what it is then divided by."""
        mean, spread = np.nanmean(frames, axis=0), np.nanstd(frames, axis=0)
        # Rounding gives even a constant channel a spread, which must not be divided by.
        varies = np.nanmax(frames, axis=0) > np.nanmin(frames, axis=0)
        return np.array([mean * self.rescale, np.where(self.rescale & varies, spread, 1)])


def _standard(values: Floats, scale: Floats) -> Floats:
    standard: Floats = (values - scale[0]) / scale[1]
    return standard


def _restored(values: Floats, scale: Floats) -> Floats:
    restored: Floats = values * scale[1] + scale[0]
    return restored
