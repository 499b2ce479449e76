import json
import shutil
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwsim
from hwsim.study import load
from hwsim.study.schema import schema

ROOT = Path(__file__).parents[2]
PCM = '[hardware.memory]\npreset = "pcm"\n'
HOPFIELD = '[model]\nparadigm = "hopfield"\n'


def test_a_grid_has_every_combination_with_its_last_key_fastest(study_file):
    sweep = 'sweep = { "adc.bits" = [4, 6], faults.stuck_low = [0, 0.01] }\n'
    designs = load(study_file(PCM + sweep)).designs
    found = [(d.hardware.adc.bits, d.hardware.faults["stuck_low"].rate) for d in designs]
    assert found == [(4, 0), (4, 0.01), (6, 0), (6, 0.01)]
    assert designs[1].name == "memory (adc.bits=4, faults.stuck_low=0.01)"
    assert designs[1].hardware.dac == hwsim.hardware("pcm").dac


def test_a_list_of_tables_is_a_list_of_points(study_file):
    sweep = 'sweep = [{ adc = { bits = 3 } }, { preset = "int4", "model.hidden" = [2] }]\n'
    first, second = load(study_file(PCM + sweep)).designs
    assert (first.hardware.adc.bits, first.recipe.parameters["hidden"]) == (3, [4])
    assert (second.hardware, second.recipe.parameters["hidden"]) == (hwsim.hardware("int4"), [2])


@pytest.mark.parametrize("base", ["adc.bits = 8", '"adc.bits" = 8', 'adc = {}\n"adc.bits" = 8'])
@pytest.mark.parametrize("key", ["adc.bits", '"adc.bits"'])
def test_a_swept_value_prevails_however_its_key_is_spelt(study_file, base, key):
    study = load(study_file(f"{PCM}{base}\nsweep = {{ {key} = [3] }}\n"))
    assert study.designs[0].hardware.adc.bits == 3


def test_a_sweep_can_take_a_presets_key_away(study_file):
    study = load(study_file(PCM + 'sweep = { adc = ["none"] }\n'))
    assert study.designs[0].hardware == hwsim.hardware("pcm", adc=None)


def test_designs_with_the_same_model_share_its_training(study_file):
    sweep = 'sweep = { "model.hidden" = [[4], [8]], "adc.bits" = [4, 6] }\n'
    a, b, c, _ = load(study_file(PCM + sweep)).designs
    assert a.recipe is b.recipe is not c.recipe


def test_a_paradigm_alone_is_a_study_of_four_technologies(study_file):
    kinds = [design.hardware.kind for design in load(study_file(HOPFIELD)).designs]
    assert kinds == ["digital", "fixed", "analog", "free-space"]


def test_ages_are_put_in_order(study_file):
    assert load(study_file('ages = ["1 day", 0, "1 min"]\n' + PCM)).ages_s == (0, 60, 86400)


