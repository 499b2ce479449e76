"""Measured defect maps."""

import numpy as np
import pytest

import hwsim
from hwsim.faults import locate
from hwsim.paradigms import Perceptron

MAP = """die,layer,fault,plane,row,column
A7,first,stuck_high,0,1,2
A7,second,stuck_high,1,0,0
A7,first,open_cell,0,3,1
B2,first,stuck_high,1,3,2
"""


def struck(tmp_path, text, name="stuck_high", chips=3, **keys):
    (file := tmp_path / "map.csv").write_text(text, encoding="utf-8")
    design = hwsim.hardware(kind="analog", faults={name: {"file": file}}, **keys)
    return np.argwhere(
        locate(design.build(chips).array(np.ones((4, 3)), name="first"), name)
    ).tolist()


def test_chips_take_the_dies_in_turn_with_their_own_layer_and_fault(tmp_path):
    assert struck(tmp_path, MAP) == [[0, 0, 1, 2], [1, 1, 3, 2], [2, 0, 1, 2]]
    assert struck(tmp_path, MAP, "open_cell") == [[0, 0, 3, 1], [2, 0, 3, 1]]
    assert struck(tmp_path, MAP, chips=range(3, 4)) == [[0, 1, 3, 2]]


def test_a_map_as_a_spreadsheet_saves_it_reads_the_same(tmp_path):
    header, rows = MAP.replace(",", ";").replace("stuck_high", "Stuck high").split("\n", 1)
    assert struck(tmp_path, f"\ufeffWafer 3\n\n{header.upper()}\n{rows}\n\n") == struck(
        tmp_path, MAP
    )


def test_a_line_needs_only_its_own_column(tmp_path):
    assert struck(tmp_path, "column\n2\n", "dead_column", 1) == [[0, 0, 0, 2]]


def test_a_row_leaves_empty_the_places_that_its_fault_lacks(tmp_path):
    text = "fault,plane,row,column,bit\nstuck_high,1,3,2,\ndead_neuron,,,1,\n"
    assert struck(tmp_path, text, chips=1) == [[0, 1, 3, 2]]
    assert struck(tmp_path, text, "dead_neuron", 1) == [[0, 1]]


def test_a_sound_die_takes_its_turn(tmp_path):
    text = "die,fault,plane,row,column\nA,none,,,\nB,stuck_high,0,1,2\nC,None,,,\n"
    assert struck(tmp_path, text, chips=6) == [[1, 0, 1, 2], [4, 0, 1, 2]]


def test_the_second_array_of_tiki_taka_is_copy_one(tmp_path):
    text = "copy,plane,row,column\n1,0,2,1\n"
    assert struck(tmp_path, text, chips=1, pulses={"rule": "tiki-taka"}) == [[0, 1, 0, 2, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("plane,row,column\n0,4,0\n", "line 2, column 'row': 4 is outside 'first'"),
        ("plane,row,column\n0,1.5,0\n", "line 2, column 'row': expected a whole number"),
        ("plane,row,column\n0,-1,0\n", "whole number from 0"),
        (
            "fault,plane,row,column\nnone,,,\nstuck_high,0,,1\n",
            "line 3, column 'row': the cell is empty",
        ),
        ("row,column\n1,1\n", "needs a column 'plane'"),
        ("plane,row,column,bit\n0,1,1,3\n", "column 'bit'"),
        ("fault,plane,row,column\nstuck_hi,0,1,1\n", "Did you mean 'stuck_high'"),
        ("fault,plane,row,column\nstuck_low,0,1,1\n", "no row .* has this fault"),
        ("x,y\n1,1\n", "row"),
    ],
)
def test_a_map_that_does_not_fit_is_refused(tmp_path, text, message):
    with pytest.raises(hwsim.InputError, match=message):
        struck(tmp_path, text)


def test_a_layer_that_the_network_lacks_is_refused(tmp_path):
    (file := tmp_path / "map.csv").write_text("layer,column\nhiden,0\n")
    design = hwsim.hardware("int8", faults={"dead_neuron": {"file": file}})
    with pytest.raises(hwsim.InputError, match="unknown layer 'hiden'"):
        Perceptron().fit(np.eye(2), [0, 1]).deploy(design)
