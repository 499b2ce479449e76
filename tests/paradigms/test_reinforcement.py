import numpy as np
import pytest
from scipy.integrate import solve_ivp

import hwsim
from hwsim.data import Dataset
from hwsim.paradigms import AdaptiveHeuristicCritic, AssociativeRewardPenalty
from hwsim.paradigms.environments import Bandit, CartPole


def better_action_chances(seeds, **settings):
    units = (AssociativeRewardPenalty(random_state=seed, **settings) for seed in range(seeds))
    return np.abs([unit.fit(Bandit()).probability([[1, 0], [1, 1]]) - [1, 0] for unit in units])


@pytest.mark.long
def test_reward_penalty_reaches_the_probabilities_of_its_theory():
    first, second = better_action_chances(30).mean(axis=0)
    assert first == pytest.approx(0.98, abs=0.02)
    assert second == pytest.approx(0.87, abs=0.06)


@pytest.mark.long
def test_without_a_penalty_some_runs_lock_onto_the_worse_action():
    assert better_action_chances(30, penalty=0).min() < 0.05


def test_reward_penalty_prefers_the_better_action_in_both_contexts():
    assert better_action_chances(3, trials=2000).mean(axis=0).min() > 0.7


def balanced(seeds, **settings):
    critics = (AdaptiveHeuristicCritic(random_state=seed, **settings) for seed in range(seeds))
    return sum(critic.fit(CartPole()).history().max() == critic.goal for critic in critics)


@pytest.mark.long
def test_the_critic_balances_the_pole_for_10000_steps_and_the_actor_alone_does_not():
    assert balanced(10) >= 6
    assert balanced(10, critic_rate=0) == 0


def test_the_critic_learns_to_keep_the_pole_up():
    assert balanced(3, goal=300) == 3


def test_the_plant_follows_lagranges_equations():
    def motion(time, state):
        _, speed, angle, spin = state
        sin, cos = np.sin(angle), np.cos(angle)
        mass = [[1.1, 0.05 * cos], [0.05 * cos, 0.1 / 3]]
        push, turn = np.linalg.solve(mass, [10 + 0.05 * spin**2 * sin, 0.05 * 9.8 * sin])
        return speed, push, spin, turn

    world, start = CartPole(), np.array([0.1, -0.3, 0.15, 0.8])
    world.STEP_S = 1e-4
    state = start[None, None]
    for _ in range(1000):
        state = world.step(state, np.ones((1, 1)), None).state
    exact = solve_ivp(motion, (0, 0.1), start, rtol=1e-9).y[:, -1]
    np.testing.assert_allclose(state[0, 0], exact, atol=2e-4)


def test_every_box_can_be_seen():
    states = np.random.default_rng(0).uniform(-1, 1, (1, 20_000, 4)) * [2.4, 1.5, 0.2, 2.6]
    seen = CartPole().observe(states)[0]
    assert (seen.sum(axis=1) == 1).all()
    assert seen.any(axis=0).all()


@pytest.mark.parametrize("paradigm", [AssociativeRewardPenalty, AdaptiveHeuristicCritic])
def test_a_table_of_two_classes_serves_as_the_task(paradigm):
    rows = np.random.default_rng(0).normal(size=(300, 4))
    task = paradigm.task(Dataset("mine", rows, np.where(rows[:, 0] > rows[:, 1], "yes", "no")))
    task.fit(model := task.model({}))
    assert task.measure(model, ["better_action"])["better_action"].mean() > 0.8


def test_rewards_outside_the_rules_domain_are_refused():
    with pytest.raises(hwsim.InputError, match="rewards from 0 to 1, but got -1"):
        AssociativeRewardPenalty().fit(CartPole())


def test_a_table_is_not_an_environment():
    with pytest.raises(hwsim.InputError, match="learns from an Environment"):
        AssociativeRewardPenalty().fit(np.eye(2))
