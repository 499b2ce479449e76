"""Whole networks, against what benchmarks/validation/hls4ml_network.py recorded from hls4ml."""

import json
from pathlib import Path

import numpy as np
import pytest

import hwsim
from hwsim.data import load
from hwsim.fixed import Format

RECORD = json.loads(Path(__file__).with_name("hls4ml_network.json").read_text())


@pytest.mark.parametrize("case", RECORD["cases"])
def test_a_network_matches_the_c_simulation_bit_for_bit(engine, case):
    activation, design, expected = RECORD["cases"][case]
    *hidden, last = RECORD["networks"][activation]
    chips = hwsim.hardware(design).build(engine=engine)
    x = load("digits").X[: len(expected)] / 16
    for weights, bias in hidden:
        x = chips.array(weights, bias=bias).forward(x, activation)
    y = chips.array(last[0], bias=last[1]).forward(x)
    assert np.array_equal(y, Format.parse(design["output"]).decode(expected))
