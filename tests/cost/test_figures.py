"""Figures worked out by hand, and what each setting does to them."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import hwsim
from hwsim.cost import Settings, library
from hwsim.cost.library import Word
from hwsim.network.layers import Convolution
from hwsim.network.windows import Windows
from hwsim.paradigms import BackpropagationClassifier
from hwsim.substrate.keys import keys

ROOT = Path(__file__).parents[2]
AT_45 = Settings.of(node="45 nm")
NO_LEAKS = {"logic.leakage": 0}


def close(value, rel=1e-6):
    return pytest.approx(value, rel=rel, abs=0)


def read(preset, shape=(32, 16), vectors=10, **changes):
    chips = hwsim.hardware(preset, **changes).build(engine="numpy")
    array = chips.array(np.ones(shape))
    array.calibrate(x := np.ones((vectors, shape[0])))
    array.forward(x)
    return chips


def test_circuits_match_their_sources():
    assert library.adc(AT_45, 8) == close((0.70e-12, 2085e-12), 0.01)
    assert library.multiplier(AT_45, Word(8), Word(8)).energy == close(0.2e-12, 0.05)
    assert library.multiplier(AT_45, Word(32, 24), Word(32, 24)).energy == close(3.7e-12)
    assert library.sram(AT_45, 8 * 32768, 32).energy == close(10e-12)
    assert library.adc(Settings.of({"converters.model": "walden"}), 6).energy == close(64 * 15e-15)


def test_a_float_layer_is_its_products_sums_and_fetches():
    cost = read("float32").cost(AT_45, **NO_LEAKS)
    assert cost.components["arithmetic"].energy == close(5120 * (3.7 + 0.9 + 64 * 0.003) * 1e-12)
    assert cost.components["weight memory"].energy == close(5120 * 5e-12)
    assert cost.latency == close(10 * 2e-9)


def test_a_crossbar_spends_ohms_law_and_its_conversions():
    cost = read("reram", tile=[8, 16]).cost(NO_LEAKS)
    assert cost.components["cells"].energy == close(10 * 0.2**2 * 10e-9 * 512 * (40 + 1) * 1e-6)
    assert cost.components["adc"].energy == close(10 * 4 * 16 * 0.701e-12, 1e-3)
    assert cost.latency == close(10 * (10 + 8 * (0.640 + 0.00653 * 8)) * 1e-9)


def test_light_costs_its_power_over_the_wall_plug_efficiency():
    cost = read("free-space", photons_per_mac="none", power="1 uW").cost()
    assert cost.components["light"].energy == close(10 * 32 * 1e-6 * 1e-6 / 0.2)


def test_a_rate_charges_heaters_and_refresh_between_inferences():
    rings = read("microring").cost(rate="1 kHz", inferences=10).per_inference()
    assert rings.components["rings"].energy == close(512 * 5.2e-3 * 1e-3)
    quick, slow = (
        read("capacitor", cell={"refresh": period}).cost(NO_LEAKS, 10, rate=1).components["refresh"]
        for period in (1e-4, 1e-3)
    )
    assert quick.energy == close(10 * slow.energy)
    assert slow.energy > 10 * 1024 * 1e-12 / 1e-3  # C V² for each cell in each period


def test_a_rate_that_cannot_be_reached_saves_nothing():
    chips = read("mesh")
    assert chips.cost(rate=1e12, inferences=10).energy == close(chips.cost().energy)


def test_too_few_tiles_are_programmed_again_for_each_batch():
    chips = read("reram", tile=[8, 16])
    whole, turns, batched = (
        chips.cost(NO_LEAKS, parallelism=table)
        for table in ({}, {"tiles": 1}, {"tiles": 1, "batch": 5})
    )
    reloading = turns.components["reloading"]
    assert reloading.energy == close(10 * whole.programming.energy, 0.05)
    assert reloading.latency == close(10 * 32 * 100e-9)
    assert batched.components["reloading"].energy == close(reloading.energy / 5)
    assert turns.components["adc"][1:] == close(np.multiply(whole.components["adc"][1:], [4, 0.25]))


def test_weights_that_do_not_fit_come_from_dram():
    cost = read("int8").cost(parallelism={"weight_memory": "128 byte"})
    assert cost.components["reloading"].energy == close(10 * (512 - 128) * 8 * 20e-12)


def test_the_windows_of_a_convolution_share_one_fetch():
    chips = hwsim.hardware("int8").build()
    core = chips.array(np.ones((64, 8)), name="conv").core
    layer = Convolution("conv", ("x",), 8, Windows((2,), (1,), (1,), (0,), (0,)))
    layer.forward({"conv": core}, np.ones((1, 3, 32, 11)))
    assert core.events()["forward_reads"] == 30
    fetched = chips.cost(AT_45, **NO_LEAKS).components["weight memory"].energy
    assert fetched == close(3 * 512 * 8 * 5e-12 / 32)


def test_programming_is_apart_and_ageing_is_not_work():
    chips = hwsim.hardware("pcm").build()
    array = chips.array(np.ones((8, 4)))
    assert (chips.cost().energy, chips.cost().latency) == (0, 0)
    array.forward(np.ones(8))
    before = chips.cost()
    chips.advance("1 year")
    array.write(np.ones((8, 4)))
    after = chips.cost().since(before)
    assert after.energy == 0
    assert after.programming.energy > 64 * 10e-12


def test_a_network_costs_the_same_in_blocks():
    X = np.random.default_rng(0).normal(size=(30, 5))
    net = BackpropagationClassifier(hidden=(4,), epochs=2).fit(X, X[:, 0] > 0)
    whole, cut = (net.deploy("pulsed", chips=5, memory=memory) for memory in (1e9, 5000))
    for deployed in (whole, cut):
        deployed.predict(X)
    assert list(cut.cost().layers) == ["hidden1", "output"]
    np.testing.assert_allclose(cut.cost().energy, whole.cost().energy)
    assert cut.cost().energy.shape == (5,)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"nod": 1e-8}, "Did you mean 'node'"),
        ({"node": "28 pJ"}, "node: wrong unit"),
        ({"node": 28}, "node"),
        ({"optics.laser_area": "1 mm"}, "optics.laser_area: wrong unit"),
        ({"rate": "1 kHz"}, "inferences"),
        ({"inferences": 0}, "positive"),
        ({"converters.step_energy": "1 fJ"}, "step_energy does nothing"),
        ({"settings": "cheap"}, "table"),
    ],
)
def test_bad_settings_are_named(given, message):
    with pytest.raises(hwsim.InputError, match=message):
        read("int8").cost(**given)


def test_every_constant_has_a_source_or_is_assumed():
    tables = ("logic.", "converters.", "crossbar.", "optics.")
    constants = [key for key in keys(Settings) if key.path.startswith(tables)]
    assert len(constants) > 60
    assert [k.path for k in constants if "Source:" not in k.text and "Assumed" not in k.text] == []


def test_every_key_changes_some_cost():
    names = ["float32", "float16", "int8", "pcm", "pulsed", "capacitor", "mesh", "microring"]
    designs = [read(name, (16, 32)) for name in [*names, "holographic", "free-space"]]
    designs.append(read("free-space", mask="micromirror"))
    for kind in ("analog", "mesh"):
        designs.append(hwsim.hardware(kind=kind, tile=[2, 2]).build())
        designs[-1].array(np.ones((4, 4))).forward(np.ones(4))
    designs[4].layers["array0"].update(np.ones(16), -np.ones(32), 0.1)
    designs[1].layers["array0"].forward(np.ones(16), "tanh")
    base = {"parallelism.weight_memory": 256}

    def figures(table):
        for chips in designs:
            cost = chips.cost(table, 10)
            yield cost.energy, cost.latency, cost.area, cost.programming

    given = {"converters.model": "walden", "parallelism.pipelined": True, "parallelism.tiles": 1}
    usual = list(figures(base))
    for key in keys(Settings):
        if not key.path.startswith("error") and key.path != "converters.step_energy":
            default = key.default
            other = (
                default + 1
                if type(default) is int
                else 0.5 * default
                if type(default) is float
                else 0
            )
            changed = figures(base | {key.path: given.get(key.path, other or 1e-3)})
            assert any(a != b for a, b in zip(changed, usual, strict=True)), key.path


def test_isaac_is_rebuilt_within_5_percent_and_the_manual_has_todays_table():
    script = runpy.run_path(str(ROOT / "benchmarks/validation/cost_chips.py"))
    assert [row.ratio for row in script["isaac"]()] == pytest.approx([1] * 5, rel=0.05)
    assert script["table"]() in (ROOT / "docs/validation.md").read_text(encoding="utf-8")
