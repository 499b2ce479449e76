import json
import pickle

import numpy as np
import pytest

import hwsim
from hwsim.data import Dataset
from hwsim.data.splitting import split
from hwsim.paradigms import BackpropagationClassifier, Hopfield

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 6))
Y = np.where(X[:, 0] + X[:, 1] > 0, "yes", "no")


@pytest.fixture(scope="module")
def network():
    return BackpropagationClassifier(hidden=(8,), rescale=False).fit(X, Y)


def test_a_population_in_blocks_gives_what_it_gives_whole(network):
    whole, cut = (network.deploy("pcm", 7, memory=size) for size in ("1 GB", "15 kB"))
    assert len(cut._blocks) > 2
    for deployed in (whole, cut):
        deployed.advance("1 year").predict(X)
    np.testing.assert_array_equal(cut.predict(X), whole.predict(X))
    np.testing.assert_equal(cut.weights(), whole.weights())
    np.testing.assert_equal(cut.events(), whole.events())
    with pytest.raises(hwsim.InputError, match="give deploy more memory"):
        cut.partial_fit(X, Y)


def test_ranges_come_from_fit_or_calibration_and_never_from_the_scored_rows(network):
    def clipped(**options):
        deployed = network.deploy({"kind": "analog", "dac.bits": 8}, **options)
        deployed.predict(3 * X)
        return deployed.events()["hidden1"]["clipped_inputs"]

    assert clipped() == np.sum(np.abs(3 * X) > np.abs(X).max())
    assert clipped(calibration=3 * X) == 0


def test_a_saved_network_holds_no_training_row(network, tmp_path):
    network.deploy("pcm", calibration=X).save(tmp_path / "deployed.npz")
    network.save(tmp_path / "float.npz")
    for name in ("deployed.npz", "float.npz"):
        with np.load(tmp_path / name) as entries:
            tables = [a.reshape(-1, 6) for a in entries.values() if a.shape[-1:] == (6,)]
        assert np.abs(np.vstack(tables)[:, None] - X).max(axis=2).min() > 0.01


def test_a_network_that_learned_on_chips_holds_no_training_row():
    fitted = BackpropagationClassifier(hardware="pcm", epochs=1, rescale=False).fit(X, Y)
    held = pickle.dumps(fitted)
    assert not any(row.tobytes() in held for row in X)


def test_calibration_data_of_zeros_are_refused(network):
    with pytest.raises(hwsim.InputError, match="calibration: the inputs are all zeros"):
        network.deploy("pcm", calibration=0 * X)


def test_labels_that_do_not_fit_the_rows_are_bad_input(network):
    with pytest.raises(hwsim.InputError, match=r"\[120, 5\]"):
        network.score(X, Y[:5])


def test_a_deployed_network_loads_onto_the_same_chips_at_the_same_age(network, tmp_path):
    deployed = network.deploy("pcm", range(2, 5), seed=9).advance("1 day")
    deployed.save(tmp_path / "net")
    loaded = hwsim.load(tmp_path / "net")
    np.testing.assert_equal(loaded.weights(), deployed.weights())
    np.testing.assert_array_equal(loaded.predict(X), deployed.predict(X))


def test_settings_for_a_layer_that_does_not_exist_are_refused(network):
    design = hwsim.hardware("pcm", layers={"outptu": {"adc.bits": 4}})
    with pytest.raises(hwsim.InputError, match=r"unknown layer 'outptu'\. Did you mean 'output'"):
        network.deploy(design)
    with pytest.raises(hwsim.InputError, match="unknown layer 'outptu'"):
        BackpropagationClassifier(hardware=design).fit(X, Y)


def test_learning_further_on_a_copy_leaves_the_original_alone(network):
    before = network.weights()
    copy = network.deploy("float64").partial_fit(X, Y)
    np.testing.assert_equal(network.weights(), before)
    assert not np.array_equal(copy.weights()["output"], before["output"])


def test_partial_fit_on_scaled_hardware_needs_a_bound_and_deploy_then_needs_ranges():
    with pytest.raises(hwsim.InputError, match="Give bound, or call fit first"):
        Hopfield(hardware="int8").partial_fit([1, -1])
    memory = Hopfield(hardware="int8", bound=4).partial_fit([1, -1])
    with pytest.raises(hwsim.InputError, match="calibration"):
        memory.deploy("pcm")


def test_outputs_that_are_not_finite_give_no_label(network):
    broken = network.deploy("float32", 2)
    weights = np.stack([network.weights()["output"]] * 2)
    weights[1] = np.nan
    broken.cores_["output"].write(weights)
    assert broken.score(X, Y).tolist() == [network.score(X, Y), 0]
    with pytest.warns(RuntimeWarning, match="120 predictions are masked"):
        assert broken.predict(X).mask.mean(axis=1).tolist() == [0, 1]


def test_a_refused_fit_leaves_the_network_as_it_was():
    memory = Hopfield().fit([1, -1, 1])
    memory.set_params(hardware={"preset": "pcm", "layers.other.adc.bits": 4})
    with pytest.raises(hwsim.InputError, match="unknown layer"):
        memory.fit([1, -1])
    assert memory.predict([1, 0, 1]).tolist() == [1, -1, 1]


@pytest.mark.parametrize(
    "keys", [{"kind": "mesh"}, {"kind": "analog", "pulses.rule": "mixed-precision"}]
)
def test_updates_that_still_wait_are_written_when_fit_ends(keys):
    memory = Hopfield(hardware={**keys, "update.every": 10}, chips=2).fit([1, -1])
    np.testing.assert_allclose(memory.weights()["weights"], [[[0, -1], [-1, 0]]] * 2, atol=0.05)


def test_a_bad_parameter_is_named():
    with pytest.raises(hwsim.InputError, match=r"max_sweeps: expected a whole number, not 2\.5"):
        Hopfield(max_sweeps=2.5).fit([1, -1])


def rewritten(network, path, change):
    network.save(path)
    with np.load(path) as entries:
        arrays = dict(entries)
    manifest = json.loads(arrays["manifest"].tobytes())
    change(manifest, arrays)
    np.savez(path, **arrays | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)})
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest, arrays: manifest.update(version=2), "version 2.* upgrade hwsim"),
        (lambda manifest, arrays: manifest.update(kind="os:system"), "unknown paradigm"),
        (lambda manifest, arrays: arrays.pop("array0"), "damaged"),
        (lambda manifest, arrays: arrays.update(array0=np.array([{}])), "Object arrays"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused(network, tmp_path, change, message):
    with pytest.raises(hwsim.InputError, match=message):
        hwsim.load(rewritten(network, tmp_path / "net.npz", change))


def test_a_truncated_or_missing_file_is_named(network, tmp_path):
    network.save(path := tmp_path / "net.npz")
    path.write_bytes(path.read_bytes()[:2000])
    for name in ("net.npz", "absent.npz"):
        with pytest.raises(hwsim.InputError, match=name):
            hwsim.load(tmp_path / name)


def test_a_split_keeps_every_row_once_and_each_labels_share():
    labels = np.repeat([0, 1, 2], [90, 29, 1])
    train, test = split(Dataset("mine", np.arange(120.0)[:, None], labels), seed=1)
    assert sorted([*train.X[:, 0], *test.X[:, 0]]) == list(range(120))
    np.testing.assert_allclose(np.bincount(test.y, minlength=3), [30, 9.7, 0], atol=1)
    assert set(train.y) == {0, 1, 2}
