from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwsim
from hwsim.engines.integer import Overflow, Rounding
from hwsim.fixed import Format

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
formats = st.builds(
    lambda width, integer, *rest: Format(width, *rest, width - integer),
    st.integers(1, 70) | st.integers(1, 256),
    st.integers(-8, 40) | st.integers(-256, 256),
    st.booleans(),
    st.sampled_from(Rounding),
    st.sampled_from(Overflow),
)
pieces = ["ap_fixed", "ap_ufixed", "ap_int", "<", ">", ",", " ", "8", "-3", "0", "9" * 5000, "٣"]
pieces += ["AP_RND", "AP_SAT", "ap_wrap", "AP_WRAP_SM", "1.5", "\n", "\0"]


@seeded
@given(formats)
def test_a_format_reads_back_from_its_text(one):
    assert Format.parse(str(one)) == one
    assert Format.parse(f" {one} ".lower().replace(",", " , ")) == one


@seeded
@given(
    st.text()
    | st.lists(st.sampled_from(pieces), max_size=12).map("".join)
    | st.lists(st.sampled_from(pieces[7:]), max_size=6).map(lambda a: f"ap_fixed<{','.join(a)}>")
)
def test_any_text_is_a_usable_format_or_an_input_error(text):
    try:
        found = Format.parse(text)
    except hwsim.InputError:
        return
    assert found.low <= found.encode(0.3) <= found.high


@seeded
@given(formats, st.floats(allow_nan=False, allow_infinity=False), st.integers(-3000, 3000))
def test_a_cast_follows_the_rules_for_any_double(oracle, one, value, halves):
    tie = halves * one.step / 2
    for v in (value, tie, np.nextafter(tie, np.inf), np.nextafter(tie, -np.inf)):
        assert int(one.encode(v)) * Fraction(one.step) == oracle.cast(float(v), one)[0]


@seeded
@given(formats, formats, st.data())
def test_requantising_follows_the_rules_at_any_width(oracle, source, target, data):
    code = data.draw(st.integers(source.low, source.high))
    expected, _ = oracle.cast(code * Fraction(source.step), target)
    assert int(target.requantise(code, source)) * Fraction(target.step) == expected


def test_the_defaults_are_those_of_the_c_types():
    assert str(Format.parse("ap_fixed<16,6>")) == "ap_fixed<16,6,AP_TRN,AP_WRAP>"
    assert str(Format.parse("ap_uint<5>")) == "ap_ufixed<5,5,AP_TRN,AP_WRAP>"
    assert Format.parse("fixed<16,6,RND,SAT,0>") == Format.parse("ap_fixed<16,6,AP_RND,AP_SAT>")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"input": "ap_fixed<8,3,AP_RDN>"}, "input: unknown rounding mode 'AP_RDN'"),
        ({"input": "ap_fixed<8,3,AP_RND,AP_WRAP_SM>"}, "unknown overflow mode"),
        ({"input": "ap_fixed<8,3,AP_RND,AP_WRAP,2>"}, "saturation bits"),
        ({"weight": "ap_fixed<0,0>"}, "weight: .* 1 to 256 bits"),
        ({"output": 8}, "output: expected a format"),
        ({"weight": None}, "weight: this is required"),
        ({"bits": 8}, "cannot go with bits"),
        ({"activation": {"entries": 64}}, "activation: entries needs a unit"),
        ({"activation": {"unit": "piecewise-linear", "index": "floor"}}, "only a table"),
    ],
)
def test_a_bad_key_is_named(keys, message):
    with pytest.raises(hwsim.InputError, match=message):
        hwsim.hardware(kind="fixed", **{"input": "ap_int<4>", "weight": "ap_int<4>", **keys})


def test_codes_outside_their_format_and_values_that_are_not_finite_are_refused():
    with pytest.raises(hwsim.InputError, match="from -8 to 7, not 8"):
        Format.parse("ap_int<4>").decode([1, 8])
    with pytest.raises(hwsim.InputError, match="finite"):
        Format.parse("ap_int<4>").encode([np.inf])