def test_files_in_hardware_keys_are_relative_to_the_study_and_known_by_content(study_file, blobs):
    rows = [f"{g},{t},{g + k / 10}" for g in (1, 10, 20) for t in (1, 100) for k in range(4)]
    text = "\n".join(["target (uS),time (s),conductance (uS)", *rows, ""])
    (blobs / "cells.csv").write_text(text)
    keys = '[hardware.mine]\nkind = "analog"\ncell = { model = "measured", file = "cells.csv" }\n'
    first = load(study_file(keys))
    assert Path(first.designs[0].hardware.cell.file) == blobs / "cells.csv"
    moved = shutil.copytree(blobs, blobs.with_name(f"{blobs.name}-moved"))
    assert load(moved / "study.toml").resolved == first.resolved
    (moved / "cells.csv").write_text(text.replace("20.3", "20.4"))
    assert load(moved / "study.toml").resolved != first.resolved


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chip = 5\n" + PCM, "unknown key 'chip'. Did you mean 'chips'"),
        ("chips = 0\n" + PCM, "chips: .*greater than or equal to 1"),
        ("chips = 2e6\n" + PCM, "chips: .*1000000"),
        ("chips = " + "9" * 400 + "\n" + PCM, "chips: .*64 bits"),
        ('ages = ["1 kg"]\n' + PCM, "ages.0: wrong unit"),
        ("ages = [nan]\n" + PCM, "ages.0: .*finite"),
        ('ages = [60, "1 min"]\n' + PCM, "ages: the same value"),
        ('title = "a\\u001b[31m"\n' + PCM, "title: .*control characters"),
        ("format_version = 2\nnovelty = 1\n" + PCM, "format_version is 2.*Upgrade"),
        ('metrics = ["acuracy"]\n' + PCM, "metrics: .*Did you mean 'accuracy'"),
        ("target = { min = 0.9, max_loss = 0.1 }\n" + PCM, "target: give exactly one"),
        ("target = { max = 0.9 }\n" + PCM, "target: higher accuracy is better"),
        ("target = { min = 0.9, yeild = 0.9 }\n" + PCM, "target: .*Did you mean 'yield'"),
        ("target = { min = 0.9, yield = 95 }\n" + PCM, "target.yield: .*less than 1"),
        ("target = 95\n" + PCM, "target.min: accuracy is at most 1. For 95%, write 0.95"),
        ("target = { max_loss = 2 }\n" + PCM, "target.max_loss: .*For 2%, write 0.02"),
        ("target = { max_loss = 1 }\n" + PCM, "target.max_loss: .*For 1%, write 0.01"),
        ('ages = ["2 mo"]\n' + PCM, "ages.0: wrong unit.*month"),
        (PCM + "cell.g_max = 25\n", 'g_max: no cell conducts 25 S.*"25 uS"'),
        (PCM + "sweep.ages = [1, 2]\n", "of its sweep: 'ages' is the same for all designs"),
        (PCM + "model.hidden = [4, 0]\n", "model: hidden.1: input should be greater"),
        (PCM + "model.hidden = 0\n", "model: hidden: input should be greater"),
        (PCM + f"model.hidden = {[2] * 1001}\n", "model: hidden: this may have at most 1,000"),
        (PCM + "model.epochs = 1_000_000_000\n", "model: epochs: .*100000000"),
        ("hardware = {}\n", "hardware: .*at least 1"),
        ('[hardware]\npreset = "pcm"\n', "hardware.preset: expected a table"),
        (PCM + "chips = 5\n", "hardware.memory: .*'chips'"),
        (PCM + 'cell.g_max = "3 V"\n', "hardware.memory: cell.*g_max: wrong unit"),
        (PCM + 'sweep = { "adc.bit" = [4] }\n', "hardware.memory.*sweep.*Did you mean 'bits'"),
        (PCM + 'sweep = { "adc.bits" = [4, -1] }\n', "at adc.bits=-1 of its sweep: adc.bits"),
        (PCM + 'sweep = { "adc.bits" = 4 }\n', "sweep: adc.bits: expected a list"),
        (PCM + 'sweep = { "adc.bits" = [4, 4] }\n', "listed twice"),
        (PCM + "sweep = {" + ",".join(f"k{n} = [1, 2]" for n in range(40)) + "}\n", "limit is 2,"),
        (f"chips = 1e6\nages = {list(range(60))}\n" + PCM, "limit is 50,000,000"),
        (PCM + "model.hiden = [2]\n", "hardware.memory: model: .*Did you mean 'hidden'"),
        (PCM + "model.aware_epochs = 2\n", 'aware_epochs: this needs training = "hardware-aware"'),
        (PCM + "model.chips = 2\n", "chips is not set here"),
        (PCM + 'model.training = "online"\n', "training: .*'on-chip'"),
        (PCM + HOPFIELD + 'training = "hardware-aware"\n', "no hardware-aware training"),
        (PCM + HOPFIELD.replace("hopfield", "hopfeld"), "model: .*Did you mean 'hopfield'"),
        (PCM + '[model]\nonnx = "gone.onnx"\n', "model: onnx: .*gone.onnx: there is no such file"),
        (PCM + HOPFIELD + '[data]\nfile = "gone.csv"\n', "data: .*gone.csv: there is no such"),
        (PCM + HOPFIELD + '[data]\nname = "digits"\nlabel = "a"\n', "data: label and decimal"),
        (PCM + 'sweep = { "adc.bits" = [4,', "not valid TOML.*line"),
        ("a" + ".a" * 100_000 + " = 1\n" + PCM, "nested past the limit"),
        ("a = " + "[" * 5000 + "]" * 5000 + "\n" + PCM, "nested past the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_file_and_key(study_file, text, message):
    with pytest.raises(hwsim.InputError, match=f"study.toml: .*{message}"):
        load(study_file(text))


KEYS = "chips seed ages target metrics repeats title min yield metric preset kind sweep adc bits"
KEYS += " adc.bits model model.training faults stuck_low layers cell file label name test taps"
KEYS += " search per_layer minimise validation cost node rate rates inject margin repair"
PLACES = ["top", "model", "design", "sweep", "faults", "search", "cost"]
WORDS = st.sampled_from(["pcm", "none", "1 day", "overlap", "on-chip", "analog", "", "digits"])
VALUES = st.recursive(
    WORDS | st.integers(-2, 9) | st.floats() | st.booleans() | st.dates(),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from(PLACES), st.sampled_from(KEYS.split()), VALUES)
def test_any_value_anywhere_loads_or_raises_an_input_error(place, key, value):
    design = {"preset": "pcm", "sweep": {"dac.bits": [4]}}
    study = {"model": {"paradigm": "hopfield"}, "hardware": {"memory": design}}
    tables = {"top": study, "model": study["model"], "design": design, "sweep": design["sweep"]}
    (tables.get(place) or study.setdefault(place, {}))[key] = value
    try:
        loaded = load(study)
    except hwsim.InputError:
        return
    assert loaded.designs
    json.dumps(loaded.resolved, allow_nan=False)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.integers(0, 150), st.integers(0, 150), st.text("[]{}=,.\"'\n 1e-#\x00é", max_size=3))
