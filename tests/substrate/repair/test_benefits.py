"""Each repair beats no repair, on the same chips, in the case that it is meant for."""

from itertools import permutations

import numpy as np
import pytest
from scipy.stats import wilcoxon

import hwsim
from hwsim.faults import locate
from hwsim.paradigms import BackpropagationClassifier, Hopfield

CHIPS = 24
STUCK = {"stuck_high": 0.02}
W = np.random.default_rng(0).uniform(-1, 1, (24, 16))


@pytest.fixture(scope="module")
def digits():
    data = hwsim.data.load("digits")
    order = np.random.default_rng(0).permutation(len(data.X))
    return [(data.X[part] / 16, data.y[part]) for part in (order[:700], order[700:1100])]


def network(**parameters):
    return BackpropagationClassifier(hidden=(24,), epochs=20, **parameters)


@pytest.fixture(scope="module")
def net(digits):
    return network().fit(*digits[0])


def beats(better, worse):
    return np.mean(better - worse) > 0.01 and wilcoxon(better, worse).pvalue < 1e-3


@pytest.mark.parametrize(
    ("preset", "faults", "repair"),
    [
        ("reram", {"dead_row": 0.1}, {"spare_rows": 12}),
        ("reram", {"dead_column": 0.1}, {"spare_columns": 6}),
        ("free-space", {"dead_detector": 0.05}, {"spare_columns": 6}),
        ("mesh", {"dead_detector": 0.1}, {"spare_columns": 6}),
        ("int8", {"dead_neuron": 0.1}, {"spare_columns": 6}),
        ("pcm", STUCK, {"permute": "both"}),
        ("int8", {"stuck_high": 0.03}, {"permute": "both"}),
        ("pcm", STUCK, {"compensate": True}),
        ("free-space", STUCK, {"compensate": True}),
        ("pcm", {"dead_column": 0.08}, {"triple": "arrays"}),
        ("int8", {"accumulator_flipped": {"rate": 0.003, "when": "read"}}, {"triple": "arrays"}),
        ("int8", {"flipped": 0.02}, {"triple": "weight-bits"}),
        ("float32", {"flipped": 3e-4}, {"secded": True}),
        ("float32", {"flipped": 2e-3}, {"clip": 1.2, "clip_to": "zero"}),
    ],
    ids=str,
)
def test_the_repair_raises_the_accuracy(preset, faults, repair, net, digits):
    plain, repaired = (
        net.deploy(hwsim.hardware(preset, faults=faults, repair=keys), CHIPS).score(*digits[1])
        for keys in ({}, repair)
    )
    assert beats(repaired, plain)


def test_clipping_tames_wrong_exponents_where_no_threshold_function_saturates(digits):
    net = network(activation="relu").fit(*digits[0])
    faulty = hwsim.hardware("float32", faults={"flipped": 1e-3})
    plain, clipped = (
        net.deploy(hwsim.hardware(faulty, repair=keys), 60).score(*digits[1])
        for keys in ({}, {"clip": 1.0})
    )
    assert beats(clipped, plain)


def test_training_with_faults_helps_because_it_draws_them(digits):
    faulty = hwsim.hardware(kind="analog", faults={"stuck_high": 0.03, "dead_row": 0.1})
    plain, blind, aware = (
        network(aware_of=design).fit(*digits[0]).deploy(faulty, 100).score(*digits[1])
        for design in (None, hwsim.hardware(kind="analog"), faulty)
    )
    assert beats(aware, plain)
    assert beats(aware, blind)


@pytest.mark.parametrize("repair", [{}, {"spare_rows": 1, "permute": "columns"}], ids=str)
def test_retraining_on_the_faulty_chip_wins_accuracy_back(repair, net, digits):
    design = hwsim.hardware(kind="analog", faults={"stuck_high": 0.05}, repair=repair)
    before, chips = net.deploy(design, 12), net.deploy(design, 12, headroom=1.25)
    chips.partial_fit(*digits[0]).partial_fit(*digits[0])
    assert beats(chips.score(*digits[1]), before.score(*digits[1]))
    for name, core in chips.cores_.items():
        assert (locate(core, "stuck_high") == locate(before.cores_[name], "stuck_high")).all()


def test_a_memory_that_learns_on_the_chips_recalls_better_with_spare_neurons():
    patterns = np.random.default_rng(0).choice([-1.0, 1.0], (3, 40))

    def recalled(repair):
        design = hwsim.hardware("reram", faults={"dead_neuron": 0.08}, repair=repair)
        memory = Hopfield(hardware=design, chips=16).fit(patterns)
        return (memory.predict(patterns) == patterns).mean(axis=(1, 2))

    assert beats(recalled({"spare_columns": 8}), recalled({}))


@pytest.mark.parametrize("repair", [{"triple": "arrays"}, {"spare_columns": 1}], ids=str)
@pytest.mark.parametrize("fault", ["dead_neuron", "saturated_neuron"])
def test_a_repaired_neuron_competes_as_a_sound_one(fault, repair, tmp_path):
    (file := tmp_path / "map.csv").write_text("chip,column\n0,0\n1,2\n")
    plain, repaired = (
        hwsim.hardware("float32", faults={fault: {"file": file}}, repair=keys).build(2)
        for keys in ({}, repair)
    )
    assert (plain.array(np.eye(3)).winner(np.eye(3)) != [0, 1, 2]).any(axis=1).all()
    assert (repaired.array(np.eye(3)).winner(np.eye(3)) == [0, 1, 2]).all()


