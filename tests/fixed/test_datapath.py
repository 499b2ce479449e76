"""Products and filters, against exact fractions and across engines."""

from copy import deepcopy
from fractions import Fraction

import numpy as np
import pytest

import hwsim
from hwsim.engines.dense import delay_line
from hwsim.engines.engine import Engine
from hwsim.engines.settle import Visits
from hwsim.fixed import Format, multiply, trace

NARROW = {
    "kind": "fixed",
    "input": "ap_fixed<8,2,AP_RND,AP_SAT>",
    "weight": "ap_fixed<8,2,AP_RND,AP_SAT>",
    "accumulator": "ap_fixed<10,3,AP_RND,AP_SAT>",
    "output": "ap_fixed<6,2,AP_RND_CONV,AP_SAT>",
}
DESIGNS = {
    "int8": {"preset": "int8"},
    "int16": {"preset": "int16"},
    "32 bits": {"kind": "fixed", "bits": 32},
    "saturating int8": {"preset": "int8", "accumulator_bits": 15},
    "wide": NARROW | {"accumulator": None},
    "narrow": NARROW,
    "wrapping": NARROW
    | {
        "accumulator": "ap_fixed<9,2,AP_RND_INF>",
        "product": "ap_fixed<9,1>",
        "output": "ap_fixed<6,1>",
    },
}
each_design = pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)


def random_keys(oracle, rng):
    widest = rng.choice([6, 14, 30, 70])
    keys = {key: oracle.format(rng, widest) for key in ("input", "weight", "output")}
    keys["accumulator"] = oracle.format(rng, 2 * widest + 8, (0, 14))
    keys["product"] = oracle.format(rng, 2 * widest, (0, 9)) if rng.random() < 0.4 else None
    keys["bias"] = oracle.format(rng, widest) if rng.random() < 0.5 else None
    return keys


def test_random_formats_give_the_exact_result_and_count_their_overflows(oracle, engine):
    rng = np.random.default_rng(0)
    for _ in range(250):
        keys = random_keys(oracle, rng)
        x, w, bias = rng.normal(size=(3, 4)), rng.normal(size=(4, 3)), rng.normal(size=3)
        array = hwsim.hardware(kind="fixed", **keys).build(engine=engine).array(w, bias=bias)
        expected = [oracle.dot(keys, row, w[:, j], bias[j]) for row in x for j in range(3)]
        step = Fraction(Format.parse(keys["output"]).step)
        found = [int(code) * step for code in trace(array, x).outputs.flat]
        assert found == [value for value, _ in expected], keys
        assert array.events()["accumulator_overflows"] == sum(hit for _, hit in expected), keys
        assert array.forward(x).ravel().tolist() == [float(value) for value in found], keys


def test_raw_codes_wider_than_a_double_are_exact(engine):
    design = {"kind": "fixed", "input": "ap_int<100>", "weight": "ap_int<70>"}
    x, w, bias = [[2**98 + 1, -(2**77) - 3]], [[2**68 + 5], [7]], [2**60 + 1]
    expected = x[0][0] * w[0][0] + x[0][1] * w[1][0] + bias[0]
    assert multiply(design, x, w, bias, engine).outputs.tolist() == [[expected]]


@each_design
@pytest.mark.parametrize("calibrated", [False, True])
def test_the_engines_agree_bit_for_bit_on_ragged_shapes(opencl, design, calibrated):
    rng = np.random.default_rng(1)
    hardware = hwsim.hardware(design, faults={"stuck_high": 0.01})
    for batch, rows, columns in [(3, 3, 3), (1, 1, 1), (37, 21, 70), (131, 10, 2), (0, 4, 5)]:
        w, bias = rng.normal(size=(rows, columns)), rng.normal(size=(3, columns))
        x, d = rng.normal(size=(3, batch, 2 * rows))[..., ::2], rng.normal(size=(batch, columns))
        taps, sample = rng.normal(size=(5, rows, columns)), rng.normal(size=(4, rows))
        results = []
        for engine in ("numpy", opencl):
            chips = hardware.build(chips=3, engine=engine)
            array, bank = chips.array(w, bias=bias), chips.fir(taps, bias=bias[0])
            if calibrated:
                array.calibrate(sample, sample @ w)
                bank.calibrate(sample)
            found = [array.forward(x), array.forward(x[0].astype(np.float32)), array.backward(d)]
            results.append([*found, bank.forward(x), bank.forward(x[0]), chips.events()])
        np.testing.assert_equal(*results)


