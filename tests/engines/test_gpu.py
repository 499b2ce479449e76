"""The GPU family's own paths, on the default device."""

import numpy as np
import pyopencl as cl
import pyopencl.tools
import pytest
from pyopencl.array import Array, to_device

import hwsim
from hwsim.engines import choice
from hwsim.engines.engine import Engine
from hwsim.engines.opencl import devices, staging, transfer

WORD = "ap_fixed<8,2,AP_RND,AP_SAT>"
FORMATS = {"kind": "fixed", "input": WORD, "weight": WORD, "output": WORD}
FIXED = {
    "each vector sets its gain": {"preset": "int8"},
    "the same, saturating": {"preset": "int8", "accumulator_bits": 15},
    "exact": FORMATS,
    "narrow": FORMATS | {"accumulator": "ap_fixed<10,3,AP_RND,AP_SAT>"},
}


def fixed_work(design, engine, device=None):
    rng = np.random.default_rng(0)
    chips = hwsim.hardware(**design, faults={"stuck_high": 0.02}).build(5, 0, engine, device)
    array = chips.array(rng.normal(size=(5, 5)), bias=rng.normal(size=5))
    banks = [chips.fir(rng.normal(size=(4, 5, outputs))) for outputs in (2, 17)]
    signals = rng.normal(size=(5, 5, 5)), rng.normal(size=(131, 5)).astype(np.float32)
    return [(layer.forward(x), layer.events()) for layer in (array, *banks) for x in signals]


@pytest.mark.parametrize("piece", [1 << 20, 1000])
@pytest.mark.parametrize("design", FIXED.values(), ids=FIXED)
def test_a_fixed_point_read_gives_numpys_bits_and_counts(design, piece, engine_on, monkeypatch):
    monkeypatch.setattr(transfer, "OVERLAP_BYTES", piece)
    with engine_on(":gpu").profile() as launches:
        found = fixed_work(design, "opencl", ":gpu")
    assert launches[-1].kernel == "decode"
    np.testing.assert_equal(found, fixed_work(design, "numpy"))


@pytest.mark.parametrize("preset", ["float32", "pcm", "int8"])
def test_a_result_comes_from_the_signals_allocator_with_no_host_copy(preset, opencl, monkeypatch):
    queue, rng = devices.choose().queue, np.random.default_rng(0)
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    weights, x = rng.normal(size=(7, 9)), rng.normal(size=(4, 7)).astype(np.float32)
    here, there = (hwsim.hardware(preset).build(2, 0, opencl, ":gpu").array(weights) for _ in "ht")
    with monkeypatch.context() as patch:
        patch.setattr(Array, "get", lambda *_: pytest.fail("a signal was copied to the host"))
        y = there.forward(to_device(queue, x, pool), "relu")
    assert y.allocator is pool
    np.testing.assert_array_equal(y.get(), here.forward(x, "relu"))


def test_a_reading_does_not_depend_on_the_batch_or_the_population(opencl):
    rng = np.random.default_rng(0)
    weights, x = rng.normal(size=(150, 140)), rng.normal(size=(300, 150)).astype(np.float32)
    design = hwsim.hardware("pcm", mapping="offset")
    many, one = (
        design.build(chips, 0, opencl, ":gpu").array(weights) for chips in (3, range(2, 3))
    )
    np.testing.assert_array_equal(many.forward(x)[2:, :2], one.forward(x[:2]))


@pytest.mark.parametrize("shape", [(1, 101, 3), (3, 3, 30), (11, 1, 9)])
def test_a_copy_that_threads_share_is_whole(shape, monkeypatch):
    monkeypatch.setattr(staging, "LEAST_SHARE", 64)
    source, target = np.random.default_rng(0).normal(size=shape)[:, ::-1], np.zeros(shape)
    staging.copy(target, source)
    np.testing.assert_array_equal(target, source)


@pytest.mark.parametrize(("family", "launched"), [("cpu", [0, 1, 1]), ("gpu", [0, 0, 1])])
def test_auto_asks_more_work_of_a_default_device_that_is_a_gpu(
    family, launched, opencl, monkeypatch
):
    runtime = devices.choose(f":{family}")
    monkeypatch.setattr(devices, "choose", lambda wanted=None: runtime)
    chips = hwsim.hardware(kind="analog", output_noise=0.1).build()
    array = chips.array(np.ones((40, 30)))
    for vectors, wanted in zip((1, 100, 3000), launched, strict=True):
        with chips.engine.profile() as launches:
            array.forward(np.ones((vectors, 40), np.float32))
        assert bool(launches) == wanted


@pytest.mark.parametrize("family", ["cpu", "gpu"])
def test_auto_gives_a_large_float_product_only_to_a_gpu(family, opencl, monkeypatch):
    runtime = devices.choose(f":{family}")
    monkeypatch.setattr(devices, "choose", lambda wanted=None: runtime)
    large, thin = (choice.product((1, n, n), (1, 1 << 20, n)) for n in (2048, 64))
    assert Engine().runtime(large) is (runtime if family == "gpu" else None)
    assert Engine().runtime(thin) is None


@pytest.mark.parametrize("design", FIXED.values(), ids=FIXED)
def test_a_fixed_point_vector_that_is_not_finite_spoils_no_other(design, opencl):
    x = np.random.default_rng(0).normal(size=(4, 5))
    x[1, 2], x[3, 0] = np.nan, np.inf
    array = hwsim.hardware(**design).build(None, 0, opencl, ":gpu").array(np.eye(5))
    y = array.forward(to_device(devices.choose().queue, x)).get()
    assert np.isnan(y[1::2]).all()
    np.testing.assert_array_equal(y[::2], array.forward(x[::2]))


def test_a_bias_too_wide_for_the_kernels_goes_to_numpy(opencl):
    design = hwsim.hardware(**FORMATS, accumulator="ap_fixed<90,10>", bias="ap_fixed<8,2>")
    array = design.build(None, 0, opencl, ":gpu").array([[0.5]], bias=[1.0])
    assert array.forward([[1.0]]).tolist() == [[1.5]]
