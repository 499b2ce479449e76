import numpy as np
import pytest

from hwsim import InputError
from hwsim.paradigms import BrainStateInABox
from hwsim.paradigms.tasks.cleaning import corrupt

RNG = np.random.default_rng(0)
STORED = RNG.choice([-1.0, 1.0], (8, 64))
ANSWERS = np.tile(STORED, (10, 1))
CUES = 0.3 * corrupt(ANSWERS, 6 / 64, RNG)


@pytest.fixture(scope="module")
def box():
    return BrainStateInABox(max_steps=30).fit(STORED)


def test_the_patterns_become_eigenvectors(box):
    np.testing.assert_allclose(STORED @ box.weights()["weights"], STORED, atol=1e-4)


def test_weak_noisy_cues_reach_their_corner(box):
    found = box.recall(CUES)
    assert ((found.state == ANSWERS).all(axis=1) & (found.outcome == "settled")).mean() >= 0.95


def test_the_energy_never_rises(box):
    path = box.trajectory(CUES, 30)
    energy = -0.5 * ((path @ box.weights()["weights"]) * path).sum(axis=2)
    assert np.diff(energy).max() < 1e-9
    np.testing.assert_array_equal(path[:, 0], CUES)


def test_a_cue_outside_the_box_is_refused(box):
    with pytest.raises(InputError, match="between -1 and 1"):
        box.predict(2 * STORED)
