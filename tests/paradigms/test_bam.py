import numpy as np
import pytest

from hwsim import InputError
from hwsim.paradigms import BAM, AdaptiveBAM
from hwsim.paradigms.foundations import adaptive_bam
from hwsim.paradigms.stability import check_stability
from hwsim.paradigms.tasks.cleaning import corrupt


def test_koskos_two_pairs_are_fixed_points():
    keys = 2 * np.array([[1, 0, 1, 0, 1, 0], [1, 1, 1, 0, 0, 0]]) - 1
    values = 2 * np.array([[1, 1, 0, 0], [1, 0, 1, 0]]) - 1
    memory = BAM().fit(keys, values)
    weights = memory.weights()["weights"]
    assert weights[0].tolist() == [2, 0, 0, -2]
    np.testing.assert_array_equal(memory.predict(keys), values)
    np.testing.assert_array_equal(memory.recall_backward(values).state, keys)
    energy = memory._energy(weights, np.hstack([keys, values])[None], None)
    assert energy.tolist() == [[-24, -24]]


def test_the_energy_never_rises_whatever_the_weights():
    rng = np.random.default_rng(0)
    memory = BAM().fit(np.ones(30), np.ones(20))
    memory.cores_["weights"].write(rng.normal(size=(1, 30, 20)))
    cues = rng.choice([-1, 1], (50, 30))
    assert check_stability(memory, cues).energy_rise == 0
    found = memory.recall(cues)
    assert set(found.outcome) == {"settled"}
    assert found.steps.max() > 3


@pytest.mark.parametrize(("pairs", "least", "most"), [(8, 0.95, 1), (30, 0, 0.2)])
def test_recall_is_exact_only_below_capacity(pairs, least, most):
    exact = []
    for rng in map(np.random.default_rng, range(20)):
        keys, values = rng.choice([-1.0, 1.0], (2, pairs, 100))
        exact += list((BAM().fit(keys, values).predict(corrupt(keys, 0.1, rng)) == values).all(1))
    assert least <= np.mean(exact) <= most


def test_a_memory_of_pairs_needs_values_to_go_on():
    with pytest.raises(InputError, match="y is missing"):
        BAM().fit([1, -1, 1], [1, 1]).partial_fit([1, 1, 1])


def test_adaptive_weights_and_activities_descend_together_to_hebbs_product():
    rng = np.random.default_rng(0)
    i, j = rng.choice([-1.0, 1.0], 8), rng.choice([-1.0, 1.0], 6)
    net = AdaptiveBAM(learning_rate=1, dt=0.01, spread=1, steps=1, epochs=1).fit(i, j)
    assert net.weights()["weights"].std() > 0.7
    energy = []
    for state in net.set_params(steps=3000)._present(np.concatenate([i, j])[None, None]):
        x, y, weights = state[0, 0, :8], state[0, 0, 8:], net.cores_["weights"].read()[0]
        energy.append(adaptive_bam(x, y, weights, (i, j)))
    assert np.diff(energy).max() < 1e-9
    np.testing.assert_allclose(weights, np.outer(np.tanh(x), np.tanh(y)), atol=1e-6)


def test_without_their_decay_adaptive_weights_grow_without_bound():
    def largest(steps):
        net = AdaptiveBAM(learning_rate=1, decay=0, spread=1, dt=0.01, steps=steps, epochs=1)
        return np.abs(net.fit([1, -1, 1], [1, -1]).weights()["weights"]).max()

    assert largest(3000) - largest(1000) == pytest.approx(20, rel=0.01)


@pytest.mark.parametrize("units", [32, 200])
def test_slow_adaptive_weights_hold_several_pairs_both_ways(units):
    rng = np.random.default_rng(0)
    keys, values = rng.choice([-1.0, 1.0], (2, 3, units))
    net = AdaptiveBAM().fit(keys, values)
    np.testing.assert_array_equal(np.sign(net.predict(corrupt(keys, 0.1, rng))), values)
    np.testing.assert_array_equal(np.sign(net.recall_backward(values).state), keys)
