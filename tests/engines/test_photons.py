import numpy as np
import pytest
from scipy import stats

from hwsim.engines.engine import Engine
from hwsim.engines.photons import shot_noise
from hwsim.engines.random import Stream
from hwsim.engines.tile import Light, Tiles


def counts(engine, mean, vectors=2000, columns=100):
    """One lit pixel on the positive rail of each column, so that a reading is one count."""
    ones = np.ones((1, 1, columns), np.float32)
    light = Light(np.full((1, 1), mean, np.float32), None)
    tiles = Tiles(ones, 1, columns, ones, power=ones, light=light)
    stream = Stream(np.array([[3, 4]], np.uint32))
    return Engine(engine).read(tiles, np.ones((1, vectors, 1)), stream, 0).values.ravel() * mean


@pytest.mark.parametrize("mean", [0.01, 0.7, 5, 15.9, 16, 40, 3000])
def test_counts_are_whole_and_follow_the_poisson_distribution(mean, engine):
    found = counts(engine, mean)
    whole = np.rint(found)
    np.testing.assert_allclose(found, whole, atol=2e-3)
    edges = np.unique(stats.poisson.ppf(np.linspace(0.0005, 0.9995, 40), mean))
    observed = np.bincount(np.searchsorted(edges, whole), minlength=len(edges) + 1)
    expected = np.diff(stats.poisson.cdf(edges, mean), prepend=0, append=1) * len(whole)
    assert stats.chisquare(observed, expected).pvalue > 1e-3


def test_bright_light_keeps_the_poisson_mean_and_variance(engine):
    found = counts(engine, 1e7).astype(np.float64)
    assert abs(found.mean() - 1e7) < 4 * np.sqrt(1e7 / found.size)
    assert found.var() == pytest.approx(1e7, rel=0.015)


@pytest.mark.parametrize("mean", [0.3, 9.0, 16.0, 200.0])
def test_a_count_is_the_poisson_quantile_of_its_draw(mean):
    z = np.linspace(-4.5, 4.5, 4001)
    errors = shot_noise(np.array([mean]), z) + mean - stats.poisson.ppf(stats.norm.cdf(z), mean)
    assert np.abs(errors).max() < 1.001
    assert np.mean(np.abs(errors) > 1e-6) < 0.01
