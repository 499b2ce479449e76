import numpy as np
import pytest

import hwsim
from hwsim.engines.settle import Visits
from hwsim.paradigms import Hopfield
from hwsim.paradigms.tasks.cleaning import corrupt


def stored(count, units=500, seed=0):
    return np.random.default_rng(seed).choice([-1.0, 1.0], (count, units))


def mean_overlap(network, patterns):
    answers = patterns[:20]
    return np.mean(network.predict(corrupt(answers, 0.1, np.random.default_rng(1))) * answers)


def test_weights_are_the_sum_of_outer_products_without_the_diagonal():
    patterns = stored(5, 12)
    expected = patterns.T @ patterns - 5 * np.eye(12)
    np.testing.assert_array_equal(Hopfield().fit(patterns).weights()["weights"], expected)


def test_no_single_unit_step_raises_the_energy():
    network = Hopfield().fit(stored(12, 40))
    weights, state = network.weights()["weights"], stored(6, 40, seed=2)[None]
    energies = []
    for unit in np.random.default_rng(0).integers(40, size=200):
        energies.append(-0.5 * (state @ weights * state).sum(axis=2))
        state = network.cores_["weights"].sweep(state, Visits(np.array([unit])))
    assert np.diff(energies, axis=0).max() <= 0
    assert (energies[-1] < energies[0]).all()


def test_a_cue_that_cycles_when_all_units_change_at_once_settles():
    network = Hopfield().fit([[1, -1]])
    weights, cue = network.weights()["weights"], np.ones(2)
    np.testing.assert_array_equal(np.sign(np.sign(cue @ weights) @ weights), cue)
    found = network.recall(cue)
    assert (found.outcome, found.state.prod()) == ("settled", -1)


def test_recall_holds_below_capacity_and_fails_above_it():
    assert mean_overlap(Hopfield().fit(stored(50)), stored(50)) >= 0.98
    assert mean_overlap(Hopfield().fit(stored(100)), stored(100)) <= 0.7


def test_at_the_published_capacity_few_stored_bits_are_unstable():
    patterns = stored(69)
    sums = Hopfield().fit(patterns).substrate_.layers["weights"].forward(patterns)
    assert 0.002 <= np.mean(sums * patterns < 0) <= 0.005


@pytest.mark.parametrize(("cut", "least"), [(0.5, 0.99), (0.8, 0.85)])
def test_cutting_pairs_of_weights_degrades_recall_gradually(cut, least):
    patterns = stored(25)
    network = Hopfield().fit(patterns)
    kept = np.triu(np.random.default_rng(3).random((500, 500)) >= cut)
    network.substrate_.layers["weights"].write(network.weights()["weights"] * (kept | kept.T))
    assert mean_overlap(network, patterns) >= least


def test_recall_says_when_it_ran_out_of_sweeps():
    network = Hopfield(max_sweeps=1).fit(patterns := stored(3, 60))
    cues = np.vstack([patterns[:1], corrupt(patterns[:1], 0.2, np.random.default_rng(0))])
    assert network.recall(cues).outcome.tolist() == ["settled", "unfinished"]


def test_patterns_that_are_not_bipolar_are_refused():
    with pytest.raises(hwsim.InputError, match=r"-1 or \+1, but row 1, column 0 is 0"):
        Hopfield().fit([[1, -1], [0, 1]])
