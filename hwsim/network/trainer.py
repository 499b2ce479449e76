"""Gradient descent on a graph, by the reads and updates of whatever cores it is given."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from hwsim.arrays import Floats, Ints
from hwsim.network.graph import Cores, Graph
from hwsim.network.layers import Layer
from hwsim.network.periphery import softmax

type Loss = Callable[[Floats, Floats], Floats]
"""Given outputs and targets: minus the derivative of the loss by each output."""


def squared_error(y: Floats, target: Floats) -> Floats:
    """The error of `(target - y)² / 2`. A target of NaN is no target."""
    return np.where(np.isnan(target), 0, target - y)


def cross_entropy(y: Floats, target: Floats) -> Floats:
    """The error of `-sum(target * log(softmax(y)))`."""
    return target - softmax(y)


@dataclass(frozen=True)
class Schedule:
    """How fast and for how long to learn."""

    epochs: int
    batch_size: int
    rates: Mapping[str, float]
    """Each array's η, which is applied to the mean of the samples' gradients."""
    momentum: float = 0.0
    weight_decay: float = 0.0
    anneal: bool = False
    """Whether the rates fall in a straight line to zero."""

    def steps(self, samples: int, rng: np.random.Generator) -> Iterator[tuple[int, Ints, float]]:
        """Each update's epoch, its samples, and the share of the rates that each sample gets."""
        starts = range(0, samples, self.batch_size)
        for epoch in range(self.epochs):
            order = rng.permutation(samples)
            for index, start in enumerate(starts):
                done = (epoch + index / len(starts)) / self.epochs if self.anneal else 0
                # A short last batch moves the weights less, so that all samples weigh the same.
                share = (1 - done) / min(self.batch_size, samples)
                yield epoch, order[start : start + self.batch_size], share


class Trainer:
    """Backpropagation. Every error is found before any weight changes."""

    def __init__(self, graph: Graph, loss: Loss, schedule: Schedule) -> None:
        self.graph, self.loss, self.schedule = graph, loss, schedule
        self._layers = [node for node in graph.nodes if isinstance(node, Layer)]
        self.velocity: dict[str, tuple[Floats, Floats]] = {}
        """The running sums of momentum, for each array's weights and bias."""

    def train(
        self,
        cores: Cores,
        x: Floats,
        target: Floats,
        rng: np.random.Generator,
        stand_in: Callable[[], Cores] | None = None,
    ) -> Floats:
        """Learn from samples (batch, ...). Returns their mean square error, (chips or 1, epochs).

        If there is a `stand_in`, each forward pass runs on the cores that it returns, and the
        errors go straight through `cores`.
        """
        curve = np.zeros((1, self.schedule.epochs))
        for epoch, rows, share in self.schedule.steps(len(x), rng):
            reading = cores if stand_in is None else stand_in()
            d = self.step(cores, x[None, rows], target[None, rows], share, reading)
            if len(d) > len(curve):
                curve = np.repeat(curve, len(d), axis=0)
            curve[:, epoch] += np.square(d).reshape(len(d), -1).sum(axis=1)
        return curve / int(np.count_nonzero(~np.isnan(target)))

    def step(self, cores: Cores, x: Floats, target: Floats, share: float, reading: Cores) -> Floats:
        """One update from one batch. Returns the errors at the output."""
        tape = self.graph.trace(reading, x)
        d = self.loss(tape[self.graph.output], target)
        errors = self.graph.errors(cores, tape, {self.graph.output: d})
        for layer in self._layers:
            for name, pre, post in layer.pairs(tape[layer.inputs[0]], errors[layer.name]):
                rate, total = share * self.schedule.rates[name], post
                decay = rate * x.shape[1] * self.schedule.weight_decay or None
                if self.schedule.momentum:
                    pre, post, total = self._smoothed(name, pre, post)
                cores[name].update(pre, post, rate, decay)
                if layer.biased:
                    cores[name].update_bias(total, rate)
        return d

    def _smoothed(self, name: str, pre: Floats, post: Floats) -> tuple[Floats, Floats, Floats]:
        """Momentum needs a second value per weight, so it is kept here and applied row by row."""
        weights, bias = pre.swapaxes(1, 2) @ post, post.sum(axis=1, keepdims=True)
        if name in self.velocity:
            old_weights, old_bias = self.velocity[name]
            weights = weights + self.schedule.momentum * old_weights
            bias = bias + self.schedule.momentum * old_bias
        self.velocity[name] = weights, bias
        return np.eye(pre.shape[2], dtype=pre.dtype)[None], weights, bias
