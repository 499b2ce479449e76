import numpy as np
import pytest

import hwsim
from hwsim.data import Dataset
from hwsim.paradigms import AvalancheMatchedFilter


def frames(seed):
    return np.random.default_rng(seed).choice([-1.0, 1.0], (10, 64))


@pytest.mark.parametrize("seed", range(5))
def test_a_chain_knows_its_sequence_slowed_or_noisy_but_not_reversed(seed):
    own = frames(seed)
    flips = np.random.default_rng(seed).permuted(np.tile(np.arange(64) < 6, (10, 1)), axis=1)
    cues = [own, own.repeat(2, axis=0), np.where(flips, -own, own), own[::-1], frames(seed + 9)]
    scores = AvalancheMatchedFilter().fit(own).scores(cues)[:, 0]
    assert (scores[:3] >= 0.9).all()
    assert (scores[3:] <= 0.1).all()


def test_a_unit_rises_at_once_and_fades_slowly():
    outputs = AvalancheMatchedFilter().fit([[1, 0]]).predict([[0, 0], [3, 4], [0, 1], [0, 1]])
    np.testing.assert_allclose(outputs[:, 0], [0, 0.4, 0.36, 0.324])


@pytest.mark.parametrize(("rate", "share"), [(None, 0.5), (0.1, 0.1)])
def test_a_later_sequence_is_stretched_to_its_chain_and_blended_in(rate, share):
    first, second, other = frames(0), frames(1), frames(2)[:4]
    net = AvalancheMatchedFilter(learning_rate=rate).fit([first, other], ["a", "b"])
    net.partial_fit(second.repeat(3, axis=0), ["a"])
    expected = np.vstack([first + share * (second - first), other]) / 8
    np.testing.assert_allclose(net.weights()["frames"].T, expected, atol=1e-15)


def test_a_sequence_that_no_chain_knows_has_no_label():
    net = AvalancheMatchedFilter().fit([frames(0), frames(1)], ["a", "b"])
    assert net.classify([frames(1), frames(2), frames(0)]).tolist() == ["b", None, "a"]


def test_labels_that_do_not_fit_are_refused():
    with pytest.raises(hwsim.InputError, match="a label for each of 2 sequences"):
        AvalancheMatchedFilter().fit([frames(0), frames(1)], ["a"])
    with pytest.raises(hwsim.InputError, match="have no chain"):
        AvalancheMatchedFilter().fit(frames(0), ["a"]).partial_fit(frames(1), ["b"])


def test_the_task_takes_runs_of_labelled_frames():
    x = np.random.default_rng(0).standard_normal((15, 40))
    task = AvalancheMatchedFilter.task(Dataset("words", x, np.repeat(list("bac"), [4, 5, 6])))
    task.fit(model := task.model({}))
    assert np.diff(model.ends_).tolist() == [5, 4, 6]
    assert task.measure(model, ["accuracy"])["accuracy"].mean() == 1
    assert task.trivial("accuracy") == pytest.approx(1 / 3)
