import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import hwsim
from hwsim.study import evaluate, load, train

NOISY = '[hardware.noisy]\nkind = "analog"\noutput_noise = 0.6\n'
FLOAT = '[hardware.exact]\npreset = "float32"\n'
MOODY = '[hardware.moody]\nkind = "moody:Moody"\nmood = "{}"\n'


def test_each_row_is_what_the_library_gives_for_that_chip(run):
    keys = 'chips = 60\nseed = 3\nages = ["1 min", "1 year"]\n[hardware.a]\npreset = "pcm"\n'
    results = run(keys + "output_noise = 0.5\n")
    task = results.study.designs[0].recipe.task
    net = hwsim.paradigms.BackpropagationClassifier(
        **task.model({"hidden": [4], "epochs": 20, "random_state": 3}).get_params()
    ).fit(task.X, task.y)
    chips = net.deploy(hwsim.hardware("pcm", output_noise=0.5), chips=60, seed=3, engine="numpy")
    expected = [chips.advance(t).score(task.X_test, task.y_test) for t in (60, 31_557_540)]
    table = pd.read_csv(results.folder / "results.csv")
    assert table["age_s"].unique().tolist() == [60, 31_557_600]
    assert table["chip"].tolist() == 2 * list(range(60))
    np.testing.assert_allclose(table["value"], np.ravel(expected))
    assert table["value"].nunique() > 5
    pd.testing.assert_frame_equal(table, results.results, check_dtype=False)


def test_the_summary_follows_from_the_rows(run):
    sweep = "sweep = { output_noise = [0.3, 3] }\n"
    results = run(
        "chips = 70\ntarget = { max_loss = 0.05, yield = 0.95 }\n" + FLOAT + NOISY + sweep
    )
    rows, summary = results.results, pd.read_csv(results.folder / "summary.csv")
    columns = ["hardware", "design", "output_noise", "repeat", "age_s", "chip", "metric", "value"]
    assert list(rows.columns)[:8] == columns
    values = rows.groupby("design", sort=False)["value"]
    for name in ("mean", "std", "min", "median", "max"):
        np.testing.assert_allclose(summary[name], values.agg(name), atol=1e-12)
    limit = summary["mean"][0] - 0.05 - 1e-9
    np.testing.assert_allclose(summary["yield"], values.agg(lambda v: (v >= limit).mean()))
    assert summary["verdict"][[0, 2]].tolist() == ["met", "failed"]
    assert summary.loc[0, ["loss", "loss_low", "loss_high"]].tolist() == [0, 0, 0]
    record = json.loads((results.folder / "run.json").read_text())
    assert (record["format_version"], record["engine"], record["status"]) == (
        1,
        "numpy",
        "finished",
    )


def test_a_chip_is_the_same_in_any_population_and_through_evaluate(run):
    small, large = run("chips = 7\n" + NOISY), run("chips = 120\n" + FLOAT + NOISY)
    values = large.scores["noisy"].values
    np.testing.assert_array_equal(small.scores["noisy"].values, values[..., :7])
    study, (exact, noisy) = large.study, large.study.designs
    variant = replace(exact, hardware=noisy.hardware)
    alone = evaluate(study, variant, range(35, 95), train(study, exact), engine="numpy")
    np.testing.assert_array_equal(alone.values, values[..., 35:95])


def test_the_engines_agree(run, opencl):
    on_numpy, on_opencl = (run("chips = 20\n" + NOISY, engine=e) for e in ("numpy", opencl))
    np.testing.assert_allclose(on_numpy.results["value"], on_opencl.results["value"], atol=0.02)
    assert on_opencl.setting["device"]


def test_a_winner_is_named_only_if_it_is_clearly_ahead(run):
    clear = run("chips = 20\n" + NOISY.replace("0.6", "5") + FLOAT)
    assert "the best accuracy is that of exact, ahead of noisy" in clear.findings.answer[0]
    level = run("chips = 20\n" + FLOAT + '[hardware.wide]\npreset = "int16"\n')
    assert "no design is clearly the best" in level.findings.answer[0]


def test_too_few_chips_leave_a_yield_undecided(run):
    results = run("chips = 20\ntarget = { min = 0.5, yield = 0.99 }\n" + FLOAT)
    assert results.summary[["yield", "verdict"]].to_numpy().tolist() == [[1, "undecided"]]
    assert "takes 299 that all pass" in str(results.findings)


def test_the_findings_say_when_float_misses_the_target(run):
    assert "Float itself misses the target" in str(run("chips = 2\ntarget = 0.999\n" + FLOAT))


def test_the_findings_say_how_long_a_design_lasts(run):
    keys = 'chips = 20\nages = ["1 min", "1 year"]\ntarget = { max_loss = 0.1, yield = 0.8 }\n'
    keys += '[hardware.fading]\npreset = "capacitor"\ncell.refresh = "none"\n'
    sentence = run(keys.replace('"1 min"', "0")).findings.designs["fading"]
    assert "meets the target when just programmed, and misses it after 1 year" in sentence