@each_design
def test_a_filter_is_the_product_with_its_delay_line(engine, design):
    rng = np.random.default_rng(2)
    taps, signal = rng.normal(size=(4, 2, 3)), rng.normal(size=(50, 2))
    chips = hwsim.hardware(design).build(engine=engine)
    bank, array = chips.fir(taps), chips.array(taps.reshape(8, 3))
    lines = delay_line(signal[None], 4)[0]
    assert np.array_equal(bank.forward(signal), array.forward(lines))
    bank.calibrate(signal)
    array.calibrate(lines)
    assert np.array_equal(bank.forward(signal), array.forward(lines))


@each_design
@pytest.mark.parametrize("calibrated", [False, True])
def test_no_result_depends_on_the_batch_or_on_the_other_columns(design, calibrated):
    rng = np.random.default_rng(3)
    x, w = rng.normal(size=(4, 4, 4)) * [[1], [1e-3], [9], [0]], rng.normal(size=(4, 4, 4))
    array = hwsim.hardware(design).build(chips=4).array(w, bias=w[:, 0])
    if calibrated:
        array.calibrate(x)
    whole = array.forward(x)
    for k in range(4):
        assert np.array_equal(array.forward(x[:, k : k + 1]), whole[:, k : k + 1])
        assert np.array_equal(array.core.column(x, k), whole[..., k : k + 1])
        alone = hwsim.hardware(design).build(chips=range(k, k + 1)).array(w[k], bias=w[k, 0])
        if calibrated:
            alone.calibrate(x[k])
        assert np.array_equal(alone.forward(x[k, 0])[0, 0], whole[k, 0])


@each_design
def test_backward_is_forward_through_the_transpose(design):
    rng = np.random.default_rng(4)
    w, d = rng.normal(size=(5, 7)), rng.normal(size=(3, 7))
    chips = hwsim.hardware(design).build()
    assert np.array_equal(chips.array(w, bias=w[0]).backward(d), chips.array(w.T).forward(d))


@each_design
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_what_is_not_finite_spoils_only_its_own_vector_or_chip(engine, design, bad):
    rng = np.random.default_rng(5)
    x = rng.normal(size=(3, 3, 3))
    array = hwsim.hardware(design).build(chips=3, engine=engine).array(x[0], bias=x[0, 0])
    array.calibrate(x)
    core, clean, spoilt = array.core, array.forward(x), x.copy()
    spoilt[1, 2, 0], clean[1, 2] = bad, np.nan
    np.testing.assert_array_equal(core.forward(spoilt), clean)
    core.update(spoilt, x, 0.01)
    core.update_bias(spoilt[[0, 2, 1]], 0.01)
    assert np.isnan(core.read()).any(axis=(1, 2)).tolist() == [False, True, False]
    assert np.isnan(core.forward(x)).any(axis=(1, 2)).tolist() == [False, True, True]
    core.write(x)
    core.write_bias(x[0])
    assert np.isfinite(core.forward(x)).all()


def test_a_value_that_is_not_finite_stays_in_a_delay_line_for_its_length():
    signal = np.ones((1, 8, 1))
    signal[0, 2] = np.nan
    y = hwsim.hardware("int8").build().fir([1.0, 2.0, 3.0]).core.forward(signal, None, 3)
    assert np.flatnonzero(np.isnan(y)).tolist() == [2, 3, 4]


def test_a_bare_kind_equals_the_float_product(engine):
    rng = np.random.default_rng(6)
    x, w = rng.normal(size=(9, 700)), rng.normal(size=(700, 13))
    array = hwsim.hardware(kind="fixed").build(engine=engine).array(w, bias=w[0])
    np.testing.assert_allclose(array.forward(x), x @ w + w[0], atol=5e-5)
    np.testing.assert_allclose(array.backward(w[:4]), w[:4] @ w.T, atol=1e-5)


def test_clipped_values_are_counted_on_the_chips_that_take_part():
    w = np.array([[1.5, 9.0], [1.5, 0.0]])
    array = hwsim.hardware(NARROW).build(chips=2).array(w)
    array.core.forward(np.array([[[5.0, 1.9], [0.1, 0.1]]]), np.array([True, False]))
    events = {name: counts.tolist() for name, counts in array.events().items()}
    assert events["clipped_weights"] == [1, 1]
    assert events["clipped_inputs"] == [1, 0]
    assert events["accumulator_overflows"] == [1, 0]
    assert events["clipped_outputs"] == [2, 0]


def test_exact_formats_clip_at_a_bound_only_if_one_is_given():
    chips = hwsim.hardware(NARROW).build()
    assert chips.array([[1.5, -0.25]]).read().tolist() == [[1.5, -0.25]]
    bounded = chips.array([[1.5, -0.25]], bound=1)
    assert bounded.read().tolist() == [[1, -0.25]]
    assert bounded.events()["clipped_weights"] == 1


