"""The perceptron, Adaline and Madaline."""

import numpy as np
import pytest
from sklearn import linear_model

import hwsim
from hwsim.paradigms import Adaline, AdalineClassifier, Madaline, Perceptron

CORNERS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
XOR = np.array([-1, 1, 1, -1])


@pytest.mark.parametrize("seed", range(5))
def test_the_perceptron_keeps_to_novikoffs_bound(seed):
    x = np.random.default_rng(seed).standard_normal((400, 10))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    x = x[np.abs(x[:, 0]) >= 0.1][:200]
    net = Perceptron(fit_intercept=False, epochs=200).fit(x, x[:, 0] > 0)
    assert len(x) == 200
    assert 0 < net.mistakes().sum() <= 100
    assert net.mistakes()[-1] == 0
    assert net.mistakes()[:-1].all()
    assert net.score(x, x[:, 0] > 0) == 1


def test_the_perceptron_never_gets_through_exclusive_or():
    mistakes = Perceptron(epochs=200).fit(CORNERS, XOR).mistakes()
    assert len(mistakes) == 200
    assert mistakes.all()


@pytest.mark.parametrize("classes", [2, 4])
def test_the_perceptron_learns_what_scikit_learns_does(classes):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((60, 5)), rng.integers(classes, size=60)
    ours = Perceptron(epochs=3, shuffle=False, learning_rate=0.3).fit(x, y)
    theirs = linear_model.Perceptron(max_iter=3, tol=None, shuffle=False, eta0=0.3).fit(x, y)
    np.testing.assert_allclose(ours.decision_function(x), theirs.decision_function(x), atol=1e-12)


def test_adaline_learns_what_scikit_learns_descent_does():
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((300, 5)), rng.standard_normal(300) + 2
    theirs = linear_model.SGDRegressor(
        penalty=None, learning_rate="constant", eta0=0.01, max_iter=2, tol=None, shuffle=False
    )
    ours = Adaline(epochs=2, shuffle=False).fit(x, y)
    np.testing.assert_allclose(ours.predict(x), theirs.fit(x, y).predict(x), atol=1e-12)


def white_noise_problem(steps):
    rng = np.random.default_rng(0)
    x, best = rng.standard_normal((steps, 10)), rng.standard_normal(10)
    return x, x @ best + 0.1 * rng.standard_normal(steps), best


def test_adalines_misadjustment_is_widrows():
    x, y, best = white_noise_problem(22_000)
    net, excess = Adaline(fit_intercept=False).partial_fit(x[:2000], y[:2000]), []
    for rows in np.split(np.arange(2000, 22_000), 400):
        weights = net.partial_fit(x[rows], y[rows]).weights()["weights"][:, 0]
        excess.append(np.square(weights - best).sum() / 0.01)
    assert 0.045 <= np.mean(excess) <= 0.06


def test_adaline_diverges_at_a_rate_of_a_quarter():
    x, y, _ = white_noise_problem(22_000)
    assert Adaline(fit_intercept=False, learning_rate=0.25, epochs=1).fit(x, y).score(x, y) < -1e6


def test_adalines_default_rate_is_stable_on_large_inputs():
    x, y, _ = white_noise_problem(500)
    assert Adaline().fit(1000 * x, y).score(1000 * x, y) > 0.99


@pytest.mark.parametrize("chips", [None, 3])
def test_adapt_gives_each_output_before_its_row_is_learned(chips):
    x, y, _ = white_noise_problem(12)
    outputs = Adaline(chips=chips, learning_rate=0.05).adapt(x, y)
    before = [
        Adaline(learning_rate=0.05).partial_fit(x[:t], y[:t]).predict(x[t : t + 1])[0]
        for t in range(1, 12)
    ]
    assert outputs.shape == ((12,) if chips is None else (3, 12))
    np.testing.assert_allclose(outputs - [0, *before], 0, atol=1e-12)


def test_the_adaline_classifier_takes_its_error_before_the_threshold():
    x, y, _ = white_noise_problem(50)
    linear = Adaline().fit(x, np.sign(y)).predict(x)
    np.testing.assert_allclose(AdalineClassifier().fit(x, y > 0).decision_function(x), linear)


def test_three_adalines_learn_exclusive_or():
    nets = [Madaline(epochs=200, random_state=seed).fit(CORNERS, XOR) for seed in range(100)]
    assert sum(net.score(CORNERS, XOR) == 1 for net in nets) >= 90


def test_madaline_moves_only_the_wrong_units_that_are_nearest_to_swinging_the_vote():
    net = Madaline(units=5, fit_intercept=False).partial_fit([[1.0]], [1], classes=[0, 1])
    net.cores_["weights"].write(np.array([[[-0.4, 0.3, -0.1, -0.5, -0.2]]]))
    net.partial_fit([[2.0]], [1])
    np.testing.assert_allclose(net.weights()["weights"], [[-0.4, 0.3, 0.2, -0.5, 0.15]])


def test_madaline_has_a_committee_for_each_of_several_classes():
    x = np.array([[-1, -1], [1, 1], [-1, 1], [1, -1]])
    assert Madaline(epochs=200).fit(x, list("aabc")).predict(x).tolist() == list("aabc")


def test_an_even_committee_is_refused():
    with pytest.raises(hwsim.InputError, match="units must be odd"):
        Madaline(units=4).fit(CORNERS, XOR)


@pytest.mark.parametrize("paradigm", [Perceptron, Madaline])
def test_chips_that_finish_at_different_times_learn_and_count_as_they_would_alone(paradigm):
    x = np.random.default_rng(1).standard_normal((16, 4))
    noisy = hwsim.hardware("pcm", output_noise=0.1, bias="array")

    def learned(chips):
        return paradigm(hardware=noisy, chips=chips, engine="numpy").fit(x, x[:, 0] > 0)

    together = learned(4)
    assert len(set(np.count_nonzero(together.mistakes(), axis=1))) > 1
    for chip in range(4):
        alone = learned(range(chip, chip + 1))
        np.testing.assert_allclose(
            together.weights()["weights"][chip], alone.weights()["weights"][0], atol=1e-5
        )
        for event, count in alone.events()["weights"].items():
            assert together.events()["weights"][event][chip] == count[0], event
