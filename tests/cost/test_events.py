"""Every event that any core counts is priced, or declared free."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hwsim
from hwsim.cost import Part, Settings, Unpriced
from hwsim.cost.parts import FREE
from hwsim.substrate import periphery, presets
from hwsim.substrate.wrapper import Wrapper

ROOT = Path(__file__).parents[2]
DESIGNS = [
    *({"preset": name} for name in presets()),
    *({"kind": kind} for kind in ("fixed", "analog", "free-space", "mesh", "microring")),
    {"kind": "holographic", "rewrite": "changed"},
    {"preset": "int8", "activation": {"unit": "table"}, "update": {"guard_bits": 0}},
    {"kind": "fixed", "input": "ap_fixed<8,3>", "weight": "ap_fixed<8,3>"},
    {"preset": "pcm", "verify": {"tolerance": 0.02}, "mapping": "offset", "reference": "column"},
    {"preset": "reram", "input_slicing": True, "weight_slicing": {"slices": 2, "bits": 3}},
    {"preset": "pulsed", "pulses.rule": "tiki-taka"},
    {"preset": "pulsed", "pulses.rule": "mixed-precision"},
    {"preset": "free-space", "mask": "micromirror", "levels": 8, "encoding": "bias"},
    {"preset": "mesh", "photons_per_mac": "none", "power": "1 mW"},
    {"preset": "pcm", "bias": "array", "tile": [2, 3], "faults": {"stuck_low": 0.1}},
]


def worked(design, chips=4):
    """Chips that have done everything that an array can, with chips = batch = inputs."""
    rng = np.random.default_rng(0)
    made = hwsim.hardware(design).build(chips, engine="numpy")
    weights, x = rng.uniform(-1, 1, (4, 4)), rng.uniform(-1, 1, (4, 4))
    array = made.array(weights, bound=2, bias=x[0])
    core, signal = array.core, x[None]
    array.calibrate(x, x)
    array.forward(x, "tanh")
    array.backward(x)
    array.update(x, x, 0.1, decay=0.01)
    made.advance("1 hour")
    array.write(weights)
    core.column(signal, 1)
    core.maxmin(np.abs(signal))
    core.count("shared_reads", 1)
    periphery.winner(core, core.hold(signal))
    periphery.RandomSource(core, rng).uniform(3)
    return made


@pytest.fixture(scope="module")
def everything():
    return [worked(design) for design in DESIGNS]


@pytest.mark.parametrize("settings", [{}, {"parallelism": {"tiles": 1, "weight_memory": 8}}])
def test_all_hardware_prices_all_that_it_does(everything, settings):
    for chips in everything:
        cost = chips.cost(settings)
        for figure in (cost.energy, cost.latency, cost.area, *cost.programming[:2]):
            assert figure.shape == (4,)
            assert (np.isfinite(figure) & (figure > 0)).all(), chips
        for split in (cost.layers, cost.components):
            whole = np.sum(list(split.values()), axis=0)
            np.testing.assert_allclose(whole, [cost.energy, cost.latency, cost.area])
        assert cost.table()["energy_j"].sum() == pytest.approx(cost.energy.mean(), 1e-9, 0)


def test_those_designs_reach_every_event_in_the_source(everything):
    counting = re.compile(
        r'(?:\.count|\.count_cells|\._note|\._add)\(\s*"(\w+)",|events\["(\w+)"\] = '
    )
    files = [*ROOT.glob("hwsim/**/*.py"), *ROOT.glob("paradigms/**/*.py")]
    # A repair brings parts of its own, and its tests price them.
    texts = (file.read_text(encoding="utf-8") for file in files if "repair" not in file.parts)
    named = {"".join(found) for text in texts for found in counting.findall(text)}
    reached = {event for chips in everything for event in chips.events()["array0"]}
    assert len(named) > 25
    assert named - reached - FREE == {"reference_writes"}  # which becomes part of cell_writes


def test_an_event_without_a_price_is_refused():
    chips = hwsim.hardware("int8").build()
    chips.array(np.eye(2)).core.count("teleports", 1)
    with pytest.raises(Unpriced, match="teleports"):
        chips.cost()


def test_a_chip_costs_the_same_in_any_population(everything):
    for design, chips in list(zip(DESIGNS, everything, strict=True))[-8:]:
        many, alone = chips.cost(), worked(design, range(2, 3)).cost()
        assert alone.energy[0] == pytest.approx(many.energy[2], rel=1e-6, abs=0)
        assert alone.programming.energy[0] == pytest.approx(many.programming.energy[2], 1e-6, 0)


def test_a_wrapper_adds_its_copies_and_circuits_but_no_latency_for_copies():
    chips = hwsim.hardware("int8").build()
    first, copy = (chips.array(np.eye(3)).core for _ in range(2))

    class Voted(Wrapper):
        def added_cores(self):
            return [copy]

        def added_parts(self, settings):
            return [Part("voters", {"votes": 2.0}, {"votes": 3.0}, area=5.0)]

    voted = Voted(first)
    for core in (voted, copy):
        core.forward(np.ones((1, 7, 3)))
    voted.count("votes", 10)
    plain, whole = (
        np.sum([item[2:5] for item in core.bill(Settings()) if not item.programming], axis=0)
        for core in (first, Wrapper(voted))
    )
    np.testing.assert_allclose(whole - [20, 30, 5], plain * [2, 1, 2], rtol=1e-3)


def test_the_package_can_be_imported_first():
    subprocess.run([sys.executable, "-c", "import hwsim.cost"], check=True, timeout=120)
