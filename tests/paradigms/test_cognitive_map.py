import numpy as np
import pytest

from hwsim import InputError
from hwsim.paradigms import FuzzyCognitiveMap

MAP = np.array([[0, 1, 0, 0], [0, 0, 1, 0], [0, -1, 0, 1], [0, 0, 0, 0]])


@pytest.mark.parametrize(("preset", "threshold"), [("float64", 0), ("int8", 0), ("pcm", 0.5)])
def test_a_negative_loop_gives_a_limit_cycle(preset, threshold):
    net = FuzzyCognitiveMap(threshold=threshold).wire(MAP).deploy(preset)
    path = net.trajectory([1, 0, 0, 0], 8, clamped=[0])
    assert ["".join(f"{c:.0f}" for c in row) for row in path[1:]] == [
        *["1100", "1110", "1011", "1001"] * 2
    ]
    assert net.recall([1, 0, 0, 0], clamped=[0]).outcome == "cycled"


def test_each_cue_may_have_its_own_clamps():
    clamped = np.array([[0, 0, 0, 0], [0, 1, 0, 0]], bool)
    found = FuzzyCognitiveMap().wire(MAP).recall([[0, 1, 0, 0]] * 2, clamped)
    assert found.state.tolist() == [[0, 0, 0, 0], [0, 1, 1, 1]]
    assert set(found.outcome) == {"settled"}


@pytest.mark.parametrize("changes", [1, 4, 15])
def test_joint_changes_build_a_weight_geometrically(changes):
    on = np.arange(changes + 1).repeat(2) % 2
    history = np.column_stack([on, on, 1 - on, 0 * on])
    weights = FuzzyCognitiveMap().fit(history).weights()["weights"]
    np.testing.assert_allclose(weights[0], (1 - 0.9**changes) * np.array([0, 1, -1, 0]))
    assert not weights[3].any()


def test_only_the_rows_of_concepts_that_changed_learn():
    net = FuzzyCognitiveMap().wire(MAP).partial_fit([[0, 0, 0, 0], [0, 1, 0, 0]])
    np.testing.assert_allclose(net.weights()["weights"], MAP * [[1], [0.9], [1], [1]])


def test_experts_are_averaged_by_their_credibility():
    weights = FuzzyCognitiveMap().wire([MAP, MAP.T], [3, 1]).weights()["weights"]
    np.testing.assert_allclose(weights, 0.75 * MAP + 0.25 * MAP.T)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda net: net.wire(2 * MAP), "between -1 and 1"),
        (lambda net: net.wire(np.eye(3)), "cannot cause itself"),
        (lambda net: net.wire([MAP, MAP], [1]), "credibility must be 2 numbers"),
        (lambda net: net.fit([0, 1]), "at least 2 rows"),
        (lambda net: net.wire(MAP).predict([1, 0, 0, 0], [4]), "indices from 0 to 3"),
        (lambda net: net.wire(MAP).predict([1, 0, 0, 0], [1, 0, 0, 0]), "distinct indices"),
    ],
)
def test_input_outside_the_domain_is_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call(FuzzyCognitiveMap())
