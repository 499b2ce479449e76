"""Turn an ONNX model into a graph and its weights."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper

from hwsim.arrays import Floats
from hwsim.errors import InputError, unknown
from hwsim.network.blueprint import Blueprint
from hwsim.network.graph import INPUT, Graph, Shape
from hwsim.network.layers import Layer
from hwsim.network.onnx import elementwise, shaping, weighted
from hwsim.network.onnx.builder import Builder, Operand, Operation, Signal, check_size
from hwsim.network.onnx.elementwise import add, multiply
from hwsim.network.onnx.file import MOST_NODES, ModelFile, standard

OPERATORS: dict[str, Callable[[Operation], Operand]] = {
    "Add": lambda op: add(op, *op.operands),
    "AveragePool": weighted.average_pool,
    "BatchNormalization": weighted.batch_normalization,
    "Cast": elementwise.cast,
    "Concat": shaping.concat,
    "Constant": shaping.constant,
    "ConstantOfShape": shaping.constant_of_shape,
    "Conv": weighted.conv,
    "DequantizeLinear": elementwise.dequantize,
    "Div": elementwise.divide,
    "Dropout": shaping.dropout,
    "Flatten": shaping.flatten,
    "Gather": shaping.gather,
    "Gemm": weighted.gemm,
    "GlobalAveragePool": partial(weighted.global_pool, largest=False),
    "GlobalMaxPool": partial(weighted.global_pool, largest=True),
    "Identity": lambda op: op.operands[0],
    "LogSoftmax": partial(elementwise.softmax, logarithm=True),
    "MatMul": weighted.matmul,
    "MaxPool": weighted.max_pool,
    "Mul": lambda op: multiply(op, *op.operands),
    "Neg": lambda op: multiply(op, op.operands[0], -1),
    "PRelu": elementwise.prelu,
    "Pad": shaping.pad,
    "QuantizeLinear": elementwise.quantize,
    "ReduceMax": partial(weighted.reduce, largest=True),
    "ReduceMean": partial(weighted.reduce, largest=False),
    "Reshape": shaping.reshape,
    "Shape": shaping.shape,
    "Slice": shaping.cut,
    "Softmax": partial(elementwise.softmax, logarithm=False),
    "Squeeze": shaping.squeeze,
    "Sub": lambda op: add(op, op.operands[0], multiply(op, op.operands[1], -1)),
    "Sum": elementwise.total,
    "Transpose": shaping.transpose,
    "Unsqueeze": shaping.unsqueeze,
    **{name: partial(elementwise.activation, curve=f) for name, f in elementwise.CURVES.items()},
}

_ANY_BATCH = 1_000_003  # stands for a batch of any size: a prime, so no other size is a multiple


def read(path: str | os.PathLike[str], input_shape: Shape | None, output: str | None) -> Blueprint:
    """The part of the model that leads to `output`, which by default is its only one."""
    file = ModelFile(path)
    try:
        with np.errstate(all="ignore"):  # whatever is not finite is refused by name
            return _Reader(file, output).blueprint(input_shape)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class _Reader:
    def __init__(self, file: ModelFile, output: str | None) -> None:
        self.file, graph = file, file.graph
        outputs = [value.name for value in graph.output]
        if output is None and len(outputs) > 1:
            raise InputError(f"it has the outputs {', '.join(outputs)}: choose one with `output`")
        self.output = output or outputs[0]
        if not any(self.output in node.output for node in graph.node):
            raise unknown("output", self.output, outputs)
        needed, self.nodes = {self.output}, []
        for node in reversed(graph.node):
            if not needed.isdisjoint(filter(None, node.output)):
                self.nodes.append(node)
                needed.update(node.input)
        self.nodes.reverse()
        if strange := sorted({_kind(node) for node in self.nodes} - set(OPERATORS)):
            raise InputError(f"hwsim cannot run the operators {', '.join(strange)}")
        self.readers = Counter(name for node in self.nodes for name in node.input)
        self.known: dict[str, Operand] = {"": None}
        self.known |= {t.name: file.tensor(t) for t in graph.initializer if t.name in needed}
        self.inputs = [v for v in graph.input if v.name in needed and v.name not in self.known]
        self.sized: set[str] = set()
        """The constants that depend on the size of the batch."""

    def blueprint(self, input_shape: Shape | None) -> Blueprint:
        batch, shape = self._input(input_shape)
        builder = Builder(self.file, batch)
        self.known[self.inputs[0].name] = Signal(INPUT, (batch, *shape))
        for node in self.nodes:
            try:
                self._translate(builder, node)
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
                cause = error if isinstance(error, InputError) else f"it is malformed ({error})"
                raise InputError(f"{node.op_type} {_label(node)!r}: {cause}") from None
        if not builder.weights or not isinstance(result := self.known.get(self.output), Signal):
            raise InputError(f"{self.output!r} needs no Gemm, MatMul or Conv, so no hardware")
        nodes = [
            replace(node, biased=name in builder.biases) if isinstance(node, Layer) else node
            for name, node in builder.nodes.items()
        ]
        double = self.inputs[0].type.tensor_type.elem_type == TensorProto.DOUBLE
        graph, dtype = Graph.ending_in(result.node, nodes), "float64" if double else "float32"
        if sum(len(node.arrays) for node in graph.nodes) > MOST_NODES:
            raise InputError(f"its layers and groups need more than {MOST_NODES:,} arrays")
        arrays: dict[str, tuple[Floats, Floats | None]] = {}
        for layer in (node for node in graph.nodes if isinstance(node, Layer)):
            arrays |= layer.split(builder.weights[layer.name], builder.biases.get(layer.name))
        return Blueprint(graph, shape, dtype, arrays)

    def _input(self, given: Shape | None) -> tuple[int, Shape]:
        if len(self.inputs) != 1:
            names = ", ".join(value.name for value in self.inputs)
            raise InputError(f"hwsim reads models with one input, and this has: {names or 'none'}")
        batch, *stated = [dim.dim_value for dim in self.inputs[0].type.tensor_type.shape.dim] or [0]
        shown = tuple(n if n > 0 else "any" for n in stated)
        if given is None and min(stated, default=0) <= 0:
            raise InputError(f"its samples have the shape {shown}: give `input_shape`")
        shape = tuple(given or stated)
        if stated and not (
            len(shape) == len(stated) and all(map(_fits, stated, shape, strict=True))
        ):
            raise InputError(f"input_shape is {shape}, but its samples have the shape {shown}")
        check_size(prod(shape))
        return batch if batch > 0 else _ANY_BATCH, shape

    def _translate(self, builder: Builder, node: NodeProto) -> None:
        if missing := [name for name in node.input if name not in self.known]:
            raise InputError(f"it reads {missing[0]!r}, which nothing before it gives")
        operands = [self.known[name] for name in node.input]
        op = Operation(builder, _label(node), operands, self._attributes(node.attribute))
        result = OPERATORS[node.op_type](op)
        if op.attributes:
            raise InputError(f"hwsim does not read its attribute {', '.join(op.attributes)}")
        if any(self.readers[name] or name == self.output for name in node.output[1:] if name):
            raise InputError("only its first output can be used")
        name, sized = node.output[0], not self.sized.isdisjoint(node.input)
        if not isinstance(result, Signal):
            self.known[name] = np.asarray(result)
            if sized or (node.op_type == "Shape" and builder.batch in result):
                self.sized.add(name)
        elif sized and node.op_type != "Reshape" and builder.batch == _ANY_BATCH:
            raise InputError("it depends on the size of the batch. Export with a fixed size")
        else:
            self.known[name] = replace(result, private=result.private and self.readers[name] <= 1)

    def _attributes(self, attributes: Sequence[Any]) -> dict[str, Any]:
        found = {one.name: helper.get_attribute_value(one) for one in attributes}
        for name, value in found.items():
            if isinstance(value, bytes | TensorProto):
                found[name] = (
                    value.decode() if isinstance(value, bytes) else self.file.tensor(value)
                )
        return found


def _fits(stated: int, given: int) -> bool:
    return stated <= 0 or stated == given


def _kind(node: NodeProto) -> str:
    return str(node.op_type if standard(node.domain) else f"{node.domain}.{node.op_type}")


def _label(node: NodeProto) -> str:
    return str(node.name or node.output[0])
