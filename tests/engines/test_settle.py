"""The settling kernels against the NumPy loop over column reads."""

import numpy as np
import pytest

import hwsim
from hwsim.engines.settle import Visits

DESIGNS = [
    {"preset": "float64"},
    {"preset": "float32", "faults.stuck_low": {"rate": 0.05, "bits": [22]}},
    {"preset": "pcm"},
    {"preset": "free-space"},
    {"kind": "analog", "mapping": "offset", "tile": [8, 5], "scale": "tile"},
    {"preset": "pcm", "tile": [8, 8], "input_slicing": True, "adc": {"range": 1.5, "retries": 2}},
]


@pytest.mark.parametrize("keys", DESIGNS, ids=str)
@pytest.mark.parametrize(("units", "batch"), [(1, 1), (3, 3), (37, 19)])
def test_the_kernel_gives_the_states_and_counts_of_the_loop(keys, units, batch, opencl):
    rng = np.random.default_rng(0)
    weights, bias = rng.normal(size=(units, units)), rng.normal(size=units)
    start, order = rng.choice([-1.0, 1.0], (1, batch, units)), rng.integers(units, size=50)
    active = rng.random((3, batch)) < [[1], [0], [0.6]]
    rounds = [
        Visits(order, active=active),
        Visits(order, (0, 1), rng.logistic(size=(1, batch, 50))),
    ]

    def run(engine):
        array = hwsim.hardware(keys).build(3, engine=engine).array(weights, bias=bias)
        array.calibrate(start)
        if engine == "opencl":
            array.core.column = None  # so that the loop cannot stand in
        return [array.core.sweep(start, visits) for visits in rounds], array.events()

    (states, counts), (kernel_states, kernel_counts) = run("numpy"), run("opencl")
    for expected, found in zip(states, kernel_states, strict=True):
        assert np.mean((expected != found).any(axis=2)) <= 0.02
    for event, count in counts.items():
        np.testing.assert_allclose(kernel_counts[event], count, rtol=0.01, err_msg=event)


@pytest.mark.parametrize("preset", ["float32", "pcm"])
def test_a_state_that_is_not_finite_stays_so_and_spoils_no_other(preset, engine):
    core = hwsim.hardware(preset).build(engine=engine).array(1 - np.eye(30)).core
    start = np.ones((1, 2, 30))
    start[0, 1, 4] = np.nan
    end = core.sweep(start, Visits(np.arange(30)))
    assert (end[0, 0] == 1).all()
    assert np.isnan(end[0, 1]).all()
