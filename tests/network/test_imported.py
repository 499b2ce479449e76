import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import hwsim
from hwsim.data import Dataset, load
from hwsim.network.imported import ImportedNetwork

DIGITS = load("digits")
X, Y = DIGITS.X[:600].reshape(-1, 1, 8, 8) / 16, DIGITS.y[:600]
rng = np.random.default_rng(0)
CONVOLUTIONAL = [
    ("Conv", [..., rng.normal(0, 0.4, (6, 1, 3, 3)), np.zeros(6)]),
    ("Relu", [...]),
    ("Conv", [..., rng.normal(0, 0.3, (8, 3, 3, 3))], {"group": 2}),
    ("LeakyRelu", [...]),
    ("MaxPool", [...], {"kernel_shape": [2, 2], "strides": [2, 2]}),
    ("Flatten", [...]),
    ("Gemm", [..., rng.normal(0, 0.2, (32, 10)), np.zeros(10)]),
]
LARGEST = [("MatMul", [..., np.eye(3)])]
ROWS = rng.normal(size=(100, 3))


@pytest.fixture
def path(export):
    return export(CONVOLUTIONAL, (1, 8, 8), batch=1)


def test_rows_may_be_flat_or_lack_axes_of_one_but_not_be_in_another_order(path, export):
    network = hwsim.from_onnx(path)
    for rows in (X.reshape(-1, 64), X[:, 0], X.reshape(-1, 8, 8, 1)):
        np.testing.assert_array_equal(network.predict(rows), network.predict(X))
    colour = export([("Conv", [..., np.ones((2, 3, 1, 1))])], (3, 4, 5))
    data = Dataset("images", np.ones((10, 60)), np.zeros(10, int), shape=(4, 5, 3))
    with pytest.raises(hwsim.InputError, match="axes are in another order"):
        ImportedNetwork.task(data).measure(hwsim.from_onnx(colour), ["accuracy"])


def test_hardware_with_ranges_needs_calibration_data(path):
    with pytest.raises(hwsim.InputError, match="calibration"):
        hwsim.from_onnx(path).deploy("pcm")


def test_a_grouped_layer_counts_only_its_own_products_and_takes_one_setting(path):
    network = hwsim.from_onnx(path)
    assert network.layers == ["n0", "n2", "n6"]
    deployed = network.deploy(
        hwsim.hardware("float64", layers={"n2": {"preset": "int4"}}), calibration=X
    )
    deployed.predict(X[:1])
    for group in ("n2#0", "n2#1"):
        assert deployed.events()[group]["macs"] == 16 * 27 * 4
        assert len(np.unique(deployed.weights()[group])) <= 16


def test_both_engines_give_the_same_chips(path, opencl):
    network, noisy = hwsim.from_onnx(path), hwsim.hardware("pcm", dac="none", adc="none")
    both = [
        network.deploy(noisy, 2, engine=e, calibration=X).predict(X[:9]) for e in ("numpy", opencl)
    ]
    np.testing.assert_allclose(*both, atol=1e-4)


@pytest.mark.parametrize("last", ["Identity", "Softmax", "LogSoftmax"])
def test_fine_tuning_learns_the_same_whether_or_not_a_softmax_ends_it(export, path, last):
    keys = {"learning_rate": 0.1, "momentum": 0.8, "epochs": 6}
    ended = export([*CONVOLUTIONAL, (last, [...])], (1, 8, 8), name="ended.onnx")
    plain, other = (hwsim.from_onnx(one, **keys).fit(X, Y) for one in (path, ended))
    assert plain.score(X, Y) > 0.9 > 0.3 > hwsim.from_onnx(path).score(X, Y)
    np.testing.assert_equal(plain.weights(), other.weights())


def test_it_learns_on_its_chips_and_aware_of_them(path):
    deployed = hwsim.from_onnx(path, learning_rate=0.2).deploy("pcm", 2, calibration=X, headroom=2)
    for _ in range(3):
        deployed.partial_fit(X, Y)
    assert (deployed.score(X, Y) > 0.6).all()
    aware = ImportedNetwork(onnx=path, learning_rate=0.2, aware_of="int4").fit(X, Y)
    assert aware.error_curve_.shape == (1, 5)
    assert aware.deploy("int4").score(X, Y) > 0.6


