"""What an operator's translation works with: its operands, and the graph so far."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.network.graph import INPUT, Node, Shape
from hwsim.network.layers import Convolution, Layer
from hwsim.network.onnx.file import ModelFile
from hwsim.network.periphery import Affine

MOST_VALUES = 1 << 26
"""In what one node makes of one sample."""


@dataclass(frozen=True)
class Signal:
    """A tensor that depends on the network's input. Its first axis is the batch."""

    node: str
    shape: Shape
    private: bool = True
    """Whether nothing else reads the node's result, which may then be changed."""

    @property
    def ndim(self) -> int:
        return len(self.shape)


type Operand = Any
"""A `Signal`, a constant array, or `None` for an optional input that is left out."""


@dataclass
class Builder:
    """The nodes and weights so far."""

    file: ModelFile
    batch: int
    nodes: dict[str, Node] = field(default_factory=dict)
    weights: dict[str, Floats] = field(default_factory=dict)
    """Each layer's (rows, units). The groups of a convolution lie side by side."""
    biases: dict[str, Floats] = field(default_factory=dict)

    def fresh(self, label: str) -> str:
        """A name that no node has, and that needs no quoting in a study's dotted keys."""
        stem = name = re.sub(r"[^A-Za-z0-9]+", "_", label).strip("_") or "node"
        count = 1
        while name in self.nodes or name == INPUT:
            count = max(count + 1, len(self.nodes))
            name = f"{stem}_{count}"
        return name


@dataclass
class Operation:
    """One ONNX node."""

    builder: Builder
    label: str
    operands: list[Operand]
    attributes: dict[str, Any]
    """Those not yet taken. One that is left over is refused, so that none is ever ignored."""

    @property
    def opset(self) -> int:
        return self.builder.file.opset

    def take(self, attribute: str, default: Any = None) -> Any:
        return self.attributes.pop(attribute, default)

    def signal(self, index: int = 0) -> Signal:
        if not isinstance(found := self.operands[index], Signal):
            raise InputError(f"input {index + 1} must depend on the network's input")
        return found

    def constant(self, index: int, default: Any = None) -> Any:
        found = self.operands[index] if index < len(self.operands) else None
        if isinstance(found, Signal):
            raise InputError(f"input {index + 1} must be a constant, and not depend on the input")
        return default if found is None else found

    def setting(self, attribute: str, index: int, default: Any = None) -> Any:
        """What was an attribute in early opsets and is an input in later ones, as plain values."""
        found = self.constant(index, self.take(attribute, default))
        return None if found is None else np.asarray(found).tolist()

    def axis(self, axis: int, x: Signal) -> int:
        """An axis of `x` as an axis of one sample."""
        if not -x.ndim <= axis < x.ndim or axis % x.ndim == 0:
            raise InputError(f"axis {axis} is the batch or out of range: samples must stay apart")
        return axis % x.ndim - 1

    def add(self, kind: Callable[..., Node], inputs: list[Signal], *more: Any) -> Signal:
        """Append a node."""
        name = self.builder.fresh(self.label)
        node = kind(name, tuple(x.node for x in inputs), *more)
        shape = node.forward(
            {}, *(np.empty((1, 0, *x.shape[1:]), np.float32) for x in inputs)
        ).shape
        check_size(prod(shape[2:]))
        self.builder.nodes[name] = node
        return Signal(name, (self.builder.batch, *shape[2:]))

    def layer(self, kind: Callable[..., Layer], x: Signal, weights: Floats, *more: Any) -> Signal:
        """Append a node with weights, (rows, units). `affine` gives it a bias."""
        y = self.add(kind, [x], weights.shape[1], *more)
        self.builder.file.reserve(weights.size)
        self.builder.weights[y.node] = np.array(weights, np.float64)
        return y

    def affine(self, x: Signal, gain: Any = 1.0, offset: Any = 0.0) -> Signal:
        """`x * gain + offset`, folded into the weights that made `x` where that is the same."""
        gain, offset = (per_sample(values, x) for values in (gain, offset))
        builder, layer = self.builder, self.builder.nodes.get(x.node)
        if isinstance(layer, Layer) and x.private:
            axis = 0 if isinstance(layer, Convolution) else -1
            if all(v.size == v.shape[axis] in (1, layer.units) for v in (gain, offset)):
                builder.weights[x.node] *= gain.ravel()
                if x.node in builder.biases or offset.any():
                    before = builder.biases.get(x.node, np.zeros(layer.units))
                    builder.biases[x.node] = before * gain.ravel() + offset.ravel()
                return x
        return x if _neutral(gain, offset) else self.add(Affine, [x], gain, offset)


def per_sample(values: Any, x: Signal) -> Floats:
    """A constant that broadcasts against `x`, with the axes of one sample."""
    found = np.asarray(values, np.float64)
    shape = (1,) * (x.ndim - found.ndim) + found.shape
    if len(shape) > x.ndim or shape[0] != 1:
        raise InputError(f"a constant of the shape {found.shape} differs from sample to sample")
    if not np.isfinite(found).all():
        raise InputError("one of its constants is not finite")
    return found.reshape(shape[1:])


def check_size(values: int) -> None:
    if not 0 < values <= MOST_VALUES:
        raise InputError(f"it makes {values:,} values of one sample; the limit is {MOST_VALUES:,}")


def _neutral(gain: Floats, offset: Floats) -> bool:
    return gain.size == offset.size == 1 and gain.item() == 1 and offset.item() == 0
