import numpy as np
import pytest

import hwsim
from hwsim.substrate.thresholds import threshold

U = np.linspace(-3.9, 3.9, 20001)[None, None]


def unit(**keys):
    return hwsim.hardware("int8", activation=keys).build().array([[1.0]]).core


@pytest.mark.parametrize(("index", "share"), [("nearest", 0.5), ("floor", 1), ("toward-zero", 1)])
def test_a_table_errs_by_its_pitch_times_the_steepest_slope(index, share):
    y = unit(unit="table", entries=256, range=4, index=index).activate(threshold("tanh"), U)
    assert np.abs(y - np.tanh(U)).max() == pytest.approx(share * 8 / 256, rel=0.03)
    assert 245 <= len(np.unique(y)) <= 256


@pytest.mark.parametrize("lines", [63, 64])
def test_straight_lines_interpolate_between_their_knots(lines):
    y = unit(unit="piecewise-linear", entries=lines, range=4).activate(threshold("tanh"), U)
    knots = np.linspace(-4, 4, lines + 1)
    np.testing.assert_allclose(y, np.interp(U, knots, np.tanh(knots)), atol=1e-12)


def test_inputs_beyond_the_range_read_the_last_entry_and_are_counted():
    core = unit(unit="table", entries=4, range=2, format="ap_fixed<6,2>")
    y = core.activate(threshold("tanh"), np.array([[[-9, 0.6, 9, np.nan]]]))
    np.testing.assert_array_equal(y, [[[-1, 0.75, 0.75, np.nan]]])
    assert core.events()["activations_out_of_range"] == 2


def test_a_rectifier_needs_no_table():
    y = unit(unit="table", entries=4, range=1).activate(threshold("relu"), U)
    assert np.array_equal(y, np.maximum(U, 0))


def test_with_exact_formats_the_result_has_the_output_format():
    design = hwsim.hardware(
        kind="fixed", input="ap_fixed<8,2>", weight="ap_int<2>", output="ap_fixed<6,2>"
    )
    assert design.build().array([[1.0]]).forward([0.5], "tanh").tolist() == [7 / 16]
