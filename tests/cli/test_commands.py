import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import hwsim
from hwsim import plugins
from hwsim.cli import COMMANDS, main
from hwsim.study import evaluation, load, report

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = 'chips = 3\n[model]\nparadigm = "hopfield"\n[hardware.a]\npreset = "int8"\n'


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its status, its output and its errors."""
    monkeypatch.chdir(tmp_path)

    def cli(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([*map(str, arguments)])
        return (stop.value.code, *capsys.readouterr())

    return cli


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr(report, "write", lambda results: None)


def test_help_names_every_command_and_loads_no_heavy_library():
    arguments = [sys.executable, "-X", "importtime", "-m", "hwsim", "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)
    assert not re.search(r"\| +(numpy|pandas|pydantic|pyopencl|sklearn)$", done.stderr, re.M)


def test_run_says_the_answer_and_compare_reads_its_folders(cli, no_report):
    Path("mine.toml").write_text(SMALL)
    status, out, _ = cli("run", "mine.toml", "--engine", "numpy")
    assert status == 0
    assert out.startswith("When just programmed, the mean overlap")
    assert len(pd.read_csv("results/mine/results.csv")) == 3
    Path("mine.toml").write_text("seed = 1\n" + SMALL)
    assert cli("run", "mine.toml", "--engine", "numpy", "--out", "other")[0] == 0
    status, out, _ = cli("compare", "results/mine", "other")
    assert (status, "seed (0 to 1)" in out) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "gone.toml"], "gone.toml: there is no such file"),
        (["run", "bad.toml"], "bad.toml: hardware.a: unknown key 'bitz'"),
        (["check", "bad.toml"], "bad.toml: hardware.a: unknown key 'bitz'"),
        (["check", "layer.toml", "--engine=numpy"], "layer.toml: hardware.a: unknown layer 'top'"),
        (["run", "good.toml", "--engine", "cuda"], "unknown engine 'cuda'"),
        (["run", "good.toml", "--engine=numpy", "--out", "bad.toml"], "bad.toml: cannot use"),
        (["run", "good.toml", "--engine=numpy", "--out", "."], "holds other files"),
        (["run", "good.toml", "--engine=numpy", "--device=0"], "--engine numpy uses none"),
        (["compare", "a", "b"], "run.json: there is no such file"),
        (["check", "fault.toml", "--quick"], "fault.toml: faults: sweep: unknown fault 'fliped'"),
        (["check", "search.toml", "--quick"], "search.toml: search.per_layer: unknown key 'bitz'"),
        (["kernels", "export", "good.toml", "--out=o", "--hardware=b"], "good.toml: unknown hard"),
        (["init", "good.toml"], "good.toml exists already"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(cli, arguments, message):
    files = {"good": SMALL, "bad": SMALL + "bitz = 3\n", "layer": SMALL + "layers.top.bits = 4\n"}
    files["fault"] = SMALL + '[faults]\nsweep = "fliped"\n'
    files["search"] = f"target = 0.9\n{SMALL}[search]\nper_layer.bitz = [3, 4]\n"
    for name, text in files.items():
        Path(f"{name}.toml").write_text(text)
    status, out, errors = cli(*arguments)
    assert (status, out, errors.count("\n")) == (2, "", 1)
    assert message in errors
    assert {file.stem: file.read_text() for file in Path().iterdir()} == files


@pytest.mark.parametrize(("error", "status"), [(MemoryError, 1), (hwsim.InputError, 2)])
def test_the_status_shows_that_a_design_failed(cli, no_report, monkeypatch, error, status):
    evaluate = evaluation.evaluate

    def failing(study, design, *rest):
        if design.name == "b":
            raise error("too much")
        return evaluate(study, design, *rest)

    monkeypatch.setattr(evaluation, "evaluate", failing)
    Path("two.toml").write_text(SMALL + '[hardware.b]\npreset = "int4"\n')
    found, out, _ = cli("run", "two.toml", "--engine=numpy")
    assert (found, "too much" in out) == (status, True)
    assert set(pd.read_csv("results/two/summary.csv")["design"]) == {"a"}


def test_init_writes_a_study_that_check_accepts(cli):
    assert cli("init")[0] == 0
    status, out, _ = cli("check", "study.toml", "--quick")
    assert (status, "5 designs × 100 chips × 3 ages" in out) == (0, True)


def test_check_estimates_more_time_for_more_chips_and_writes_nothing(cli):
    Path("few.toml").write_text("target = { min = 0.5, yield = 0.99 }\n" + SMALL)
    Path("many.toml").write_text(SMALL.replace("3", "1000000"))
    few, many = (cli("check", name, "--engine=numpy")[1] for name in ("few.toml", "many.toml"))
    assert re.search(r"Time: about [\d.]+ s .*Memory: about 0\.\d GB", few)
    assert "takes 299" in few
    assert re.search(r"Time: about ([1-9]\d s|[\d.]+ (min|hour))", many)
    assert len(list(Path().iterdir())) == 2


def test_list_shows_every_paradigm_under_its_type_and_every_preset(cli):
    status, out, errors = cli("list")
    assert (status, errors) == (0, "")
    for name in [*plugins.registered("hwsim.paradigms"), *hwsim.substrate.presets()]:
        assert f"\n{name} " in out
    group = out[: out.index("\nhopfield ")].split("\n\n")[-1]
    assert group.startswith("Unsupervised learning, feedback recall")


def test_devices_shows_which_pass_the_test_kernel(cli, opencl):
    status, out, _ = cli("devices")
    assert (status, "passes" in out, "The default is device" in out) == (0, True, True)


@pytest.mark.long
def test_a_run_uses_the_device_that_is_named(opencl, tmp_path):
    (tmp_path / "s.toml").write_text(SMALL)
    arguments = [sys.executable, "-m", "hwsim", "run", "s.toml", "--device", "no such thing"]
    done = subprocess.run(arguments, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, "no OpenCL device matches" in done.stderr) == (2, True)


def test_schema_prints_json(cli):
    assert "chips" in json.loads(cli("schema")[1])["properties"]


@pytest.mark.long
@pytest.mark.parametrize("name", ["digits", "laser"])
def test_an_example_runs_and_its_noisy_designs_lose_to_float(cli, name):
    assert cli("run", EXAMPLES / f"{name}.toml", "--out", "out")[0] == 0
    study, summary = load(EXAMPLES / f"{name}.toml"), pd.read_csv("out/summary.csv")
    metric, last = study.metrics[0], summary.groupby("design").last()
    sign = 1 if metric.higher_is_better else -1
    assert len(summary) == 4 * 3
    assert (sign * last["mean"] > sign * study.designs[0].recipe.task.trivial(metric.name)).all()
    assert last.loc["float32", "loss"] == pytest.approx(0, abs=1e-6)
    assert (last.loc[["pcm", "free-space"], "loss"] > 0).all()
