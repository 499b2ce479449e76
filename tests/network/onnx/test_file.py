"""Files that are damaged, too large, or beyond what hwsim runs."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto

import hwsim
from hwsim.network.onnx import file

W = np.random.default_rng(0).normal(size=(4, 4))
DENSE = ("MatMul", [..., W])
CONV = ("Conv", [..., np.ones((2, 4, 1))])
APART = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}


def refused(path, message, **keys):
    with pytest.raises(hwsim.InputError, match=message) as caught:
        hwsim.from_onnx(path, **keys)
    assert str(caught.value).count(str(path)) == 1
    assert "\n" not in str(caught.value)


def edit(path, change):
    model = onnx.load(path, load_external_data=False)
    change(model)
    path.write_bytes(model.SerializeToString())


def keep_in(path, **entries):
    def change(model):
        for entry in model.graph.initializer[0].external_data:
            entry.value = str(entries.get(entry.key, entry.value))

    edit(path, change)


def test_every_truncation_is_refused(export):
    path = export([DENSE, ("Relu", [...])], (4,))
    content = path.read_bytes()
    for length in range(1, len(content)):
        path.write_bytes(content[:length])
        refused(path, "cut short")


def test_any_changed_byte_gives_a_network_or_one_message(export):
    steps = [(*CONV, {"pads": [1, 1]}), ("MaxPool", [...], {"kernel_shape": [2]}), DENSE]
    path, rng, refusals = export(steps, (4, 3)), np.random.default_rng(0), 0
    content = path.read_bytes()
    for place in range(len(content)):
        path.write_bytes(content[:place] + rng.bytes(1) + content[place + 1 :])
        try:
            network = hwsim.from_onnx(path)
        except hwsim.InputError:
            refusals += 1
        else:
            network.predict(np.ones((2, *network.input_shape_)))
    assert refusals > len(content) / 3


def test_missing_empty_foreign_and_oversized_files_are_refused(tmp_path):
    refused(path := tmp_path / "model.onnx", "no such file")
    path.touch()
    refused(path, "empty")
    path.write_text("version https://git-lfs.github.com/spec/v1\n")
    refused(path, "not an ONNX model")
    with path.open("wb") as sparse:
        sparse.truncate(file.MOST_BYTES + 1)
    refused(path, "more than the limit")


def test_weights_beside_the_model_are_read(export):
    np.testing.assert_allclose(
        hwsim.from_onnx(export([DENSE], (4,), **APART)).predict(np.eye(4)), W, 1e-6
    )


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_weights_outside_the_models_folder_are_not_read(export, tmp_path, way):
    (inner := tmp_path / "inner").mkdir()
    path = export([DENSE], (4,), **APART).rename(inner / "model.onnx")
    if way == "link":
        (inner / "weights.bin").symlink_to(tmp_path / "weights.bin")
    else:
        keep_in(path, location="../weights.bin" if way == "relative" else tmp_path / "weights.bin")
    refused(path, "outside the model's folder")


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"location": "gone.bin"}, "no such file"),
        ({"location": "."}, "no such file"),
        ({"offset": 8}, "cut short"),
        ({"length": 2**40}, "cut short"),
        ({"length": 8}, "damaged"),
        ({"offset": "start"}, "damaged"),
    ],
)
def test_damaged_weights_beside_the_model_are_refused(export, entries, message):
    keep_in(path := export([DENSE], (4,), **APART), **entries)
    refused(path, message)


@pytest.mark.parametrize(("rows", "message"), [(2**40, "limit"), (-4, "negative"), (5, "damaged")])
def test_a_tensors_stated_size_is_not_trusted(export, rows, message):
    edit(path := export([DENSE], (4,)), lambda m: m.graph.initializer[0].dims.__setitem__(0, rows))
    refused(path, message)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([("LSTM", [...]), ("Resize", [...])], "cannot run the operators LSTM, Resize"),
        ([("Relu", [...], {"domain": "custom"})], "custom.Relu"),
        ([("Relu", [...], {"alpha": 1.0})], "Relu 'n0': .* attribute alpha"),
        ([("Relu", [...])], "no Gemm, MatMul or Conv"),
        ([("MatMul", [..., "x"])], "input 2 must be a constant"),
        ([("MatMul", [..., "nowhere"])], "reads 'nowhere'"),
        ([("MatMul", [..., W[:3]])], "do not fit"),
        ([("MatMul", [..., W * np.nan])], "not finite"),
        ([DENSE, ("Div", [..., 0.0])], "not finite"),
        ([("Flatten", [...]), ("Gemm", [..., W], {"transA": 1})], "transA"),
        ([DENSE, ("Softmax", [...], {"axis": 0})], "samples must stay apart"),
        ([DENSE, ("Reshape", [..., [-1, 4]])], "keep samples"),
        ([DENSE, ("Transpose", [...])], "samples must stay apart"),
        ([DENSE, ("Slice", [..., [0], [1], [0]])], "cuts the batch"),
        ([DENSE, ("Add", [..., np.ones((2, 1, 1))])], "differs from sample to sample"),
        (
            [DENSE, ("Shape", [...]), ("Gather", [..., 0]), ("Div", ["t0", ...])],
            "size of the batch",
        ),
        ([DENSE, ("Pad", [..., [0, 0, 1] * 2], {"mode": "reflect"})], "'reflect'"),
        ([DENSE, ("Cast", [...], {"to": TensorProto.INT8})], "not to int8"),
        ([DENSE, ("Dropout", [..., 0.5, True])], "training mode"),
        ([(*CONV, {"strides": [0]})], "do not fit a map"),
        ([(*CONV, {"group": 2})], "in 2 groups"),
        ([(*CONV, {"pads": [2**40, 0]})], "the limit is"),
        ([CONV, ("MaxPool", [...], {"kernel_shape": [9]})], "does not fit"),
        ([CONV, ("MaxPool", [...], {"kernel_shape": [2**20]})], "more places"),
        ([DENSE, ("Pad", [..., [0, 0, 2**30] * 2])], "the limit is"),
        ([("ConstantOfShape", [[2**20, 2**20]]), ("MatMul", ["x", ...])], "limit"),
        ([("Add", [np.ones((2**15, 1)), np.ones(2**15)]), ("MatMul", ["x", ...])], "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_run_is_refused_by_name(export, steps, message):
    refused(export(steps, (4, 4)), message)


def test_an_open_shape_must_be_given(export):
    path = export([CONV], (4, "width"))
    refused(path, r"\(4, 'any'\): give `input_shape`")
    refused(path, r"input_shape is \(3, 5\)", input_shape=(3, 5))
    assert hwsim.from_onnx(path, input_shape=[4, 5]).predict(np.ones((1, 4, 5))).shape == (1, 2, 5)


def test_one_of_several_outputs_is_chosen_and_the_rest_may_be_anything(export):
    path = export([DENSE, ("ArgMax", [...])], (4,), outputs=["t1", "t0"])
    refused(path, "outputs t1, t0: choose one")
    refused(path, "unknown output 't'", output="t")
    assert hwsim.from_onnx(path, output="t0").layers == ["n0"]


def test_an_opset_that_is_not_known_is_refused(export):
    refused(export([DENSE], (4,), opset=6), "opset 6")
