"""The kernels under Oclgrind, and on Intel's FPGA emulator.

For the emulator, install `intel-opencl-fpga-emu-rt`, `intel-opencl-rt` and `intel-cmplr-lib-rt`,
all at `2025.0.*`, in an environment of their own, and set HWSIM_FPGA_EMULATOR to its `lib` folder.
"""

import os
import re
import shutil

import pytest

SUITE = """
from hwsim.engines import conformance
def suite(device=None):
    outcomes = list(conformance.check(device))
    assert len(outcomes) > 100
    assert not any(outcome.problem for outcome in outcomes), [o for o in outcomes if o.problem]
"""
OCLGRIND = """
import numpy as np, hwsim
from hwsim.engines import conformance
from hwsim.engines.engine import Engine
engine = Engine("opencl", "oclgrind:{family}")
runtime = engine.runtime(True)
runtime.vector_width, runtime.compute_units = {width}, 3
cases = conformance.cases()
if runtime.family == "gpu":  # small work groups are far quicker to simulate
    for name in ("float32 product, alike", "float32 filter, bank"):
        cases[name](engine)
    runtime.kernels.chosen = dict.fromkeys(("small", "narrow"), (4, 4, 4, 4, 4))
    runtime.kernels.chosen |= dict(large=(2, 2, 8, 8, 4), filter=(16, 5))
    runtime.group = 4
for name, case in cases.items():
    if {wanted}:
        case(engine)
"""
OTHERS = """
import pyopencl.array
for preset in ("float32", "pcm"):
    array = hwsim.hardware(preset).build(2, 0, "opencl", engine.wanted).array(1 - np.eye(5))
    array.settle(np.ones((3, 5)))
    array.forward(pyopencl.array.to_device(runtime.queue, np.ones((3, 5))), "tanh").get()
"""


def under_oclgrind(python, code, **variables):
    if shutil.which("oclgrind") is None:
        pytest.skip("needs oclgrind")
    launcher = "oclgrind", "--data-races", "--uniform-writes"
    report = python(code, *launcher, timeout=3000, **variables).stderr
    return re.sub(r"\d+ warnings? generated\.\n", "", report)  # its compiler ignores -w


def test_the_fused_read_is_clean_under_oclgrind(python):
    code = OCLGRIND.format(
        family="cpu", width=4, wanted="name == 'float32 read, everything, alike'"
    )
    assert under_oclgrind(python, code) == ""


@pytest.mark.long
@pytest.mark.parametrize(
    ("family", "width"), [("cpu", 16), ("cpu", 8), ("cpu", 4), ("gpu", 1), ("fpga", 1)]
)
def test_every_kernel_is_clean_under_oclgrind(family, width, python):
    # float64 differs only in a type, and simulation is slow.
    wanted = "'alike' in name or not (name.startswith('float64') or 'filling' in name)"
    if family == "gpu":  # its large tiling is the same source with other constants
        wanted = f"({wanted}) and 'large' not in name"
    assert under_oclgrind(python, OCLGRIND.format(**locals()) + OTHERS) == ""


@pytest.mark.long
def test_oclgrind_would_report_a_race(python):
    race = """
from hwsim.engines.opencl import programs
import pyopencl as cl
source = "kernel void race(global int *y) { *y = get_global_id(0); }"
kernel = cl.Kernel(programs.build(runtime.context, runtime.device, source), "race")
runtime.launch(kernel, (2,), runtime.allocate(4))
"""
    assert "race" in under_oclgrind(python, OCLGRIND.format(family="gpu", width=1, wanted=0) + race)


@pytest.mark.long
def test_the_fpga_family_passes_on_the_emulator_from_binaries(python, tmp_path, opencl):
    if not (lib := os.environ.get("HWSIM_FPGA_EMULATOR")):
        pytest.skip("needs HWSIM_FPGA_EMULATOR")
    out = tmp_path / "export"
    recording = (
        f"from hwsim.engines.opencl.export import export\nwith export({str(out)!r}): suite()"
    )
    python(SUITE + recording, timeout=3000)

    # Two releases of Intel's runtime cannot share a process.
    alone = "from hwsim.engines.opencl import devices, programs\ndevices._pip_runtimes = list\n"
    emulator = {"LD_LIBRARY_PATH": lib, "OCL_ICD_FILENAMES": f"{lib}/libintelocl_emu.so"}
    compiling = f"""
import pathlib, pyopencl as cl
runtime = devices.choose("fpga emulation")
assert runtime.family == "fpga"
for source in pathlib.Path({str(out)!r}).glob("*.cl"):
    program = programs.build(runtime.context, runtime.device, source.read_text())
    source.with_suffix(".aocx").write_bytes(program.get_info(cl.program_info.BINARIES)[0])
"""
    python(alone + compiling, timeout=3000, **emulator)
    running = f"{alone}programs.build = None\n{SUITE}suite('fpga emulation')"
    python(running, timeout=3000, HWSIM_BINARIES=out, **emulator)
