import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwsim import InputError
from hwsim.data import tables
from hwsim.data.tables import read_table

CLEAN = "width,time (s),class\n1.5,2,cat\n-2.25,1e-3,dog\n0.125,12000,cat\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
VALUES = [[1.5, 2], [-2.25, 1e-3], [0.125, 12000]]


@pytest.fixture
def write(tmp_path):
    def write(content):
        file = tmp_path / "mine.csv"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    return write


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        GERMAN,
        "\ufeff" + CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace("class", "CLASS").replace("width", "Width"),
        CLEAN.replace("-2", "−2"),
        "Pets by class, 2024\n\nclass,3\n" + CLEAN,
        "sep=;\nPets, by class;;\n" + GERMAN,
        "# " + CLEAN,
    ],
)
def test_every_way_of_saving_gives_the_same_table(write, text):
    table = read_table(write(text), header=["class"])
    assert table.numbers(["width", "time"]).tolist() == VALUES
    assert table.text("class").tolist() == ["cat", "dog", "cat"]
    assert table.unit("time") == "s"


@pytest.mark.parametrize(
    "text",
    [
        "0.5\n-1\n0.25\n",
        "tap\n0.5\n-1\n0.25",
        "tap\n0,5\n-1\n0,25\n",
        "Low pass, order 2\n\ntap\n0.5\n-1\n0.25\n",
        "0.5, -1, 0.25\n",
        "0,5;-1;0,25\n",
    ],
)
def test_a_table_of_numbers_needs_no_header(write, text):
    table = read_table(write(text))
    assert table.numbers(range(len(table.columns))).ravel().tolist() == [0.5, -1, 0.25]


@pytest.mark.parametrize("first", ["nan", "0.5x", "#DIV/0!", "n/a"])
def test_a_damaged_first_number_is_not_taken_for_a_header(write, first):
    with pytest.raises(InputError, match="line 1, column 1"):
        read_table(write(f"{first}\n0.5\n0.25\n")).numbers(0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-2.25", ""), "line 3, column 'width': the cell is empty"),
        ("Title\n\n" + CLEAN.replace("1e-3", "n/a"), r"line 5, column 'time \(s\)': 'n/a'"),
        (CLEAN.replace("1.5", "NaN"), "line 2, column 'width': 'NaN' is not a finite"),
        (CLEAN.replace("1.5", "1e999"), "line 2, column 'width'"),
        (CLEAN.replace("1.5", "1_5"), "line 2, column 'width'"),
        (CLEAN.replace("12000", '"12,000"'), "line 4.*thousands"),
        (GERMAN.replace("12000", "12.000"), "line 4.*thousands"),
        ("width;time;class\n1.234;5;a\n", "line 2, column 'width'.*decimal mark or a thousands"),
        (CLEAN[:-8], "line 4 has 2 cells, not 3. Is the file cut short"),
        (CLEAN.replace("1.5", "1,5"), "line 2 has 4 cells"),
        (CLEAN.replace("dog", '"dog'), "line 3 opens a quotation mark"),
        (CLEAN.replace("class", "clas"), "Did you mean 'clas'"),
        (CLEAN.replace("time (s)", "width"), "2 columns are named 'width'"),
        (CLEAN.splitlines()[0], "no rows"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("", "empty"),
    ],
)
def test_a_fault_is_named_with_its_place(write, text, message):
    with pytest.raises(InputError, match=f"mine.csv: .*{message}"):
        read_table(write(text), header=["class"]).numbers(["width", "time"])


def test_a_stated_decimal_mark_settles_a_doubt(write):
    assert read_table(write("a\tb\n1,234\t5\n"), ["a"], decimal=",").numbers("a") == [1.234]


def test_rows_past_the_limit_are_refused(write, monkeypatch):
    monkeypatch.setattr(tables, "MOST_ROWS", 2)
    with pytest.raises(InputError, match="the limit is 2 rows"):
        read_table(write(CLEAN), header=["class"])


def test_a_long_table_comes_back_to_the_last_bit(tmp_path):
    values = np.random.default_rng(0).normal(size=(3000, 100))
    np.savetxt(tmp_path / "long.csv", values, delimiter=",")
    np.testing.assert_array_equal(read_table(tmp_path / "long.csv").numbers(range(100)), values)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.text('ab,;\t\n\r" .-e015#(', max_size=40), st.sampled_from([(), ("a",)]))
def test_any_text_gives_finite_numbers_or_an_input_error(tmp_path_factory, text, header):
    file = tmp_path_factory.getbasetemp() / "fuzz.csv"
    file.write_text(text)
    try:
        table = read_table(file, header)
        values = table.numbers(range(len(table.columns)))
    except InputError:
        return
    assert values.shape == (len(table), len(table.columns))
    assert np.isfinite(values).all()
