import numpy as np
import pytest

import hwsim
from hwsim.paradigms import FuzzyAssociativeMemory as FAM

A, B = [0.3, 0.4, 0.8, 1], [0.8, 0.4, 0.5]
KEYS, VALUES = [[1, 0.5, 0], [0, 0.5, 1]], [[1, 0.2], [0.2, 1]]


def test_koskos_example_recalls_both_ways():
    rule = FAM().fit(A, B)
    assert rule.predict(A).tolist() == B
    assert rule.recall_backward(B).state.tolist() == [0.3, 0.4, 0.8, 0.8]


def test_recall_is_exact_just_when_the_key_is_as_tall_as_the_value():
    pairs = np.random.default_rng(0).random((40, 2, 3))
    exact = [np.array_equal(FAM().fit(a, b).predict(a), b) for a, b in pairs]
    assert exact == [a.max() >= b.max() for a, b in pairs]
    assert 10 < sum(exact) < 30


def test_a_bank_adds_its_rules_and_one_matrix_takes_their_largest():
    bank, merged = (FAM(combine=how).fit(KEYS, VALUES) for how in ("sum", "max"))
    np.testing.assert_allclose(bank.predict(KEYS[0]), [1.2, 0.7])
    np.testing.assert_allclose(merged.predict(KEYS[0]), [1, 0.5])
    assert bank.centroid(KEYS[0], [0, 10]) == pytest.approx(7 / 1.9)
    assert np.isnan(bank.centroid([0, 0, 0], [0, 10]))


@pytest.mark.parametrize("combine", ["sum", "max"])
@pytest.mark.parametrize("preset", ["float64", "int8"])
def test_rules_can_be_added_after_saving(combine, preset, tmp_path):
    FAM(combine=combine, hardware=preset).partial_fit(KEYS[0], VALUES[0]).save(tmp_path / "rules")
    grown = hwsim.load(tmp_path / "rules").partial_fit(KEYS[1], VALUES[1])
    whole = FAM(combine=combine, hardware=preset).fit(KEYS, VALUES)
    np.testing.assert_equal(grown.weights(), whole.weights())


def test_memberships_outside_zero_to_one_are_refused():
    with pytest.raises(hwsim.InputError, match=r"between 0 and 1, but row 0, column 1 is 1\.5"):
        FAM().fit([0, 1.5], B)
    with pytest.raises(hwsim.InputError, match="the cues to be between 0 and 1"):
        FAM().fit(A, B).recall_backward([0, -0.1, 0])