@pytest.mark.parametrize(
    ("fault", "bit", "expected"),
    [("stuck_high", 3, [-5, -2, 0]), ("stuck_low", 3, [3, 6, 0]), ("stuck_high", 0, [3, -1, 0])],
)
def test_a_stuck_bit_acts_on_the_twos_complement_code_and_survives_writes(fault, bit, expected):
    faults = {fault: {"rate": 1, "bits": [bit]}}
    design = hwsim.hardware(kind="fixed", input="ap_int<4>", weight="ap_int<4>", faults=faults)
    array = design.build().array(np.zeros((1, 3)), mask=[[True, True, False]])
    array.write([[3, -2, 5]])
    assert array.read().tolist() == [expected]
    assert array.forward([1]).tolist() == expected


def test_the_sites_have_the_widths_of_their_words():
    assert hwsim.hardware(NARROW).build().array(np.ones((3, 2))).sites() == {
        "weight_bit": (3, 2, 8),
        "input_bit": (3, 8),
        "accumulator_bit": (2, 10),
        "output_bit": (2, 6),
    }


@pytest.mark.parametrize("design", ["int8", NARROW], ids=["int8", "narrow"])
@pytest.mark.parametrize("device", ["cpu", "narrow cpu", "scalar"])
def test_large_reads_agree_however_they_are_cut_into_jobs(opencl, monkeypatch, design, device):
    runtime = Engine(opencl).runtime(True)
    if device == "narrow cpu" and not runtime.cpu:
        pytest.skip("only the CPU kernels have vectors")
    if device != "cpu":  # stands in for AVX2, and for a device with neither vectors nor float64
        monkeypatch.setattr(runtime, "vector_width", 8 if device == "narrow cpu" else 1)
        monkeypatch.setattr(runtime, "fp64", runtime.fp64 and device == "narrow cpu")
    rng = np.random.default_rng(7)
    for time, delays, inputs, outputs in [
        (1201, 1, 9, 33),
        (5, 1, 40, 301),
        (9001, 7, 1, 1),
        (2003, 60, 2, 3),
        (301, 9, 3, 20),
    ]:
        taps, x = rng.normal(size=(delays, inputs, outputs)), rng.normal(size=(time, inputs))
        results = []
        for engine in ("numpy", opencl):
            bank = hwsim.hardware(design).build(engine=engine).fir(taps, bias=taps[0, 0])
            before = bank.forward(x)
            bank.calibrate(x[:4])
            after = bank.forward(x)
            bank.write(-taps)
            results.append([before, after, bank.forward(x), trace(bank, x), bank.events()])
        np.testing.assert_equal(*results)


def test_huge_and_tiny_inputs_are_cast_exactly_by_forward(oracle, engine):
    values = [1e300, -1e300, 2.0**60 + 256, -5e-324, 300.5, -0.0]
    for text in ("ap_fixed<10,12>", "ap_fixed<12,10,AP_RND,AP_SAT>", "ap_ufixed<70,68>"):
        design = hwsim.hardware(kind="fixed", input=text, weight="ap_int<2>")
        array = design.build(engine=engine).array([[1.0]])
        for value in values:
            assert array.forward([value]).tolist() == [float(oracle.cast(value, text)[0])]


def test_an_array_that_has_used_a_device_can_be_copied(opencl):
    array = hwsim.hardware("int8").build(engine=opencl).array(np.eye(3))
    y = array.forward(np.eye(3))
    assert np.array_equal(deepcopy(array).forward(np.eye(3)), y)


@each_design
@pytest.mark.parametrize("levels", [(-1.0, 1.0), (0.0, 1.0)])
@pytest.mark.parametrize("calibrated", [False, True])
def test_a_sweep_over_codes_is_the_sweep_over_columns(design, levels, calibrated):
    rng = np.random.default_rng(8)
    w, state = rng.normal(size=(4, 4)), rng.choice(levels, (1, 4, 4))
    state[0, 0] = levels[0]
    visits = Visits(rng.integers(4, size=30), levels, rng.normal(size=(1, 4, 30)), w > -1)
    results = []
    for staged in (False, True):
        array = hwsim.hardware(design, faults={"stuck_low": 0.05}).build(4).array(w, bias=w[0])
        if calibrated:
            array.calibrate(state[0])
        array.core.staged = staged
        results.append([array.core.sweep(state, visits), array.events()])
    np.testing.assert_allclose(*(list(events.values()) for _, events in results))
    assert np.array_equal(results[0][0], results[1][0])
