import numpy as np
import pytest
from scipy import stats

import hwsim
from hwsim.engines import random
from hwsim.engines.engine import Engine

# Counter, key and result, from the known-answer vectors of Random123 (D. E. Shaw Research).
ZEROS, ONES = (0, 0, 0, 0), (0xFFFFFFFF,) * 4
PI = (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344)
KNOWN = [
    (13, ZEROS, (0x9D1C5EC6, 0x8BD50731)),
    (13, ONES, (0xFD36D048, 0x2D17272C)),
    (13, PI, (0xBA3E4725, 0xF27D669E)),
    (20, ZEROS, (0x6B200159, 0x99BA4EFE)),
    (20, ONES, (0x1CB996FC, 0xBB002BE7)),
    (20, PI, (0xC4923A9C, 0x483DF7A0)),
]
FROM_ZERO = np.zeros((1, 1), np.uint64)


def address(words):
    return np.array([words[2:]], np.uint32), np.array([[words[0] + (words[1] << 32)]], np.uint64)


@pytest.mark.parametrize(("rounds", "words", "result"), KNOWN)
def test_threefry_gives_the_published_answers(rounds, words, result):
    assert tuple(word.item() for word in random.threefry(*address(words), rounds)) == result


@pytest.mark.parametrize(("words", "result"), [case[1:] for case in KNOWN[:3]])
def test_a_pair_of_draws_is_the_box_muller_transform_of_those_answers(words, result, engine):
    radius = np.sqrt(-2 * np.log((result[0] + 0.5) / 2**32))
    pair = radius * np.exp(2j * np.pi * result[1] / 2**32)
    found = Engine(engine).normal(*address(words), 2)
    np.testing.assert_allclose(found, [[pair.real, pair.imag]], atol=2e-6)


def check_tails(counts, edges, n):
    for count, edge in zip(counts, edges, strict=True):
        assert stats.binomtest(int(count), n, stats.norm.sf(abs(edge))).pvalue > 1e-4, edge


def beyond(z, edges):
    return np.array([np.count_nonzero(z > edge if edge > 0 else z < edge) for edge in edges])


def test_draws_are_normal_out_to_their_tails(engine):
    z = Engine(engine).normal(np.array([[1, 2]], np.uint32), FROM_ZERO, 1 << 23).ravel()
    edges = [-4.5, -4, -3, -2, -1, 1, 2, 3, 4, 4.5]
    check_tails(beyond(z, edges), edges, z.size)
    assert stats.kstest(z[:200_000], "norm").pvalue > 1e-3


@pytest.mark.long
def test_a_billion_draws_are_normal_beyond_five_sigma(opencl):
    edges, keys = [-5.5, -5, -4, 4, 5, 5.5], np.arange(128, dtype=np.uint32).reshape(64, 1, 2)
    counts = sum(beyond(Engine(opencl).normal(key, FROM_ZERO, 1 << 24), edges) for key in keys)
    check_tails(counts, edges, 1 << 30)


def test_both_engines_draw_alike_in_the_tails_too(opencl):
    keys = np.arange(8, dtype=np.uint32).reshape(4, 2)
    found = Engine(opencl).normal(keys, FROM_ZERO, 500_001)
    np.testing.assert_allclose(found, random.normal(keys, FROM_ZERO, 500_001), rtol=0, atol=5e-6)


@pytest.fixture(scope="module")
def noise(engine):
    """Pure read noise: (calls, chips, vectors, columns)."""
    array = hwsim.hardware(kind="analog", output_noise=1).build(16, engine=engine)
    array = array.array(np.zeros((3, 16)))
    return np.stack([array.forward(np.ones((64, 3))) for _ in range(16)]).astype(np.float64)


@pytest.mark.parametrize("axis", range(4), ids=["calls", "chips", "vectors", "columns"])
def test_read_noise_is_independent_along_each_axis(noise, axis):
    lines = np.moveaxis(noise, axis, 0).reshape(noise.shape[axis], -1)
    # The squares would show a shared radius, which the values themselves hide.
    for values in (lines, lines**2):
        pairs = np.corrcoef(values)[np.triu_indices(len(lines), 1)]
        assert np.abs(pairs).max() * np.sqrt(lines.shape[1]) < 4.8


def test_read_noise_never_repeats(noise):
    pairs = noise.reshape(-1, 2) @ [1, 1j]
    assert len(np.unique(pairs)) == len(pairs)
    assert noise.std() == pytest.approx(1, abs=0.005)


def test_a_stream_gives_the_same_draws_however_it_is_cut_up():
    keys = np.arange(6, dtype=np.uint32).reshape(3, 2)
    whole, stream = random.Stream(keys).normal(1, 0, 9000, 5), random.Stream(keys)
    for first, vectors in [(0, 1), (1, 3), (4, 20), (2, 1), (24, 700), (8000, 1), (100, 5000)]:
        found = stream.normal(1, first, vectors, 5)
        np.testing.assert_array_equal(found, whole[:, first : first + vectors])
    for firsts in ([8000, 8001, 8002], [8001, 8001, 8004], [0, 500, 7]):
        found = stream.normal(1, np.array(firsts), 2, 5)
        np.testing.assert_array_equal(found, [whole[k, v : v + 2] for k, v in enumerate(firsts)])
