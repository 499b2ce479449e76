import itertools
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import hwsim
from hwsim.cli import main
from hwsim.study import costs, evaluation, search
from hwsim.study import report as study_report
from hwsim.study.report import search as report

WRITE = report.write
NET = {"paradigm": "backpropagation", "hidden": [6], "epochs": 15}
ONNX = {"onnx": "net.onnx"}
FILES = {"data": {"file": "train.npz", "test": "test.npz"}}
QUIET = {"validation": "validation.npz", "budget_chips": 0}
WORDS = {"a": {"preset": "int8", "sweep": {"bits": [2, 3, 4, 6, 8, 12]}}}


def make_files(seed):
    """Four classes in eight dimensions, and a network of two layers that knows their centres."""
    from onnx import TensorProto, helper, numpy_helper, save

    rng = np.random.default_rng(seed)
    centres, y = rng.normal(size=(4, 8)), np.arange(400) % 4
    for name in ("train", "validation", "test"):
        np.savez(f"{name}.npz", X=centres[y] + 1.1 * rng.normal(size=(400, 8)), y=y)
    turn = np.linalg.qr(rng.normal(size=(8, 8)))[0]
    first = np.hstack([turn, -turn])
    constants = {"u": first, "v": first.T @ centres.T, "b": -np.square(centres).sum(axis=1) / 2}
    nodes = [
        helper.make_node("MatMul", ["x", "u"], ["h"], name="first"),
        helper.make_node("Relu", ["h"], ["r"]),
        helper.make_node("Gemm", ["r", "v", "b"], ["y"], name="second"),
    ]
    widths = {"x": 8, "y": 4}.items()
    x, y = (helper.make_tensor_value_info(n, TensorProto.FLOAT, ["N", k]) for n, k in widths)
    stored = [numpy_helper.from_array(np.float32(v), name) for name, v in constants.items()]
    graph = helper.make_graph(nodes, "net", [x], [y], stored)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), "net.onnx")


@pytest.fixture
def run(blobs, monkeypatch):
    """Searches on NumPy, in a new folder by default, and leaves out the slow report."""
    monkeypatch.chdir(blobs)
    make_files(0)
    for module in (report, study_report):
        monkeypatch.setattr(module, "write", lambda results: None)
    folders = (f"out{n}" for n in itertools.count())

    def run(hardware=WORDS, out=None, workers=1, **changes):
        keys = {"chips": 30, "target": {"max_loss": 0.02, "yield": 0.9}, "model": ONNX, **FILES}
        keys |= {"search": QUIET, "hardware": hardware} | changes
        keys = {key: value for key, value in keys.items() if value is not None}
        return search.run(keys, out or next(folders), "numpy", workers)

    return run


def statuses(results):
    return results.designs.set_index("design")["status"].to_dict()


def grid(preset, **keys):
    return {"preset": preset, "sweep": {key.replace("__", "."): v for key, v in keys.items()}}


BITS = [2, 3, 4, 5, 7]
SPACES = {
    "word lengths of an imported model": {
        "model": ONNX,
        "hardware": {
            "a": grid(
                "int8", layers__first__bits=[*BITS, 9, 12], layers__second__bits=[*BITS, 9, 12]
            )
        },
    },
    "converters of each layer, for the least area": {
        "model": ONNX,
        "minimise": "area",
        "ages": ["1 year"],
        "target": {"max_loss": 0.08, "yield": 0.95},
        "hardware": {
            "a": grid(
                "pcm", dac__bits=BITS, layers__first__adc__bits=BITS, layers__second__adc__bits=BITS
            )
        },
    },
    "light and converters": {
        "model": NET,
        "hardware": {
            "a": grid(
                "free-space", photons_per_mac=[3, 30, 300, 3e3, 3e4], adc__bits=BITS, dac__bits=BITS
            )
        },
    },
    "four technologies": {
        "model": NET,
        "hardware": {
            "fixed": grid("int8", input_bits=BITS, weight_bits=BITS),
            "reram": grid("reram", dac__bits=BITS, adc__bits=BITS),
            "pcm": grid("pcm", dac__bits=BITS, adc__bits=BITS),
            "mesh": grid("mesh", phase_bits=[4, 6, 8, 10], adc__bits=BITS),
        },
    },
    "an accumulator that overflows": {
        "model": ONNX,
        "hardware": {
            "a": grid("int8", input_bits=BITS, weight_bits=BITS, accumulator_bits=[6, 8, 10, 12])
        },
    },
    "network sizes and faults, for the least latency": {
        "model": NET,
        "minimise": "latency",
        "cost": {"parallelism": {"multipliers": 4}},
        "hardware": {
            "a": grid(
                "int8",
                model__hidden=[[1], [2], [3], [4], [6], [9]],
                bits=BITS,
                faults__stuck_low=[0.02, 0.001],
            )
        },
    },
}


