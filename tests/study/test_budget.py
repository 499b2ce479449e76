import itertools
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hwsim
from hwsim.cli import main
from hwsim.study import budget, evaluate, evaluation, load, train
from hwsim.study.report import budget as report

SLOW = ["reram", "mesh", "microring", "holographic"]
KINDS = [
    "bfloat16",
    "int4",
    "pcm",
    "free-space",
    *(pytest.param(k, marks=pytest.mark.long) for k in SLOW),
]
WRITE = report.write


@pytest.fixture
def keys(blobs, monkeypatch):
    """A regression, whose error shows the least change in any read."""
    monkeypatch.chdir(blobs)
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(450, 4))
    np.savez("curve.npz", X=X, y=np.tanh(X @ [2, -1, 1, -2]) + 0.1 * rng.normal(size=450))
    model = {"paradigm": "backpropagation-regressor", "hidden": [5], "epochs": 12}
    return {"chips": 4, "metrics": ["nmse"], "model": model, "data": {"file": "curve.npz"}}


@pytest.fixture
def run(keys, monkeypatch):
    monkeypatch.setattr(report, "write", lambda results: None)
    folders = (f"out{n}" for n in itertools.count())

    def run(design, out=None, **changes):
        study = keys | {"hardware": {"a": design}} | changes
        study = {key: value for key, value in study.items() if value is not None}
        return budget.run(study, out or next(folders), "numpy")

    return run


def causes(results):
    table = results.budget
    return table[table["age_s"] == table["age_s"].max()].set_index("cause")


@pytest.mark.parametrize("preset", KINDS)
def test_with_every_effect_off_a_network_is_float(run, preset):
    found = causes(run({"preset": preset, "faults.cut_connection": 0.2}, chips=2, ages=["1 year"]))
    assert abs(found.loc["no effect", "alone"]) < 1e-6
    assert found.loc["all together", "alone"] > 1e-3
    assert {"cut_connection faults", "hidden1", "output"} < set(found.index)


@pytest.mark.parametrize(
    "model",
    [
        pytest.param({"paradigm": "hopfield"}, marks=pytest.mark.long),
        pytest.param({"paradigm": "adaline", "training": "on-chip"}, marks=pytest.mark.long),
        {"taps": [0.1, 0.4, 0.4, 0.1], "stopband": [0.9, 1]},
    ],
    ids=["feedback", "on-chip", "filter"],
)
def test_other_models_are_float_with_every_effect_off(run, model):
    design = {"kind": "analog", "output_noise": 3, "adc.bits": 4}
    results = run(design, model=model, data=None, metrics=None, chips=2)
    table = results.budget[results.budget["metric"] == results.study.metrics[0].name]
    whole, rest = (table.set_index("cause").loc[c, "alone"] for c in ("all together", "no effect"))
    assert whole > 0
    if "taps" not in model:  # a signal-to-noise ratio tells float32 from float64
        assert abs(rest) < 1e-4 * whole
    assert rest < 1e-4 * whole


def test_each_figure_is_the_difference_of_two_designs_written_by_hand(run, keys):
    noise, adc = {"output_noise": 0.1}, {"adc": {"bits": 3}}
    results = run({"kind": "analog", **noise, **adc})
    study, design = results.study, results.study.designs[0]
    network = train(study, design)

    def error(**given):
        variant = replace(design, hardware=hwsim.hardware(kind="analog", **given))
        return evaluate(study, variant, range(4), network, engine="numpy").values.mean()

    ideal, both, found = error(), error(**noise, **adc), causes(results)
    first, last = (error(layers={name: noise | adc}) for name in ("hidden1", "output"))
    expected = {
        "all together": (both - ideal, both - ideal),
        "output noise": (error(**noise) - ideal, both - error(**adc)),
        "output converter": (error(**adc) - ideal, both - error(**noise)),
        "hidden1": (first - ideal, both - last),
        "output": (last - ideal, both - first),
    }
    assert set(found.index) == {"no effect", *expected}
    for cause, pair in expected.items():
        assert tuple(found.loc[cause, ["alone", "removed"]]) == pytest.approx(pair, rel=1e-9)


