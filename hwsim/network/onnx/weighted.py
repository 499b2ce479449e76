"""The operators with weights or windows: products, convolution, normalisation and pooling."""

from dataclasses import replace
from math import prod

import numpy as np

from hwsim.errors import InputError
from hwsim.network.graph import Shape
from hwsim.network.layers import Convolution, Dense, kernel_matrix
from hwsim.network.onnx.builder import Operation, Signal, check_size
from hwsim.network.periphery import Sum
from hwsim.network.pooling import AveragePool, MaxPool, Reduce
from hwsim.network.routing import Reshape
from hwsim.network.windows import Windows

MOST_PLACES = 1 << 16
"""In one window."""


def gemm(op: Operation) -> Signal:
    if op.take("transA", 0):
        raise InputError("transA mixes the samples of a batch")
    weights, beta = op.constant(1), op.take("beta", 1.0)
    y = op.affine(_dense(op, weights.T if op.take("transB", 0) else weights), op.take("alpha", 1))
    if len(op.operands) > 2 and isinstance(op.operands[2], Signal):
        return op.add(Sum, [y, op.affine(op.signal(2), beta)])
    return op.affine(y, offset=beta * np.asarray(op.constant(2, 0.0), np.float64))


def matmul(op: Operation) -> Signal:
    if (weights := op.constant(1)).ndim != 1:
        return _dense(op, weights)
    y = _dense(op, weights[:, None])
    return op.add(Reshape, [y], y.shape[1:-1])


def _dense(op: Operation, weights: np.ndarray) -> Signal:
    x = op.signal()
    if weights.ndim != 2 or x.ndim < 2 or x.shape[-1] != len(weights):
        raise InputError(f"weights of {weights.shape} do not fit samples of {x.shape[1:]}")
    return op.layer(Dense, x, weights)


def conv(op: Operation) -> Signal:
    x, kernels, groups = op.signal(), op.constant(1), op.take("group", 1)
    units, channels, *size = kernels.shape
    fits = groups > 0 and x.shape[1] == channels * groups and units % groups == 0
    if not fits or op.take("kernel_shape", size) != size:
        raise InputError(f"kernels of {kernels.shape} in {groups} groups do not fit {x.shape[1:]}")
    windows = _windows(op, x, tuple(size))
    check_size(prod(windows.count(x.shape[2:])) * prod(size) * channels // 4 + 1)
    y = op.layer(Convolution, x, kernel_matrix(kernels), windows, groups)
    return op.affine(y, offset=_per_channel(op.constant(2, 0.0), y))


def batch_normalization(op: Operation) -> Signal:
    op.take("momentum")  # it acts only in training
    if op.take("training_mode", 0) or not op.take("spatial", 1):
        raise InputError("it is in training mode, or not spatial. Export in evaluation mode")
    x = op.signal()
    scale, bias, mean, variance = (_per_channel(op.constant(k), x) for k in range(1, 5))
    gain = scale / np.sqrt(variance + op.take("epsilon", 1e-5))
    return op.affine(x, gain, bias - mean * gain)


def _per_channel(values: object, x: Signal) -> np.ndarray:
    return np.asarray(values, np.float64).reshape(-1, *[1] * (x.ndim - 2))


def max_pool(op: Operation) -> Signal:
    op.take("storage_order")  # it orders only the indices, an output that is refused
    x = op.signal()
    return op.add(MaxPool, [x], _ceiled(op, x, _windows(op, x, tuple(op.take("kernel_shape")))))


def average_pool(op: Operation) -> Signal:
    x = op.signal()
    windows = _windows(op, x, tuple(op.take("kernel_shape")))
    none = (0,) * len(windows.size)
    counted = (windows.before, windows.after) if op.take("count_include_pad", 0) else (none, none)
    return op.add(AveragePool, [x], _ceiled(op, x, windows), counted)


def global_pool(op: Operation, largest: bool) -> Signal:
    x = op.signal()
    return op.add(Reduce, [x], tuple(range(1, x.ndim - 1)), largest)


def reduce(op: Operation, largest: bool) -> Signal:
    x, given, keep = op.signal(), op.setting("axes", 1), op.take("keepdims", 1)
    if op.take("noop_with_empty_axes", 0) and not given:
        return x
    axes = tuple(op.axis(axis, x) for axis in given or [0])
    y = op.add(Reduce, [x], axes, largest)
    rest = tuple(n for axis, n in enumerate(x.shape[1:]) if axis not in axes)
    return y if keep else op.add(Reshape, [y], rest)


def _windows(op: Operation, x: Signal, size: Shape) -> Windows:
    space, axes = x.shape[2:], len(size)
    stride, dilation = (tuple(op.take(name, [1] * axes)) for name in ("strides", "dilations"))
    pads, auto = op.take("pads", [0] * 2 * axes), op.take("auto_pad", "NOTSET")
    lengths = {len(space), len(stride), len(dilation), len(pads) / 2}
    if lengths != {axes} or min(*size, *stride, *dilation) < 1 or min(pads) < 0:
        raise InputError(f"its window, strides, dilations or pads do not fit a map of {space}")
    if prod(size) > MOST_PLACES:
        raise InputError(f"its window of {size} has more places than the limit of {MOST_PLACES:,}")
    if auto in ("SAME_UPPER", "SAME_LOWER"):
        each = zip(space, size, stride, dilation, strict=True)
        total = [max((n - 1) // step * step + (k - 1) * gap + 1 - n, 0) for n, k, step, gap in each]
        less, more = [n // 2 for n in total], [n - n // 2 for n in total]
        pads = less + more if auto == "SAME_UPPER" else more + less
    elif auto not in ("NOTSET", "VALID", "") or (auto == "VALID" and any(pads)):
        raise InputError(f"auto_pad is {auto!r}, with the pads {pads}")
    before, after = tuple(pads[:axes]), tuple(pads[axes:])
    check_size(x.shape[1] * prod(map(sum, zip(space, before, after, strict=True))))
    return Windows(size, stride, dilation, before, after)


def _ceiled(op: Operation, x: Signal, windows: Windows) -> Windows:
    """With `ceil_mode`, one more window may overhang the padding, if it starts before that."""
    if not op.take("ceil_mode", 0):
        return windows
    after = list(windows.after)
    for axis, n in enumerate(x.shape[2:]):
        step, end = windows.stride[axis], windows.before[axis] + n
        slack = end + after[axis] - windows.dilation[axis] * (windows.size[axis] - 1) - 1
        if slack + -slack % step < end:
            after[axis] += -slack % step
    return replace(windows, after=tuple(after))
