"""The values that the `ap_fixed` C++ types computed."""

import json

import numpy as np
import pytest

import hwsim
from hwsim.fixed import Format, multiply, trace


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "reference" / "fixed_point.json").read_text())


def test_casts_match(reference):
    for case in reference["casts"]:
        assert Format.parse(case["format"]).encode(case["inputs"]).tolist() == case["raw"], case


def test_the_inputs_of_an_array_are_cast_alike(reference, engine):
    for case in reference["casts"]:
        design = hwsim.hardware(kind="fixed", input=case["format"], weight="ap_int<2>")
        array = design.build(engine=engine).array([[1.0]])
        for value, code in zip(case["inputs"], case["raw"], strict=True):
            assert trace(array, [value]).inputs.tolist() == [code], (case["format"], value)


def test_requantisations_match(reference):
    for case in reference["requantize"]:
        found = Format.parse(case["format"]).requantise(case["source_raw"], case["source"])
        assert found.tolist() == case["raw"], case


@pytest.mark.parametrize("suffix", ["", "_product_cast"])
@pytest.mark.parametrize("kind", ["matmul", "fir"])
def test_products_and_filters_match(reference, engine, kind, suffix):
    for case in reference[kind]:
        design = hwsim.hardware(
            kind="fixed",
            input=case["x_format"],
            weight=case["w_format"],
            accumulator=case["acc_format"],
            output=case["out_format"],
            product=case["acc_format"] if suffix else None,
        )
        x, w = np.array(case["x"]), np.array(case["w"])
        if kind == "fir":
            x, w = x[:, None], w[:, None, None]
        values = Format.parse(design.input).decode(x)
        chips = design.build(engine=engine)
        layer = (chips.fir if kind == "fir" else chips.array)(Format.parse(design.weight).decode(w))
        sums, outputs = (np.reshape(case[key + suffix], (len(x), -1)) for key in ("acc", "out"))
        for found in (trace(layer, values), multiply(design, x, w, engine=engine)):
            assert found.sums.tolist() == sums.tolist(), design
            assert found.outputs.tolist() == outputs.tolist(), design
        assert np.array_equal(layer.forward(values), Format.parse(design.output).decode(outputs))


def test_the_file_holds_the_values_that_it_should(reference):
    results = ("raw", "acc", "out", "acc_product_cast", "out_product_cast")
    cases = [case for kind in reference.values() for case in kind]
    assert sum(np.size(case[key]) for case in cases for key in results if key in case) == 9863
