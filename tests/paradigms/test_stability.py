from functools import cache

import numpy as np
import pytest

import hwsim
from hwsim import paradigms
from hwsim.paradigms.stability import asymmetry, check_stability

RNG = np.random.default_rng(0)
STORED, CUES = RNG.choice([-1.0, 1.0], (2, 6, 24))
SQUARE = ["Hopfield", "BrainStateInABox", "AdditiveGrossberg", "ContinuousHopfield"]


@cache
def fitted(name):
    options = {"Hopfield": {}, "BrainStateInABox": {"epochs": 150}}.get(name, {"max_steps": 200})
    stored, cues = (STORED > 0, CUES > 0) if name == "ContinuousHopfield" else (STORED, CUES)
    return getattr(paradigms, name)(engine="numpy", **options).fit(stored), cues


def test_asymmetry_runs_from_zero_to_one():
    weights = [[[1, 2], [2, 3]], [[0, 1], [-1, 0]], [[0, 1], [0, 0]], [[0, 0], [0, 0]]]
    np.testing.assert_allclose(asymmetry(weights), [0, 1, 0.5**0.5, 0])


@pytest.mark.parametrize("name", [*SQUARE, "BAM", "AdaptiveBAM"])
def test_the_theorems_hold_in_float(name):
    found = check_stability(*fitted(name))
    assert found.symmetric
    assert found.descends
    assert found.energy_rise < 1e-9


@pytest.mark.parametrize("name", SQUARE)
def test_mismatch_breaks_symmetry_and_rounding_does_not(name):
    net, cues = fitted(name)
    chips = net.deploy("pcm", 3)
    found, held = check_stability(chips, cues), chips.weights()["weights"]
    assert not found.symmetric.any()
    expected = [np.linalg.norm(w - w.T) / 2 / np.linalg.norm(w) for w in held]
    np.testing.assert_allclose(found.asymmetry, expected)
    assert not chips.events()["weights"]["macs"].any()
    rounded = check_stability(net.deploy("int8"), cues)
    assert rounded.symmetric
    assert rounded.descends


def test_the_rise_is_that_of_the_energy_on_the_held_weights():
    # From (1, -1), E = -½ x W xᵀ is -1; the second unit follows the first, and E becomes 1.
    net = paradigms.Hopfield().fit([[1, 1]])
    net.cores_["weights"].write(np.array([[[0.0, 1], [-3, 0]]]))
    found = check_stability(net, [1, -1])
    assert found.energy_rise == 2
    assert not found.descends


@pytest.mark.parametrize("on_chips", [False, True])
@pytest.mark.parametrize("name", ["Hopfield", "AdditiveGrossberg"])
def test_a_population_reports_what_its_single_chips_do(name, on_chips):
    net, cues = fitted(name)
    design = hwsim.hardware("pcm", faults={"stuck_high": 0.3})
    together, alone = (
        check_stability(net.deploy(design, chips), cues, on_chips) for chips in (6, range(4, 5))
    )
    assert not together.descends.all()
    for all_chips, one in zip(together, alone, strict=True):
        np.testing.assert_allclose(all_chips[4:5], one, rtol=1e-4)


def test_read_noise_can_raise_an_energy_that_the_weights_alone_cannot():
    net, cues = fitted("BAM")
    chips = net.deploy(hwsim.hardware("pcm", output_noise=1.0), 2)
    assert check_stability(chips, cues).descends.all()
    assert not check_stability(chips, cues, on_chips=True).descends.any()


def test_a_network_without_an_energy_is_refused():
    with pytest.raises(hwsim.InputError, match="has no energy"):
        check_stability(paradigms.LinearAssociativeMemory().fit(STORED), CUES)
