"""The operators that act value by value: threshold functions, arithmetic and quantisation."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Any

import ml_dtypes
import numpy as np
from onnx import TensorProto, helper

from hwsim.errors import InputError
from hwsim.network import curves
from hwsim.network.onnx.builder import Operand, Operation, Signal, per_sample
from hwsim.network.periphery import Activation, Product, Quantise, Softmax, Sum
from hwsim.network.pooling import MaxPool
from hwsim.substrate import thresholds
from hwsim.substrate.thresholds import Threshold


def _clip(op: Operation) -> Threshold:
    limits = (op.setting(name, index) for index, name in ((1, "min"), (2, "max")))
    low, high = (None if limit is None else np.ravel(limit).item() for limit in limits)
    return curves.Clip(low, high)


CURVES: dict[str, Callable[[Operation], Threshold]] = {
    "Clip": _clip,
    "Elu": lambda op: curves.ExponentialLinear(op.take("alpha", 1.0)),
    "Erf": lambda op: curves.ErrorFunction(),
    "Exp": lambda op: curves.Exponential(),
    "Gelu": lambda op: curves.GaussianErrorLinear(op.take("approximate") == "tanh"),
    "HardSigmoid": lambda op: curves.Clip(0.0, 1.0, op.take("alpha", 0.2), op.take("beta", 0.5)),
    "HardSwish": lambda op: curves.HardSwish(),
    "LeakyRelu": lambda op: curves.LeakyRectifier(op.take("alpha", 0.01)),
    "Relu": lambda op: thresholds.Rectifier(),
    "Selu": lambda op: curves.ExponentialLinear(
        op.take("alpha", 1.6732632), op.take("gamma", 1.050701)
    ),
    "Sigmoid": lambda op: thresholds.Logistic(),
    "Softplus": lambda op: curves.Softplus(),
    "Tanh": lambda op: thresholds.Tanh(),
}


def activation(op: Operation, curve: Callable[[Operation], Threshold]) -> Signal:
    """It runs on the unit beside an array if it is given that array's outputs, pooled or not."""
    x, nodes = op.signal(), op.builder.nodes
    source = nodes.get(x.node)
    if isinstance(source, MaxPool):
        source = nodes.get(source.inputs[0])
    beside = source.arrays[0] if source and len(source.arrays) == 1 else None
    return op.add(Activation, [x], curve(op), beside)


def prelu(op: Operation) -> Signal:
    x, leak = replace(op.signal(), private=False), op.constant(1)
    positive = op.add(Activation, [x], thresholds.Rectifier())
    return op.add(Sum, [op.affine(x, leak), op.affine(positive, 1 - leak)])


def softmax(op: Operation, logarithm: bool) -> Signal:
    x = op.signal()
    axis = op.axis(op.take("axis", 1 if op.opset < 13 else -1), x) + 1 - x.ndim
    # Before opset 13 it took all the axes from this one on together.
    return op.add(Softmax, [x], tuple(range(axis, 0)) if op.opset < 13 else (axis,), logarithm)


def add(op: Operation, a: Operand, b: Operand) -> Operand:
    if isinstance(a, Signal) and isinstance(b, Signal):
        return op.add(Sum, _alike(a, b))
    if isinstance(a, Signal) or isinstance(b, Signal):
        return op.affine(a, offset=b) if isinstance(a, Signal) else op.affine(b, offset=a)
    return _folded(op, np.add, a, b)


def multiply(op: Operation, a: Operand, b: Operand) -> Operand:
    if isinstance(a, Signal) and isinstance(b, Signal):
        return op.add(Product, _alike(a, b))
    if isinstance(a, Signal) or isinstance(b, Signal):
        return op.affine(a, b) if isinstance(a, Signal) else op.affine(b, a)
    return _folded(op, np.multiply, a, b)


def total(op: Operation) -> Operand:
    result, *rest = op.operands
    for term in rest:
        result = add(op, result, term)
    return result


def divide(op: Operation) -> Operand:
    a, b = op.operands[0], op.constant(1)
    if isinstance(a, Signal):
        return op.affine(a, 1 / b.astype(np.float64))
    return _folded(op, np.divide, a, b).astype(a.dtype)  # which cuts integers toward zero


def _alike(a: Signal, b: Signal) -> list[Signal]:
    if a.ndim != b.ndim:
        raise InputError(f"broadcasting {a.shape[1:]} against {b.shape[1:]} mixes the samples")
    return [a, b]


def _folded(op: Operation, function: np.ufunc, a: Any, b: Any) -> Any:
    op.builder.file.reserve(prod(np.broadcast_shapes(np.shape(a), np.shape(b))))
    return function(a, b)


def cast(op: Operation) -> Operand:
    """Among float types, a signal is left as it is: the hardware sets the precision."""
    op.take("saturate")  # it applies only to 8-bit floats
    x, to = op.operands[0], op.take("to")
    if not isinstance(x, Signal):
        op.builder.file.reserve(x.size)
        return x.astype(helper.tensor_dtype_to_np_dtype(to))
    if to not in (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16):
        raise InputError(f"only casts to float types are read, not to {_type_name(to)}")
    return x


def quantize(op: Operation) -> Operand:
    op.take("saturate")  # it applies only to 8-bit floats
    x, stated = op.operands[0], op.take("output_dtype", 0) or TensorProto.UINT8
    code = op.constant(2, np.zeros((), helper.tensor_dtype_to_np_dtype(stated))).dtype
    if "int" not in code.name:
        raise InputError(f"only integer codes are read, not {code.name}")
    step, zero = _grid(op)
    word = ml_dtypes.iinfo(code)  # type: ignore[no-untyped-call]
    limits = int(word.min), int(word.max)
    if isinstance(x, Signal):
        return op.add(Quantise, [x], per_sample(step, x), per_sample(zero, x), *limits)
    return (np.rint(_folded(op, np.divide, x, step)) + zero).clip(*limits).astype(code)


def dequantize(op: Operation) -> Operand:
    op.take("output_dtype")  # a float type, which is the hardware's to set
    x, (step, zero) = op.operands[0], _grid(op)
    if isinstance(x, Signal):
        return op.affine(x, step, -zero * step)
    return _folded(op, np.subtract, x.astype(np.float32), zero) * step


def _grid(op: Operation) -> tuple[Any, Any]:
    """The step and the code of zero, shaped to broadcast: for a tensor, an axis or blocks."""
    x, axis, block = op.operands[0], op.take("axis", 1), op.take("block_size", 0)
    step = op.constant(1).astype(np.float32)
    both = step, op.constant(2, np.zeros_like(step)).astype(np.float32)
    if step.size == 1:
        return both[0].reshape(()), both[1].reshape(())
    if block:
        op.builder.file.reserve(2 * x.shape[axis] * step.size // step.shape[axis])
        shaped = [np.take(v, np.arange(x.shape[axis]) // block, axis) for v in both]
    else:
        shaped = [v.reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim)) for v in both]
    return shaped[0], shaped[1]


def _type_name(code: int) -> str:
    return str(TensorProto.DataType.Name(code)).lower()
