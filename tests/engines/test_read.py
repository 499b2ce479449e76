"""The tile read against sums worked by hand, on both engines."""

import numpy as np
import pytest

from hwsim.engines import read
from hwsim.engines.engine import Engine
from hwsim.engines.random import Stream
from hwsim.engines.specimens import FEATURES, specimen
from hwsim.engines.tile import Light, Tiles

KEYS = np.array([[5, 6]], np.uint32)


def reading(engine, matrix, x, **fields):
    matrix = np.array([matrix], np.float32)
    for name, value in fields.items():
        fields[name] = np.array([value], np.float32) if isinstance(value, list) else value
    tiles = Tiles(matrix, *matrix.shape[1:], np.ones_like(matrix[:, :1]), **fields)
    return Engine(engine).read(tiles, np.array([x], np.float32), Stream(KEYS), 0)


def test_the_input_converter_rounds_ties_to_even_and_counts_what_it_clips(engine):
    x = [[0.25], [0.75], [1.25], [-1.75], [2], [2.1], [-9]]
    fields = {"input_range": np.float32([2]), "dac_clips": True, "dac_levels": 4}
    found = reading(engine, [[1]], x, **fields)
    assert found.values.ravel().tolist() == [0, 1, 1, -2, 2, 2, -2]
    assert found.clipped_inputs == 2


def test_the_output_converter_rounds_ties_to_even_and_counts_what_it_clips(engine):
    weights = [[0.125, 0.375, 1, -1.5]]
    found = reading(engine, weights, [[3]], adc_range=[[1, 1, 1, 1]], adc_levels=4)
    assert found.values.ravel().tolist() == [0, 1.5, 3, -3]
    assert found[2:] == (1, 1, 4)


@pytest.mark.parametrize(
    ("retries", "value", "clipped"), [(0, 1, 1), (1, 2, 1), (2, 3, 0), (5, 3, 0)]
)
def test_a_tile_halves_its_inputs_until_it_no_longer_clips(retries, value, clipped, engine):
    found = reading(engine, np.ones((3, 1)), [[1, 1, 1]], adc_range=[[1]], retries=retries)
    attempts = min(retries, 2) + 1
    assert (found.values.item(), *found[2:]) == (value, clipped, 3 * attempts, attempts)


@pytest.mark.parametrize(("passes", "taken"), [("signs", 1 + 2), ("bits", 2 + 3)])
def test_passes_add_up_to_the_product_and_empty_ones_are_skipped(passes, taken, engine):
    x = [[3, 1], [3, -2]]
    found = reading(engine, [[0.5], [0.25]], x, dac_clips=True, dac_levels=3, passes=passes)
    np.testing.assert_allclose(found.values.ravel(), [1.75, 1], atol=1e-6)
    assert found.conversions == taken


@pytest.mark.parametrize(
    ("fields", "variance"),
    [
        ({"output_noise": 0.1}, 0.01),
        ({"variance": [[0.04], [0.16]]}, 0.04 + 0.16 / 4),
        ({"input_noise": 0.1}, 0.01 * (0.25 + 0.25)),
        ({"light": Light(np.float32([[10]]), None, True, 0.5)}, 0.5 / 10),
        ({"light": Light(None, np.float32([[0.01, 0.02]]), False, 3), "power": [[1], [2]]}, 0.0436),
    ],
)
def test_each_noise_term_has_its_variance(fields, variance, engine):
    found = reading(engine, [[0.5], [-1]], np.tile([1, 0.5], (40_000, 1)), **fields).values
    assert abs(found.mean()) < 0.02 * np.sqrt(variance)
    assert found.var() == pytest.approx(variance, rel=0.03)


@pytest.mark.parametrize("feature", FEATURES)
def test_vectors_read_one_at_a_time_give_what_the_batch_gives(feature):
    tiles, stream = specimen(feature, "float64", 1, 19, 17), Stream(KEYS)
    x = np.random.default_rng(0).normal(size=(1, 6, 19))
    x[0, 0], x[0, 1] = 0, np.abs(x[0, 1]) / 9
    whole = read.read(tiles, x, stream, 0)
    values, *counts = zip(*(read.read(tiles, x[:, [v]], stream, v) for v in range(6)), strict=True)
    np.testing.assert_allclose(np.concatenate(values, axis=1), whole.values, atol=1e-12)
    assert [sum(each) for each in counts] == list(whole[1:])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("feature", ["plain", "not finite", "passes by bit", "everything"])
def test_a_lone_vector_that_is_not_finite_reads_as_not_finite(feature, bad, engine):
    tiles, x = specimen(feature, "float32", 1, 19, 17), np.ones((1, 1, 19), np.float32)
    x[..., 3] = bad
    with np.errstate(invalid="ignore"):
        assert not np.isfinite(Engine(engine).read(tiles, x, Stream(KEYS), 0).values).any()


def test_noise_scales_with_the_signal_even_where_a_block_has_no_input(engine):
    tiles, x = specimen("passes by sign", "float32", 1, 40, 5), np.zeros((1, 9, 40), np.float32)
    x[..., 0] = 1
    large, small = (Engine(engine).read(tiles, x * k, Stream(KEYS), 0).values for k in (1, 2**-10))
    np.testing.assert_array_equal(small * 2**10, large)
