"""The public array interface, on ideal hardware of every kind, against plain NumPy."""

import numpy as np
import pytest
from scipy.signal import lfilter

import hwsim
from hwsim import plugins
from hwsim.substrate.physical import Physical

WIDE = "ap_fixed<52,12,AP_RND,AP_SAT>"
IDEAL = {
    name: {"kind": name, "tile": [3, 2]} if issubclass(entry.load(), Physical) else {"kind": name}
    for name, entry in plugins.registered("hwsim.hardware").items()
}
IDEAL["fixed"] |= dict.fromkeys(["input", "weight", "accumulator", "output"], WIDE)


@pytest.fixture(params=IDEAL)
def design(request):
    return hwsim.hardware(IDEAL[request.param])


@pytest.fixture
def draw():
    rng = np.random.default_rng(0)
    return lambda *shape: rng.uniform(-1, 1, shape)


def close(found, expected):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("shape", [(1, 1), (7, 5), (4, 9), (1, 3)])
def test_products_equal_the_float_product_both_ways(design, engine, shape, draw):
    weights, bias, x, d = 3 * draw(*shape), draw(shape[1]), draw(6, shape[0]), draw(6, shape[1])
    array = design.build(engine=engine).array(weights, bias=bias)
    close(array.forward(x), x @ weights + bias)
    close(array.backward(d), d @ weights.T)
    close(array.read(), weights)


def test_a_filter_bank_equals_scipys_filters(design, engine, draw):
    taps, signal = draw(4, 2, 3), draw(25, 2)
    expected = [sum(lfilter(taps[:, i, j], 1, signal[:, i]) for i in (0, 1)) for j in range(3)]
    close(design.build(engine=engine).fir(taps).forward(signal), np.transpose(expected))


def test_chips_batch_and_inputs_of_one_size_are_not_mixed_up(design, draw):
    weights, x, d = draw(4, 4, 4), draw(4, 4, 4), draw(4, 4, 4)
    array = design.build(chips=4).array(weights, bound=4)
    close(array.forward(x), x @ weights)
    close(array.forward(x[0]), x[0] @ weights)
    close(array.forward(x[0, 0]), x[0, :1] @ weights)
    array.update(x, d, 0.1, where=[True, False, False, True])
    weights[::3] += 0.1 * (x.swapaxes(1, 2) @ d)[::3]
    close(array.backward(d), d @ weights.swapaxes(1, 2))


@pytest.mark.parametrize("decay", [None, 0.1, np.arange(5) / 10, np.arange(3) / 10])
def test_updates_follow_the_rule_within_the_mask(design, engine, decay, draw):
    weights, mask, x, d = draw(5, 3), draw(5, 3) > -0.5, draw(2, 5), draw(2, 3)
    array = design.build(engine=engine).array(weights, bound=4, mask=mask)
    array.update(x, d, 0.3, decay)
    fading = 0 if decay is None else np.reshape(decay, (-1, 1) if np.size(decay) == 5 else -1)
    close(array.read(), mask * (weights + 0.3 * x.T @ d - fading * weights))


def test_each_chip_can_write_its_own_column(design, draw):
    weights, new = np.tile(draw(3, 3), (3, 1, 1)), draw(3, 3)
    array = design.build(chips=3).array(weights[0], bound=1)
    array.write(new, column=[2, 0, 1], where=[True, True, False])
    weights[0, :, 2], weights[1, :, 0] = new[:2]
    close(array.read(), weights)


def test_weights_beyond_the_bound_are_clipped_and_counted(design):
    array = design.build().array([[0.5, 2.0], [-3.0, 1.0]], bound=1)
    close(array.read(), [[0.5, 1], [-1, 1]])
    assert array.events()["clipped_weights"] == 2


def test_the_callers_arrays_are_neither_kept_nor_changed(design, draw):
    weights = draw(3, 3)
    kept = weights.copy()
    array = design.build().array(weights, bound=2)
    array.update(np.ones(3), np.ones(3), 0.5)
    close(weights, kept)
    weights[:] = array.read()[:] = 0
    close(array.read(), kept + 0.5)


def test_an_empty_batch_gives_an_empty_result(design, engine, draw):
    assert design.build(2, engine=engine).array(draw(4, 3)).forward(draw(0, 4)).shape == (2, 0, 3)


def test_settling_keeps_ties_and_clamped_units(design, engine):
    array = design.build(engine=engine).array([[0, 1, -1], [1, 0, 1], [-1, 1, 0]])
    end = array.settle([[1, 1, 1], [1, 1, -1], [1, -1, 1]], clamped=[True, False, True])
    assert end.state.tolist() == [[1, 1, 1], [1, 1, -1], [1, 1, 1]]
    assert end.sweeps.tolist() == [1, 1, 2]


def test_the_lowest_index_wins_a_tie_unless_it_is_excluded(design):
    array = design.build().array([[1, 7, 3], [2, 1, 5]])
    assert array.winner([1, 1]) == 1
    assert array.winner([1, 1], excluded=[False, True, False]) == 2
    assert array.winner([1, 1], excluded=[True] * 3) == -1


def test_max_min_composition_runs_both_ways(design, draw):
    weights, x, y = np.abs(draw(4, 3)), np.abs(draw(5, 4)), np.abs(draw(5, 3))
    array = design.build().array(weights)
    close(array.maxmin(x), np.minimum(x[..., None], weights).max(axis=1))
    close(array.maxmin(y, transposed=True), np.minimum(y[:, None], weights).max(axis=2))


def test_work_is_counted(design, draw):
    array = design.build().array(draw(5, 3))
    array.forward(draw(7, 5))
    array.backward(draw(2, 3))
    assert array.events()["macs"] == 9 * 15
    assert array.events()["weight_writes"] == 15
    assert design.fault_sites["stuck_low"] in array.sites()
