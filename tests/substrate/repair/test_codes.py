from itertools import combinations

import numpy as np
import pytest
from scipy.stats import binom

import hwsim
from hwsim.substrate.repair.codes import Hsiao
from hwsim.substrate.repair.voting import median


def within_binomial_bounds(struck, p):
    low, high = binom.interval(1 - 1e-5, struck.size, p)
    return low <= np.count_nonzero(struck) <= high


@pytest.mark.parametrize(("width", "checks"), [(4, 4), (8, 5), (11, 5), (16, 6), (32, 7), (64, 8)])
def test_secded_corrects_every_single_error_and_detects_every_double_one(width, checks):
    code = Hsiao(width)
    assert code.widths == (checks,)  # the textbook's (8,4), (13,8), (22,16), (39,32) and (72,64)
    data = np.random.default_rng(0).integers(0, 2**width, 64, np.uint64)
    data = np.arange(2**width, dtype=np.uint64) if width <= 11 else data
    (stored,) = code.encode(data)
    for errors in range(3):
        for bits in combinations(range(width + checks), errors):
            wrong, wrong_checks = np.array(divmod(sum(1 << b for b in bits), 2**width)[::-1], "u8")
            found = code.decode(data ^ wrong, [stored ^ wrong_checks])
            assert (found.corrected == (errors == 1)).all()
            assert (found.uncorrectable == (errors == 2)).all()
            assert (found.data == (data ^ wrong if errors == 2 else data)).all()


@pytest.mark.parametrize("preset", ["int4", "int8", "float16", "bfloat16", "float32", "float64"])
def test_an_array_corrects_each_bit_of_a_weight_and_flags_each_pair(preset, tmp_path, engine):
    sound = hwsim.hardware(preset).build().array([[-0.7, 1.0]])
    width = sound.sites()["weight_bit"][-1]
    patterns = [*combinations(range(width), 1), *combinations(range(width), 2)]
    lines = [f"{chip},0,0,{bit}" for chip, bits in enumerate(patterns) for bit in bits]
    (file := tmp_path / "map.csv").write_text("\n".join(["chip,row,column,bit", *lines]))
    repair = {"secded": True, "uncorrectable": "zero"}
    design = hwsim.hardware(preset, faults={"flipped": {"file": file}}, repair=repair)
    array = design.build(len(patterns), engine=getattr(engine, "name", engine)).array([[-0.7, 1.0]])
    sums, single = array.forward([1.0])[:, 0, 0], np.arange(len(patterns)) < width
    np.testing.assert_array_equal(sums, np.where(single, sound.forward([1.0])[0], 0))
    np.testing.assert_array_equal(array.events()["corrected_words"], single)
    np.testing.assert_array_equal(array.events()["uncorrectable_words"], ~single)


@pytest.mark.parametrize("when", ["manufacture", "read"])
def test_check_bits_fail_as_often_as_data_bits(when):
    p, weights = 0.004, np.random.default_rng(0).uniform(-1, 1, (100, 100))
    faults = {"flipped": {"rate": p, "when": when}}
    array = hwsim.hardware("int8", faults=faults, repair={"secded": True}).build(20).array(weights)
    array.forward(np.ones(100))
    counts = {name: n.sum() for name, n in array.events().items()}
    assert counts["decoded_words"] == 200_000
    for name, errors in (("corrected_words", 1), ("uncorrectable_words", 2)):
        low, high = binom.interval(1 - 1e-4, 200_000, binom.pmf(errors, 13, p))
        assert low <= counts[name] <= high


def test_a_code_corrects_the_faults_that_arrive_with_age_and_lets_float_weights_learn():
    faults = {"stuck_high": {"count": 1, "bits": 30, "when": "age", "by_age": "1 day"}}
    arrays = []
    for keys in ({}, {"faults": faults, "repair": {"secded": True}}, {"faults": faults}):
        chips = hwsim.hardware("float32", **keys).build(3)
        arrays.append(array := chips.array(np.full((4, 4), 0.5)))
        chips.advance("2 days")
        array.update(np.ones(4), np.ones(4), 0.1)
    np.testing.assert_array_equal(arrays[1].read(), arrays[0].read())
    assert arrays[2].read().max() > 1e30


@pytest.mark.parametrize("p", [0.02, 0.1, 0.3, 0.6])
def test_triple_redundancy_fails_with_probability_3p2_minus_2p3(p):
    law = 3 * p**2 - 2 * p**3

    def array(given, fault, triple):
        design = hwsim.hardware(given, faults={fault: p}, repair={"triple": triple})
        return design.build(200).array(np.ones((1, 100)), bound=127)

    lines = array({"kind": "analog"}, "dead_column", "arrays").forward([1.0]) < 0.5
    neurons = array("float32", "dead_neuron", "arrays").forward([1.0], "logistic") == 0
    codes = array("int8", "flipped", "weight-bits").read().astype(np.int8) ^ 1
    for wrong in (lines, neurons, np.unpackbits(codes.view(np.uint8))):
        assert within_binomial_bounds(wrong, law)
        assert not within_binomial_bounds(wrong, p)


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf, 7.0])
def test_two_sums_outvote_any_third(odd):
    sums = np.where(np.eye(3), odd, 2.0)
    np.testing.assert_array_equal(median(*sums), [2.0] * 3)
