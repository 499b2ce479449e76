import numpy as np
import pytest

from hwsim import InputError
from hwsim.network.shortfall import UpdatesCutShortWarning
from hwsim.paradigms import LearningMatrix


def sparse(pairs):
    ones = np.broadcast_to(np.arange(256) < 8, (2, pairs, 256))
    return 1.0 * np.random.default_rng(0).permuted(ones, axis=2)


@pytest.mark.parametrize(("pairs", "least", "most"), [(500, 0, 0.5), (1000, 5, 256)])
def test_no_stored_one_is_missed_and_false_ones_grow_with_load(pairs, least, most):
    keys, values = sparse(pairs)
    errors = LearningMatrix().fit(keys, values).predict(keys) - values
    assert errors.min() == 0
    assert least < errors.sum(axis=1).mean() < most


@pytest.mark.parametrize("preset", ["float64", "int8"])
def test_the_share_of_closed_switches_is_willshaws(preset):
    keys, values = sparse(500)
    memory = LearningMatrix(hardware=preset).partial_fit(keys[:250], values[:250])
    weights = memory.partial_fit(keys[250:], values[250:]).weights()["weights"]
    assert set(np.unique(weights)) == {0, 1}
    assert weights.mean() == pytest.approx(0.386, abs=0.005)


def test_the_winner_forgives_a_stray_bit_and_the_threshold_does_not():
    keys, cues = [[1, 1, 1, 0, 0], [0, 0, 1, 1, 1]], [[0, 1, 1, 1, 1], [0, 0, 0, 0, 0]]
    assert not LearningMatrix().fit(keys, np.eye(2)).predict(cues).any()
    winners = LearningMatrix(readout="winner").fit(keys, np.eye(2)).predict(cues)
    assert winners.tolist() == [[0, 1], [0, 0]]


def test_input_outside_the_domain_is_refused():
    with pytest.raises(InputError, match="0 or 1, but row 0, column 1 is -1"):
        LearningMatrix().fit([1, -1])
    with pytest.raises(InputError, match="saturates at 1"):
        LearningMatrix(bound=2).fit([1, 0])


def test_it_warns_when_a_pulse_train_is_too_short_to_close_a_switch():
    with pytest.warns(UpdatesCutShortWarning, match="'weights' were cut short"):
        short = LearningMatrix(hardware={"kind": "analog", "pulses": {}}).fit([1, 0])
    assert short.weights()["weights"][0, 0] == pytest.approx(31 * 0.001)


@pytest.mark.filterwarnings("error")
def test_a_register_fires_all_the_pulses_that_close_a_switch():
    hardware = {"kind": "analog", "pulses": {"rule": "mixed-precision"}}
    assert LearningMatrix(hardware=hardware).fit([1, 0]).predict([1, 0]).tolist() == [1, 0]
