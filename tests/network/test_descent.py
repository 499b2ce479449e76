"""The learning rule's options, hardware-aware training, and retraining on a deployed chip."""

import numpy as np
import pytest
from scipy import stats
from sklearn.neural_network import MLPClassifier

import hwsim
from hwsim.data import load
from hwsim.network.aware import FreshChips
from hwsim.paradigms import BackpropagationClassifier as Network
from hwsim.paradigms import FIRNetwork

DIGITS = load("digits")
TRAIN, TEST = ((DIGITS.X[rows] / 16, DIGITS.y[rows]) for rows in (slice(1200), slice(1200, None)))
FEW = TRAIN[0][:64], TRAIN[1][:64]
FAULTY = hwsim.hardware("pcm", faults={"stuck_low": 0.05, "stuck_high": 0.02})


@pytest.fixture(scope="module")
def offline():
    return Network().fit(*TRAIN)


def weights(network):
    return np.concatenate([values.ravel() for values in network.weights().values()])


@pytest.mark.parametrize(("momentum", "decay"), [(0.0, 0.0), (0.8, 0.0), (0.0, 0.05)])
def test_its_steps_are_those_of_scikit_learn(momentum, decay):
    rule = {"batch_size": 64, "momentum": momentum}
    ours = Network(learning_rate=1e-300, epochs=1, weight_decay=decay, **rule).fit(*FEW)
    theirs = MLPClassifier(
        32, "tanh", solver="sgd", alpha=64 * decay, learning_rate_init=0.3, **rule
    ).set_params(nesterovs_momentum=False)
    theirs.partial_fit(*FEW, classes=range(10))
    del theirs._optimizer  # which holds the momentum of that first step
    theirs.coefs_ = list(ours.weights().values())
    theirs.intercepts_ = [core.read_bias()[0] for core in ours.cores_.values()]
    ours.set_params(learning_rate=0.3)
    for _ in range(4):
        ours.partial_fit(*FEW), theirs.partial_fit(*FEW)
    np.testing.assert_allclose(ours.predict_proba(TEST[0]), theirs.predict_proba(TEST[0]), 1e-9)


@pytest.mark.parametrize(
    "change",
    [
        {"epochs": 3},
        {"batch_size": 7},
        {"learning_rate": 0.1},
        {"anneal": False},
        {"aware_of": "int4"},
        {"aware_epochs": 2},
        {"aware_age": "1 day"},
        {"aware_clip": None},
        {"random_state": 1},
    ],
    ids=str,
)
def test_each_setting_changes_what_is_learned(change):
    usual = {"epochs": 2, "aware_of": "pcm", "engine": "numpy"}
    first, again, changed = (Network(**usual | keys).fit(*FEW) for keys in ({}, {}, change))
    np.testing.assert_array_equal(weights(first), weights(again))
    assert not np.allclose(weights(first), weights(changed))


@pytest.mark.parametrize("preset", ["bfloat16", "int4", "pcm", "free-space", "microring"])
def test_aware_training_runs_dense_and_fir_layers_on_any_kind(preset):
    wave = np.sin(np.arange(80.0))
    for make, data in ((Network, FEW), (FIRNetwork, [wave])):
        aware, control = (make(epochs=2, aware_of=name).fit(*data) for name in (preset, "float64"))
        assert 0 < np.abs(weights(aware) - weights(control)).max() < 1


def test_aware_training_never_reads_a_chip_twice_nor_shrinks_sparse_weights():
    core = hwsim.hardware("float64").build().array(np.eye(20), name="a").core
    scales = {"a": hwsim.network.placement.Scales()}
    design, rng = hwsim.hardware(kind="analog", faults={"stuck_high": 0.1}), np.random.default_rng()
    fresh = FreshChips({"a": core}, design, "numpy", 0.0, 2.0, lambda: scales, rng)
    assert len({fresh()["a"].read().tobytes() for _ in range(10)}) == 10
    np.testing.assert_array_equal(core.read()[0], np.eye(20))


@pytest.mark.long
def test_aware_training_beats_offline_training_by_more_than_the_intervals():
    def right(**keys):
        """(training seeds, chips, test rows)."""
        networks = (Network(random_state=seed, **keys).fit(*TRAIN) for seed in range(3))
        deployed = (network.deploy(FAULTY, chips=100).advance("1 day") for network in networks)
        return np.array([network.predict(TEST[0]) == TEST[1] for network in deployed])

    aware = right(aware_of=FAULTY, aware_age="1 day")
    # The control is trained as long and clipped alike, so only the chips make the difference.
    for other in (right(), right(aware_of="float64")):
        gain = aware.astype(float) - other
        margins = [
            stats.t.ppf(0.975, n - 1) * stats.sem(np.moveaxis(gain, axis, 0).reshape(n, -1).mean(1))
            for axis, n in enumerate(gain.shape)
        ]
        print(f"{other.mean():.3f} -> {aware.mean():.3f}, intervals {np.round(margins, 4)}")
        assert gain.mean() > np.linalg.norm(margins)


def test_retraining_with_the_chip_in_the_loop_wins_back_what_faults_cost(offline):
    before, deployed = weights(offline), offline.deploy(FAULTY, chips=3)
    harmed = deployed.score(*TEST)
    for _ in range(3):
        deployed.partial_fit(*TRAIN)
    lost = offline.score(*TEST) - harmed.mean()
    assert lost > 0.04
    assert deployed.score(*TEST).mean() - harmed.mean() > 0.6 * lost
    np.testing.assert_array_equal(weights(offline), before)


def test_retraining_passes_errors_through_a_wide_layer_with_a_coarse_converter():
    coarse = hwsim.hardware(kind="analog", layers={"hidden2": {"adc": {"bits": 4}}})
    network = Network(hidden=(8, 300), epochs=1).fit(*FEW)
    steps = [
        network.deploy(design, headroom=2).partial_fit(*FEW).weights()["hidden1"]
        - network.weights()["hidden1"]
        for design in (coarse, "float64")
    ]
    assert np.corrcoef(*map(np.ravel, steps))[0, 1] > 0.8


@pytest.mark.parametrize("preset", ["int8", "pcm"])
def test_each_chip_retrains_as_it_would_alone(offline, preset):
    design = hwsim.hardware(preset, faults={"stuck_high": 0.01})
    both, alone = (offline.deploy(design, chips).partial_fit(*FEW) for chips in (2, range(1, 2)))
    np.testing.assert_allclose(both.weights()["output"][1:], alone.weights()["output"], atol=1e-4)


def test_diverging_is_an_error_in_float_and_a_result_on_hardware():
    wild, wave = {"hidden": (), "learning_rate": 10.0, "epochs": 200}, np.sin(np.arange(50.0))
    with pytest.raises(hwsim.InputError, match="learning_rate: learning diverged"):
        FIRNetwork(**wild).fit(wave)
    assert FIRNetwork(hardware="float16", chips=2, **wild).fit(wave).score(wave).max() == -np.inf


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"aware_age": "1 day"}, "aware_age: this has no effect without aware_of"),
        ({"aware_of": "pcm", "hardware": "pcm"}, "aware_of: .* runs in float"),
        ({"aware_of": "pcn"}, "Did you mean 'pcm'"),
        ({"aware_of": "pcm", "aware_age": "1 volt"}, "volt"),
        ({"aware_of": {"preset": "pcm", "layers": {"top": {}}}}, "unknown layer 'top'"),
        ({"momentum": 1}, "momentum"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(keys, message):
    with pytest.raises(hwsim.InputError, match=message):
        Network(**keys).fit(*FEW)
