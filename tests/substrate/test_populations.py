"""Chip k is the same chip wherever it is made."""

import numpy as np
import pytest

import hwsim
from hwsim.substrate import presets

RNG = np.random.default_rng(0)
WEIGHTS, X = RNG.normal(size=(12, 7)), RNG.normal(size=(20, 12))


def life(design, chips, engine="numpy", seed=3, name="layer"):
    made = design.build(chips, seed, engine)
    array = made.array(WEIGHTS, name=name)
    array.calibrate(X)
    first = array.forward(X)
    made.advance("1 day")
    return np.concatenate([first, array.forward(X)], axis=-2)


@pytest.mark.parametrize("preset", presets())
def test_a_chip_is_the_same_at_any_population_size(preset):
    design = hwsim.hardware(preset)
    many = life(design, 5)
    np.testing.assert_allclose(life(design, range(3, 5)), many[3:], atol=1e-4)
    np.testing.assert_allclose(life(design, None), many[0], atol=1e-4)


@pytest.mark.parametrize("preset", presets())
def test_a_chip_is_the_same_on_both_engines(preset, opencl):
    design = hwsim.hardware(preset)
    numpy, kernel = life(design, 3), life(design, 3, "opencl")
    # Rounding may tip a converter over to the next code, or a count over to the next photon.
    assert np.mean(np.abs(numpy - kernel) > 1e-4) <= 0.005
    np.testing.assert_allclose(numpy, kernel, atol=0.02 * np.abs(numpy).max())


def test_seeds_chips_and_arrays_each_have_their_own_draws():
    design = hwsim.hardware("pcm")
    runs = [*life(design, 2), life(design, None, seed=4), life(design, None, name="other")]
    assert len({run.tobytes() for run in runs}) == 4


def test_noise_does_not_depend_on_how_vectors_are_batched():
    whole, apart = (hwsim.hardware("pcm").build(2).array(WEIGHTS) for _ in range(2))
    rows = np.concatenate([apart.forward(x) for x in X], axis=1)
    np.testing.assert_allclose(rows, whole.forward(X), atol=1e-4)


@pytest.mark.parametrize("preset", ["float32", "int8", "pcm", "free-space"])
def test_a_higher_fault_rate_only_adds_faults(preset):
    def struck(rate):
        faulty, sound = (
            hwsim.hardware(preset, **keys).build(4).array(WEIGHTS).read()
            for keys in ({"faults.stuck_high": rate}, {})
        )
        return faulty != sound

    assert not struck(0).any()
    assert (struck(0.01) <= struck(0.05)).all()
    assert 0 < struck(0.01).sum() < struck(0.05).sum()


def test_a_layer_can_have_hardware_of_its_own():
    chips = hwsim.hardware("pcm", layers={"exact": {"preset": "float64"}}).build()
    np.testing.assert_array_equal(chips.array(WEIGHTS, name="exact").read(), WEIGHTS)
    assert np.abs(chips.array(WEIGHTS, name="other").read() - WEIGHTS).max() > 0.01
