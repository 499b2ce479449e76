"""Devices with narrower vectors, more cores, less memory or fewer features than this one."""

from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pytest

import hwsim
from hwsim.engines import conformance
from hwsim.engines.engine import Engine
from hwsim.engines.opencl import devices, transfer
from hwsim.engines.opencl.runtime import Runtime
from hwsim.engines.random import Stream
from hwsim.engines.specimens import specimen

CASES = conformance.cases()


@pytest.fixture(scope="module")
def spare(opencl):
    return {family: Runtime(devices.choose().device, family) for family in ("cpu", "gpu")}


@pytest.fixture
def pretend(spare, monkeypatch):
    """Every engine gets a runtime with these attributes."""

    def make(family, **attributes):
        runtime = spare[family]
        for name, value in attributes.items():
            monkeypatch.setattr(runtime, name, value)
        monkeypatch.setattr(devices, "choose", lambda wanted=None: runtime)
        return Engine("opencl")

    return make


@pytest.mark.parametrize("family", ["cpu", "gpu"])
def test_work_that_exceeds_one_buffer_is_split_and_gives_the_same_bits(family, pretend):
    def work(engine):
        rng = np.random.default_rng(0)
        chips = hwsim.hardware("pcm", tile=[16, 16]).build(40, engine="opencl")
        array = chips.array(rng.normal(size=(24, 24)))
        bank = chips.fir(rng.normal(size=(5, 2, 1)))
        floats = hwsim.hardware("float32").build(40, engine="opencl")
        plain, line = floats.array(rng.normal(size=(40, 24, 24))), floats.fir(rng.normal(size=9))
        with engine.profile() as launches:
            plain.update(*rng.normal(size=(2, 40, 2, 24)), 0.1)
            found = [array.forward(rng.normal(size=(3, 24))), plain.forward(np.ones((9, 24)))]
            found += [
                bank.forward(rng.normal(size=(9001, 2))),
                line.forward(rng.normal(size=20001)),
            ]
            found += [engine.normal(np.ones((2, 2), np.uint32), np.ones((1, 1), np.uint64), 20001)]
        return [*found, array.events()["conversions"], bank.events()["row_drives"]], len(launches)

    whole, few = work(pretend(family))
    split, many = work(pretend(family, max_allocation=64_000))
    assert many > 3 * few
    for found, wanted in zip(split, whole, strict=True):
        np.testing.assert_array_equal(found, wanted)


def test_overlapped_transfers_give_the_same_results(pretend, monkeypatch):
    monkeypatch.setattr(transfer, "OVERLAP_BYTES", 3000)
    for name in ("product, odd", "filter, bank", "read, delay line", "read, everything, odd"):
        CASES[f"float32 {name}"](pretend("gpu"))


@pytest.mark.parametrize(
    "feature", ["cell noise", "retries", "output range that follows", "everything"]
)
def test_sharing_the_columns_among_many_cores_changes_no_bit_or_count(feature, pretend):
    tiles, stream = specimen(feature, "float32", 1, 20, 301), Stream(np.ones((1, 2), np.uint32))
    x = np.random.default_rng(0).normal(size=(1, 21, 20))
    one, many = (pretend("cpu", compute_units=n).read(tiles, x, stream, 0) for n in (1, 7))
    np.testing.assert_array_equal(many.values, one.values)
    assert many[1:] == one[1:]


@pytest.mark.parametrize(
    ("limit", "message"),
    [({"fp64": False}, "no float64"), ({"max_allocation": 1000}, "one buffer")],
)
def test_work_beyond_a_limit_is_refused_or_else_given_to_numpy(limit, message, pretend, caplog):
    pretend("cpu", **limit)
    rng = np.random.default_rng(0)
    weights, x = rng.normal(size=(64, 64)), rng.normal(size=(999, 64))
    ideal = hwsim.hardware(kind="analog")
    with pytest.raises(hwsim.InputError, match=message):
        ideal.build(engine="opencl").array(weights).forward(x)
    np.testing.assert_allclose(ideal.build().array(weights).forward(x), x @ weights, atol=1e-12)
    assert message in caplog.text


@pytest.mark.parametrize(("items", "memory"), [(64, 16384), (16, 2048), (1, 1024)])
def test_gpu_tilings_keep_within_the_work_group_and_local_memory(
    items, memory, pretend, monkeypatch
):
    family = pretend("gpu", most_items=items).runtime(True).kernels
    with monkeypatch.context() as patch:
        patch.setattr(family.runtime, "device", SimpleNamespace(local_mem_size=memory))
        variants = family.variants()
    monkeypatch.setattr(family, "chosen", {work: known[0] for work, known in variants.items()})
    used, enqueue, device = [], family.runtime.enqueue, family.runtime.device

    def record(kernel, *args, local):
        needs = kernel.get_work_group_info(cl.kernel_work_group_info.LOCAL_MEM_SIZE, device)
        used.append((local[0], needs))
        enqueue(kernel, *args, local=local)

    monkeypatch.setattr(family.runtime, "enqueue", record)
    for name in ("float64 product, odd", "float64 filter, one line"):
        CASES[name](Engine("opencl"))
    assert (np.max(used, axis=0) <= (items, memory)).all()


@pytest.mark.long
@pytest.mark.parametrize("width", [1, 4, 8, 16])
def test_the_cpu_family_passes_at_every_vector_width(width, opencl, monkeypatch):
    runtime = Runtime(devices.choose().device, "cpu")
    runtime.vector_width = width
    monkeypatch.setattr(devices, "choose", lambda wanted=None: runtime)
    assert [outcome for outcome in conformance.check() if outcome.problem] == []
