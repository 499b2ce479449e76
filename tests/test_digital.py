import struct

import numpy as np
import pytest

import hwsim


def bfloat16(values):
    """Round float32 to its upper 16 bits, ties to even."""
    bits = np.asarray(values, np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)


def float16(values):
    return np.vectorize(lambda v: struct.unpack("e", struct.pack("e", v))[0])(values)


@pytest.mark.parametrize("rounded", [float16, bfloat16])
def test_16_bit_types_round_weights_inputs_and_results(rounded, engine):
    rng = np.random.default_rng(0)
    weights, x = rng.normal(size=(1, 30)).astype("f4"), rng.normal(size=(20, 1)).astype("f4")
    array = hwsim.hardware(rounded.__name__).build(engine=engine).array(weights)
    np.testing.assert_array_equal(array.read(), rounded(weights))
    np.testing.assert_array_equal(array.forward(x), rounded(rounded(x) @ rounded(weights)))
    np.testing.assert_array_equal(array.hold(x), rounded(x))


def test_16_bit_sums_are_kept_in_float32():
    array = hwsim.hardware("bfloat16").build().array(np.ones((1024, 1)))
    assert array.forward(np.ones(1024)) == 1024


def test_an_update_below_the_last_bit_is_lost():
    array = hwsim.hardware("float16").build().array([[1.0]])
    array.update([1], [1], 1e-4)
    assert array.read() == 1


def test_a_stuck_sign_bit_survives_writes_and_updates():
    design = hwsim.hardware("float32", faults={"stuck_high": {"rate": 1, "bits": [31]}})
    array = design.build().array([[1.0, -2.0]])
    array.write([[3.0, 4.0]])
    array.update([1], [10, 0], 1)
    assert array.read().tolist() == [[-7, -4]]
