import numpy as np
import pytest

from hwsim import InputError, data
from hwsim.paradigms import LinearAssociativeMemory as LAM
from hwsim.paradigms import OptimalLinearAssociativeMemory as OLAM

RNG = np.random.default_rng(0)
KEYS, VALUES = RNG.choice([-1, 1], (32, 128)) / np.sqrt(128), RNG.choice([-1.0, 1.0], (32, 64))


@pytest.mark.parametrize("length", [1, 7])
def test_orthogonal_keys_recall_exactly(length):
    keys = length * np.linalg.qr(KEYS.T)[0].T
    np.testing.assert_allclose(LAM().fit(keys, VALUES).predict(keys), VALUES, rtol=0, atol=1e-12)


def test_the_crosstalk_of_random_keys_is_their_load():
    error = LAM().fit(KEYS, VALUES).predict(KEYS) - VALUES
    assert (error**2).mean() == pytest.approx(0.24, abs=0.05)


def test_the_optimal_memory_has_no_crosstalk():
    assert np.abs(OLAM().fit(KEYS, VALUES).predict(KEYS) - VALUES).max() < 1e-10


def test_the_iterative_form_reaches_the_pseudoinverse():
    weights = OLAM(method="iterative").fit(KEYS, VALUES).weights()["weights"]
    assert np.abs(weights - np.linalg.lstsq(KEYS, VALUES)[0]).max() < 1e-10


@pytest.mark.parametrize("width", [128, 20])
def test_pairs_added_later_give_the_same_least_squares_map(width):
    keys, values = np.vstack([KEYS, KEYS[:2]])[:, :width], np.vstack([VALUES, VALUES[5:7]])
    memory = OLAM()
    for rows in np.split(np.arange(34), [1, 10, 32]):
        memory.partial_fit(keys[rows], values[rows])
    expected = np.linalg.lstsq(keys, values)[0]
    np.testing.assert_allclose(memory.weights()["weights"], expected, atol=1e-9)


def test_the_projector_passes_its_share_of_noise_and_the_rest_is_novelty():
    memory, noise = OLAM().fit(KEYS), np.random.default_rng(1).normal(size=(200, 128))
    assert (memory.predict(noise) ** 2).mean() == pytest.approx(0.25, abs=0.03)
    np.testing.assert_allclose(memory.novelty(noise) @ KEYS.T, 0, atol=1e-12)
    np.testing.assert_allclose(memory.novelty(noise) + memory.predict(noise), noise)


def test_one_hot_values_classify_the_digits():
    digits = data.load("digits")
    x, y = digits.X / 16, digits.y
    memory = OLAM().fit(x[:1200], np.eye(10)[y[:1200]])
    right = memory.predict(x[1200:]).argmax(axis=1) == y[1200:]
    assert right.mean() == pytest.approx(0.884, abs=0.005)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: LAM().fit([[1, 0], [0, 0]]), "row 1 of X is all zeros"),
        (lambda: LAM().fit(KEYS, VALUES[:3]), "32 patterns, but y holds 3"),
        (lambda: OLAM(method="iterative", learning_rate=2).fit(KEYS), "below 2"),
        (lambda: OLAM(epochs=2).fit(KEYS), "apply only to"),
        (lambda: OLAM().fit(KEYS, -KEYS).novelty(KEYS), "fitted without y"),
    ],
)
def test_input_outside_the_domain_is_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
