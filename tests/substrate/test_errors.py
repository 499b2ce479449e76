import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwsim
from hwsim.substrate.quantities import quantity


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"preset": "pmc"}, "unknown preset 'pmc'. Did you mean 'pcm'"),
        ({"kind": "anlog"}, "Did you mean 'analog'"),
        ({"preset": "analog"}, "is a kind, not a preset"),
        ({"preset": "pcm", "kind": "fixed"}, "kind: the preset is of kind 'analog'"),
        ({"preset": "pcm", "adc": {"bist": 4}}, "adc: unknown key 'bist'. Did you mean 'bits'"),
        ({"preset": "pcm", "adc.bits": 0}, "adc.bits: .* not 0"),
        ({"preset": "pcm", "adc.bits": 4.5}, "adc.bits: expected a whole number"),
        ({"preset": "pcm", "adc": 4}, "adc: expected a table"),
        ({"preset": "pcm", "cell.g_max": "25 V"}, "g_max: wrong unit"),
        ({"preset": "pcm", "output_noise": -1}, "output_noise"),
        ({"preset": "pcm", "output_noise": float("nan")}, "output_noise"),
        ({"preset": "pcm", "tile": [0, 4]}, "tile"),
        ({"preset": "pcm", "faults.stuck_low": 1.5}, "faults.stuck_low"),
        ({"preset": "pcm", "faults.stuk_low": 0.1}, "Did you mean 'stuck_low'"),
        ({"preset": "pcm", "layers.first.adc.bits": 99}, "layers.first: adc.bits"),
        ({"preset": "float32", "adc.bits": 4}, "unknown key 'adc'"),
    ],
)
def test_a_bad_description_names_its_key(keys, message):
    with pytest.raises(hwsim.InputError, match=message):
        hwsim.hardware(**keys)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda c, a: c.array([[1, np.nan]]), r"weights must be finite.* NaN at index \(0, 1\)"),
        (lambda c, a: c.array([1, 2]), r"weights has the shape \(2,\)"),
        (lambda c, a: c.array([["1"]]), "weights must be an array of real numbers"),
        (lambda c, a: c.array([[1]], bound=0), "bound must be positive"),
        (lambda c, a: c.array([[1]], bias=[1, 2]), "bias has the shape"),
        (lambda c, a: c.array([[1]], name="array0"), "no other array"),
        (lambda c, a: a.forward(np.ones(2)), r"x has the shape \(2,\); expected \(3,\)"),
        (lambda c, a: a.forward(np.ones((3, 1, 3))), r"\(2, batch, 3\)"),
        (lambda c, a: a.forward([1, np.inf, 0]), "x must be finite"),
        (lambda c, a: a.forward(np.ones(3), "tan"), "Did you mean 'tanh'"),
        (lambda c, a: a.update(np.ones((2, 3)), np.ones(3), 1), "x holds 2 vectors, but d holds 1"),
        (lambda c, a: a.update(np.ones(3), np.ones(3), 1, np.ones(3)), "decay is ambiguous"),
        (lambda c, a: a.write(np.ones(3), column=3), "column must be from 0 to 2"),
        (lambda c, a: a.calibrate(np.zeros(3)), "all zeros"),
        (lambda c, a: c.advance("3 m"), "wrong unit"),
        (lambda c, a: c.advance(-1), "only moves forward"),
        (lambda c, a: c.hardware.build(chips=0), "chips must be"),
        (lambda c, a: c.hardware.build(engine="cuda"), "unknown engine"),
    ],
)
def test_a_bad_argument_is_named_and_changes_nothing(misuse, message):
    chips = hwsim.hardware("pcm").build(2)
    array = chips.array(np.eye(3))
    before = array.read()
    with pytest.raises(hwsim.InputError, match=message):
        misuse(chips, array)
    np.testing.assert_array_equal(array.read(), before)


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("1 year", "s", 31_557_600),
        ("1 min", "s", 60),
        ("25 uS", "S", 25e-6),
        ("2.5µS", "S", 2.5e-6),
    ],
)
def test_quantities_convert_to_si(text, unit, value):
    assert quantity(text, unit) == pytest.approx(value, rel=1e-12)


PIECES = [
    "1",
    "9e99",
    "-",
    ".",
    " ",
    "s",
    "ms",
    "day",
    "/",
    "*",
    "**",
    "^",
    "9",
    "°C",
    "dB",
    "(",
    "nan",
]


@given(st.text(max_size=12) | st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
@settings(derandomize=True, deadline=None, max_examples=300, database=None)
def test_any_text_is_a_finite_quantity_or_an_input_error(text):
    try:
        seconds = quantity(text, "s")
    except hwsim.InputError:
        return
    assert np.isfinite(seconds)


def test_an_array_past_the_limit_is_refused_before_it_is_copied():
    chips = hwsim.hardware("pcm").build()
    for make in (chips.array, chips.fir):
        with pytest.raises(hwsim.InputError, match="more than the limit of 268,435,456"):
            make(np.broadcast_to(1.0, (100_000, 100_000)))


@pytest.mark.parametrize(
    "keys", [{"layers.top.bits": 4}, {"faults.flipped": {"rate": 0.1, "layers": ["top"]}}]
)
def test_settings_for_an_array_that_was_never_made_are_pointed_out_once(keys, recwarn):
    design = hwsim.hardware("int8", **keys)
    chips = design.build()
    for array in [chips.array([[1.0]], name=name) for name in ("bottom", "top")]:
        array.forward([1.0])
    assert not recwarn
    misspelt = design.build().array([[1.0]], name="tpo")
    misspelt.forward([1.0])
    misspelt.forward([1.0])
    (warning,) = recwarn
    assert "settings for 'top', but no array" in str(warning.message)
    assert warning.filename == __file__


def test_a_notebook_shows_hardware_as_a_table_of_text():
    html = hwsim.hardware("pcm", layers={"<i>": {"adc.bits": 3}})._repr_html_()
    assert "cell.model</th><td>pcm<" in html
    assert "layers.&lt;i&gt;.adc.bits</th><td>3<" in html