@pytest.mark.parametrize(
    ("space", "seed"),
    [
        pytest.param(space, seed, marks=[pytest.mark.long] * bool(number or seed > 101))
        for number, space in enumerate(SPACES)
        for seed in (101, 102)
    ],
)
def test_it_finds_the_optimum_or_a_tie_with_a_fifth_of_the_evaluations(
    run, monkeypatch, space, seed
):
    """An ordinary study of every design, on the validation rows, gives the true answer."""
    make_files(seed)
    keys = {"chips": 60, "seed": seed, "target": {"max_loss": 0.03, "yield": 0.95}} | SPACES[space]
    minimise = keys.pop("minimise", "energy")
    evaluated, evaluate = [], evaluation.evaluate

    def counting(study, design, chips, *rest):
        evaluated.append((design.name, chips))
        return evaluate(study, design, chips, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(evaluation, "evaluate", counting)
        found = run(**keys, search=QUIET | {"minimise": minimise})
    data = {"file": "train.npz", "test": "validation.npz"}
    every = hwsim.run(keys | {"data": data}, "all", "numpy")
    by_design = every.summary.groupby("design")
    met = by_design["verdict"].agg(lambda verdicts: (verdicts == "met").all())
    designs = {design.name: design for design in every.designs}
    # Pricing, float, ties and the winner's confirmation count. A fallback is another search.
    confirming = [k for k, (_, chips) in enumerate(evaluated) if 60 <= chips[0] < 120]
    finding = evaluated[: confirming[-1] + 1] if confirming else evaluated
    share, whole = (
        sum(len(c) for _, c in some) / len(designs) / 60 for some in (finding, evaluated)
    )
    scored = {name for name, chips in finding if chips == range(4)}
    print(
        f"\n{space}, seed {seed}: {len(scored)} of {len(designs)} designs, {share:.1%} of chips,",
        f"{whole:.1%} with fallbacks, {[one.verdict for one in found.confirmations]}",
    )
    assert share <= 1 / 5
    assert (
        met.any() == (found.winner is not None) == ((space, seed) != ("light and converters", 102))
    )
    if found.winner:
        amounts = by_design[found.walk.cost].last()
        best, name = amounts[met].idxmin(), found.winner.name
        print(f"{amounts[name] / amounts[best]:.3f} times the optimum")
        assert met[name]
        assert costs.tied(every.study, designs[best], designs[name], amounts[[best, name]].tolist())
        assert all(met[tie.name] for tie in found.ties)
        assert not met[amounts.idxmin()] or minimise == "latency"


@pytest.mark.parametrize(
    ("preset", "keys", "seed"),
    [
        ("int8", ["weight_bits"], 103),
        *(
            pytest.param(preset, keys, seed, marks=pytest.mark.long)
            for preset, keys in [
                ("int8", ["weight_bits", "input_bits"]),
                ("pcm", ["dac.bits", "adc.bits"]),
            ]
            for seed in (103, 104, 105)
        ),
    ],
)
def test_choosing_layer_by_layer_ties_with_the_best_of_the_whole_grid(run, preset, keys, seed):
    make_files(seed)
    values, given = [2, 3, 4, 6, 8], {"seed": seed, "target": {"max_loss": 0.04, "yield": 0.9}}
    ladders = dict.fromkeys(keys, values[::-1])
    found = run({"a": {"preset": preset}}, **given, search=QUIET | {"per_layer": ladders})
    sweep = {f"layers.{layer}.{key}": values for layer in ("first", "second") for key in keys}
    every = run(
        {"a": {"preset": preset, "sweep": sweep}}, **given, search=QUIET | {"monotonic": False}
    )
    own, best, start = (
        results.walk.prices[design]["energy_j"]
        for results, design in [
            (found, found.winner),
            (every, every.winner),
            (found, found.study.designs[0]),
        ]
    )
    print(
        f"\n{preset}, seed {seed}: {len(found.designs)} designs, {own / best:.3f} times the optimum"
    )
    assert best <= own * (1 + 1e-9) <= 1.25 * best
    assert own < start
    assert found.winner.point.keys() == sweep.keys()
    assert found.winner.hardware == hwsim.hardware(preset, **found.winner.point)


def test_hopeless_designs_get_few_chips_and_dearer_ones_none(run):
    results = run(search=QUIET | {"monotonic": False, "ties": 0})
    table = results.designs.set_index("design")
    assert table.loc["a (bits=2)", ["status", "chips", "passed"]].tolist() == ["misses", 4, 0]
    assert table.loc["a (bits=12)", ["status", "chips"]].tolist() == ["dearer", 0]
    assert table.loc[results.winner.name, ["status", "chips"]].tolist() == ["winner", 30]
    assert table["energy_j"].is_monotonic_increasing
    assert results.confirmations[0].chips == range(30, 60)


def test_designs_under_a_hopeless_one_are_skipped_unless_that_is_turned_off(run):
    space = {"a": grid("int8", input_bits=[2, 3, 4, 5, 6], weight_bits=[2, 3, 4, 5, 6])}
    quick, sure = (run(space, search=QUIET | {"monotonic": way}) for way in (True, False))
    assert "skipped" in statuses(quick).values()
    assert quick.winner.name == sure.winner.name
    skipped = [name for name, status in statuses(quick).items() if status == "skipped"]
    assert {statuses(sure)[name] for name in skipped} <= {"misses", "dearer"}


@pytest.mark.parametrize("model", [ONNX, NET], ids=["imported", "trained"])
@pytest.mark.parametrize("keys", [QUIET, {"budget_chips": 0}], ids=["named", "set aside"])
def test_the_test_rows_have_no_say_in_the_choice(run, model, keys):
    before = run(model=model, search=keys)
    test = np.load("test.npz")
    np.savez("test.npz", X=test["X"] / 30, y=test["y"][::-1])
    after = run(model=model, search=keys)
    one, other = (results.walk.scores[results.winner].values for results in (before, after))
    assert before.winner.name == after.winner.name
    assert np.array_equal(one, other)
    assert before.confirmation["test_cases"][0] == 400
    assert before.confirmation["mean"][0] > 0.6 > after.confirmation["mean"][0]


def test_a_network_does_not_learn_from_the_rows_set_aside_for_validation(run):
    task = run(model=NET, search={"budget_chips": 0}).winner.recipe.task
    assert (len(task.X), len(task.X_test)) == (268, 132)
    assert not {row.tobytes() for row in task.X} & {row.tobytes() for row in task.X_test}


@pytest.mark.parametrize(
    "keys",
    [
        {"model": ONNX, "data": {"file": "train.npz"}},
        {"model": NET, "data": {"file": "train.npz"}},
        {"model": {"paradigm": "hopfield"}, "data": None},
    ],
    ids=["imported", "trained", "memory"],
)
def test_without_files_for_them_the_cases_of_the_study_are_halved(run, keys):
    wide = {"a": {"preset": "int16"}}
    results = run(wide, **keys, search={"budget_chips": 0})
    [validation], [test] = results.walk.scores.values(), [c.scores for c in results.confirmations]
    whole = evaluation.evaluate(results.study, results.winner, range(1), engine="numpy")
    sizes = validation.cases[0], test.cases[0]
    assert sum(sizes) == whole.cases[0]
    means = validation.values.mean(), test.values.mean()
    assert np.average(means, weights=sizes) == pytest.approx(whole.values.mean(), abs=1e-12)
    priced = results.designs["energy_j"][0]
    assert priced == pytest.approx(costs.figures(whole)["energy_j"], rel=0.01)


def test_a_winner_that_fails_on_the_test_rows_is_not_called_confirmed(run):
    test = np.load("test.npz")
    np.savez("test.npz", X=test["X"] * 20, y=test["y"])  # far past the calibrated range
    results = run(WORDS | {"float": {"preset": "float32"}})
    assert (results.verdict, results.confirmed) == ("failed", None)
    assert str(results.findings).startswith("No design is confirmed")
    assert "fails confirmation: 0 of 30 chips pass" in str(results.findings)

    results = run({"a": {"preset": "int8"}, "float": {"preset": "float32"}})
    assert [results.winner.name, results.confirmed.name] == ["a", "float"]
    assert [one.chips for one in results.confirmations] == [range(30, 60), range(60, 90)]
    assert str(results.findings).startswith("The cheapest design found is not confirmed, but")
    record = json.loads((results.folder / "run.json").read_text(encoding="utf-8"))
    assert (record["answer"]["verdict"], record["answer"]["confirmed"]) == ("failed", "float")


def test_a_confirmation_that_the_chips_cannot_decide_is_called_undecided(run, monkeypatch):
    evaluate = evaluation.evaluate

    def one_bad_chip(study, design, chips, *rest):
        scores = evaluate(study, design, chips, *rest)
        scores.values[..., np.array(chips) == 45] = 0.25
        return scores

    monkeypatch.setattr(evaluation, "evaluate", one_bad_chip)
    results = run({"a": {"preset": "int8"}})
    assert (results.verdict, results.confirmed) == ("undecided", None)
    assert "is undecided: 29 of 30 chips pass" in str(results.findings)


def test_ties_are_within_the_stated_error_of_the_cost(run):
    quiet = {"kind": "analog", "adc.bits": 8, "dac.bits": 8}
    space = {
        "analog": quiet,
        "fixed": grid("int16", weight_bits=[15, 16]),
        "f": {"preset": "float64"},
    }
    prices = run(space).designs.set_index("design")["energy_j"]
    ratio = prices["fixed (weight_bits=15)"] / prices["analog"]
    near, far = (run(space, cost={"error": factor * ratio}) for factor in (1.01, 0.99))
    assert [design.name for design in near.ties] == ["fixed (weight_bits=15)"]
    assert (far.winner.name, far.ties) == ("analog", [])
    del space["analog"]
    assert [design.name for design in run(space).ties] == ["fixed (weight_bits=16)"]


def test_when_nothing_qualifies_it_names_the_closest_and_what_limits_it(run):
    layers = {"second": {"output_noise": 0.7}}
    space = {"a": {"kind": "analog", "layers": layers, "sweep": {"adc.bits": [2, 8]}}}
    results = run(space, search=QUIET | {"budget_chips": 8})
    said = str(results.findings)
    assert (results.winner, results.verdict, len(results.confirmation)) == (None, None, 0)
    assert said.startswith("No design meets the target")
    assert "The closest is a (adc.bits=8)" in said
    assert "The largest cause is output noise" in said
    assert "The layer that loses most is second" in said


def test_a_design_must_meet_the_target_at_every_age(run):
    space = {"a": {"preset": "pcm", "drift_compensation": False, "output_noise": 0}}
    target = {"min": 0.7, "yield": 0.9}
    assert run(space, target=target, ages=["1 min"]).winner
    old = run(space, target=target, ages=["1 min", "1000 years"])
    assert old.winner is None
    assert old.designs["age_s"][0] > 1e10


def test_a_design_that_is_too_slow_or_breaks_cannot_win(run):
    space = {
        "light": {"preset": "free-space", "read_time": "1 ms"},
        "moody": {"kind": "moody:Moody", "mood": "raises"},
        "fixed": {"preset": "int8"},
    }
    results = run(space, chips=70, cost={"rate": "10 kHz", "error": 1000})
    assert statuses(results) == {"light": "too slow", "moody": "error", "fixed": "winner"}
    assert "ZeroDivisionError" in results.failures["moody"].cause


@pytest.mark.parametrize(
    "training", ["hardware-aware", pytest.param("on-chip", marks=pytest.mark.long)]
)
def test_it_searches_networks_trained_for_their_hardware(run, training):
    model, target = NET | {"training": training, "epochs": 4}, {"max_loss": 0.08}
    space = {"a": grid("int8", bits=[2, 10])}
    results = run(space, model=model, chips=2, repeats=2, target=target)
    assert statuses(results) == {"a (bits=2)": "misses", "a (bits=10)": "winner"}
    assert results.confirmations[0].scores.values.shape == (2, 1, 1, 2)


def test_a_filter_gets_the_fewest_bits_that_keep_its_stopband(run):
    from scipy.signal import firwin, freqz

    taps, edges = firwin(31, 0.3, window=("kaiser", 8)), np.linspace(0.5, 1, 500) * np.pi
    widths = range(6, 17)

    def attenuation(bits):
        step = np.abs(taps).max() / (2 ** (bits - 1) - 1)
        return -20 * np.log10(np.abs(freqz(np.round(taps / step) * step, worN=edges)[1]).max())

    results = run(
        {"a": {"kind": "fixed", "sweep": {"weight_bits": list(widths)}}},
        model={"taps": taps.tolist(), "stopband": [0.5, 1]},
        target={"metric": "stopband_db", "min": 56},
        **{"data": None, "chips": 1, "search": {"budget_chips": 0}},
    )
    assert results.winner.point["weight_bits"] == next(b for b in widths if attenuation(b) >= 56)
    assert "confirmation has only fresh chips" in str(results.findings)


def tables(folder):
    return {file.name: file.read_bytes() for file in sorted(folder.glob("*.csv"))}


def test_an_interrupted_search_continues_and_writes_the_same_bytes(run, monkeypatch):
    space = {"a": grid("pcm", adc__bits=[2, 3, 6, 8])}
    settings, calls, evaluate = QUIET | {"budget_chips": 2}, [], evaluation.evaluate
    keys = {"search": settings, "target": {"max_loss": 0.05, "yield": 0.9}}

    def counting(*arguments):
        calls.append(None)
        if len(calls) in stops:
            raise KeyboardInterrupt
        return evaluate(*arguments)

    stops = ()
    monkeypatch.setattr(evaluation, "evaluate", counting)
    whole, needed = run(space, **keys), len(calls)
    calls.clear()
    stops = 4, 12, needed - 3
    for _ in stops:
        with pytest.raises(KeyboardInterrupt):
            run(space, "broken", **keys)
    resumed = run(space, "broken", **keys)
    assert len(calls) == needed + len(stops)
    assert tables(resumed.folder) == tables(whole.folder)
    assert len(tables(whole.folder)) == 3
    with pytest.raises(hwsim.InputError, match=r"changes search\.minimise"):
        run(space, "broken", **keys | {"search": settings | {"minimise": "area"}})
    shutil.copy("train.npz", "validation.npz")
    with pytest.raises(hwsim.InputError, match=r"changes search\.validation"):
        run(space, "broken", **keys)


@pytest.mark.long
def test_workers_change_nothing(run):
    space, keys = {"a": grid("pcm", adc__bits=[2, 4, 8])}, QUIET | {"budget_chips": 4}
    alone, shared = (run(space, workers=n, chips=120, search=keys) for n in (1, 2))
    assert tables(alone.folder) == tables(shared.folder)


def test_the_report_gives_the_answer_and_keeps_names_as_text(run):
    space = {"=<b>$a$": WORDS["a"], "noisy": {"kind": "analog", "output_noise": 3}}
    results = run(space, search=QUIET | {"budget_chips": 2})
    WRITE(results)
    page = (results.folder / "report.html").read_text(encoding="utf-8")
    assert "<b>$a$" not in page
    assert all(text in page for text in ("Confirmation", "Error budget of noisy", "&lt;b&gt;$a$"))
    assert set(pd.read_csv(results.folder / "designs.csv")["hardware"]) == {"'=<b>$a$", "noisy"}


TARGET = "target = { max_loss = 0.02, yield = 0.95 }\n"
HUGE = "".join(f"sweep.{key}_bits = {[*range(2, 20)]}\n" for key in ("input", "weight", "output"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a search needs a target"),
        (f"{TARGET}chips = 20", "cannot show a yield of 95%.*at least 59"),
        (f'{TARGET}search.minimise = "power"', "search.minimise: .*'energy', 'latency' or 'area'"),
        (f'{TARGET}search.minimize = "area"', "search: unknown key 'minimize'.*minimise"),
        (f"{TARGET}search.per_layer.weigth_bits = [4, 8]", "per_layer: unknown key 'weigth_bits'"),
        (f"{TARGET}search.per_layer.adc.bits = [4, 800]", "per_layer: adc.bits: .* not 800"),
        (f"{TARGET}search.per_layer.bits = 4", "search.per_layer.bits: "),
        (f'{TARGET}search.validation = "blobs.csv"', "name data.test too"),
        (f'{TARGET}[hardware.a]\npreset = "int8"\n{HUGE}', "5,832 points, and the limit is 2,000"),
        (f'{TARGET}[hardware.a]\npreset = "int8"\nsweep.layers.x.bits = [4]', "unknown layer 'x'"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(study_file, capsys, text, message):
    file = study_file(f"{text}\n")
    with pytest.raises(SystemExit) as stop:
        main(["search", str(file), "--out", str(file.parent / "out"), "--engine", "numpy"])
    errors = capsys.readouterr().err
    assert (stop.value.code, errors.count("\n")) == (2, 1)
    assert re.search(message, errors)


def test_a_missing_validation_file_is_named_by_its_own_key(run):
    with pytest.raises(hwsim.InputError, match=r"search\.validation: .*gone\.npz"):
        run(search={"validation": "gone.npz"})


def test_the_test_rows_cannot_serve_for_validation(run):
    shutil.copy("test.npz", "validation.npz")
    with pytest.raises(hwsim.InputError, match=r"these are the rows of data\.test"):
        run()
