import numpy as np
import pytest
from scipy.signal import lfilter

import hwsim
from hwsim.data import Dataset
from hwsim.network.unfolding import unfold
from hwsim.paradigms import FIRNetwork

X, TARGETS = np.split(np.random.default_rng(0).normal(size=(20, 3)), [2], axis=1)
WAVE = 50 + 20 * np.sin(0.3 * np.arange(300))


def small(**keys):
    """Wan's 2-2-2-1 network of order 2. An epoch is one update, by the whole gradient."""
    usual = {"hidden": (2, 2), "taps": 3, "epochs": 1, "learning_rate": 0.01, "rescale": False}
    return FIRNetwork(**usual | keys).fit(X, TARGETS)


def held(network):
    return [np.vstack([core.read()[0], core.read_bias()]) for core in network.cores_.values()]


def recall(layers):
    a = X
    for weights in layers:
        taps = weights[:-1].reshape(3, 2, -1)
        sums = [
            sum(lfilter(taps[:, i, j], 1, a[:, i]) for i in range(2)) for j in range(taps.shape[2])
        ]
        a = np.tanh(u := np.transpose(sums) + weights[-1])
    return u


def step(**keys):
    network = small()
    before = held(network)
    network.set_params(learning_rate=1.0, **keys).partial_fit(X, TARGETS)
    return np.concatenate([(b - a).ravel() for a, b in zip(before, held(network), strict=True)])


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_every_synapse_is_a_filter_from_zero_history():
    np.testing.assert_allclose(small().predict(X), recall(held(small())), atol=1e-14)


def test_temporal_backpropagation_follows_central_differences():
    layers, slope = held(small()), []
    for weights in layers:
        for place in np.ndindex(weights.shape):
            start, costs = weights[place], []
            for shift in (1e-5, -1e-5, 0):
                weights[place] = start + shift
                costs.append(np.square(recall(layers) - TARGETS).sum() / 2)
            slope.append((costs[1] - costs[0]) / 2e-5)
    assert distance(step(), slope) < 1e-7


def test_unfolding_in_time_gives_the_same_sum():
    assert distance(step(method="unfolding"), step()) < 1e-12


def test_blocks_with_their_history_add_up_to_the_whole_sequence():
    assert distance(3 * step(block=7), step()) < 1e-12


def test_30_weights_unfold_to_150():
    for graph, weights in ((small().graph_, 30), (unfold(small().graph_), 150)):
        cores = small().deploy("float64").cores_
        graph.run(cores, X[None, None])
        assert sum(core.events()["macs"] for core in cores.values()) == 20 * weights


def test_both_methods_learn_alike_on_chips_with_stuck_cells():
    faulty = hwsim.hardware(kind="analog", faults={"stuck_low": 0.3})
    both = [
        small(method=way, hardware=faulty, chips=2, bound=2.0) for way in ("temporal", "unfolding")
    ]
    np.testing.assert_allclose(both[0].predict(X), both[1].predict(X), atol=1e-10)


def test_its_defaults_predict_the_laser():
    task = FIRNetwork.task()
    task.fit(network := task.model({}))
    assert sum(len(weights.ravel()) for weights in held(network)) == 1105
    assert task.measure(network, ["nmse"])["nmse"].mean() <= 0.03


@pytest.mark.long
def test_the_textbook_recipe_predicts_the_laser():
    task = FIRNetwork.task()
    task.fit(network := task.model({"batch_size": 1, "learning_rate": 0.003, "epochs": 300}))
    print(f"NMSE {(nmse := task.measure(network, ['nmse'])['nmse'].mean()):.4f}")
    assert nmse <= 0.03


@pytest.mark.parametrize("preset", ["int8", "pcm", "free-space"])
def test_it_learns_on_the_chips(preset):
    network = FIRNetwork(hidden=6, taps=4, epochs=25, hardware=preset, chips=2).fit(WAVE)
    assert (network.score(WAVE) > 0.8).all()


def test_a_forecast_is_prediction_fed_back_on_each_chip():
    faulty = hwsim.hardware(kind="analog", faults={"stuck_low": 0.1})
    network = FIRNetwork(hidden=3, taps=(4, 1), epochs=20).fit(WAVE).deploy(faulty, chips=3)
    future = network.forecast(WAVE[:3], 3)
    for chip, series in enumerate(future):
        fed_back = network.predict(np.concatenate([WAVE[:3], series[:-1]]))
        np.testing.assert_allclose(fed_back[chip, 2:], series)


def test_it_learns_from_several_sequences_and_keeps_them_apart():
    inputs = [np.random.default_rng(n).normal(size=(n, 1)) for n in (5, 33, 70)]
    outputs = [lfilter([1, -2, 0.5], 1, x, axis=0) for x in inputs]
    network = FIRNetwork(hidden=(), taps=3, rescale=False, epochs=100).fit(inputs, outputs)
    np.testing.assert_allclose(network.weights()["output"].ravel(), [1, -2, 0.5], atol=1e-8)


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("own_test", [False, True])
def test_the_task_lines_each_output_up_with_its_target(labelled, own_test):
    def data(steps, test=None):
        x = np.sin(2.0 * np.arange(steps))[:, None]
        return Dataset("mine", x, 3 * x[:, 0] + 1 if labelled else None, test)

    task = FIRNetwork.task(data(300, data(200) if own_test else None))
    task.fit(network := task.model({"hidden": (), "taps": 2, "epochs": 200}))
    errors = task.measure(network, ["nmse"])["nmse"]
    assert errors[:, own_test:].mean() < 1e-3
    expected = 1 if labelled else 2 - 2 * np.cos(2.0)
    assert task.trivial("nmse") == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: small(taps=(3, 3)), "one length for each of the 3 layers"),
        (lambda: small(taps=200, method="unfolding"), "method: .* unfolded values"),
        (lambda: small(taps=10**8), "hidden, taps: .* limit"),
        (lambda: small(block=10**12), "block: .* less than or equal to 100000000"),
        (lambda: FIRNetwork(taps=9000, block=1).fit(np.arange(20_000.0)), "taps, block: .* limit"),
        (lambda: FIRNetwork().fit(X, TARGETS[1:]), r"\[20\] steps, but y has \[19\]"),
        (lambda: FIRNetwork().fit([1.0]), "at least two steps"),
        (lambda: small().score(X), "fitted with targets"),
        (lambda: small().forecast(X, 2), "fitted without y"),
        (lambda: FIRNetwork.task(Dataset("short", X[:5])), "short has 5 steps"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(hwsim.InputError, match=message):
        attempt()
