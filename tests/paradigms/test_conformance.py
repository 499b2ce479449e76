"""What every paradigm must do, shown on its standard task."""

import pickle
from functools import cache

import numpy as np
import pytest
from sklearn.base import clone

import hwsim
from hwsim import plugins
from hwsim.network.model import Facts, Model
from hwsim.substrate.wrapper import Wrapper

THE_28 = """
additive-grossberg shunting-grossberg art1 art2 hopfield continuous-hopfield bam adaptive-bam
temporal-associative-memory learning-matrix drive-reinforcement sparse-distributed-memory
linear-associative-memory optimal-linear-associative-memory fuzzy-associative-memory
learning-vector-quantizer counterpropagation brain-state-in-a-box fuzzy-cognitive-map perceptron
adaline backpropagation boltzmann-machine cauchy-machine adaptive-heuristic-critic
associative-reward-penalty avalanche-matched-filter fir-network
"""
NEED_A_FILE = {"fir-filter", "imported"}
PARADIGMS = sorted(set(plugins.registered("hwsim.paradigms")) - NEED_A_FILE)
PRESETS = ["float32", "int8", "pcm", "free-space"]

# Learning on noisy chips is the same code at any length, so long lessons are cut short.
SHORTER = {
    "adaptive-heuristic-critic": {"trials": 8},
    "associative-reward-penalty": {"trials": 200},
    "backpropagation": {"epochs": 1},
    "backpropagation-regressor": {"epochs": 5},
    "boltzmann-machine": {"cycles": 4},
    "fir-network": {"epochs": 1},
}

every_paradigm = pytest.mark.parametrize("name", PARADIGMS)


def paradigm(name):
    return plugins.load("hwsim.paradigms", name, "paradigm", Model)


@cache
def task(name):
    return paradigm(name).task()


def learn(name, **parameters):
    shorter = SHORTER.get(name, {}) if "hardware" in parameters else {}
    model = task(name).model({"engine": "numpy", **shorter, **parameters})
    task(name).fit(model)
    return model


in_float = cache(learn)


def deploy(name, hardware, chips, **options):
    calibration = task(name).calibration()
    return in_float(name).deploy(hardware, chips, calibration=calibration, **options)


def scores(name, model):
    metric = task(name).metrics[0].name
    return task(name).measure(model, [metric])[metric]


def gain(name, model):
    """How far each chip is beyond the trivial method, in the direction that is better."""
    metric = task(name).metrics[0]
    mean = scores(name, model).mean(axis=1)
    value = metric.finish(mean) if metric.finish else mean
    return (value - task(name).trivial(metric.name)) * (1 if metric.higher_is_better else -1)


def test_all_28_are_there():
    assert len(THE_28.split()) == 28
    assert {*THE_28.split(), "madaline"} <= set(PARADIGMS)


@every_paradigm
def test_it_describes_itself_and_its_task(name):
    assert isinstance(paradigm(name).FACTS, Facts)
    assert all(paradigm(name).FACTS)
    assert task(name).title
    measured = task(name).measure(in_float(name), [metric.name for metric in task(name).metrics])
    for metric in task(name).metrics:
        assert measured[metric.name].ndim == 2
        assert measured[metric.name].dtype == np.float64
        assert np.isfinite(task(name).trivial(metric.name))


@every_paradigm
def test_it_beats_the_trivial_method_in_float(name):
    assert gain(name, in_float(name)) > 0


@every_paradigm
def test_it_names_a_parameter_that_it_lacks(name):
    with pytest.raises(hwsim.InputError, match="unknown parameter 'sede'"):
        task(name).model({"sede": 1})


@every_paradigm
def test_a_clone_learns_the_same_again(name):
    task(name).fit(twin := clone(in_float(name)))
    np.testing.assert_array_equal(scores(name, twin), scores(name, in_float(name)))


@every_paradigm
@pytest.mark.parametrize("preset", PRESETS)
def test_it_runs_deployed_and_keeps_some_of_its_skill(name, preset):
    before = in_float(name).weights()
    gains = gain(name, deploy(name, preset, 2))
    assert gains.shape == (2,)
    assert (gains > 0).all()
    np.testing.assert_equal(in_float(name).weights(), before)


@every_paradigm
def test_ideal_analog_hardware_scores_as_float_does(name):
    ideal = deploy(name, hwsim.hardware(kind="analog"), 2)
    np.testing.assert_allclose(gain(name, ideal), gain(name, in_float(name))[0], rtol=1e-6)


@every_paradigm
def test_a_deployed_population_is_its_single_chips(name):
    together, alone = (deploy(name, "pcm", chips, seed=5) for chips in (3, range(1, 2)))
    np.testing.assert_allclose(scores(name, together)[1:2], scores(name, alone), 1e-3, 1e-6)
    for layer, counts in alone.events().items():
        for event, count in counts.items():
            assert together.events()[layer][event][1] == pytest.approx(count[0]), event


@every_paradigm
@pytest.mark.parametrize("preset", ["float32", "int8", "free-space"])
def test_it_learns_on_the_chips(name, preset):
    found = scores(name, learn(name, hardware=preset, chips=2))
    assert len(found) == 2
    assert np.isfinite(found).all()


@every_paradigm
def test_a_population_learns_what_its_single_chips_learn(name):
    together, alone = (learn(name, hardware="pcm", chips=chips) for chips in (2, range(1, 2)))
    for layer, weights in alone.weights().items():
        both = together.weights()[layer]
        np.testing.assert_allclose(both[1:], weights, atol=1e-5 * np.abs(weights).max())
        assert not np.array_equal(both[0], both[1])
    np.testing.assert_allclose(scores(name, together)[1:], scores(name, alone), 1e-3, 1e-6)


class Garbled(Wrapper):
    """Gives other values than the array's, of the same size, and leaves the weights alone."""

    def __init__(self, inner):
        super().__init__(inner)
        self.rng = np.random.default_rng(0)

    def garble(self, y):
        return y * self.rng.uniform(-1, 1, y.shape)

    def forward(self, *arguments, **options):
        return self.garble(self.inner.forward(*arguments, **options))

    def backward(self, *arguments, **options):
        return self.garble(self.inner.backward(*arguments, **options))

    def column(self, *arguments, **options):
        return self.garble(self.inner.column(*arguments, **options))

    def maxmin(self, *arguments, **options):
        return np.abs(self.garble(self.inner.maxmin(*arguments, **options)))


@every_paradigm
def test_corrupting_the_arrays_outputs_harms_it(name):
    spoilt = deploy(name, "float64", None)
    spoilt.cores_.update({layer: Garbled(core) for layer, core in spoilt.cores_.items()})
    assert not gain(name, spoilt) >= gain(name, in_float(name))


@every_paradigm
def test_it_is_the_same_after_saving_and_loading(name, tmp_path):
    in_float(name).save(tmp_path / "network")
    loaded = hwsim.load(tmp_path / "network")
    assert type(loaded) is type(in_float(name))
    np.testing.assert_array_equal(scores(name, loaded), scores(name, in_float(name)))
    again = loaded.deploy("pcm", 2, calibration=task(name).calibration())
    np.testing.assert_array_equal(scores(name, again), scores(name, deploy(name, "pcm", 2)))


@every_paradigm
def test_it_travels_to_a_worker(name):
    sent_task, sent = pickle.loads(pickle.dumps((task(name), in_float(name))))
    metric = sent_task.metrics[0].name
    np.testing.assert_array_equal(sent_task.measure(sent, [metric])[metric], scores(name, sent))
