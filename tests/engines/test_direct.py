"""PyOpenCL arrays in and out, streaming filters, and profiles."""

import numpy as np
import pyopencl as cl
import pytest
from pyopencl.array import Array, to_device
from scipy.signal import lfilter

import hwsim
from hwsim.engines.opencl import devices

RNG = np.random.default_rng(0)
W, BIAS, TAPS = RNG.uniform(-1, 1, (3, 3)), RNG.uniform(-1, 1, 3), RNG.uniform(-1, 1, (4, 3, 2))
X = RNG.normal(size=(3, 3, 3)).astype(np.float32)


@pytest.fixture(scope="module")
def queue(opencl):
    context = cl.Context([devices.choose().device])
    yield cl.CommandQueue(context)  # noqa: PT022 (the context must outlive the tests)


def network(preset, x, chips=3, device=None, activation="logistic"):
    chips = hwsim.hardware(preset).build(chips, engine="opencl", device=device)
    hidden = chips.array(W, bias=BIAS).forward(x, activation)
    return chips.fir(TAPS).forward(chips.array(W).backward(hidden), "relu")


@pytest.mark.parametrize("device", [None, ":gpu"])
@pytest.mark.parametrize("preset", ["float32", "pcm", "free-space"])
def test_signals_stay_on_the_users_queue_between_layers(preset, device, queue, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Array, "get", lambda *_: pytest.fail("a signal was copied to the host"))
        y = network(preset, to_device(queue, X), device=device)
    assert y.queue == queue
    np.testing.assert_allclose(y.get(), network(preset, X, device=device), atol=1e-5)


@pytest.mark.parametrize(
    ("preset", "activation"),
    [("float64", "ramp"), ("float16", None), ("int8", "tanh"), ("float32", np.sin)],
)
def test_other_hardware_and_activations_give_what_numpy_arrays_get(preset, activation, queue):
    found = network(preset, to_device(queue, X), activation=activation).get()
    wanted = network(preset, X, activation=activation)
    assert found.dtype == wanted.dtype
    np.testing.assert_allclose(found, wanted, atol=1e-6)


@pytest.mark.parametrize("chips", [None, 3])
@pytest.mark.parametrize("part", [np.s_[1, 2], np.s_[1], np.s_[2:], np.s_[1, :0]], ids=str)
def test_a_device_array_at_any_offset_gives_the_usual_shape(chips, part, queue):
    array = hwsim.hardware("float32").build(chips).array(W, bias=BIAS)
    x = to_device(queue, X)[part] if X[part].size else to_device(queue, X[part])
    found, wanted = array.forward(x).get(), array.forward(X[part])
    assert found.shape == wanted.shape
    np.testing.assert_allclose(found, wanted, atol=1e-6)


def test_one_line_of_samples_stays_one_line(queue):
    found = hwsim.hardware("float32").build().fir([1, 2]).forward(to_device(queue, X.ravel()))
    np.testing.assert_allclose(found.get(), lfilter([1, 2], 1, X.ravel()), atol=1e-6)


def test_a_device_array_that_cannot_be_used_is_refused_with_the_cause(queue):
    x, array = to_device(queue, X[0]), hwsim.hardware("float32").build().array(W)
    unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    bad = {
        "shape": x[:, :2],
        "contiguous": x.T,
        "float32 or float64": to_device(queue, np.ones(3, int)),
        "no queue": x.with_queue(None),
        "out-of-order": x.with_queue(cl.CommandQueue(queue.context, properties=unordered)),
    }
    for message, signal in bad.items():
        with pytest.raises(hwsim.InputError, match=message):
            array.forward(signal)
    with pytest.raises(hwsim.InputError, match="'numpy' engine"):
        hwsim.hardware("float32").build(engine="numpy").array(W).forward(x)


@pytest.mark.parametrize("preset", ["float32", "int8", "pcm", "free-space"])
def test_a_stream_gives_the_results_and_counts_of_one_call(preset, engine):
    x = RNG.normal(size=(40, 3)).astype(np.float32)
    whole, cut = (hwsim.hardware(preset).build(3, engine=engine).fir(TAPS) for _ in range(2))
    stream = cut.stream("tanh")
    found = np.concatenate([stream(block) for block in np.split(x, [1, 1, 3, 4, 25])], axis=1)
    np.testing.assert_allclose(found, whole.forward(x, "tanh"), atol=2e-6)
    np.testing.assert_equal(cut.events(), whole.events())


def test_a_stream_survives_a_bad_block():
    stream = hwsim.hardware("float64").build().fir([1, 10, 100]).stream()
    assert stream([1, 2]).tolist() == [1, 12]
    with pytest.raises(hwsim.InputError, match="NaN"):
        stream([np.nan])
    assert stream([3]).tolist() == [123]


def test_a_profile_names_and_times_the_kernels_of_its_block(opencl, queue):
    chips = hwsim.hardware("float32").build(engine=opencl, device=":cpu")
    array, bank = chips.array(W), chips.fir(TAPS)
    with chips.engine.profile() as launches:
        bank.forward(array.forward(X[0]))
    array.forward(X[0])
    assert [launch.kernel for launch in launches] == ["product", "fir"]
    assert all(0 < launch.seconds < 60 for launch in launches)
    with chips.engine.profile() as launches:
        array.forward(to_device(queue, X[0]))
    with pytest.raises(hwsim.InputError, match="PROFILING_ENABLE"):
        _ = launches[-1].seconds
