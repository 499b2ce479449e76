"""No setting may silently do nothing. The README beside this file gives the form of a case."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import hwsim
from hwsim import plugins
from hwsim.substrate.faults import ANY_KIND, Fault
from hwsim.substrate.keys import keys
from hwsim.substrate.repair import Repair

CASES = [
    case
    for file in sorted(Path(__file__).parent.glob("*.py"))
    if not file.name.startswith("test_")
    for case in runpy.run_path(str(file))["CASES"]
]
ROWS, COLUMNS, DELAYS = 24, 14, 3


def designs(case):
    for name, text in case.get("files", {}).items():
        Path(name).write_text(text)
    given = hwsim.hardware(case["given"])
    return given, hwsim.hardware(given, **{case["key"]: case["value"]})


def work(design, case, delays):
    """Everything that a layer gave back over its life, and its counts."""
    rng, columns = np.random.default_rng(0), ROWS if case.get("square") else COLUMNS
    low = -1 if case.get("signed", True) else 0
    weights, bias = rng.uniform(low, 1, (ROWS, columns)), rng.uniform(low, 1, columns)
    weights *= np.linspace(0.3, 1, columns)
    x = rng.uniform(low, 1, (40, ROWS // delays)) * rng.uniform(0.3, 1, (40, 1))
    pre, d = rng.uniform(low, 1, (1, 4, ROWS)), rng.uniform(low, 1, (1, 40, columns))
    chips = design.build(chips=2, engine="numpy")
    if delays == 1:
        layer = chips.array(weights, bias=bias, name="layer")
    else:
        layer = chips.fir(weights.reshape(delays, -1, columns), bias=bias, name="layer")
    if case.get("calibrate", True):
        layer.calibrate(*((x, d) if delays == 1 else (x,)))

    def reads():
        found = [layer.forward(x), layer.forward(x, "tanh"), layer.core.hold(d)]
        return [*found, layer.backward(d)] if delays == 1 else found

    seen = reads()
    for step in range(3):
        layer.core.update(pre, d[:, 4 * step : 4 * step + 4], 0.02)
        seen.append(layer.forward(x))
    chips.advance(case.get("age", "1 year"))
    return [*seen, *reads()], layer.events()


def differ(first, second):
    """By more than the rounding of float64, which a change of tiling alone would bring."""
    pairs = (np.broadcast_arrays(a, b) for a, b in zip(first, second, strict=True))
    return not all(np.allclose(a, b, rtol=1e-11, atol=1e-11, equal_nan=True) for a, b in pairs)


def label(case):
    given = case["given"]
    return f"{given.get('preset') or given['kind']}-{case['key']}={case['value']}"[:70]


@pytest.mark.parametrize("delays", [1, DELAYS], ids=["dense", "fir"])
@pytest.mark.parametrize("case", CASES, ids=label)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_key_changes_the_result(case, delays, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given, changed = designs(case)
    (values, events), (new_values, new_events) = (work(d, case, delays) for d in (given, changed))
    assert not differ(values, work(given, case, delays)[0])
    if case.get("shows") == "events":
        assert any(np.any(events.get(n, 0) != new_events.get(n, 0)) for n in events | new_events)
    else:
        assert differ(values, new_values)


def value_at(description, path):
    for name in path.split("."):
        description = getattr(description, name, None)
    return description


def changes(pairs, description):
    """The keys of this class that no pair changes alone, and the choices that none takes."""
    changed, taken = set(), set()
    for key in keys(description):
        for set_key, before, after in pairs:
            old, new = value_at(before, key.path), value_at(after, key.path)
            if (old != new and f"{key.path}.".startswith(f"{set_key}.")) or set_key.startswith(
                f"{key.path}."
            ):
                changed.add(key.path)
                taken |= {(key.path, value) for value in (old, new) if value in key.choices}
    wanted = {(key.path, choice) for key in keys(description) for choice in key.choices}
    return {key.path for key in keys(description)} - changed, wanted - taken


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("files"))
        return [(case["key"], *designs(case)) for case in CASES]


@pytest.mark.parametrize("kind", plugins.registered("hwsim.hardware"))
def test_every_key_of_every_kind_has_a_case(kind, pairs):
    description = plugins.registered("hwsim.hardware")[kind].load()
    own = [pair for pair in pairs if type(pair[2]) is description]
    missed, untaken = changes(own, description)
    # Repairs wrap any array, and some kinds refuse some, so they are covered once for all.
    assert {path for path in missed if not path.startswith("repair.")} == set()
    assert {choice for choice in untaken if not choice[0].startswith("repair.")} == set()
    faults = {name for _, old, new in own for name in new.faults if name not in old.faults}
    assert faults == {*description.FAULT_SITES, *ANY_KIND}


@pytest.mark.parametrize("model", plugins.registered("hwsim.cells"))
def test_every_key_of_every_cell_has_a_case(model, pairs):
    description = plugins.registered("hwsim.cells")[model].load()
    own = [
        (key.removeprefix("cell."), old.cell, new.cell)
        for key, old, new in pairs
        if key.startswith("cell.") and type(old.cell) is type(new.cell) is description
    ]
    missed, untaken = changes(own, description)
    # `without` is a list of the stages that the model has, and it refuses the others.
    assert {stage for _, _, new in own for stage in new.without} == set(description.stages())
    assert missed == (set() if description.stages() else {"without"})
    assert {choice for choice in untaken if choice[0] != "without"} == set()


def test_every_key_of_a_fault_has_a_case(pairs):
    own = [
        (key.split(".", 2)[2], old.faults.get(name), new.faults[name])
        for key, old, new in pairs
        if key.startswith("faults.") and key.count(".") > 1 and (name := key.split(".")[1])
    ]
    # Age and wear each need a second key, so their cases change the whole table.
    tables = [(old.faults, new.faults) for key, old, new in pairs if key == "faults.flipped"]
    own += [("when", old["flipped"], new["flipped"]) for old, new in tables if "flipped" in old]
    assert changes(own, Fault) == (set(), set())


def test_every_key_of_a_repair_has_a_case(pairs):
    own = [
        (key.removeprefix("repair."), old.repair, new.repair)
        for key, old, new in pairs
        if key.startswith("repair.")
    ]
    assert changes(own, Repair) == (set(), set())
