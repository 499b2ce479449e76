"""The conformance suite: on the default device always, and on every runtime and family if asked."""

import pytest

from hwsim.engines import conformance
from hwsim.engines.engine import Engine

CASES = conformance.cases()
EVERYWHERE = [f"{name}:{family}" for name in ("intel", "pocl") for family in ("cpu", "gpu", "fpga")]


def failures(device):
    return {case: problem for case, problem in conformance.check(device) if problem}


@pytest.mark.parametrize("name", CASES)
def test_the_default_device_runs_a_kernel_and_passes(name, opencl):
    engine = Engine(opencl)
    with engine.profile() as launches:
        CASES[name](engine)
    assert launches or "empty" in name


@pytest.mark.parametrize(
    ("family", "name"),
    [("gpu", name) for name in CASES if name.startswith("float32")]
    + [("fpga", f"float32 {name}") for name in ("filter, bank", "read, everything, odd")],
)
def test_the_other_families_pass_on_the_default_device(family, name, engine_on):
    CASES[name](engine_on(f":{family}"))


@pytest.mark.long
@pytest.mark.parametrize("device", EVERYWHERE)
def test_every_family_passes_on_both_runtimes(device, engine_on):
    engine_on(device)
    assert failures(device) == {}


def test_the_suite_reports_a_kernel_that_is_slightly_wrong(opencl, monkeypatch):
    right = Engine.read

    def wrong(self, *args):
        reading = right(self, *args)
        return reading._replace(values=reading.values * 1.0001)

    monkeypatch.setattr(Engine, "read", wrong)
    reads = {name for name in CASES if " read, " in name and "empty" not in name}
    assert set(failures(None)) == reads
