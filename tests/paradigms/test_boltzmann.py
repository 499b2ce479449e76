import numpy as np
import pytest

import hwsim
from hwsim.paradigms import BoltzmannMachine


def every_state(units):
    return (np.arange(2**units)[:, None] >> np.arange(units) & 1) * 2.0 - 1


def boltzmann(weights, bias):
    states = every_state(len(weights))
    chances = np.exp(0.5 * (states @ weights * states).sum(axis=1) + states @ bias)
    return states, chances / chances.sum()


def test_states_follow_the_enumerated_boltzmann_distribution():
    upper = np.triu(np.random.default_rng(0).normal(0, 0.375, (5, 5)), 1)
    machine = BoltzmannMachine(samples=500).design(upper + upper.T)
    codes = (machine.sample(100).reshape(-1, 5) > 0) @ 2 ** np.arange(5)
    seen = np.bincount(codes, minlength=32) / 50_000
    assert np.abs(seen - boltzmann(upper + upper.T, np.zeros(5))[1]).sum() / 2 < 0.03


def test_each_cue_keeps_its_own_clamped_units():
    machine = BoltzmannMachine().design([[0, 5], [5, 0]])
    recalled = machine.predict([[1, 0], [0, -1], [1, -1]])
    assert recalled.tolist() == [[1, 1], [-1, -1], [1, -1]]


def test_learning_matches_the_statistics_of_the_patterns():
    patterns = np.array(
        [[1, 1, 1]] * 3
        + [[-1, -1, 1]] * 2
        + [[1, -1, -1]] * 2
        + [[-1, 1, 1], [1, 1, -1], [-1, -1, -1]]
    )
    machine = BoltzmannMachine(cycles=200, anneals=10, rate=0.05).fit(patterns)
    states, chances = boltzmann(
        machine.weights()["weights"], machine.substrate_.layers["weights"].bias
    )
    np.testing.assert_allclose(states.T * chances @ states, patterns.T @ patterns / 10, atol=0.08)
    np.testing.assert_allclose(chances @ states, patterns.mean(axis=0), atol=0.08)


@pytest.mark.long
def test_the_4_2_4_encoder_is_learned():
    one_hot = 2 * np.eye(4) - 1
    links = np.ones((10, 10), bool)
    links[:4, 4:8] = links[4:8, :4] = False

    def learned(seed):
        machine = BoltzmannMachine(
            hidden=2, connections=links, cycles=2000, clamp_noise=(0.15, 0.05), random_state=seed
        ).fit(np.hstack([one_hot, one_hot]))
        array = machine.substrate_.layers["weights"]
        states, chances = boltzmann(array.read(), array.bias)
        given = (states[:, None, :4] == one_hot).all(axis=2)
        return ((given.T * chances @ (states[:, 4:8] > 0)).argmax(axis=1) == range(4)).all()

    assert sum(map(learned, range(10))) >= 5


def test_designed_weights_must_be_symmetric():
    with pytest.raises(hwsim.InputError, match="symmetric"):
        BoltzmannMachine().design([[0, 1], [2, 0]])
