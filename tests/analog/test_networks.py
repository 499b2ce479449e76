"""Whole networks and studies on analog chips."""

import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import hwsim
from hwsim.data import load
from hwsim.paradigms import BackpropagationClassifier

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, tmp_path, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(sys, "argv", [name, str(tmp_path / "plot.svg")])
    names = runpy.run_path(str(EXAMPLES / f"{name}.py"))
    plt.close("all")
    assert "<svg" in (tmp_path / "plot.svg").read_text(encoding="utf-8")
    return names


@pytest.mark.long
def test_tiki_taka_recovers_most_of_the_accuracy_that_asymmetry_costs(tmp_path, monkeypatch):
    symmetric, plain, tiki_taka, mixed = example("on_chip_learning", tmp_path, monkeypatch)[
        "scores"
    ].values()
    assert plain.max() < symmetric.min() - 0.05
    assert plain.max() < min(tiki_taka.min(), mixed.min())
    assert tiki_taka.mean() - plain.mean() > 2 / 3 * (symmetric.mean() - plain.mean())


@pytest.mark.long
def test_the_measured_example_runs_past_its_data(tmp_path, monkeypatch):
    assert example("measured_cell", tmp_path, monkeypatch)["beyond"]


def test_retraining_with_the_chip_in_the_loop_learns_around_its_faults():
    digits = load("digits")
    X, y = digits.X / 16, digits.y
    net = BackpropagationClassifier(hidden=(16,), epochs=8).fit(X[:1000], y[:1000])
    design = hwsim.hardware("floating-gate", faults={"stuck_high": 0.02})
    chips = net.deploy(design, chips=4, headroom=1.5)
    before = chips.score(X[1000:], y[1000:])
    for _ in range(3):
        chips.partial_fit(X[:1000], y[:1000])
    assert (chips.score(X[1000:], y[1000:]) > before + 0.1).all()


def test_a_study_file_names_a_measured_cell_beside_it(tmp_path):
    (tmp_path / "cells.csv").write_text(
        "device,target_uS,time_s,conductance_uS\n"
        "a,0,1,0\na,0,100,0\na,10,1,10.1\na,10,100,2\nb,10,1,9.9\nb,10,100,9\n"
    )
    (tmp_path / "study.toml").write_text(
        'chips = 4\nages = ["1 s", "100 s", "1 day"]\n'
        '[model]\nparadigm = "backpropagation"\nepochs = 3\n'
        '[hardware.mine]\nkind = "analog"\ncell = { model = "measured", file = "cells.csv" }\n'
    )
    summary = hwsim.run(tmp_path / "study.toml", out=tmp_path / "out", engine="numpy").summary
    accuracy = summary[summary.metric == "accuracy"].sort_values("age_s")
    assert accuracy.extrapolated.tolist() == [False, False, True]
    assert np.diff(accuracy["mean"])[0] < -0.02
