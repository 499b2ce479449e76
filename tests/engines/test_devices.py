import pytest

import hwsim
from hwsim.engines.opencl import devices, programs
from hwsim.engines.opencl.runtime import Runtime

WORK = """
import numpy as np, hwsim
def work(engine):
    array = hwsim.hardware("pcm").build(20, engine=engine).array(np.ones((40, 30)))
    return [array.forward(np.ones((300, 40))).mean() for _ in range(2)]
def report():
    assert np.allclose(work("auto"), 40, rtol=0.1)
    try:
        work("opencl")
    except hwsim.InputError as error:
        print(error, flush=True)
"""


def test_without_a_runtime_numpy_does_the_work_and_says_so_once(python):
    hide = "import pyopencl\npyopencl.get_platforms = list\n"
    done = python(f"{hide}{WORK}report()")
    assert done.stderr.count("NumPy engine") == 1
    assert "no working OpenCL device" in done.stdout
    assert "pip install" in done.stdout


def test_a_forked_worker_uses_numpy_rather_than_hanging(python, opencl):
    fork = """
import multiprocessing
work("opencl")
child = multiprocessing.get_context("fork").Process(target=report, daemon=True)
child.start()
child.join(60)
assert child.exitcode == 0
"""
    assert "spawn" in python(WORK + fork).stdout


def test_a_failed_build_shows_the_compiler_log(opencl):
    runtime = devices.choose()
    with pytest.raises(programs.BuildError, match="misspelt_name"):
        programs.build(runtime.context, runtime.device, "kernel void k(void) { misspelt_name; }")


def test_a_device_that_fails_its_test_kernel_is_passed_over_with_the_reason(
    opencl, monkeypatch, caplog
):
    device, launch, opened = devices.choose().device, Runtime.launch, []

    def idle_at_first(runtime, *args):
        opened.append(runtime)
        if runtime is not opened[0]:
            launch(runtime, *args)

    monkeypatch.setattr(Runtime, "launch", idle_at_first)
    monkeypatch.setattr(devices, "_devices", lambda: [device, device])
    for name in ("_open", "_choose"):
        monkeypatch.setattr(devices, name, devices.cache(getattr(devices, name).__wrapped__))
    assert devices.choose() is opened[1]
    assert "wrong values" in caplog.text
    assert [listed.reason for listed in devices.list_devices()] == ["it gave wrong values", ""]
    with pytest.raises(hwsim.InputError, match="failed its test kernel"):
        devices.choose(0)


def test_a_damaged_cache_file_is_ignored(tmp_path):
    path = tmp_path / "folder" / "entry"
    assert programs.recall(path) is None
    programs.store(path, b"content")
    assert programs.recall(path) == b"content"
    path.write_bytes(path.read_bytes()[:-1])
    assert programs.recall(path) is None
