import numpy as np
import pytest

import hwsim
from hwsim.data import Dataset
from hwsim.paradigms import DriveReinforcement


def pulse(size, begin, end=14):
    return size * ((np.arange(30) >= begin) & (np.arange(30) < end))


BELL = pulse(0.2, 10)


def conditioned(food, trials=100):
    return DriveReinforcement(epochs=trials).fit(BELL, food)


@pytest.mark.parametrize(
    ("interval", "response"), [(1, 0.85), (2, 0.75), (3, 0.5), (0, 0), (-2, 0)]
)
def test_the_response_depends_on_how_soon_the_reward_follows(interval, response):
    found = conditioned(pulse(0.5, 10 + interval)).predict(BELL).max()
    assert found == pytest.approx(response, abs=0.01 if response else 1e-12)


def test_the_response_dies_out_without_the_reward():
    net = conditioned(pulse(0.5, 11))
    net.partial_fit([BELL[:, None]] * 100, [np.zeros((30, 1))] * 100)
    assert net.predict(BELL).max() < 0.02
    assert (net.weights()["weights"][:, 0] * [1, -1] >= 0.1 - 1e-12).all()


def test_several_units_learn_as_each_would_alone():
    foods = np.column_stack([pulse(0.5, 11), pulse(0.3, 12)])
    together = DriveReinforcement(epochs=10).fit(BELL, foods).weights()["weights"]
    alone = [conditioned(food, 10).weights()["weights"] for food in foods.T]
    np.testing.assert_allclose(together, np.hstack(alone))


def test_a_stimulus_that_already_foretells_the_reward_blocks_a_new_one():
    food, both = pulse(0.5, 11), np.column_stack([BELL, BELL])
    naive = DriveReinforcement(epochs=50).fit(both, food)
    primed = DriveReinforcement(epochs=50).fit(both * [1, 0], food)
    primed.partial_fit([both] * 50, [food[:, None]] * 50)
    assert primed.predict(both * [0, 1]).max() < 0.02
    assert naive.predict(both * [0, 1]).max() > 0.4


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (BELL, None, "needs y"),
        (BELL, BELL[:20], "30 steps in X, but 20 in y"),
        (-BELL, BELL, "at least 0, but row 10"),
    ],
)
def test_trials_that_do_not_fit_are_refused(x, y, cause):
    with pytest.raises(hwsim.InputError, match=cause):
        DriveReinforcement().fit(x, y)


def test_the_task_scores_the_response_to_a_users_stimuli():
    x = np.tile(np.column_stack([BELL, pulse(0.2, 20, 24)]), (60, 1))
    task = DriveReinforcement.task(Dataset("pavlov", x, np.tile(pulse(0.5, 11), 60)))
    task.fit(model := task.model({}))
    assert task.measure(model, ["anticipation"])["anticipation"].mean() == pytest.approx(0.85, 0.01)
