import numpy as np
import pandas as pd
import pytest

import hwsim
from hwsim import plugins
from hwsim.study import costs, load, pareto
from hwsim.study.evaluation import evaluate, place
from hwsim.study.report import costs as report
from hwsim.study.wording import amount

STUDY = """
chips = 4
ages = [0, "1 day"]
target = { max_loss = 0.2 }

[hardware.float]
preset = "float32"

[hardware.fixed]
preset = "int8"
sweep = { bits = [8, 16] }

[hardware.light]
preset = "free-space"
"""


def test_the_summary_has_the_cost_of_one_inference(run):
    results = run(STUDY)
    summary = pd.read_csv(results.folder / "summary.csv")
    assert set(summary["inference"]) == {"the answer to one row"}
    for design in results.designs:
        model = place(results.study, design, range(1))
        model.predict(rows := design.recipe.task.X_test)
        cost = model.cost(inferences=len(rows)).per_inference()
        expected = np.concatenate([cost.energy, cost.latency, cost.area, cost.programming.energy])
        own = summary[summary["design"] == design.name]
        found = own[["energy_j", "latency_s", "area_m2", "programming_energy_j"]]
        np.testing.assert_allclose(found, [expected] * 2, rtol=1e-4)  # light varies by chip
        np.testing.assert_allclose(costs.of_design(results.study, design), expected[:3], rtol=1e-4)
        parts = results.costs[results.costs["design"] == design.name]
        np.testing.assert_allclose(parts["energy_j"].sum(), own["energy_j"].iloc[-1])


def test_a_rate_is_charged_and_a_design_that_is_too_slow_is_named(run):
    results = run(STUDY + '[cost]\nrate = "10 MHz"\nnode = "65 nm"\n')
    rows = results.summary.groupby("hardware").last()
    assert rows["reaches_rate"].to_dict() == {"fixed": True, "float": True, "light": False}
    fixed = rows.loc["fixed"]
    np.testing.assert_allclose(fixed["static_energy_j"], fixed["static_power_w"] * 1e-7)
    section = report.section(results)
    assert "charged at full speed: light" in section.paragraphs[0]
    assert "at 10 MHz, on a 65 nm process" in section.paragraphs[1]
    assert len(section.plots) == 6
    assert "The rate of 10 MHz is beyond light." in results.findings.answer
    assert set(results.pareto.query("design == 'light'")["standing"]) == {"too slow"}
    assert "light" not in set(results.pareto["beaten_by"])


def test_a_cheap_design_that_misses_the_target_is_not_named_the_cheapest(run):
    results = run(STUDY.replace("[8, 16]", "[2, 8]").replace("max_loss = 0.2", "max_loss = 0.02"))
    rows = results.summary.groupby("design").last()
    assert rows["energy_j"].idxmin() == "fixed (bits=2)"
    assert rows.loc["fixed (bits=2)", "yield"] == 0
    assert "fixed (bits=8) takes the least energy" in str(results.findings)
    assert "fixed (bits=8) has the least energy" in report.section(results).paragraphs[0]


def test_close_designs_are_tied(run):
    results = run(STUDY)
    names = [design.name for design in results.designs]
    assert pareto.cheapest(results, "energy_j", names) == [names[1]]
    assert set(pareto.cheapest(results, "latency_s", names)) == set(names[:3])
    standing = results.pareto.query("quality == 'yield' and cost == 'energy_j'")["standing"]
    assert standing.tolist() == ["beaten", "front", "beaten", "beaten"]
    loose = run(STUDY + "[cost]\nerror = 1000\nerror_within_kind = 1000\n").pareto
    assert "beaten" not in set(loose[loose["cost"] == "area_m2"]["standing"])


def test_dominance_needs_one_strict_gain():
    beats = pareto.dominance(np.array([1, 1, 2, 0.5, 2]), np.array([1, 1, 3, 2, 4.0]))
    assert beats.any(axis=1).tolist() == [False, False, False, True, True]


def test_a_bad_cost_key_is_named(study_file):
    with pytest.raises(hwsim.InputError, match=r"cost\.optics\.heater_power: wrong unit"):
        load(study_file(STUDY + '[cost]\noptics.heater_power = "3 pJ"\n'))


def test_a_filter_costs_the_same_per_step_whatever_is_measured():
    table = {"model": {"taps": [0.25, 0.5, 0.25]}, "hardware": {"a": {"preset": "int8"}}}
    study = load(table | {"metrics": ["sqnr_db"]})
    found = costs.of_design(study, study.designs[0])
    assert found.latency == pytest.approx(1e-9, 1e-9, 0)  # a multiplier for each tap


def test_amounts_read_naturally():
    assert amount(9.97e-10, "energy_j") == "1 nJ"
    assert amount(2.44e-7, "area_m2") == "0.24 mm²"


@pytest.mark.long
@pytest.mark.parametrize(
    "name", sorted(set(plugins.registered("hwsim.paradigms")) - {"imported", "fir-filter"})
)
def test_every_paradigm_has_a_cost(name):
    study = load({"model": {"paradigm": name}, "hardware": {"a": {"preset": "float32"}}})
    scores = evaluate(study, study.designs[0], range(1), engine="numpy")
    found = costs.figures(scores)
    assert min(found.values()) > 0