def test_permutation_finds_the_best_order_of_all():
    weights = W[:5, :6] / abs(W[:5, :6]).max()
    design = hwsim.hardware(kind="analog", faults={"stuck_low": 0.15, "stuck_high": 0.15})

    def damage(design, order):
        held = design.build(10).array(weights[list(order)]).read()
        return np.square(held - weights[list(order)]).sum(axis=(1, 2))

    best = np.min([damage(design, order) for order in permutations(range(5))], axis=0)
    found = damage(hwsim.hardware(design, repair={"permute": "rows"}), range(5))
    np.testing.assert_allclose(found, best, rtol=1e-6)


@pytest.mark.parametrize("scale", ["array", "column"])
def test_a_partner_restores_every_weight_that_it_can_reach(scale):
    design = hwsim.hardware(kind="analog", scale=scale, faults=STUCK, repair={"compensate": True})
    array = design.build(8).array(W)
    plus, minus = locate(array, "stuck_high").swapaxes(0, 1)
    for weights in (W, -W):
        array.write(weights)
        wanted = np.where(plus, weights.clip(min=0), weights)
        wanted = np.where(minus, wanted.clip(max=0), wanted)
        np.testing.assert_allclose(array.read(), wanted, atol=1e-6)


def test_the_test_is_noisy_and_more_reads_find_more_faults_for_more_energy():
    def tested(**test):
        repair = {"permute": "rows", "test": test}
        design = hwsim.hardware(kind="analog", output_noise=0.4, faults=STUCK, repair=repair)
        chips = design.build(8)
        return (array := chips.array(W)).events(), chips.cost().programming.energy.mean(), array

    (few, cheap, array), (many, dear, _) = tested(reads=1), tested(reads=64)
    known, free, _ = tested(knowledge="perfect")
    faulty = locate(array, "stuck_high").any(axis=1).sum(axis=(1, 2))
    assert few["weights_found_faulty"].sum() < faulty.sum() / 2
    assert (many["weights_found_faulty"] == faulty).all()
    assert (known["weights_found_faulty"] == faulty).all()
    assert (many["test_reads"] == 3 * 64 * 24).all()
    assert not known["test_reads"].any()
    assert free < cheap < dear


@pytest.mark.parametrize("knowledge", ["measured", "perfect"])
def test_the_test_cannot_see_faults_that_wear_has_yet_to_bring(knowledge):
    def found(by_writes):
        faults = {"stuck_high": {"count": 5, "when": "wear", "by_writes": by_writes}}
        repair = {"compensate": True, "test": {"knowledge": knowledge}}
        design = hwsim.hardware(kind="analog", faults=faults, repair=repair)
        return design.build().array(np.ones((8, 8))).events()["weights_found_faulty"]

    assert found(1) == 5
    assert found(2) == 0


def test_a_test_that_cannot_see_one_weight_is_refused():
    design = hwsim.hardware(
        kind="analog", adc={"bits": 4, "range": 100.0}, repair={"spare_rows": 1}
    )
    with pytest.raises(hwsim.InputError, match='knowledge = "perfect"'):
        design.build().array(W)


def test_overheads_are_counted_and_priced():
    def used(preset, **repair):
        chips = hwsim.hardware(preset, repair=repair).build()
        (array := chips.array(W)).forward(np.ones((10, 24)))
        return array.events(), chips.cost()

    (plain, one), (triple, three) = used("pcm"), used("pcm", triple="arrays")
    assert (triple["forward_reads"], triple["extra_reads"], triple["votes"]) == (10, 20, 160)
    assert (triple["extra_weights"], triple["conversions"]) == (
        2 * W.size,
        3 * plain["conversions"],
    )
    assert 3 < three.area / one.area < 3.3
    assert 3 < three.energy / one.energy < 3.3
    assert 1 < three.latency / one.latency < 1.2
    spares, cost = used("pcm", spare_rows=2, spare_columns=3)
    assert cost.components["spares"].area == pytest.approx((26 * 19 / W.size - 1) * one.area)
    assert (spares["extra_weights"], spares["extra_reads"]) == (26 * 19 - W.size, 0)
    coded, cost = used("int8", secded=True)
    assert (coded["check_bits"], coded["decoded_words"]) == (5 * W.size, 10 * W.size)
    areas = {e.component: a for e, a in cost.amounts.items() if e.quantity == "area"}
    assert areas["check bits"] == pytest.approx(5 / 8 * areas["weight memory"])


@pytest.mark.parametrize(("clip_to", "wanted"), [("limit", [1, 6, -6]), ("zero", [1, 0, 0])])
def test_clipping_limits_sums_and_passes_on_a_broken_input(clip_to, wanted):
    design = hwsim.hardware("float32", repair={"clip": 2, "clip_to": clip_to})
    array = design.build().array([[1.0]])
    array.calibrate([[3.0]], [[3.0]])
    for read in (array.forward, array.backward):
        np.testing.assert_array_equal(read([[1.0], [50.0], [-50.0]])[:, 0], wanted)
    assert np.isnan(array.core.forward(np.full((1, 1, 1), np.nan))).all()
    assert array.events()["limited_sums"] == 4