def test_repeats_train_from_other_seeds_and_the_first_is_the_single_run(run):
    once, thrice = (run(f"chips = 5\nrepeats = {n}\n" + NOISY) for n in (1, 3))
    values = thrice.scores["noisy"].values
    np.testing.assert_array_equal(values[0], once.scores["noisy"].values[0])
    assert len({row.tobytes() for row in values}) == 3
    assert thrice.summary["training_low"][0] < thrice.summary["mean"][0]
    assert thrice.summary["chips"][0] == 5


def test_a_design_cannot_meet_the_target_by_being_a_poorer_network(run):
    top = "chips = 30\ntarget = { max_loss = 0.05, yield = 0.9 }\n"
    summary = run(top + FLOAT + 'sweep = { "model.hidden" = [[1], [4]] }\n').summary
    assert summary["verdict"].tolist() == ["failed", "met"]
    assert summary["float"].tolist() == [summary["mean"][1]] * 2
    alone = run(top + FLOAT + "model.hidden = [1]\n").summary
    assert alone["loss"][0] == summary["loss"][0]


def test_each_way_of_training_gives_its_own_networks(run):
    modes = 'sweep = { "model.training" = ["offline", "hardware-aware", "on-chip"] }\n'
    results = run("chips = 6\n" + NOISY + modes + "model.aware_epochs = 5\n")
    assert len({scores.values.tobytes() for scores in results.scores.values()}) == 3
    learned = results.events.query("event == 'updates'")["design"].unique().tolist()
    assert learned == ["noisy (model.training=on-chip)"]
    assert results.summary["float"].nunique() == 1


@pytest.mark.parametrize("training", ["offline", "on-chip"])
def test_chips_that_diverge_score_as_failed_and_the_run_goes_on(run, training):
    model = (
        f'[model]\nparadigm = "backpropagation-regressor"\nepochs = 30\ntraining = "{training}"\n'
    )
    sweep = 'sweep = { "model.learning_rate" = [0.01, 1e30] }\n'
    results = run("chips = 3\ntarget = { max = 1e300 }\n" + FLOAT + sweep + model)
    assert not results.failures
    assert results.summary["failed_chips"].tolist() == [0, 3]
    assert results.summary["yield"].tolist() == [1, 0]
    assert results.summary["mean"][1] == np.inf
    assert "diverged" in str(results.findings)


def test_results_past_a_cells_measurements_are_marked(run):
    results = run(
        'chips = 2\nages = [60, "100 years"]\n' + FLOAT + '[hardware.m]\npreset = "pcm"\n'
    )
    assert results.summary["extrapolated"].tolist() == [False, False, False, True]
    assert results.results["extrapolated"].sum() == 2
    assert "extrapolated" in results.findings.designs["m"]


def test_one_failing_design_is_reported_while_the_others_finish(run, caplog):
    results = run("chips = 100\n" + MOODY.format("raises") + NOISY)
    assert results.failures["moody"].cause == "ZeroDivisionError: a fault of the back end"
    assert results.results["design"].unique().tolist() == ["noisy"]
    assert "a fault of the back end" in results.findings.cautions[0]
    assert "'moody' failed" in caplog.text


def test_a_misspelt_layer_stops_the_run_early_and_the_mended_study_takes_the_folder(run, blobs):
    with pytest.raises(hwsim.InputError, match=r"hardware\.noisy: .*Did you mean 'output'"):
        run(FLOAT + NOISY + "layers.outpt.output_noise = 0\n", blobs / "out")
    assert len(run(FLOAT + NOISY + "layers.output.output_noise = 0\n", blobs / "out").summary) == 2


def test_a_plain_filter_is_scored_against_its_taps(run, blobs):
    taps = signal.firwin(31, 0.3)
    (blobs / "taps.csv").write_text("tap\n" + "\n".join(map(str, taps)).replace(".", ","))
    keys = 'chips = 2\n[hardware.f]\nkind = "fixed"\nsweep.bits = [8, 12]\n'
    results = run(keys + '[model]\ntaps = "taps.csv"\n')
    sqnr = results.summary.query("metric == 'sqnr_db'")["mean"].to_numpy()
    assert sqnr[1] - sqnr[0] == pytest.approx(4 * 6.02, abs=4)
    assert {"ripple_db", "stopband_db"} < set(results.summary["metric"])
    response = results.scores["f (bits=12)"].response
    gain = abs(signal.freqz(taps, worN=np.array(response["frequency"]), fs=2)[1])
    np.testing.assert_allclose(10 ** (np.array(response["median_db"]) / 20), gain, atol=0.005)


def test_a_table_of_keys_is_a_study_too(tmp_path, run):
    keys = {"chips": 2, "model": {"paradigm": "hopfield"}, "hardware": {"a": {"preset": "int8"}}}
    results = hwsim.run(keys, tmp_path / "out", "numpy")
    assert results.summary["metric"].tolist() == ["overlap"]
    assert "<table>" in results._repr_html_()
    assert load(results.study) is results.study
