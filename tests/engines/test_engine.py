import copy
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from operator import methodcaller

import numpy as np
import pytest

import hwsim
from hwsim.engines.engine import Engine
from hwsim.engines.random import Stream
from hwsim.engines.specimens import specimen

RNG = np.random.default_rng(0)
W, X = RNG.normal(size=(40, 30)), RNG.normal(size=(300, 40)).astype(np.float32)


def used(preset, engine, chips=3, seed=0):
    """An array that has both read and learnt, so that its weights are on the device."""
    array = hwsim.hardware(preset).build(chips, seed, engine).array(W, bound=9)
    array.update(X[:2], X[:2, :30], 0.01)
    array.forward(X)
    return array


@pytest.mark.parametrize("preset", ["float32", "pcm"])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda a: pickle.loads(pickle.dumps(a))])
def test_a_copy_carries_on_exactly_as_the_original_and_apart_from_it(preset, duplicate, engine):
    array = used(preset, engine)
    twin = duplicate(array)
    np.testing.assert_array_equal(twin.forward(X), array.forward(X))
    before = array.read()
    twin.update(X[:2], X[:2, :30], 0.5)
    np.testing.assert_array_equal(array.read(), before)
    assert not np.array_equal(twin.read(), before)


@pytest.mark.parametrize("device", [None, ":gpu"])
def test_threads_do_not_disturb_each_other(device, opencl):
    def work(seed):
        array = hwsim.hardware("pcm").build(2, seed, opencl, device).array(W)
        return [array.forward(X[: 20 * (seed + turn)]).tobytes() for turn in range(6)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8), timeout=120)) == [work(seed) for seed in range(8)]


def test_spawned_workers_give_the_same_bits(opencl):
    arrays = [used("pcm", opencl, seed=seed) for seed in range(2)]
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        results = list(pool.map(methodcaller("forward", X), arrays, timeout=120))
    for array, result in zip(arrays, results, strict=True):
        np.testing.assert_array_equal(result, array.forward(X))


@pytest.mark.parametrize("preset", ["pcm", "free-space"])
def test_chip_k_is_the_same_at_any_population_size_and_on_both_engines(preset, opencl):
    def last(engine, chips):
        return hwsim.hardware(preset).build(chips, 0, engine).array(W).forward(X)[-1]

    wanted = last(opencl, 5)
    np.testing.assert_array_equal(last(opencl, range(4, 5)), wanted)
    assert np.mean(np.abs(last("numpy", range(3, 5)) - wanted) > 1e-4) < 1e-3


def test_auto_gives_tiny_calls_to_numpy_and_large_ones_to_the_device(opencl):
    chips = hwsim.hardware(kind="analog", output_noise=0.1).build()
    array = chips.array(W)
    for x, kernels in [(X[0], 0), (X, 1), (X[0], 0)]:
        with chips.engine.profile() as launches:
            array.forward(x)
        assert min(len(launches), 1) == kernels


def test_updates_on_the_device_and_the_host_may_alternate(opencl):
    array = hwsim.hardware("float64").build(engine=opencl).array(W)
    engine, wanted = array.core.slot.engine, W.copy()
    for turn, name in enumerate(["opencl", "opencl", "numpy", "opencl", "numpy", "numpy"]):
        engine.name = name
        array.update(X[turn], X[turn, :30], 0.1)
        wanted += 0.1 * np.outer(X[turn].astype(float), X[turn, :30])
        engine.name = "opencl" if turn % 3 else "numpy"
        np.testing.assert_allclose(array.forward(X), X @ wanted, atol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("opencI",), "Did you mean 'opencl'"),
        (("numpy", 0), "no device"),
        (("auto", 99), "matches 99"),
    ],
)
def test_a_wrong_engine_or_device_is_named(arguments, message):
    with pytest.raises(hwsim.InputError, match=message):
        Engine(*arguments)


def test_tiles_that_are_read_often_give_the_same_bits_as_at_first(opencl):
    tiles, stream = (
        specimen("everything", "float32", 2, 40, 131),
        Stream(np.ones((2, 2), np.uint32)),
    )
    x = np.tile(X, (1, 6, 1))
    first, *later = (Engine(opencl).read(tiles, x, stream, 0) for _ in range(4))
    np.testing.assert_equal(tuple(later[-1]), tuple(first))
