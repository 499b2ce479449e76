"""Test vectors, and the Verilog in examples/rtl that must pass them."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import hwsim
from hwsim.cli import main
from hwsim.fixed import export
from hwsim.paradigms import BackpropagationClassifier, Hopfield
from hwsim.study.export import export as export_study

EXAMPLES = Path(__file__).parents[2] / "examples"
EXACT = {"kind": "fixed", "input": "ap_fixed<8,3>", "weight": "ap_fixed<6,2,AP_RND,AP_SAT>"}
rng = np.random.default_rng(0)
X, W = rng.normal(size=(12, 5)), rng.normal(size=(5, 3))


@pytest.fixture(scope="module")
def simulate():
    if shutil.which("iverilog") is None:
        pytest.skip("needs Icarus Verilog")

    def run(folder):
        sources = sorted((EXAMPLES / "rtl").glob("*.v"))
        build = ["iverilog", "-g2012", "-I", ".", "-o", "bench", *sources]
        subprocess.run(build, cwd=folder, check=True)
        return subprocess.run(["vvp", "bench"], cwd=folder, capture_output=True, text=True).stdout

    return run


def values(folder, layer, file):
    about = layer["files"][file]
    codes = np.array(
        [int(word, 16) for word in (folder / layer["folder"] / file).read_text().split()]
    )
    if about["signed"]:
        codes -= (codes >> about["width"] - 1) << about["width"]
    return codes.reshape(about["shape"]) * about["step"]


@pytest.mark.parametrize("kind", ["array", "fir"])
@pytest.mark.parametrize("n", [12, pytest.param(100, marks=pytest.mark.long)])
def test_the_verilog_passes_the_vectors_of_random_formats(oracle, simulate, tmp_path, kind, n):
    rng = np.random.default_rng(len(kind))
    for _ in range(n):
        widest = rng.choice([8, 14, 40])
        keys = {key: oracle.format(rng, widest, (1, 4)) for key in ("input", "weight", "output")}
        keys["accumulator"] = oracle.format(rng, 2 * widest, (1, 7))
        keys["product"] = oracle.format(rng, 2 * widest) if rng.random() < 0.4 else None
        chips = hwsim.hardware(kind="fixed", **keys).build()
        layer = chips.array(W, bias=W[0]) if kind == "array" else chips.fir([W, -W / 2], bias=W[0])
        export(layer, X, tmp_path)
        assert "PASS: 36 outputs" in simulate(tmp_path / "0_array0"), keys


@pytest.mark.parametrize("keys", [{}, {"bits": 16}, {"accumulator_bits": 13}, {"bits": 3}])
def test_the_verilog_passes_a_calibrated_filter(simulate, tmp_path, keys):
    bank = hwsim.hardware("int8", **keys).build().fir(W[:, 0], bias=[0.3])
    bank.calibrate(X.ravel()[:20])
    export(bank, X.ravel(), tmp_path)
    assert "PASS: 60 outputs" in simulate(tmp_path / "0_array0")


def test_the_bench_fails_on_one_wrong_bit_and_on_a_missing_file(simulate, tmp_path):
    export(hwsim.hardware(EXACT).build().array(W), X, tmp_path)
    file = tmp_path / "0_array0" / "outputs.hex"
    first, *rest = file.read_text().split()
    file.write_text("\n".join([f"{int(first, 16) ^ 1:x}", *rest]))
    assert "FAIL: 1 of 36" in simulate(file.parent)
    file.unlink()
    assert "FAIL: 36 of 36" in simulate(file.parent)


def test_the_command_exports_a_study_that_the_verilog_passes(simulate, tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["export", str(EXAMPLES / "rtl/study.toml"), "--out", str(tmp_path), "--vectors", "2"])
    layers = sorted(tmp_path.glob("*/*/"))
    assert [f"{path.parent.name}/{path.name}" for path in layers] == [
        f"{design}/{layer}"
        for design in ("0_int8", "1_narrow")
        for layer in ("0_hidden1", "1_output")
    ]
    assert all("PASS" in simulate(folder) for folder in layers)
    assert "1_output" in capsys.readouterr().out


@pytest.mark.parametrize("design", [EXACT, "int8"])
def test_the_files_hold_the_values_that_the_array_computes(tmp_path, design):
    array = hwsim.hardware(design).build().array(W, bias=W[0], name="../a b")
    array.calibrate(X)
    manifest = export(array, X, tmp_path, vectors=7)
    assert array.events()["forward_reads"] == 12
    assert manifest == json.loads((tmp_path / "manifest.json").read_text())
    (layer,) = manifest["layers"]
    assert (layer["name"], layer["folder"]) == ("../a b", "0_a_b")
    found = {file[:-4]: values(tmp_path, layer, file) for file in layer["files"]}
    assert np.array_equal(found["outputs"], array.forward(X[:7]))
    assert np.array_equal(found["weights"], array.read())
    np.testing.assert_allclose(found["inputs"], X[:7], atol=1 / 32)
    np.testing.assert_allclose(found["inputs"] @ found["weights"] + found["bias"], found["sums"])


def test_a_network_exports_its_tables_and_each_layer_feeds_the_next(tmp_path):
    table = {"unit": "table", "entries": 64, "format": EXACT["input"]}
    network = BackpropagationClassifier(hidden=(4,)).fit(X, X[:, 0] > 0)
    deployed = network.deploy(EXACT | {"activation": table})
    first, second = export(deployed, X, tmp_path)["layers"]
    hidden = values(tmp_path, first, "activations.hex")
    assert np.array_equal(hidden, values(tmp_path, second, "inputs.hex"))
    index = np.rint(values(tmp_path, first, "outputs.hex") * 4).astype(int) + 32
    assert np.array_equal(values(tmp_path, first, "table.hex")[index.clip(0, 63)], hidden)


def test_a_network_that_settles_exports_its_states(tmp_path):
    patterns = np.sign(X.T[:2])
    (layer,) = export(Hopfield().fit(patterns).deploy("int8"), patterns, tmp_path)["layers"]
    np.testing.assert_allclose(values(tmp_path, layer, "inputs.hex")[:2], patterns)


def test_a_second_export_leaves_none_of_the_first_and_other_files_are_safe(tmp_path):
    chips = hwsim.hardware(EXACT).build()
    export(chips.array(W), X, tmp_path / "out")
    export(chips.array(W), X, tmp_path / "out")
    assert {path.parent.name for path in tmp_path.glob("out/*/*")} == {"0_array1"}
    with pytest.raises(hwsim.InputError, match="holds other files"):
        export(chips.array(W), X, tmp_path)


@pytest.mark.parametrize(
    ("design", "chips", "message"),
    [("int8", None, "calibrate it"), (EXACT, 2, "for one chip"), ("float32", None, '"fixed"')],
)
def test_an_array_without_one_set_of_codes_is_refused(tmp_path, design, chips, message):
    with pytest.raises(hwsim.InputError, match=message):
        export(hwsim.hardware(design).build(chips).array(W), X, tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("design", "message"), [("pcm", "'pcm' is not on fixed-point"), ("int9", "Did you mean 'int8'")]
)
def test_a_design_that_cannot_be_exported_is_named(tmp_path, design, message):
    with pytest.raises(hwsim.InputError, match=message):
        export_study(EXAMPLES / "digits.toml", tmp_path, design)
