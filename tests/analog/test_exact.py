"""With every effect off, a crossbar is the float product."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hwsim

MAPPINGS = [
    {"mapping": "differential"},
    {"mapping": "offset"},
    {"mapping": "unsigned"},
    {"mapping": "offset", "reference": "column"},
    {"mapping": "unsigned", "reference": "column"},
]


def weights_for(keys, shape, seed=0):
    weights = np.random.default_rng(seed).normal(size=shape)
    return np.abs(weights) if keys["mapping"] == "unsigned" else weights


@pytest.mark.parametrize("keys", MAPPINGS, ids=str)
@pytest.mark.parametrize("scale", ["array", "tile", "column"])
@pytest.mark.parametrize("tile", [None, [3, 2], [1, 1], [4, 9]], ids=str)
def test_ragged_tiles_give_the_float_product_both_ways(keys, scale, tile):
    rng = np.random.default_rng(1)
    weights, bias = weights_for(keys, (7, 7, 5)), rng.normal(size=5)
    x, d = rng.normal(size=(7, 7, 7)), rng.normal(size=(7, 7, 5))
    design = hwsim.hardware(kind="analog", cell={"on_off": 5}, scale=scale, tile=tile, **keys)
    array = design.build(7, engine="numpy").array(weights, bias=bias)
    for _ in ("uncalibrated", "calibrated"):
        assert_allclose(array.forward(x), x @ weights + bias, atol=1e-12)
        assert_allclose(array.backward(d), d @ weights.swapaxes(1, 2), atol=1e-12)
        assert_allclose(array.core.column(x, 4), (x @ weights + bias)[..., 4:], atol=1e-12)
        assert_allclose(array.read(), weights, atol=1e-12)
        array.calibrate(x, d)


@pytest.mark.parametrize("keys", MAPPINGS, ids=str)
def test_both_engines_give_the_float_product_in_float32(keys, engine):
    rng = np.random.default_rng(2)
    weights = weights_for(keys, (37, 21))
    x, d = (rng.normal(size=(9, n)).astype(np.float32) for n in weights.shape)
    design = hwsim.hardware(kind="analog", tile=[16, 8], scale="column", **keys)
    array = design.build(engine=engine).array(weights)
    assert_allclose(array.forward(x), x @ weights, atol=1e-4)
    assert_allclose(array.backward(d), d @ weights.T, atol=1e-4)


@pytest.mark.parametrize("keys", MAPPINGS, ids=str)
@pytest.mark.parametrize("bias", ["digital", "array"])
def test_a_filter_is_a_convolution(keys, bias):
    taps, signal = weights_for(keys, 11), np.random.default_rng(3).normal(size=50)
    chips = hwsim.hardware(kind="analog", tile=[4, 4], bias=bias, **keys).build()
    expected = np.convolve(signal, taps)[:50] + 0.5
    assert_allclose(chips.fir(taps, bias=[0.5]).forward(signal), expected, atol=1e-12)


@pytest.mark.parametrize("keys", MAPPINGS, ids=str)
@pytest.mark.parametrize(("slices", "bits"), [(4, 2), (1, 8), (8, 1)])
def test_sliced_weights_and_inputs_give_the_product_of_their_codes(keys, slices, bits):
    rng = np.random.default_rng(4)
    top = 127 if keys["mapping"] == "offset" else 255
    codes = rng.integers(0 if keys["mapping"] == "unsigned" else -top, top + 1, (7, 5))
    x, d = rng.integers(-7, 8, (6, 7)), rng.integers(-7, 8, (6, 5))
    design = hwsim.hardware(
        kind="analog",
        cell={"levels": 2**bits, "on_off": 10},
        weight_slicing={"slices": slices, "bits": bits},
        input_slicing=True,
        dac={"bits": 4, "range": 7},
        tile=[3, 2],
        **keys,
    )
    array = design.build().array(codes + rng.uniform(0, 0.4, codes.shape), bound=top)
    assert_allclose(array.forward(x), x @ codes, atol=1e-9)
    assert_allclose(array.backward(d), d @ codes.T, atol=1e-9)


def test_slices_hold_the_digits_of_the_code():
    keys = {"cell": {"g_max": 0.3}, "weight_slicing": {"slices": 3, "bits": 2}}
    array = hwsim.hardware(kind="analog", **keys).build().array([[-0b10_01_11]], bound=63)
    assert_allclose(array.core.conductances().ravel(), [0, 0.2, 0, 0.1, 0, 0.3])


@pytest.mark.parametrize(
    ("mapping", "weights", "expected_us"),
    [
        ("differential", [-2, 0, 1], [[5, 5, 15], [25, 5, 5]]),
        ("offset", [-2, 0, 1], [[5, 15, 20]]),
        ("unsigned", [2, 0, 1], [[25, 5, 15]]),
    ],
)
def test_weights_become_these_conductances(mapping, weights, expected_us):
    design = hwsim.hardware(kind="analog", mapping=mapping, cell={"g_min": "5 uS"})
    conductances = design.build().array([weights]).core.conductances()
    assert_allclose(conductances[0, :, 0] * 1e6, expected_us)


@pytest.mark.parametrize(
    ("mapping", "expected"),
    [("differential", [-1, -1 / 3, 0, 1 / 3, 2 / 3]), ("offset", [-1, -1 / 3, 1 / 3, 1 / 3, 1])],
)
def test_finite_levels_round_to_the_nearest_conductance(mapping, expected):
    design = hwsim.hardware(kind="analog", mapping=mapping, cell={"levels": 4})
    array = design.build().array([[-1, -0.4, 0.1, 0.45, 0.7]])
    assert_allclose(array.read()[0], expected, atol=1e-12)


@pytest.mark.parametrize("keys", MAPPINGS, ids=str)
def test_a_mask_holds_weights_at_zero_whatever_the_cells_do(keys):
    mask = np.random.default_rng(5).random((6, 6)) < 0.5
    design = hwsim.hardware(
        kind="analog", cell="pcm", tile=[4, 4], faults={"stuck_high": 0.3}, **keys
    )
    array = design.build(6).array(weights_for(keys, (6, 6)), mask=mask)
    assert_array_equal(array.read()[:, ~mask], 0)
    assert_allclose(array.forward(np.eye(6)), array.read(), atol=1e-5)
    assert_allclose(array.backward(np.eye(6)), array.read().swapaxes(1, 2), atol=1e-5)


def test_an_unsigned_mapping_refuses_a_negative_weight():
    with pytest.raises(hwsim.InputError, match="negative weight"):
        hwsim.hardware(kind="analog", mapping="unsigned").build().array([[1, -1]])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"input_slicing": True}, "dac.bits"),
        ({"reference": "column"}, "its own reference"),
        ({"cell": {"g_min": "30 uS"}}, "below g_max"),
        ({"cell": {"g_min": "1 uS", "on_off": 10}}, "only one"),
        ({"cell": {"g_max": "25 ohm"}}, "g_max.*wrong unit"),
        ({"cell": "pmc"}, "unknown model"),
        ({"cell": {"levels": 3}, "weight_slicing": {"slices": 2, "bits": 2}}, "cannot hold"),
        ({"mapping": "offset", "weight_slicing": {"slices": 1, "bits": 1}}, "two bits"),
        ({"mismatch": {"a_vt": "5 mV*um"}}, "needs an area"),
        ({"wires": {"word": -1}}, "wires.word"),
    ],
)
def test_impossible_designs_are_refused(keys, message):
    with pytest.raises(hwsim.InputError, match=message):
        hwsim.hardware(kind="analog", **keys)
