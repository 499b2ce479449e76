import json

import numpy as np
import pytest

from hwsim.engines.opencl import devices, primitives, programs, tuning
from hwsim.engines.opencl.family import Family
from hwsim.engines.opencl.runtime import Runtime


@pytest.fixture
def fresh(opencl, tmp_path, monkeypatch):
    """Makes runtimes as a new process would, with tuning kept in a folder of its own."""
    monkeypatch.setattr(Family, "tuning_path", tmp_path / "tuning")
    return lambda family=None: Runtime(devices.choose().device, family)


@pytest.mark.long
@pytest.mark.parametrize("device", ["intel:cpu", "intel:gpu", "pocl:cpu", "pocl:gpu"])
def test_every_variant_is_right_and_gives_the_same_bits(device, engine_on, fresh, monkeypatch):
    shared = engine_on(device).runtime(True)
    monkeypatch.setattr(shared.kernels, "chosen", {})
    trials = tuning.tune(device, rounds=1)
    assert [trial for trial in trials if trial.problem] == []
    assert len(trials) == sum(map(len, shared.kernels.variants().values()))
    chosen = {trial.work: trial.variant for trial in trials if trial.chosen}
    assert chosen == shared.kernels.chosen == Runtime(shared.device, shared.family).kernels.chosen


def test_a_variant_that_differs_in_one_bit_is_rejected(fresh, monkeypatch):
    family, right = type(fresh().kernels), primitives.fir
    default, other, *_ = fresh().kernels.variants()["filter"]

    def fir(runtime, *args):
        y = right(runtime, *args)
        return np.nextafter(y, y + 1) if runtime.kernels.chosen["filter"] == other else y

    monkeypatch.setattr(devices.choose().kernels, "chosen", {})
    monkeypatch.setattr(family, "variants", lambda self: {"filter": [default, other]})
    monkeypatch.setattr(primitives, "fir", fir)
    trials = {trial.variant: trial for trial in tuning.tune(rounds=1)}
    assert trials[default].chosen
    assert "bits differ" in trials[other].problem


def test_a_stored_choice_is_used_only_if_it_is_a_known_variant(fresh):
    known = fresh().kernels.variants()
    stored = {"large": known["large"][1], "small": [99, 99, 99]}
    programs.store(Family.tuning_path, json.dumps(stored).encode())
    chosen = fresh().kernels.chosen
    assert (chosen["large"], chosen["small"]) == (known["large"][1], known["small"][0])
    Family.tuning_path.write_text("half a fi")
    assert fresh().kernels.chosen["large"] == known["large"][0]
