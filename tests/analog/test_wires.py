import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hwsim
from hwsim.analog.wires import effective_conductance


def nodal(conductance, word, bit):
    """The currents out of every terminal for 1 V on each, from Kirchhoff's laws."""
    rows, columns = conductance.shape
    cells = rows * columns
    laplacian = np.zeros((2 * cells + rows + columns,) * 2)

    def join(a, b, siemens):
        laplacian[np.ix_([a, b], [a, b])] += siemens * np.array([[1, -1], [-1, 1]])

    for i, j in np.ndindex(rows, columns):
        node = i * columns + j
        join(node, cells + node, conductance[i, j])
        join(node, node - 1 if j else 2 * cells + i, 1 / word)
        join(cells + node, cells + node + columns if i < rows - 1 else -columns + j, 1 / bit)
    inner, outer = slice(2 * cells), slice(2 * cells, None)
    inside = np.linalg.solve(laplacian[inner, inner], laplacian[inner, outer])
    currents = laplacian[outer, inner] @ inside - laplacian[outer, outer]
    return currents[rows:, :rows].T, currents[:rows, rows:].T


def crossbar(conductance, word, bit, engine="auto", **keys):
    top = np.abs(conductance).max()
    keys = {"mapping": "unsigned", "cell": {"g_max": top}, **keys}
    design = hwsim.hardware(kind="analog", wires={"word": word, "bit": bit}, **keys)
    return design.build(engine=engine).array(conductance)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-4)])
def test_currents_match_badcrossbar(shared, dtype, tolerance, engine):
    cases = json.loads((shared / "reference" / "ir_drop.json").read_text())["cases"]
    assert len(cases) == 9
    for case in cases:
        rng = np.random.default_rng(case["seed"])
        cells = rng.uniform(case["g_min_S"], case["g_max_S"], (case["rows"], case["cols"]))
        volts = rng.uniform(case["v_min_V"], case["v_max_V"], (case["vectors"], case["rows"]))
        array = crossbar(cells, case["r_word_ohm"], case["r_bit_ohm"], engine)
        expected = np.array(case["output_currents_A"])
        error = np.abs(array.forward(volts.astype(dtype)) - expected).max()
        assert error < tolerance * np.abs(expected).max()


@pytest.mark.parametrize("shape", [(1, 1), (1, 6), (7, 1), (4, 9), (9, 4), (18, 19)])
def test_reads_in_both_directions_obey_kirchhoff(shape):
    rng = np.random.default_rng(0)
    cells = rng.uniform(0, 1e-3, shape) * (rng.random(shape) < 0.8)
    array = crossbar(cells, 7.0, 31.0)
    forward, backward = nodal(cells, 7.0, 31.0)
    assert_allclose(array.forward(np.eye(shape[0])), forward, atol=1e-14)
    assert_allclose(array.backward(np.eye(shape[1])), backward, atol=1e-14)


@pytest.mark.parametrize(("word", "bit"), [(0, 20), (20, 0)])
def test_a_perfect_wire_is_the_limit_of_a_good_one(word, bit):
    cells = np.random.default_rng(1).uniform(0, 1e-3, (2, 5, 8))
    nearly = effective_conductance(cells, word or 1e-10, bit or 1e-10)
    assert_allclose(effective_conductance(cells, word, bit), nearly, rtol=1e-10)


def test_long_lossy_lines_stay_finite():
    folded = effective_conductance(np.ones((3, 900)), 10.0, 0.0)
    assert np.isfinite(folded).all()
    # An endless ladder of 10 ohms in series and 1 ohm across has an impedance of 5 + sqrt(35).
    assert_allclose(folded.sum(axis=1), 1 / (5 + 35**0.5))


def test_each_rail_of_each_tile_is_its_own_circuit():
    weights = np.random.default_rng(2).uniform(-1e-3, 1e-3, (7, 5))
    array = crossbar(weights, 9.0, 4.0, mapping="differential", tile=[4, 3])
    for rows in (slice(4), slice(4, 7)):
        for columns in (slice(3), slice(3, 5)):
            tile = weights[rows, columns]
            plus, minus = (nodal(np.maximum(rail, 0), 9.0, 4.0)[0] for rail in (tile, -tile))
            assert_allclose(array.read()[rows, columns], plus - minus, atol=1e-14)


def test_a_reference_column_hangs_at_the_far_end_of_the_rows():
    weights = np.random.default_rng(3).uniform(-1e-3, 1e-3, (4, 3))
    array = crossbar(weights, 20.0, 10.0, mapping="offset", reference="column")
    cells = (np.pad(weights, ((0, 0), (0, 1))) + np.abs(weights).max()) / 2
    folded = nodal(cells, 20.0, 10.0)[0]
    assert_allclose(array.read(), 2 * (folded[:, :3] - folded[:, 3:]), atol=1e-14)


def test_a_tile_too_large_to_solve_is_refused_at_once():
    with pytest.raises(hwsim.InputError, match="smaller tile"):
        crossbar(np.ones((1100, 1100)), 1.0, 1.0)


def test_columns_that_no_current_reaches_change_nothing_before_them():
    cells = np.random.default_rng(0).uniform(0.5, 1, (70, 70))
    # The voltage falls by more than e^-700 along a whole row, and by far less along ten cells.
    whole, first = (effective_conductance(cells[:, :n], 1e5, 1.0) for n in (70, 10))
    assert np.isfinite(whole).all()
    assert_allclose(whole[:, :5], first[:, :5], rtol=1e-9)
