import numpy as np
import pytest
from scipy.integrate import quad

from hwsim import InputError
from hwsim.paradigms import foundations as f

U = np.array([-2.5, -0.3, 0.4, 1.7])
DEFINITIONS = [
    (f.Linear(3), 3 * U),
    (f.Ramp(1.5), [-1.5, -0.3, 0.4, 1.5]),
    (f.Step(2, -1), [-1, -1, 2, 2]),
    (f.Logistic(), 1 / (1 + np.exp(-U))),
    (f.Tanh(), (np.exp(2 * U) - 1) / (np.exp(2 * U) + 1)),
    (f.RatioOfSquares(), [0, 0, 0.16 / 1.16, 2.89 / 3.89]),
]
DT = 0.01


@pytest.mark.parametrize(("curve", "values"), DEFINITIONS)
def test_threshold_functions_and_their_derivatives_follow_their_definitions(curve, values):
    np.testing.assert_allclose(curve(U), values)
    differences = (curve(U + 1e-6) - curve(U - 1e-6)) / 2e-6
    np.testing.assert_allclose(curve.derivative(U), differences, atol=1e-8)


def test_a_step_is_low_at_zero():
    assert f.threshold("step")(np.zeros(1)) == 0


def test_the_potential_for_tanh_has_its_closed_form():
    inputs = np.array([1, -2, 0.5, 0])
    expected = (U * np.tanh(U) - np.log(np.cosh(U)) - inputs * np.tanh(U)).sum()
    assert f.cohen_grossberg(U, np.zeros((4, 4)), inputs) == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize("name", ["linear", "ramp", "logistic", "tanh", "ratio-of-squares", "relu"])
def test_the_potential_is_the_integral_that_defines_it(name):
    curve, none = f.threshold(name), np.zeros((4, 4))

    def integrand(u):
        return (-1.5 * u + 0.7) * curve.derivative(np.array([u]))[0]

    expected = -sum(quad(integrand, 0, x, points=[np.clip(x, -1, 1)])[0] for x in U)
    assert f.cohen_grossberg(U, none, 0.7, name, leak=1.5) == pytest.approx(expected)
    assert f.cohen_grossberg(U, none, 0.7, lambda u: curve(u), 1.5) == pytest.approx(expected)
    assert f.cohen_grossberg(U, none, 0.7, name, b=lambda u: -1.5 * u) == pytest.approx(expected)


def run(theorem, units, rng, symmetric=True):
    """V along 2,000 Euler steps, with an amplification a(x) that is not constant."""
    x, y, i, j = rng.normal(size=(4, units))
    w = rng.normal(0, 0.5, (units, units))
    if symmetric and theorem is not f.adaptive_bam:
        w = np.triu(w) + np.triu(w, 1).T
    path = []
    for _ in range(2000):
        path.append((x[None], y[None], w))
        s, t = np.tanh(x), np.tanh(y if theorem is f.adaptive_bam else x)
        x = x + DT * (1 + 0.5 * np.sin(x)) * (-x + i + w @ t)
        y = y + DT * (1 + 0.5 * np.cos(y)) * (-y + j + s @ w)
        if theorem is not f.cohen_grossberg:
            w = w + DT * (-w + np.outer(s, t))
    x, y, w = map(np.array, zip(*path, strict=True))
    return (theorem(x, y, w, (i, j)) if theorem is f.adaptive_bam else theorem(x, w, i))[:, 0]


@pytest.mark.parametrize("theorem", [f.cohen_grossberg, f.cohen_grossberg_kosko, f.adaptive_bam])
@pytest.mark.parametrize("units", [8, 16])
def test_no_euler_step_raises_a_lyapunov_function(theorem, units):
    energy = run(theorem, units, np.random.default_rng(units))
    assert np.diff(energy).max() < 1e-9
    assert energy[-1] < energy[0] - 1


def test_asymmetric_weights_void_the_theorem():
    energy = run(f.cohen_grossberg, 16, np.random.default_rng(0), symmetric=False)
    assert np.diff(energy).max() > 1e-4


@pytest.mark.parametrize("theorem", [f.cohen_grossberg_kosko, f.adaptive_bam])
def test_the_learning_law_is_the_gradient_in_the_weights(theorem):
    w, s = np.diag(U), np.tanh(U)
    states, share = ((U, U), 1) if theorem is f.adaptive_bam else ((U,), 0.5)
    nudge = np.random.default_rng(0).normal(0, 1e-4, (4, 4))
    change = (theorem(*states, w + nudge) - theorem(*states, w - nudge)) / 2
    assert change == pytest.approx(-share * ((-w + np.outer(s, s)) * nudge).sum())


def test_each_chip_has_its_own_energy():
    x, w = np.random.default_rng(0).normal(size=(2, 3, 3, 3))
    alone = [[f.cohen_grossberg_kosko(row, w[chip]) for row in x[chip]] for chip in range(3)]
    np.testing.assert_allclose(f.cohen_grossberg_kosko(x, w), alone)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"weights": np.eye(3)}, "cannot join"),
        ({"inputs": [1, 2]}, "inputs have the shape"),
        ({"signal": "tan"}, "Did you mean 'tanh'"),
        ({"b": np.negative, "leak": 2}, "not both"),
        ({"b": np.negative, "signal": "step"}, "derivative"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        f.cohen_grossberg(U, **{"weights": np.eye(4)} | arguments)
