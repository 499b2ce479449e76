"""A network as a graph of named nodes, and the walks over it: forward, backward and resumed.

Every value is (chips or 1, batch, *shape). The graph holds no weights: each walk is given the
cores to use, by name, so that one graph serves any hardware and any block of chips.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from hwsim.arrays import Floats
from hwsim.errors import InputError, unknown
from hwsim.network.storage import storable
from hwsim.substrate import Core

type Cores = Mapping[str, Core]
type Shape = tuple[int, ...]
type Values = dict[str, Floats]

INPUT = "input"
"""The name by which nodes refer to what the network is given."""

_WORKING_VALUES = 1 << 21  # in one node's result, over all chips: larger ones fall out of cache
_LEAST_VECTORS = 64  # on each chip: with fewer, fetching the weights costs more than using them
_MOST_VALUES = 1 << 25


def joined(parts: Sequence[Floats], axis: int) -> Floats:
    """Concatenate values of which some may be the same on all chips."""
    if len(parts) == 1:
        return parts[0]
    chips = max(map(len, parts))
    return np.concatenate([np.broadcast_to(p, (chips, *p.shape[1:])) for p in parts], axis)


@dataclass(frozen=True, eq=False)
class Node(ABC):
    """One step of a network. Its result goes by its `name`, and it reads those of `inputs`."""

    name: str
    inputs: tuple[str, ...]

    @property
    def arrays(self) -> tuple[str, ...]:
        """The names of the weight arrays that belong to this node."""
        return ()

    @abstractmethod
    def forward(self, cores: Cores, *x: Floats) -> Floats:
        """The result. The inputs are left as they are, and an empty batch touches no core."""

    @abstractmethod
    def backward(self, cores: Cores, d: Floats, y: Floats, *x: Floats) -> Sequence[Floats]:
        """The error at each input, given the error `d` at the result `y`."""


@dataclass(frozen=True)
class Checkpoint:
    """All that a network needs to go on from the node `start`."""

    start: str
    values: Values


@storable
@dataclass(eq=False)
class Graph:
    """Nodes in an order in which they can run. The last one gives the network's output."""

    nodes: Sequence[Node]

    def __post_init__(self) -> None:
        self._position = {INPUT: -1}
        self._last_use: dict[str, int] = {}
        self._trainable: set[str] = set()
        for index, node in enumerate(self.nodes):
            for name in node.inputs:
                if name not in self._position:
                    raise InputError(f"node {node.name!r} reads {name!r}, which no earlier node is")
                self._last_use[name] = index
            if node.name in self._position:
                raise InputError(f"two nodes are named {node.name!r}")
            self._position[node.name] = index
            if node.arrays or not self._trainable.isdisjoint(node.inputs):
                self._trainable.add(node.name)
        if not self.nodes:
            raise InputError("a network needs at least one node")
        self.output = self.nodes[-1].name
        for node in self.nodes[:-1]:
            if node.name not in self._last_use:
                raise InputError(f"nothing reads the node {node.name!r}")

    @classmethod
    def ending_in(cls, output: str, nodes: Sequence[Node]) -> Graph:
        """The graph of the node `output` and of those that it depends on."""
        needed = {output}
        for node in reversed(nodes):
            needed.update(node.inputs if node.name in needed else ())
        return cls(tuple(node for node in nodes if node.name in needed))

    def shapes(self, shape: Shape) -> dict[str, Shape]:
        """The shape of each node's result for one sample of this `shape`."""
        tape = self.trace({}, np.empty((1, 0, *shape), np.float32))
        return {name: value.shape[2:] for name, value in tape.items()}

    def run(self, cores: Cores, x: Floats) -> Floats:
        """The output for `x`. A large batch goes through in runs, which changes no result."""
        return self._walk(cores, {INPUT: x}, 0, len(self.nodes))[self.output]

    def until(self, cores: Cores, x: Floats, start: str) -> Checkpoint:
        """Run the nodes before `start`, and keep what `start` and the later ones need."""
        if start == INPUT or start not in self._position:
            raise unknown("layer", start, [node.name for node in self.nodes])
        return Checkpoint(start, self._walk(cores, {INPUT: x}, 0, self._position[start]))

    def resume(self, cores: Cores, checkpoint: Checkpoint) -> Floats:
        """The output, from a checkpoint on. No array before it is read."""
        begin = self._position[checkpoint.start]
        return self._walk(cores, checkpoint.values, begin, len(self.nodes))[self.output]

    def trace(self, cores: Cores, x: Floats) -> Values:
        """Every node's result, as `errors` needs them."""
        tape = {INPUT: x}
        for node in self.nodes:
            tape[node.name] = node.forward(cores, *[tape[name] for name in node.inputs])
        return tape

    def errors(self, cores: Cores, tape: Values, seeds: Values) -> Values:
        """Pass errors back from the nodes named in `seeds`, as far as the first weights."""
        errors = dict(seeds)
        for node in reversed(self.nodes):
            if node.name not in errors or self._trainable.isdisjoint(node.inputs):
                continue
            given = [tape[name] for name in node.inputs]
            shares = node.backward(cores, errors[node.name], tape[node.name], *given)
            for name, share in zip(node.inputs, shares, strict=True):
                errors[name] = errors[name] + share if name in errors else share
        return errors

    def _walk(self, cores: Cores, values: Values, begin: int, end: int) -> Values:
        batch = next(iter(values.values())).shape[1]
        step = self._run_length(cores, values, begin, end) if batch > 1 else 1
        if step >= batch:
            return self._advance(cores, dict(values), begin, end)
        runs = [
            self._advance(cores, {k: v[:, at : at + step] for k, v in values.items()}, begin, end)
            for at in range(0, batch, step)
        ]
        return {name: joined([run[name] for run in runs], axis=1) for name in runs[0]}

    def _advance(self, cores: Cores, values: Values, begin: int, end: int) -> Values:
        for index in range(begin, end):
            node = self.nodes[index]
            values[node.name] = node.forward(cores, *[values[name] for name in node.inputs])
            for name in set(node.inputs):
                if self._last_use[name] == index:
                    del values[name]
        return values

    def _run_length(self, cores: Cores, values: Values, begin: int, end: int) -> int:
        """How many samples to take at a time."""
        chips = max((len(core.slot.chips) for core in cores.values()), default=1)
        empty, widest, vectors = {k: v[:, :0] for k, v in values.items()}, 1, _LEAST_VECTORS
        for node in self.nodes[begin:end]:
            empty[node.name] = node.forward(cores, *[empty[name] for name in node.inputs])
            size = prod(empty[node.name].shape[2:])
            widest = max(widest, size)
            if node.arrays:
                vectors = min(vectors, size // sum(cores[a].slot.columns for a in node.arrays))
        wanted = max(_WORKING_VALUES // (chips * widest), _LEAST_VECTORS // max(vectors, 1))
        return max(min(wanted, _MOST_VALUES // (chips * widest)), 1)