def test_a_damaged_file_loads_or_is_named_in_an_input_error(tmp_path_factory, start, length, put):
    text = f'ages = ["1 day"]\ntarget = 0.9\n{HOPFIELD}{PCM}sweep = {{ "adc.bits" = [4, 6] }}\n'
    file = tmp_path_factory.getbasetemp() / "damaged.toml"
    file.write_text(text[:start] + put + text[start + length :], encoding="utf-8")
    try:
        outcome = load(file).source
    except hwsim.InputError as error:
        outcome = str(error)
    assert outcome.startswith(str(file))


@pytest.fixture(scope="module")
def validator():
    jsonschema = pytest.importorskip("jsonschema")
    published = json.loads(json.dumps(schema()))
    jsonschema.Draft7Validator.check_schema(published)
    return jsonschema.Draft7Validator(published)


def test_the_schema_accepts_the_examples_the_template_and_every_preset(validator):
    files = sorted(ROOT.glob("examples/**/*.toml"))
    for file in [*files, ROOT / "hwsim/study/template.toml"]:
        load(file)
        validator.validate(tomllib.loads(file.read_text(encoding="utf-8")))
    designs = {name: preset["keys"] for name, preset in hwsim.substrate.presets().items()}
    designs["mine"] = {"preset": "pcm", "cell": {"g_max": "2 uS"}, "adc": "none", "dac.bits": 3}
    validator.validate({"model": {"taps": "a.csv"}, "hardware": designs, "target": 0.9})
    tools = '[search]\nper_layer.adc.bits = [3, 4]\n[cost]\nnode = "28 nm"\n[faults]\nrates = 0.1\n'
    load(keys := tomllib.loads(HOPFIELD + tools))
    validator.validate(keys)


@pytest.mark.parametrize(
    "text",
    [
        *("chip = 3\n" + PCM, "chips = 0\n" + PCM, PCM + "adc.bitz = 3\n"),
        *(PCM + 'mapping = "odd"\n', "[faults]\nswep = []\n", "[cost]\nnod = 1\n"),
        '[search]\nminimise = "price"\n',
    ],
)
def test_the_schema_refuses_what_an_editor_can_know_is_wrong(validator, text):
    assert not validator.is_valid(tomllib.loads(text + HOPFIELD))
