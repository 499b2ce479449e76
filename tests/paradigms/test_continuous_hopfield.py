from itertools import permutations

import numpy as np
import pytest

from hwsim import InputError
from hwsim.paradigms import ContinuousHopfield
from hwsim.paradigms.tasks.tours import Tour


@pytest.fixture(scope="module")
def tour(shared):
    file = shared / "data" / "cities10.csv"
    return Tour(np.loadtxt(file, delimiter=",", skiprows=1, usecols=(1, 2)))


def lengths(tour, inputs=750, **strengths):
    starts = tour.starts(100)
    net = ContinuousHopfield(dt=1e-5).wire(tour.weights(**strengths), inputs, starts[:1])
    found = tour.length(net.predict(starts))
    return found[np.isfinite(found)]


def test_most_starts_give_a_short_tour(tour):
    found = lengths(tour)
    assert len(found) >= 55
    assert found.mean() <= 3.2
    assert 2.6906 <= found.min() <= 2.8


def test_a_weaker_pull_of_distance_makes_every_run_valid(tour):
    assert len(lengths(tour, D=300)) == 100


def test_the_original_strengths_are_fragile(tour):
    assert 5 <= len(lengths(tour, inputs=15 * 200, C=200, own=0)) < 55


def test_the_energy_of_a_tour_grows_with_its_length():
    tour = Tour(np.random.default_rng(0).random((5, 2)))
    orders = np.array(list(permutations(range(5))))
    states = np.eye(5)[orders].swapaxes(1, 2).reshape(-1, 25)
    np.testing.assert_array_equal(tour.order(states), orders)
    energy = -0.5 * np.einsum("ki,ij,kj->k", states, tour.weights(), states)
    np.testing.assert_allclose(energy, 500 * tour.length(states) + 1250)
    assert np.isnan(tour.length(np.zeros(25)))


def test_the_default_step_finds_tours_where_a_step_of_a_hundredth_loses_some():
    tour = Tour(np.random.default_rng(0).random((10, 2)))
    weights, starts = tour.weights(D=250), tour.starts(10)
    found, coarse = (
        tour.length(ContinuousHopfield(dt=dt).wire(weights, 750, starts[0]).predict(starts))
        for dt in (None, 0.01)
    )
    assert (found < tour.distances.sum() / 9).all()
    assert np.isnan(coarse).any()


def test_stored_binary_patterns_are_recalled_from_noisy_cues():
    rng = np.random.default_rng(0)
    stored = rng.random((4, 64)) < 0.5
    net = ContinuousHopfield().fit(stored[:2]).partial_fit(stored[2:])
    found = net.recall(stored ^ (rng.random(stored.shape) < 0.1))
    np.testing.assert_allclose(found.state, stored, atol=1e-3)
    assert set(found.outcome) == {"settled"}
    weights, bias = net.weights()["weights"], net.cores_["weights"].read_bias()[0]
    np.testing.assert_allclose(bias, -weights.sum(axis=0) / 2, atol=1e-12)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ContinuousHopfield().wire([[0, 1], [2, 0]]), "must be symmetric"),
        (lambda: ContinuousHopfield().wire(np.eye(2), [1, 2, 3]), "inputs has the shape"),
        (lambda: ContinuousHopfield().fit([1, -1]), "0 or 1"),
        (lambda: ContinuousHopfield().fit([1, 0]).predict([2, 0]), "between 0 and 1"),
        (lambda: Tour(np.zeros((500, 2))), "3 to 40 cities"),
    ],
)
def test_input_outside_the_domain_is_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
