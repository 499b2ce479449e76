"""The operators that rearrange a tensor. On constants, they are worked out at once."""

from math import prod
from typing import Any

import numpy as np

from hwsim.errors import InputError
from hwsim.network import routing
from hwsim.network.onnx.builder import Operand, Operation, Signal


def constant(op: Operation) -> Any:
    names = ("value", "value_float", "value_floats", "value_int", "value_ints")
    return next((np.asarray(op.take(name)) for name in names if name in op.attributes), None)


def constant_of_shape(op: Operation) -> Any:
    shape = op.constant(0).tolist()
    op.builder.file.reserve(abs(prod(shape)))
    return np.full(shape, op.take("value", np.zeros(1, np.float32)).ravel()[0])


def shape(op: Operation) -> Any:
    return np.array(op.operands[0].shape[op.take("start", 0) : op.take("end")], np.int64)


def gather(op: Operation) -> Any:
    values, indices, axis = op.constant(0), op.constant(1), op.take("axis", 0)
    op.builder.file.reserve(values.size // max(values.shape[axis], 1) * indices.size)
    return np.asarray(np.take(values, indices, axis))


def dropout(op: Operation) -> Operand:
    op.take("ratio"), op.take("seed")  # they act only in training
    if op.constant(2, False):
        raise InputError("it is in training mode. Export in evaluation mode")
    return op.operands[0]


def reshape(op: Operation) -> Operand:
    old, new = op.operands[0].shape, op.constant(1).tolist()
    if not op.take("allowzero", 0):
        new = [n or old[axis] for axis, n in enumerate(new)]
    return _reshaped(op, [prod(old) // -prod(new) if n == -1 else n for n in new])


def flatten(op: Operation) -> Operand:
    old, axis = op.operands[0].shape, op.take("axis", 1)
    return _reshaped(op, [prod(old[:axis]), prod(old[axis:])])


def squeeze(op: Operation) -> Operand:
    x, given = op.operands[0], op.setting("axes", 1)
    first = isinstance(x, Signal)  # a batch of one is still a batch
    axes = (
        [a % x.ndim for a in given]
        if given
        else [a for a in range(first, x.ndim) if x.shape[a] == 1]
    )
    return _reshaped(op, [n for axis, n in enumerate(x.shape) if axis not in axes])


def unsqueeze(op: Operation) -> Operand:
    new, axes = list(op.operands[0].shape), op.setting("axes", 1)
    for axis in sorted(axis % (len(new) + len(axes)) for axis in axes):
        new.insert(axis, 1)
    return _reshaped(op, new)


def _reshaped(op: Operation, new: list[int]) -> Operand:
    x = op.operands[0]
    if not isinstance(x, Signal):
        op.builder.file.reserve(0 if x.flags.c_contiguous else x.size)
        return x.reshape(new)
    if new[:1] != [x.shape[0]] or prod(new) != prod(x.shape) or min(new) < 1:
        raise InputError(f"it does not keep samples of {x.shape[1:]} apart along the first axis")
    return x if tuple(new) == x.shape else op.add(routing.Reshape, [x], tuple(new[1:]))


def transpose(op: Operation) -> Operand:
    x = op.operands[0]
    order = op.take("perm", list(reversed(range(x.ndim))))
    if not isinstance(x, Signal):
        return x.transpose(order)
    return op.add(routing.Transpose, [x], tuple(op.axis(axis, x) for axis in order[1:]))


def concat(op: Operation) -> Operand:
    if not any(isinstance(x, Signal) for x in op.operands):
        op.builder.file.reserve(sum(x.size for x in op.operands))
        return np.concatenate(op.operands, op.take("axis"))
    parts = [op.signal(index) for index in range(len(op.operands))]
    return op.add(routing.Concatenate, parts, op.axis(op.take("axis"), parts[0]))


def pad(op: Operation) -> Signal:
    x, pads, fill = op.signal(), op.setting("pads", 1), op.setting("value", 2, 0.0)
    if (mode := op.take("mode", "constant")) != "constant" or min(pads) < 0:
        raise InputError(f"only constant padding that adds values is read, not {mode!r} by {pads}")
    sides = np.zeros((2, x.ndim), np.int64)
    sides[:, op.constant(3, np.arange(x.ndim))] = np.reshape(pads, (2, -1))
    if sides[:, 0].any():
        raise InputError("it pads the batch")
    before, after = map(tuple, sides[:, 1:].tolist())
    return op.add(routing.Pad, [x], before, after, np.ravel(fill).item())


def cut(op: Operation) -> Operand:
    x, starts, ends = op.operands[0], op.setting("starts", 1), op.setting("ends", 2)
    axes, steps = op.setting("axes", 3, range(len(starts))), op.constant(4, [1] * len(starts))
    picks = [slice(None)] * x.ndim
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        picks[axis] = slice(max(start, -x.shape[axis]), end, int(step))
    if not isinstance(x, Signal):
        return x[tuple(picks)]
    if range(x.shape[0])[picks[0]] != range(x.shape[0]):
        raise InputError("it cuts the batch")
    return op.add(routing.Slice, [x], tuple((p.start, p.stop, p.step) for p in picks[1:]))
