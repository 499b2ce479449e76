"""Each operator and attribute, against ONNX Runtime and against central differences."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

import hwsim
from hwsim.network.layers import Layer
from hwsim.network.onnx.reader import OPERATORS

onnxruntime = pytest.importorskip("onnxruntime")
rng = np.random.default_rng(0)


def r(*shape):
    return rng.normal(0, 0.5, shape)


def after(*steps, opset=19):
    """Steps that follow a convolution, so that errors have to pass back through them."""
    return [("Conv", [..., r(4, 3, 2, 2), r(4)]), *steps], (3, 8, 9), opset


def conv(kernels, shape, **attributes):
    first = ("Conv", [..., r(shape[0], shape[0], *[1] * (len(shape) - 1))])
    return [first, ("Conv", [..., r(*kernels), r(kernels[0])], attributes)], shape, 19


def pools(name, **attributes):
    return {
        f"{kind} {name}": after((kind, [...], attributes)) for kind in ("MaxPool", "AveragePool")
    }


def average(**attributes):
    return after(("AveragePool", [...], {"count_include_pad": 1, **attributes}))


def qdq(step, zero, **attributes):
    both = ("QuantizeLinear", "DequantizeLinear")
    return [(kind, [..., step, zero], attributes) for kind in both]


NORMALISE = ("BatchNormalization", [..., r(4), r(4), r(4), r(4) ** 2], {"epsilon": 0.1})
FILL = numpy_helper.from_array(np.array([0.25], np.float32))
PLAIN = "Relu Sigmoid Tanh Softplus Erf Exp HardSwish Neg Identity Dropout Selu Elu LeakyRelu"
SMOOTH = {
    "Conv 1-D": conv((5, 3, 4), (3, 11), strides=[2], pads=[1, 2], dilations=[2]),
    "Conv 3-D": conv((2, 2, 2, 3, 2), (2, 4, 5, 3), pads=[1, 0, 0, 0, 1, 1]),
    "Conv strides": conv((4, 3, 3, 2), (3, 9, 8), strides=[2, 3], kernel_shape=[3, 2]),
    "Conv pads": conv((4, 3, 3, 3), (3, 5, 6), pads=[0, 2, 1, 3]),
    "Conv dilations": conv((4, 3, 3, 2), (3, 9, 8), dilations=[2, 3]),
    "Conv groups": conv((6, 2, 3, 2), (4, 6, 5), group=2, pads=[1, 1, 1, 1]),
    "Conv depthwise": conv((6, 1, 3, 3), (3, 6, 5), group=3, strides=[2, 1]),
    "Conv same upper": conv((4, 3, 2, 4), (3, 7, 8), auto_pad="SAME_UPPER", strides=[2, 1]),
    "Conv same lower": conv((4, 3, 2, 4), (3, 7, 8), auto_pad="SAME_LOWER", strides=[2, 1]),
    "Conv valid": conv((4, 3, 2, 4), (3, 7, 8), auto_pad="VALID"),
    "Gemm": ([("Gemm", [..., r(5, 4), r(4)]), ("Gemm", [..., r(4, 2)])], (5,), 19),
    "Gemm scaled": (
        [("Gemm", [..., r(4, 5), r(1, 4)], {"transB": 1, "alpha": 0.3, "beta": -2.0})],
        (5,),
        19,
    ),
    "Gemm of a signal": ([("Gemm", [..., r(5, 5), "x"], {"beta": 0.5})], (5,), 19),
    "MatMul on maps": after(("MatMul", [..., r(8, 3)]), ("Add", [r(3), ...])),
    "MatMul by a vector": after(("MatMul", [..., r(8)])),
    "BatchNormalization folded": after(NORMALISE),
    "BatchNormalization alone": after(("Tanh", [...]), NORMALISE),
    "BatchNormalization of a shared result": after(NORMALISE, ("Add", [..., "t0"])),
    "BatchNormalization behind an alias": after(
        ("Identity", [...]), NORMALISE, ("Sum", [..., "t0"])
    ),
    **pools("plain", kernel_shape=[2, 3]),
    **pools("strides", kernel_shape=[3, 2], strides=[2, 3]),
    **pools("pads", kernel_shape=[3, 3], pads=[1, 0, 2, 1]),
    **pools("dilations", kernel_shape=[2, 3], dilations=[3, 2]),
    **pools("ceil", kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1),
    **pools("ceil in the pad", kernel_shape=[2, 2], strides=[2, 3], pads=[1] * 4, ceil_mode=1),
    **pools("same upper", kernel_shape=[2, 3], strides=[2, 2], auto_pad="SAME_UPPER"),
    **pools("same lower", kernel_shape=[2, 3], strides=[2, 2], auto_pad="SAME_LOWER"),
    "AveragePool counting pads": average(kernel_shape=[3, 3], pads=[1, 0, 2, 1]),
    "AveragePool counting, ceil": average(
        kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, ceil_mode=1
    ),
    "GlobalAveragePool": after(("GlobalAveragePool", [...])),
    "GlobalMaxPool": after(("GlobalMaxPool", [...])),
    "ReduceMean": after(("ReduceMean", [..., [-1, 1]], {"keepdims": 0})),
    "ReduceMean by attribute": after(("ReduceMean", [...], {"axes": [2]}), opset=13),
    "ReduceMax": after(
        ("ReduceMax", [..., [2]]), ("ReduceMax", [...], {"noop_with_empty_axes": 1})
    ),
    **{name: after((name, [...])) for name in PLAIN.split()},
    "LeakyRelu alpha": after(("LeakyRelu", [...], {"alpha": 0.3})),
    "Elu alpha": after(("Elu", [...], {"alpha": 0.3})),
    "Selu alpha": after(("Selu", [...], {"alpha": 0.3, "gamma": 2.0})),
    "HardSigmoid": after(("HardSigmoid", [...], {"alpha": 0.4, "beta": 0.3})),
    "Gelu": after(("Gelu", [...]), opset=20),
    "Gelu tanh": after(("Gelu", [...], {"approximate": "tanh"}), opset=20),
    "PRelu": after(("PRelu", [..., r(4, 1, 1)])),
    "Clip": after(("Clip", [..., "", 0.5]), ("Clip", [..., -0.2])),
    "Clip by attribute": after(("Clip", [...], {"min": 0.0, "max": 0.6}), opset=9),
    "Softmax": after(("Softmax", [...], {"axis": 1}), ("Softmax", [...])),
    "Softmax before opset 13": after(("Softmax", [...], {"axis": 2}), opset=11),
    "LogSoftmax": after(("LogSoftmax", [...], {"axis": -2})),
    "arithmetic with constants": after(
        ("Sub", [r(4, 1, 1), ...]),
        ("Div", [..., 3.0]),
        ("Mul", [r(7, 8), ...]),
        ("Sub", [..., r(8)]),
    ),
    "squeeze and excite": after(("GlobalAveragePool", [...]), ("Mul", ["t0", ...])),
    "residual": after(("Tanh", [...]), ("Sub", [..., "t0"]), ("Sum", [..., "t1", "t0"])),
    "Concat": after(("Tanh", [...]), ("Concat", [..., "t0", "t0"], {"axis": -2})),
    "Flatten": after(("Flatten", [...]), ("Gemm", [..., r(224, 3)])),
    "Reshape": after(("Reshape", [..., [0, 2, -1, 4]]), ("Reshape", [..., [-1, 224]])),
    "Reshape by the batch's size": after(
        ("Shape", [...]),
        ("Gather", [..., 0]),
        ("Unsqueeze", [..., [0]]),
        ("Concat", [..., [-1]], {"axis": 0}),
        ("Reshape", ["t0", ...]),
    ),
    "Squeeze": after(("Unsqueeze", [..., [-1, 2]]), ("Squeeze", [..., [2]])),
    "Squeeze by attribute": after(
        ("Unsqueeze", [...], {"axes": [1]}), ("Squeeze", [...]), opset=11
    ),
    "Transpose": after(("Transpose", [...], {"perm": [0, 2, 3, 1]})),
    "Pad": after(("Pad", [..., [0, 1, 0, 2, 0, 0, 1, 3], 0.5]), ("Pad", [..., [1, 2], "", [-1]])),
    "Pad by attribute": after(("Pad", [...], {"pads": [0, 0, 1, 2] * 2, "value": 1.0}), opset=9),
    "Slice": after(("Slice", [..., [1, -2], [99, -99], [1, 3], [2, -3]])),
    "Slice by attribute": after(
        ("Slice", [...], {"starts": [2], "ends": [-1], "axes": [2]}), opset=9
    ),
    "constants that are worked out": after(
        ("Constant", [], {"value_ints": [3, 8]}),
        ("ConstantOfShape", [...], {"value": FILL}),
        ("Add", [..., r(3, 8)]),
        ("Transpose", [...]),
        ("MatMul", ["t0", ...]),
        ("Cast", [...], {"to": TensorProto.FLOAT}),
    ),
}
CODES = rng.integers(-8, 8, (8, 3)).astype(np.int8)
STEPPED = {
    "QDQ unsigned": after(*qdq(0.011, np.uint8(100))),
    "QDQ signed, per axis": after(*qdq(r(7) ** 2 / 9, np.arange(7, dtype=np.int8), axis=2)),
    "QDQ without a zero": after(*qdq(0.011, "")),
    "QDQ 16-bit": after(*qdq(0.01, np.int16(3)), opset=21),
    "QDQ weights": after(
        ("DequantizeLinear", [CODES, r(3), np.int8([1, 0, -2])]), ("MatMul", ["t0", ...])
    ),
    "QDQ weights in blocks": after(
        ("DequantizeLinear", [CODES, r(2, 3)], {"axis": 0, "block_size": 4}),
        ("MatMul", ["t0", ...]),
        opset=21,
    ),
    "QDQ float weights": after(
        ("Identity", [r(8, 3)]), *qdq(0.1, np.int8(0)), ("MatMul", ["t0", ...])
    ),
}
CASES = SMOOTH | STEPPED


def runtime(path, x):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    return session.run(None, {session.get_inputs()[0].name: x})[0]


def assert_close(found, expected):
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


def test_every_operator_has_a_case():
    assert {step[0] for steps, _, _ in CASES.values() for step in steps} == set(OPERATORS)


@pytest.mark.parametrize("case", CASES)
def test_float32_agrees_with_onnx_runtime(export, case):
    steps, shape, opset = CASES[case]
    path = export(steps, shape, opset)
    x = np.random.default_rng(1).normal(size=(3, *shape)).astype(np.float32)
    network = hwsim.from_onnx(path)
    assert_close(network.deploy("float32").predict(x), runtime(path, x))
    # Three chips, three samples and three channels: a wrong broadcast would hide in the shapes.
    faulty = hwsim.hardware(kind="analog", faults={"stuck_high": 0.1})
    each = network.deploy(faulty, chips=3, calibration=x).predict(x)
    last = network.deploy(faulty, chips=range(2, 3), calibration=x).predict(x)
    assert_close(each[2:], last)


@pytest.mark.parametrize("case", SMOOTH)
def test_errors_are_the_gradient(export, case):
    steps, shape, opset = SMOOTH[case]
    network, rng = hwsim.from_onnx(export(steps, shape, opset)), np.random.default_rng(2)
    graph, cores, x = network.graph_, network.cores_, rng.normal(size=(1, 2, *shape))
    tape = graph.trace(cores, x)
    seed = rng.normal(size=tape[graph.output].shape)
    errors = graph.errors(cores, tape, {graph.output: seed})
    for layer in (node for node in graph.nodes if isinstance(node, Layer)):
        for name, pre, post in layer.pairs(tape[layer.inputs[0]], errors[layer.name]):
            weights, sums = cores[name].read(), []
            way = rng.normal(size=weights.shape)
            for step in (1e-7, -1e-7, 0):
                cores[name].write(weights + step * way)
                sums.append((graph.run(cores, x) * seed).sum())
            slope = (pre.swapaxes(1, 2) @ post * way).sum()
            assert slope == pytest.approx((sums[0] - sums[1]) / 2e-7, rel=1e-5, abs=1e-6)


def test_errors_pass_straight_through_quantisers_unless_they_clip(export):
    network = hwsim.from_onnx(export([("Gemm", [..., np.eye(3)]), *qdq(0.1, np.int8(0))], (3,)))
    graph, x = network.graph_, np.array([[[0.33, -20.0, 20.0]]])
    errors = graph.errors(network.cores_, graph.trace(network.cores_, x), {graph.output: x * 0 + 1})
    np.testing.assert_allclose(errors["n0"][0, 0], [1, 0, 0])


def test_normalisation_and_bias_are_folded_into_the_array(export):
    network = hwsim.from_onnx(export(*after(("Add", [..., r(4, 1, 1)]), NORMALISE)))
    assert [node.name for node in network.graph_.nodes] == ["n0"]


def test_the_zoos_digit_classifier_gives_its_published_outputs(shared):
    folder = shared / "data" / "onnx"
    x, expected = (
        np.concatenate(
            [numpy_helper.to_array(onnx.load_tensor(one)) for one in sorted(folder.glob(pattern))]
        )
        for pattern in ("*/input_0.pb", "*/output_0.pb")
    )
    network = hwsim.from_onnx(folder / "mnist-8.onnx")
    assert_close(network.deploy("float32").predict(x), expected)
    assert_close(network.predict(x[:1]), runtime(folder / "mnist-8.onnx", x[:1]))
    assert network.deploy("pcm", chips=2, calibration=x).score(x, [2, 0, 9]).tolist() == [1, 1]


def test_a_model_quantised_by_onnx_runtime_agrees_with_it(export, tmp_path):
    from onnxruntime import quantization

    steps, shape, opset = after(
        ("Relu", [...]), ("Flatten", [...]), ("Gemm", [..., r(224, 5), r(5)])
    )
    x = np.random.default_rng(3).normal(size=(50, *shape)).astype(np.float32)

    class Reader(quantization.CalibrationDataReader):
        batches = iter([{"x": x}])

        def get_next(self):
            return next(self.batches, None)

    path, quantised = export(steps, shape, opset), tmp_path / "qdq.onnx"
    quantization.quantize_static(path, quantised, Reader(), per_channel=True)
    found, expected = hwsim.from_onnx(quantised).deploy("float32").predict(x), runtime(quantised, x)
    # A sum that rounds differently in its last bit may fall on the other side of a code.
    assert np.mean(np.abs(found - expected) > 1e-4) < 0.02
    assert np.mean(np.abs(runtime(path, x) - expected) > 1e-4) > 0.9