def test_a_saved_network_loads_in_another_process_without_its_file(path, tmp_path):
    hwsim.from_onnx(path).save(saved := tmp_path / "saved")
    expected = hwsim.from_onnx(path).predict(np.ones((1, 64))).sum()
    path.unlink()
    code = f"import hwsim; print(hwsim.load({str(saved)!r}).predict([[1] * 64]).sum())"
    assert float(subprocess.check_output([sys.executable, "-c", code])) == pytest.approx(expected)


def test_labels_must_be_the_networks_own(export):
    path, names = export(LARGEST, (3,)), np.array(["z", "a", "m"])
    labels = names[ROWS.argmax(axis=1)]
    assert hwsim.from_onnx(path, classes=names).score(ROWS, labels) == 1
    assert hwsim.from_onnx(path, classes=names).predict(ROWS).tolist() == labels.tolist()
    for wrong in (labels, ROWS.argmax(axis=1) + 1):
        with pytest.raises(hwsim.InputError, match="not one of the network's classes, 0 to 2"):
            hwsim.from_onnx(path).score(ROWS, wrong)
    with pytest.raises(hwsim.InputError, match="expected 3 different labels"):
        hwsim.from_onnx(path, classes=["a", "a", "b"])


def test_a_single_output_is_a_probability_a_logit_or_a_regression(export):
    first, y = ("MatMul", [..., np.eye(3)[:, :1]]), (ROWS[:, 0] > 0).astype(int)
    assert hwsim.from_onnx(export([first, ("Sigmoid", [...])], (3,))).score(ROWS, y) == 1
    path = export([first], (3,))
    assert hwsim.from_onnx(path, classes=[0, 1]).score(ROWS, y) == 1
    assert hwsim.from_onnx(path).score(ROWS, ROWS[:, 0]) == pytest.approx(1)
    with pytest.raises(hwsim.InputError, match="one linear output"):
        hwsim.from_onnx(path).choices(ROWS)
    task = ImportedNetwork.task(Dataset("line", ROWS, 2 * ROWS[:, 0]))
    assert [metric.name for metric in task.metrics] == ["nmse"]
    nmse = task.measure(hwsim.from_onnx(path), ["nmse"])["nmse"].mean()
    assert nmse == pytest.approx(np.mean(task.y_test**2) / 4 / task.y_test.var())


def test_the_task_never_scores_the_rows_that_it_calibrates_on():
    labels, other = ROWS.argmax(axis=1), Dataset("other", ROWS[:7] + 9, np.zeros(7, int))
    for named, scored, calibrated in (
        ({}, 80, 20),
        ({"test": other}, 7, 100),
        ({"calibration": other}, 100, 7),
    ):
        task = ImportedNetwork.task(Dataset("mine", ROWS, labels, **named))
        assert (len(task.X_test), len(task.calibration())) == (scored, calibrated)
        assert not np.isin(task.X_test, task.calibration()).any()
    with pytest.raises(hwsim.InputError, match="with labels"):
        ImportedNetwork.task(Dataset("mine", ROWS))


def test_a_study_scores_an_onnx_file_in_each_way_of_training(export, tmp_path):
    export(LARGEST, (3,))
    np.savez(tmp_path / "rows.npz", X=100 * ROWS, y=ROWS.argmax(axis=1))
    (tmp_path / "study.toml").write_text(
        "chips = 2\n[model]\nonnx = 'model.onnx'\nlearning_rate = 1e-5\n[data]\nfile = 'rows.npz'\n"
        "[hardware.exact]\npreset = 'float32'\n[hardware.memory]\npreset = 'pcm'\n"
        "sweep = { 'model.training' = ['offline', 'hardware-aware', 'on-chip'] }\n"
    )
    hwsim.run(tmp_path / "study.toml", out=tmp_path / "out")
    found = pd.read_csv(tmp_path / "out" / "results.csv").groupby("design")["value"].mean()
    assert found.pop("exact") == 1
    assert len(found) == 3
    assert found.between(0.8, 0.999).all()
