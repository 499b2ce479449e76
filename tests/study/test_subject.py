import numpy as np
import pytest

import hwsim
from hwsim.study import subject
from hwsim.study.files import Files
from hwsim.study.keys import Data


@pytest.fixture
def dataset(blobs):
    return lambda **keys: subject.dataset(Data.parse(keys), Files(blobs))


def test_further_tables_are_matched_to_the_main_one_by_their_headings(dataset, blobs):
    (blobs / "test.csv").write_text("Class;C;B;A;note\nx;3;2;1,5;fine\n")
    (blobs / "samples.csv").write_text("b,a,c\n5,4,6\n")
    data = dataset(file="blobs.csv", label="class", test="test.csv", calibration="samples.csv")
    assert (data.test.X.tolist(), data.test.y.tolist()) == ([[1.5, 2, 3]], ["x"])
    assert data.calibration.X.tolist() == [[4, 5, 6]]


def test_arrays_take_their_labels_from_files_beside_the_study(dataset, blobs):
    for name, values in {"X": np.eye(3), "y": [0, 1, 2], "Xt": np.ones((1, 3)), "yt": [2]}.items():
        np.save(blobs / name, values)
    test = {"file": "Xt.npy", "label": "yt.npy"}
    data = dataset(file="X.npy", label="y.npy", test=test, calibration="Xt.npy")
    assert (data.y.tolist(), data.test.y.tolist(), data.calibration.y) == ([0, 1, 2], [2], None)
    with pytest.raises(hwsim.InputError, match=r"data\.test: name its labels too"):
        dataset(file="X.npy", label="y.npy", test="Xt.npy")


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,b,class\n1,2,x\n", "unknown column 'c'"), ("a,b,c,class\n1,2,3,0\n", "text labels")],
)
def test_a_test_table_that_does_not_match_is_refused(dataset, blobs, text, message):
    (blobs / "test.csv").write_text(text)
    with pytest.raises(hwsim.InputError, match=f"data.test: .*{message}"):
        dataset(file="blobs.csv", label="class", test="test.csv")


def test_named_calibration_rows_set_the_ranges(run, blobs):
    (blobs / "narrow.csv").write_text("a,b,c\n-2,-2,-2\n-2.1,-2,-1.9\n")
    keys = 'chips = 2\n[hardware.a]\npreset = "int8"\n[model]\nparadigm = "backpropagation"\n'
    keys += 'epochs = 5\n[data]\nfile = "blobs.csv"\nlabel = "class"\n'
    usual, narrow = (
        run(keys + more).events.query("event.str.startswith('clipped')")["per_chip"].sum()
        for more in ("", 'calibration = "narrow.csv"\n')
    )
    assert narrow > 5 * usual + 10


@pytest.fixture
def linear(blobs):
    """Saves an ONNX model whose scores are its inputs times `gain`, with its weights apart."""
    from onnx import TensorProto, helper, numpy_helper, save

    def linear(gain=1.0):
        x, y = (helper.make_tensor_value_info(n, TensorProto.FLOAT, ["N", 3]) for n in "xy")
        weights = numpy_helper.from_array(np.diag(np.float32([gain, 1, 1])), "w")
        node = helper.make_node("MatMul", ["x", "w"], ["y"], name="dense")
        graph = helper.make_graph([node], "linear", [x], [y], [weights])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
        (blobs / "w.bin").unlink(missing_ok=True)
        save(
            model, blobs / "m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0
        )

    linear()
    data = hwsim.data.read(blobs / "blobs.csv", "class")
    np.savez(blobs / "blobs.npz", X=data.X, y=np.arange(180) % 3)
    return linear


IMPORTED = (
    'chips = 2\n[model]\nonnx = "m.onnx"\n[data]\nfile = "blobs.npz"\n[hardware.a]\npreset = '
)


def test_an_imported_model_is_scored_on_every_row_that_calibration_can_spare(run, blobs, linear):
    X = hwsim.data.read(blobs / "blobs.npz").X
    whole, calibrated = (run(f'{IMPORTED}"{name}"\n').summary for name in ("float32", "int8"))
    assert whole["mean"][0] == pytest.approx(np.mean(X.argmax(axis=1) == np.arange(180) % 3))
    assert (whole["test_cases"][0], calibrated["test_cases"][0]) == (180, 144)


def test_an_imported_models_external_weights_are_part_of_the_study(run, blobs, linear):
    out, graph = run(IMPORTED + '"float32"\n').folder, (blobs / "m.onnx").read_bytes()
    linear(gain=2.0)
    assert (blobs / "m.onnx").read_bytes() == graph
    with pytest.raises(hwsim.InputError, match=r"changes designs\.a\.model\.onnx"):
        run(IMPORTED + '"float32"\n', out)


@pytest.mark.parametrize(
    ("width", "classes", "message"), [(2, 3, r"takes \(rows, 3\)"), (3, 4, "the label 3 is not")]
)
def test_rows_that_an_imported_model_cannot_take_are_named(
    run, blobs, linear, width, classes, message
):
    np.savez(blobs / "blobs.npz", X=np.ones((40, width)), y=np.arange(40) % classes)
    with pytest.raises(hwsim.InputError, match=rf"study\.toml: .*blobs\.npz: .*{message}"):
        run(IMPORTED + '"float32"\n')


def test_one_hot_labels_are_refused_with_their_fix(run, blobs):
    np.savez(blobs / "hot.npz", X=np.eye(3)[np.arange(30) % 3], y=np.eye(3)[np.arange(30) % 3])
    with pytest.raises(hwsim.InputError, match=r"hot\.npz has 3 labels for each row.*argmax"):
        run('[model]\nparadigm = "perceptron"\n[data]\nfile = "hot.npz"\n')
