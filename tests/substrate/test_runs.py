"""A shortcut must give what its steps give, and count the same."""

import numpy as np
import pytest

import hwsim
from hwsim.data import load
from hwsim.digital import DigitalCore
from hwsim.paradigms import ART1, ART2, ART2A, LVQ1, Adaline, SelfOrganisingMap
from hwsim.substrate.runs import delta_rule
from hwsim.substrate.wrapper import Wrapper

X, Y = load("digits").X[:300] / 16, load("digits").y[:300]


@pytest.mark.parametrize(
    "model",
    [
        Adaline(epochs=2),
        Adaline(epochs=2, fit_intercept=False, chips=2),
        SelfOrganisingMap(steps=500, learning_rate=1),
        SelfOrganisingMap(steps=500, grid=1),
        LVQ1(steps=500),
        ART1(threshold=0.5, epochs=3),
        ART1(threshold=0.5, vigilance=0.2, epochs=2),
        ART1(threshold=0.3, vigilance=0.8, choice=1.1, complement=True),
        ART2(),
        ART2A(epochs=2),
    ],
    ids=repr,
)
def test_a_shortcut_learns_and_counts_what_the_steps_do(model, monkeypatch):
    def outcome():
        model.fit(X, Y)
        return model.weights(), model.events(), getattr(model, "labels_", None), len(reads)

    reads, forward = [], DigitalCore.forward
    monkeypatch.setattr(DigitalCore, "forward", lambda *given: reads.append(0) or forward(*given))
    quick = outcome()
    monkeypatch.setattr(DigitalCore, "bare", lambda core: None)
    plain = outcome()
    for name, weights in plain[0].items():
        np.testing.assert_allclose(quick[0][name], weights, atol=1e-11)
    np.testing.assert_equal(quick[1:3], plain[1:3])
    assert quick[3] < 20 < 300 <= plain[3]


def test_a_wrapper_sees_every_step():
    class Watch(Wrapper):
        steps = 0

        def forward(self, x):
            self.steps += 1
            return super().forward(x)

    core = Watch(hwsim.hardware("float64").build().array(np.zeros((64, 1))).core)
    delta_rule(core, X[None], Y[None, :, None], 0.01)
    assert core.steps == len(X)


@pytest.mark.parametrize(
    ("hardware", "options"),
    [
        ({"kind": "digital", "dtype": "float32"}, {}),
        ({"kind": "digital", "faults": {"stuck_high": 0.01}}, {}),
        ({"kind": "digital"}, {"bound": 1}),
        ({"kind": "digital"}, {"mask": np.eye(3)}),
        ({"kind": "analog"}, {}),
    ],
)
def test_hardware_that_shapes_each_step_takes_no_shortcut(hardware, options):
    assert hwsim.hardware(**hardware).build().array(np.eye(3), **options).core.bare() is None
