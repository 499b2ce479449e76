"""Each key belongs to an effect or is structural, and without its effects hardware is float."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import hwsim
from hwsim import plugins
from hwsim.analog import Analog
from hwsim.substrate import effects
from hwsim.substrate.catalogue import presets
from hwsim.substrate.keys import keys

EVERY_KEY = runpy.run_path(str(Path(__file__).with_name("test_every_key.py")))
CASES, designs = EVERY_KEY["CASES"], EVERY_KEY["designs"]
LAYERS = ["layer"]
EXACT = {"kind": "fixed", "input": "ap_fixed<8,3>", "weight": "ap_fixed<8,3>"}


def unclaimed(*variants):
    """The keys of one kind that none of these designs puts in an effect or calls structural."""
    first, cell = variants[0], getattr(variants[0], "cell", None)
    paths = {key.path for key in keys(type(first))} - {"cell", "faults"}
    claimed = set(first.STRUCTURAL)
    if cell is not None:
        paths |= {key.path for key in keys(type(cell), "cell.")} - {"cell.without"}
        claimed |= {f"cell.{key}" for key in cell.STRUCTURAL}
    for design in variants:
        claimed |= {key for one in design.effects().values() for key in (*one.off, *one.tuning)}
    return {p for p in paths if not any(f"{p}.".startswith(f"{key}.") for key in claimed)}


@pytest.mark.parametrize("kind", plugins.registered("hwsim.hardware"))
def test_each_key_of_a_kind_belongs_to_an_effect_or_is_structural(kind):
    more = [hwsim.hardware(EXACT)] if kind == "fixed" else []
    assert unclaimed(hwsim.hardware(kind=kind), *more) == set()


def test_each_key_of_a_cell_belongs_to_an_effect_or_is_structural(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = {}
    for case in CASES:  # each writes its own files, over those of the last
        for design in designs(case):
            if hasattr(design, "cell"):
                found[design.cell.registered_name()] = hwsim.hardware(design, pulses=None)
    assert found.keys() >= plugins.registered("hwsim.cells").keys()
    for design in found.values():
        assert unclaimed(design) == set()


def test_a_new_key_without_an_effect_is_noticed():
    class Humming(Analog):
        hum: float = 0.0

    assert unclaimed(Humming()) == {"hum"}


def test_a_stage_that_a_cell_lacks_cannot_be_left_out():
    with pytest.raises(hwsim.InputError, match="no stage 'drift'"):
        hwsim.hardware(kind="analog", cell={"without": ["drift"]})


def errors(design, signed=True):
    """The errors of a year-old array on inputs larger than it was calibrated on."""
    rng = np.random.default_rng(1)
    low = -1 if signed else 0
    weights, bias, x = (rng.uniform(low, 1, shape) for shape in [(20, 6), 6, (20, 20)])
    chips = design.build(chips=2, engine="numpy")
    array = chips.array(weights, bias=bias, name="layer")
    array.calibrate(0.7 * x)
    chips.advance("1 year")
    exact = x @ weights + bias
    return np.abs(array.forward(x) - exact) / np.abs(exact).max()


def check_switches(design, signed=True):
    needs = effects.present(design, LAYERS)
    assert errors(effects.without(design, lambda _: needs, LAYERS), signed).max() < 2e-5
    for name, needed in needs.items():
        dependents = {other for other in needs if name in needs[other]}
        for off in (needs.keys() - needed - {name}, dependents | {name}):
            changed = effects.without(design, lambda _, off=off: off, LAYERS)
            assert effects.present(changed, LAYERS).keys() == needs.keys() - off


@pytest.mark.parametrize("preset", presets())
def test_a_preset_without_its_effects_is_float_and_with_them_is_itself(preset):
    design = hwsim.hardware(preset)
    check_switches(design)
    assert np.array_equal(errors(effects.without(design, lambda _: (), LAYERS)), errors(design))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["key"])
def test_any_key_s_design_without_its_effects_is_float(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check_switches(designs(case)[1], case.get("signed", True))


@pytest.mark.parametrize("preset", ["pcm", "reram", "int4", "mesh", "free-space", "microring"])
def test_each_effect_of_a_preset_changes_its_reads(preset):
    """Some do so only among others: a mask's contrast cancels, but it takes signal from noise."""
    design = hwsim.hardware(preset)
    needs = effects.present(design, LAYERS)
    for name in needs:
        dependents = {other for other in needs if name in needs[other]}
        on, off = (
            errors(effects.without(design, lambda _, gone=gone: gone, LAYERS))
            for gone in (dependents, dependents | {name})
        )
        assert not np.allclose(on, off, rtol=0, atol=1e-9), name


@pytest.mark.parametrize(
    ("keys", "key", "expected"),
    [
        ({"preset": "int8"}, "weight_bits", True),
        ({"preset": "int8"}, "bits", True),
        ({"preset": "pcm"}, "adc.bits", True),
        ({"preset": "free-space"}, "photons_per_mac", True),
        ({"preset": "pcm"}, "output_noise", False),
        ({"preset": "pcm"}, "weight_slicing.bits", False),
        ({"preset": "int8", "accumulator_bits": 16}, "accumulator_bits", True),
        ({"preset": "int8", "accumulator_bits": 16}, "weight_bits", False),
        ({"preset": "int8", "accumulator_bits": 16}, "bits", False),
        ({"preset": "int8", "faults": {"flipped": 0.01}}, "weight_bits", False),
    ],
)
def test_more_bits_are_better_unless_another_effect_hangs_on_them(keys, key, expected):
    assert effects.is_precision(hwsim.hardware(keys), key) == expected
