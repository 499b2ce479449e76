import numpy as np
import pytest

from hwsim.paradigms import CauchyMachine, CauchySearch


@pytest.mark.parametrize(("ratio", "chance"), [(1, 0.75), (-10, 0.0317)])
def test_a_unit_turns_on_with_the_cauchy_probability(ratio, chance):
    machine = CauchyMachine(temperature=2.0, sweeps=1).design([[0]], bias=[2.0 * ratio])
    runs = 200_000
    state, _ = machine._anneal(np.zeros((1, runs, 1)), np.random.default_rng(0))
    assert np.mean(state > 0) == pytest.approx(chance, abs=4 * np.sqrt(chance / runs))


def test_annealing_finds_the_ground_state_more_often_than_greedy_descent():
    def found(**settings):
        shares = []
        for seed in range(20):
            task = CauchyMachine.task(seed=seed)
            task.fit(machine := CauchyMachine(random_state=seed, **settings))
            shares.append(task.measure(machine, ["ground_state"])["ground_state"][0, :30])
        return np.mean(shares)

    assert found() >= found(temperature=1e-12, sweeps=1) + 0.1


def test_the_continuous_search_escapes_local_minima():
    search = CauchySearch(potential=lambda x: 10 * (1 - np.cos(2 * np.pi * x[..., 0])))
    ends = search.fit([[-2]]).predict(np.full((1000, 1), 8.0))
    assert np.mean(np.abs(ends) < 0.5) >= 0.8


def test_the_continuous_search_takes_its_energy_from_the_array():
    search = CauchySearch(potential=lambda x: -6 * x[..., 0], steps=500).fit([[-2]])
    ends = search.deploy("pcm", chips=3).predict(np.zeros((20, 1))).mean(axis=(1, 2))
    np.testing.assert_allclose(ends, 3, atol=1)
    assert len(set(ends)) == 3
