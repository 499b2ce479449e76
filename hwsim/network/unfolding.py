"""Unfold an FIR network in time, into a static network whose copies share their weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.network.graph import INPUT, Cores, Graph, Node
from hwsim.network.layers import FIR, Dense
from hwsim.network.periphery import Activation


def unfold(graph: Graph) -> Graph:
    """A chain of FIR layers and threshold functions as dense layers on the same arrays.

    Each delay becomes a copy of the network below it. A value gains one axis for each layer above
    it, the top one first, and its place on that axis is the tap by which it reaches that layer.
    """
    taps = [node.taps for node in graph.nodes if isinstance(node, FIR)]
    nodes: list[Node] = [Copies("copies", (INPUT,), tuple(reversed(taps)))]
    for node in graph.nodes:
        if isinstance(node, FIR):
            nodes.append(Taps(f"{node.name} taps", (nodes[-1].name,)))
            nodes.append(Dense(node.name, (nodes[-1].name,), node.units))
        elif isinstance(node, Activation):
            nodes.append(node)
        else:
            raise InputError(f"only FIR layers and threshold functions unfold, not {node.name!r}")
    return Graph(nodes)


def _times(steps: int, taps: tuple[int, ...]) -> Floats:
    """(steps, *taps): the time that each copy stands for."""
    time, *lags = np.indices((steps, *taps), sparse=True)
    times: Floats = time - sum(lags)
    return times


@dataclass(frozen=True, eq=False)
class Copies(Node):
    """From (time, inputs) to (time, *taps, inputs): the past input that each copy sees."""

    taps: tuple[int, ...]

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        return x[0][:, :, _times(x[0].shape[2], self.taps).clip(0)]

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        error = np.zeros((len(d), *x[0].shape[1:]), d.dtype)
        times = _times(x[0].shape[2], self.taps).clip(0)
        np.add.at(np.moveaxis(error, 2, 0), times, np.moveaxis(d, (0, 1), (-3, -2)))
        return [error]


@dataclass(frozen=True, eq=False)
class Taps(Node):
    """Join the copies that feed one layer into its vector. Those from before time 0 are zero."""

    def forward(self, cores: Cores, *x: Floats) -> Floats:
        (copies,) = x
        *outer, taps, width = copies.shape
        return self._begun(copies).reshape(*outer, taps * width)

    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        return [self._begun(d.reshape(len(d), *x[0].shape[1:]))]

    @staticmethod
    def _begun(copies: Floats) -> Floats:
        return np.where(_times(copies.shape[2], copies.shape[3:-1])[..., None] >= 0, copies, 0)
