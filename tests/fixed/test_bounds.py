from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import hwsim
from hwsim.fixed import Format, safe_integer_bits


def resized(text, integer):
    old = Format.parse(text)
    return str(replace(old, width=integer + old.fraction))


def test_the_safe_bits_survive_every_input_and_one_fewer_does_not(oracle):
    rng = np.random.default_rng(0)
    every = np.array(list(product(np.arange(-4, 4) / 4, repeat=4)))
    for _ in range(60):
        w, bias = rng.uniform(-2, 2, (4, 2)), rng.normal(size=2)
        keys = {"input": "ap_fixed<3,1>", "weight": "ap_fixed<6,2>", "bias": "ap_fixed<8,3>"}
        for key in ("accumulator", "output", "product")[: rng.integers(2, 4)]:
            keys[key] = oracle.format(rng, 4, (-2, 1), signed=1)

        def build(keys=keys, w=w, bias=bias, **changes):
            return hwsim.hardware(kind="fixed", **keys | changes).build().array(w, bias=bias)

        def overflows(array):
            array.forward(every)
            names = ("accumulator_overflows", "clipped_outputs", "clipped_weights")
            return sum(array.events()[name] for name in names)

        safe = {k: n for k, n in safe_integer_bits(build())._asdict().items() if n is not None}
        formats = {key: resized(keys[key], n) for key, n in safe.items()}
        assert overflows(build(**formats)) == 0, keys
        if build().core.paths[0].mac.separable:
            for key, n in safe.items():
                assert overflows(build(**formats | {key: resized(keys[key], n - 1)})) > 0, keys


def test_with_bits_it_is_the_accumulator_width():
    w = np.ones((64, 1))
    assert safe_integer_bits(hwsim.hardware("int8").build().array(w)).accumulator == 21
    for bits, overflows in [(21, 0), (20, 1)]:  # 64 * 127 * 127 lies between 2**19 and 2**20
        array = hwsim.hardware("int8", accumulator_bits=bits).build().array(w)
        array.forward(np.ones(64))
        assert array.events()["accumulator_overflows"] == overflows


def test_a_known_range_of_inputs_needs_fewer_bits():
    design = hwsim.hardware(kind="fixed", input="ap_int<8>", weight="ap_int<8>")
    bank = design.build().fir([3.0, -4.0, 3.0])
    assert safe_integer_bits(bank).accumulator == 12  # 3 * 128 + 4 * 127 + 3 * 128 = 1276
    assert safe_integer_bits(bank, inputs=(0, 1)).accumulator == 4  # from -4 to 6


def test_an_unsigned_accumulator_of_signed_terms_has_no_safe_width():
    design = {
        "kind": "fixed",
        "input": "ap_int<4>",
        "weight": "ap_int<4>",
        "accumulator": "ap_uint<9>",
    }
    with pytest.raises(hwsim.InputError, match="accumulator is unsigned"):
        safe_integer_bits(hwsim.hardware(design).build().array([[1.0]]))
