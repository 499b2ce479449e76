"""Sweeps of the fault rate, and single faults."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hwsim
from hwsim import plugins
from hwsim.cli import main
from hwsim.faults import census
from hwsim.paradigms import ART1, BackpropagationClassifier, BackpropagationRegressor
from hwsim.study import evaluation, faults, statistics
from hwsim.study.faults import sampling
from hwsim.study.faults.restart import Restart
from hwsim.study.faults.singles import Bench

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 4)).astype(np.float32)
Y = (X @ RNG.normal(size=(4, 3))).argmax(axis=1)
STUDY = """
chips = 30
target = { max_loss = 0.05, yield = 0.8 }
model = { paradigm = "backpropagation", hidden = [3], epochs = 20 }
data = { file = "rows.csv", label = "y" }
hardware.int8.preset = "int8"
hardware."=pcm".preset = "pcm"
faults = { sweep = ["stuck_high"], rates = [1e-4, 0.3], inject = ["flipped", "dead_row"] }
"""


@pytest.fixture(scope="module")
def network():
    return BackpropagationClassifier(hidden=(5, 4), epochs=40, rescale=False).fit(X, Y)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    pd.DataFrame(X, columns=list("abcd")).assign(y=Y).to_csv(folder / "rows.csv", index=False)
    (folder / "study.toml").write_text(STUDY)
    return folder / "study.toml"


@pytest.fixture(scope="module")
def results(study):
    return faults.run(study, study.parent / "out", engine="numpy")


def test_every_outcome_is_that_of_the_same_flip_in_plain_numpy(network):
    found = faults.inject(network, "float32", "flipped", X, Y, engine="numpy")
    weights = {name: w.astype(np.float32) for name, w in network.weights().items()}
    curve = next(node.curve for node in network.graph_.nodes if hasattr(node, "curve"))

    def classes(held):
        y = X
        for name, w in held.items():
            y = y @ w + network.cores_[name].read_bias().astype(np.float32)
            y = y if name == "output" else curve(y)
        return np.where(np.isfinite(y).all(axis=1), y.argmax(axis=1), -1)

    sound, wanted = classes(weights), []
    for row in found.log.itertuples():
        struck = weights[row.layer].copy()
        struck.view(np.uint32)[row.row, row.column] ^= np.uint32(1 << row.bit)
        with np.errstate(all="ignore"):
            now = classes(weights | {row.layer: struck})
        outcome = "non-finite" if (now < 0).any() else "wrong" if (now != sound).any() else "masked"
        wanted.append((outcome, (now != sound).mean(), (now == Y).mean()))
    assert found.exhaustive
    assert list(found.log[["outcome", "changed", "value"]].itertuples(index=False)) == wanted
    assert set(found.log["outcome"]) == {"masked", "wrong", "non-finite"}
    assert found.criticality("network")["value"][0] == pytest.approx(
        np.mean([w[2] for w in wanted])
    )


@pytest.mark.parametrize(
    "fault", ["flipped", "stuck_high", "accumulator_flipped", "output_flipped"]
)
@pytest.mark.parametrize(
    "design",
    [
        *("int4", "int8", "bfloat16", "float16"),
        {"preset": "int8", "scales": "power-of-two"},
        {
            "kind": "fixed",
            "input": "ap_fixed<8,4>",
            "weight": "ap_fixed<8,4>",
            "output": "ap_fixed<8,4>",
        },
    ],
    ids=str,
)
def test_restarting_gives_what_whole_passes_give(network, design, fault, monkeypatch):
    runs, run = [], Restart.run
    monkeypatch.setattr(Restart, "run", lambda *given: runs.append(1) or run(*given))
    found = faults.inject(network, design, fault, X, Y, engine="numpy")
    assert len(runs) == 3
    whole = [found.injector.outcomes(fault, *pair, whole=True) for pair in found.tried.items()]
    for quick, slow in zip(found.outcomes, zip(*whole, strict=True), strict=True):
        np.testing.assert_array_equal(quick, np.concatenate(slow))


@pytest.mark.parametrize("preset", ["pcm", "free-space"])
def test_resuming_at_the_faulty_layer_keeps_the_noise_of_whole_passes(network, preset, monkeypatch):
    monkeypatch.setattr("hwsim.study.faults.injector._MOST_AT_ONCE", 7)
    found = faults.inject(network, preset, "stuck_high", X, Y, layers=["output"], engine="numpy")
    whole = found.injector.outcomes("stuck_high", "output", found.tried["output"], whole=True)
    np.testing.assert_array_equal(found.outcomes, whole)
    assert whole.changed.any()


def test_limiting_the_sites_leaves_the_faults_of_the_design_alone(network):
    design = hwsim.hardware("int8", faults={"flipped": 0.05})
    found = faults.inject(network, design, "flipped", X, Y, bits=[0], layers=["output"])
    assert found.site_count == 12
    assert found.baseline == network.deploy(design).score(X, Y) < network.score(X, Y)
    with pytest.raises(hwsim.InputError, match="unknown layer 'outptu'"):
        faults.inject(network, design, "flipped", X, layers=["outptu"])


def test_noise_alone_is_never_taken_for_a_fault(network):
    """One cell of each differential pair is at zero already, so it may as well be open."""
    found = faults.inject(network, {"kind": "analog", "output_noise": 0.3}, "open_cell", X, chip=3)
    log, weights = found.log, network.weights()
    idle = [(weights[r.layer][r.row, r.column] > 0) == r.plane for r in log.itertuples()]
    assert set(log["outcome"][idle]) == {"masked"}
    assert "wrong" in set(log["outcome"])


def test_an_injection_replays_from_its_row_and_from_the_log_as_a_map(network, tmp_path):
    found = faults.inject(
        network, "reram", "stuck_high", X, Y, chip=2, age="1 hour", layers=["output"]
    )
    worst = int(found.log["value"].idxmin())
    found.log.loc[[worst]].to_csv(file := tmp_path / "one.csv")
    design = hwsim.hardware("reram", faults={"stuck_high": {"file": file}})
    mapped = network.deploy(design, range(2, 3)).advance("1 hour")
    assert found.replay(worst).score(X, Y) == mapped.score(X, Y) == found.log["value"][worst]
    assert found.log["value"][worst] < found.baseline


def test_numbers_are_masked_within_the_tolerance():
    fitted = BackpropagationRegressor(hidden=(2,), epochs=5).fit(X, X[:, 0])
    options = {"bits": [8, 22], "layers": ["output"]}
    loose, strict = (
        faults.inject(fitted, "float32", "flipped", X, tolerance=t, **options) for t in (1e-3, 0)
    )
    assert loose.criticality("bit")["critical"].tolist() == [0, 1]
    assert strict.criticality("bit")["critical"].tolist() == [1, 1]


def test_a_cluster_that_an_infinite_sum_loses_is_told_from_one_that_no_longer_matches():
    rows = np.eye(3)
    network = ART1(categories=3).fit(rows)
    log = faults.inject(network, "float32", "flipped", rows, bits=[30], engine="numpy").log
    (weights,) = network.weights().values()
    ones = weights[log["row"], log["column"]] == 1  # which the flip makes infinite
    assert ones.sum() == 3
    assert ((log["outcome"] == "non-finite") == ones).all()
    assert set(faults.inject(network, "float32", "dead_neuron", rows).log["outcome"]) == {"wrong"}


def test_the_outputs_of_an_imported_regression_are_not_judged_as_classes():
    from sklearn.neural_network import MLPRegressor

    targets = X[:, :2] + [50, 0]  # so that the first output is always the larger
    fitted = MLPRegressor(hidden_layer_sizes=3, learning_rate_init=0.1, tol=1).fit(X, targets)
    network, keys = hwsim.from_sklearn(fitted), {"bits": [22], "engine": "numpy"}
    blind, scored = (
        faults.inject(network, "float32", "flipped", X, y, **keys) for y in (None, targets)
    )
    assert blind.log["outcome"].tolist() == scored.log["outcome"].tolist()
    assert (blind.log["outcome"] == "wrong").mean() > 0.5


def test_faults_per_chip_are_those_that_have_arrived(tmp_path, monkeypatch):
    monkeypatch.setattr("hwsim.study.report.faults.write", lambda results: None)
    arriving = {
        "stuck_high": {"rate": 0, "when": "age", "by_age": 100, "weibull": 2},
        "stuck_low": {"rate": 0, "when": "wear", "by_writes": 100},
    }
    table = {
        "chips": 2,
        "ages": [50, 100],
        "target": {"min": 0, "yield": 0.1},
        "model": {"paradigm": "bam"},
        "hardware": {"a": {"preset": "int8", "faults": arriving}},
        "faults": {"sweep": list(arriving), "rates": [0.1]},
    }
    found = faults.run(table, tmp_path, engine="numpy")
    rows = found.tolerated.set_index(["fault", "age_s"])
    assert rows.loc["stuck_low", "faults_per_chip"].isna().all()
    chips = evaluation.place(found.plan.study, found.points.study.designs[1], range(30))
    for age_s in (50, 100):
        ((_, struck),) = census(chips.advance(50))["stuck_high"].values()
        told = rows.loc[("stuck_high", age_s), "faults_per_chip"]
        assert told == pytest.approx(struck.mean(), rel=0.05)


def test_a_sample_meets_its_margin_and_covers_the_share_of_all_sites(network):
    truth = faults.inject(network, "float32", "flipped", X, margin=0).criticality("network")
    sampled = faults.inject(network, "float32", "flipped", X, margin=0.05)
    row = sampled.criticality("network").iloc[0]
    assert not sampled.exhaustive
    assert not sampled.log.duplicated(["layer", "site"]).any()
    assert row["critical_low"] < truth["critical"][0] < row["critical_high"]
    for margin in (0.2, 0.05, 0.01):
        n = sampling.sample_size(margin)
        assert max(sampling.share_bounds(k, n, False).high - k / n for k in range(n)) <= margin


@pytest.mark.parametrize("rate", [1e-4, 0.002, 0.03, 0.15, 0.25])
def test_each_bound_on_a_yield_covers_the_true_one(rate):
    """A chip passes if none of its 20 connections is cut: true yields run from 0.998 to 0.003."""
    design, truth = hwsim.hardware("float32", faults={"cut_connection": rate}), (1 - rate) ** 20
    sums = design.build(50_000, engine="numpy").array(np.ones((20, 1))).forward(np.ones(20))
    passed = (sums == 20).reshape(1000, 50).sum(axis=1)
    low, high = np.array([statistics.yield_bounds(k, 50) for k in range(51)])[passed].T
    for missed in (low > truth, high < truth):
        assert stats.binomtest(int(missed.sum()), 1000, 0.05, "greater").pvalue > 0.001


def test_a_study_brackets_the_tolerated_rate_and_writes_its_maps(results):
    row = results.tolerated.iloc[0]
    assert (row["design"], row["tolerated_rate"], row["failing_rate"]) == ("int8", 1e-4, 0.3)
    assert results.rates.groupby("design")["sites"].first().to_dict() == {"int8": 168, "=pcm": 42}
    assert set(results.criticality["by"]) == {"network", "layer", "neuron", "cell", "bit", "field"}
    log = pd.read_csv(results.folder / "injections.csv")
    assert log.groupby("design").size().to_dict() == {"int8": 168, "'=pcm": 7}
    page = (results.folder / "report.html").read_text()
    assert all(words in page for words in ("By layer", "By bit", "by neuron", "by cell"))


def test_a_run_continues_from_its_blocks(study, results, monkeypatch):
    before = {file.name: file.read_bytes() for file in results.folder.glob("*.csv")}
    next(results.folder.glob("blocks/*flipped-layer1*")).write_bytes(b"cut short")
    done, outcomes = [], Bench.outcomes
    monkeypatch.setattr(Bench, "outcomes", lambda *given: done.append(1) or outcomes(*given))
    monkeypatch.setattr("hwsim.study.report.faults.write", lambda results: None)
    faults.run(study, results.folder, engine="numpy")
    assert len(done) == 1
    assert {file.name: file.read_bytes() for file in results.folder.glob("*.csv")} == before
    with pytest.raises(hwsim.InputError, match="another run"):
        hwsim.run(study, results.folder, engine="numpy")


def test_the_command_replays_a_row_of_the_log(study, results, capsys):
    for _, row in results.injections.sort_values("value").groupby("design").head(1).iterrows():
        with pytest.raises(SystemExit, match="0"):
            main(["faults", str(study), "--replay", str(row["injection"]), "--engine", "numpy"])
        shown = dict(line.split(": ") for line in capsys.readouterr().out.splitlines())
        assert all(shown[key] == str(row[key]) for key in ("design", "site", "outcome", "value"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sweep": ["fliped"]}, "Did you mean 'flipped'"),
        ({"inject": ["flipped"]}, "'pcm' has none of these faults"),
        ({"sweep": ["stuck_low"], "margin": 0.1}, "margin: this has no effect"),
        ({"sweep": [], "inject": []}, "nothing to do"),
    ],
)
def test_a_campaign_that_cannot_run_is_refused_before_it_writes(keys, message, tmp_path):
    designs = {name: {"preset": name} for name in ("int8", "pcm")}
    table = {"model": {"paradigm": "hopfield"}, "hardware": designs, "faults": keys}
    with pytest.raises(hwsim.InputError, match=message):
        faults.run(table, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.long
@pytest.mark.parametrize(
    "paradigm", sorted(plugins.registered("hwsim.paradigms").keys() - {"imported"})
)
def test_every_paradigm_takes_single_faults(paradigm, tmp_path, monkeypatch):
    monkeypatch.setattr("hwsim.study.report.faults.write", lambda results: None)
    register = "flipped" if paradigm == "fuzzy-associative-memory" else "output_flipped"
    table = {
        "model": {"taps": [0.2, 0.6, 0.2]} if paradigm == "fir-filter" else {"paradigm": paradigm},
        "hardware": {"int8": {"preset": "int8"}},
        "faults": {"inject": [register, "saturated_neuron"], "margin": 0.5},
    }
    found = faults.run(table, tmp_path / "out")
    assert not found.failures
    assert (found.injections["outcome"] != "masked").any()
