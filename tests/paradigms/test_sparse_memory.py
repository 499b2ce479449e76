import numpy as np
import pytest

import hwsim
from hwsim import InputError
from hwsim.paradigms import SparseDistributedMemory
from hwsim.paradigms.tasks.cleaning import corrupt

WORDS = np.random.default_rng(1).choice([-1.0, 1.0], (100, 256))


@pytest.fixture(scope="module")
def memory():
    return SparseDistributedMemory(engine="numpy").fit(WORDS)


def test_words_go_to_the_locations_within_the_radius(memory):
    held = memory.weights()
    near = np.array([(word[:, None] != held["addresses"]).sum(axis=0) <= 109 for word in WORDS])
    assert memory.radius_ == 109
    assert near.sum(axis=1).mean() == pytest.approx(51, abs=3)
    np.testing.assert_array_equal(held["counters"], near.T @ WORDS)


@pytest.mark.parametrize(
    ("flipped", "least", "most"), [(20, 0.95, 1), (50, 0.5, 1), (70, 0, 0.5), (100, 0, 0.1)]
)
def test_recall_fails_beyond_the_critical_distance(memory, flipped, least, most):
    cues = corrupt(WORDS, flipped / 256, np.random.default_rng(2))
    assert least <= (memory.predict(cues) == WORDS).all(axis=1).mean() <= most


def test_other_values_are_recalled_in_one_pass():
    keys, values = WORDS[:10], WORDS[10:20]
    found = SparseDistributedMemory(locations=2000).fit(keys, values).recall(keys)
    np.testing.assert_array_equal(found.state, values)
    assert set(found.steps) == {1}


def test_addresses_are_not_the_words_of_a_task_with_the_same_seed():
    task = SparseDistributedMemory.task(seed=0)
    task.fit(memory := task.model({"locations": 96}))
    assert np.abs(memory.weights()["addresses"] @ task.patterns.T).max() < 60


@pytest.mark.parametrize(("radius", "cause"), [(256, "every location"), (90, "be lost")])
def test_a_radius_that_selects_everything_or_nothing_is_refused(radius, cause):
    with pytest.raises(InputError, match=cause):
        SparseDistributedMemory(radius=radius).fit(WORDS)


def test_int4_beats_float_only_because_it_rounds_weak_votes_to_ties():
    task = SparseDistributedMemory.task(seed=0)
    task.fit(memory := task.model({"engine": "numpy"}))
    unrounded = hwsim.hardware("int4", layers={"counters": {"output_bits": 16}})
    plain, rounded, exact = (
        task.measure(net, ["overlap"])["overlap"].mean()
        for net in (memory, memory.deploy("int4"), memory.deploy(unrounded))
    )
    assert rounded > plain + 0.02
    assert exact == pytest.approx(plain, abs=0.01)
