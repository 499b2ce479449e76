import numpy as np
import pytest

from hwsim import InputError
from hwsim.paradigms import TemporalAssociativeMemory
from hwsim.paradigms.tasks.cleaning import corrupt

FRAMES = np.random.default_rng(0).choice([-1.0, 1.0], (8, 100))


def test_the_third_lap_is_exact_and_in_order():
    exact = 0
    for rng in map(np.random.default_rng, range(100)):
        frames = rng.choice([-1.0, 1.0], (8, 100))
        cue = corrupt(frames[:1], 0.1, rng)[0]
        played = TemporalAssociativeMemory().fit(frames).replay(cue, 24)
        exact += np.array_equal(played[16:], np.roll(frames, -1, axis=0))
    assert exact >= 90


@pytest.mark.parametrize("preset", ["float64", "int8", "pcm"])
def test_the_transposed_weights_play_it_backward(preset):
    memory = TemporalAssociativeMemory().fit(FRAMES[:5]).deploy(preset)
    np.testing.assert_array_equal(memory.replay(FRAMES[0], 5, backward=True), FRAMES[4::-1])


def test_recall_reports_a_cycle():
    assert TemporalAssociativeMemory().fit(FRAMES).recall(FRAMES[0]).outcome == "cycled"
    short = TemporalAssociativeMemory(max_steps=5).fit(FRAMES)
    assert short.recall(FRAMES[0]).outcome == "unfinished"


def test_open_sequences_are_not_linked_to_each_other_or_to_their_start():
    memory = TemporalAssociativeMemory(cyclic=False).fit([FRAMES[:3], FRAMES[3:]])
    linked = np.array([0, 1, 3, 4, 5, 6])
    expected = FRAMES[linked].T @ FRAMES[linked + 1]
    np.testing.assert_array_equal(memory.weights()["weights"], expected)
    np.testing.assert_array_equal(memory.predict(FRAMES[3:7]), FRAMES[4:])


@pytest.mark.parametrize(("frames", "cause"), [(FRAMES[:1], "2 frames"), (FRAMES > 0, "-1 or")])
def test_input_outside_the_domain_is_refused(frames, cause):
    with pytest.raises(InputError, match=cause):
        TemporalAssociativeMemory().fit(frames)