def test_a_planted_cause_is_named_with_its_layer(run):
    design = {"preset": "int16", "layers": {"output": {"weight_bits": 2}}}
    said = str(run(design).findings)
    assert "The largest cause is weight word length" in said
    assert "The layer that loses most is output" in said


def test_drift_costs_nothing_until_time_passes_and_is_marked_as_extrapolated(run):
    table = run({"preset": "pcm", "drift_compensation": False}, ages=[0, "10 years"]).budget
    fresh, old = table[table["cause"] == "drift"].to_dict("records")
    assert (fresh["alone"], fresh["removed"], fresh["extrapolated"]) == (0, 0, False)
    assert 0 < old["alone_low"] < old["alone"] < old["alone_high"]
    assert old["extrapolated"]


def test_an_effect_that_needs_another_is_measured_on_top_of_it(run):
    found = causes(run({"preset": "int4", "faults.flipped": 0.02}, chips=8))
    assert found.loc["flipped faults", "needs"] == "weight word length"
    assert found.loc["weight word length", "needed_by"] == "flipped faults"
    sound = causes(run({"preset": "int4"}, chips=8))
    ways = ["alone", "removed"]
    assert found.loc["weight word length", ways].equals(sound.loc["weight word length", ways])


def test_a_poorer_network_is_not_blamed_on_the_hardware(run):
    results = run({"preset": "int16", "model.epochs": 1})
    found = causes(results)
    assert found.loc["no effect", "alone_low"] > 100 * abs(found.loc["all together", "alone"])
    assert "With every effect off it is still" in str(results.findings)


def test_hardware_aware_training_is_done_once_for_the_whole_design(run, monkeypatch):
    trained, train = [], evaluation.train
    monkeypatch.setattr(evaluation, "train", lambda *a: trained.append(a[1]) or train(*a))
    results = run({"kind": "analog", "output_noise": 0.2, "model.training": "hardware-aware"})
    aware = [design for design in trained if design.training == "hardware-aware"]
    assert aware == [results.study.designs[0]]


def test_a_finished_budget_is_read_back_and_another_study_is_refused(run, monkeypatch):
    first = run({"preset": "int4"}, "kept")
    monkeypatch.setattr(evaluation, "evaluate", None)
    pd.testing.assert_frame_equal(run({"preset": "int4"}, "kept").budget, first.budget)
    with pytest.raises(hwsim.InputError, match="holds the results of another run"):
        run({"preset": "int8"}, "kept")


def test_the_report_holds_the_table_and_draws_losses_without_end(run):
    results = run({"kind": "analog", "output_noise": 0.1})
    results.budget.loc[results.budget["cause"] == "hidden1", "alone"] = math.inf
    WRITE(results)
    page = (results.folder / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("output noise", "regained without it", "∞"))
    assert page.count("<figure") == 2


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (f"sweep.bits = {list(range(2, 20))}", [], "18 designs, and the limit for budgets is 16"),
        ("", ["--design", "b"], "unknown design 'b'"),
        ("layers.outptu.bits = 4", [], "unknown layer 'outptu'"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(study_file, capsys, table, options, message):
    file = study_file(f'[hardware.a]\npreset = "int8"\n{table}\n')
    with pytest.raises(SystemExit) as stop:
        main(["budget", str(file), "--out", str(file.parent / "out"), *options])
    errors = capsys.readouterr().err
    assert (stop.value.code, errors.count("\n")) == (2, 1)
    assert message in errors


def test_a_budget_of_too_many_measurements_is_refused_before_any_is_made(run):
    with pytest.raises(hwsim.InputError, match="measurements, and the limit is 50,000,000"):
        run({"preset": "pcm"}, chips=1_000_000, ages=list(range(10)))


def test_one_design_of_a_large_sweep_can_be_chosen(run, keys):
    study = load(keys | {"hardware": {"a": {"preset": "int8", "sweep": {"bits": [*range(2, 20)]}}}})
    results = budget.run(study, "out", "numpy", designs="a (bits=3)")
    assert set(results.budget["design"]) == {"a (bits=3)"}
