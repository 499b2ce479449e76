import zipfile

import numpy as np
import pandas as pd
import pytest

from hwsim import InputError
from hwsim.data import read
from hwsim.data.users import read_taps

X = np.random.default_rng(0).normal(size=(12, 3))
NAMES = np.array(["cat", "dog", "émeu"] * 4)


@pytest.fixture
def frame():
    return pd.DataFrame(X, columns=list("abc")).assign(kind=NAMES)


@pytest.mark.parametrize(
    "options",
    [{}, {"index": False}, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}, {"quoting": 1}],
)
def test_a_table_that_pandas_saved_comes_back_whole(tmp_path, frame, options):
    frame.to_csv(tmp_path / "pets.csv", **options)
    data = read(tmp_path / "pets.csv", label="Kind")
    np.testing.assert_array_equal(data.X, X)
    np.testing.assert_array_equal(data.y, NAMES)


def test_features_pick_columns_in_their_own_order(tmp_path, frame):
    frame.to_csv(tmp_path / "pets.csv")
    np.testing.assert_array_equal(read(tmp_path / "pets.csv", "kind", ["c", "a"]).X, X[:, [2, 0]])


def test_a_column_of_row_numbers_is_not_learned_from(tmp_path, frame):
    frame.to_csv(tmp_path / "pets.csv", index_label="id")
    with pytest.raises(InputError, match="'id' only numbers the rows"):
        read(tmp_path / "pets.csv", "kind")


def test_whole_labels_are_the_same_class_however_they_are_written(tmp_path):
    (tmp_path / "t.csv").write_text("a,y\n0.1,1\n0.2,1.0\n0.3,2\n")
    y = read(tmp_path / "t.csv", "y").y
    assert (y.tolist(), y.dtype.kind) == ([1, 1, 2], "i")


@pytest.mark.parametrize(
    ("usual", "odd", "message"),
    [("cat", "Cat", "'cat' elsewhere"), ("cat", "n/a", "missing"), ("1", "l", "not a finite")],
)
def test_a_damaged_label_does_not_become_a_class(tmp_path, usual, odd, message):
    (tmp_path / "t.csv").write_text("a,y\n" + f"0.5,{usual}\n" * 20 + f"0.5,{odd}\n")
    with pytest.raises(InputError, match=f"line 22, column 'y': .*{message}"):
        read(tmp_path / "t.csv", "y")


def test_arrays_come_as_one_archive_as_two_files_or_with_a_column_of_labels(tmp_path):
    np.savez_compressed(tmp_path / "all.npz", x=X.reshape(12, 1, 3), y=NAMES)
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "y.npy", NAMES[:, None])
    np.save(tmp_path / "Xy.npy", np.column_stack([X, np.arange(12)]))
    found = [read(tmp_path / "all.npz"), read(tmp_path / "X.npy", tmp_path / "y.npy")]
    for data in found:
        np.testing.assert_array_equal(data.X, X)
        np.testing.assert_array_equal(data.y, NAMES)
    assert found[0].shape == (1, 3)
    last = read(tmp_path / "Xy.npy", -1)
    assert (last.X.shape, last.y.tolist()) == ((12, 3), list(range(12)))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": np.where(np.arange(36).reshape(12, 3) == 7, np.nan, X)}, "row 2, column 1"),
        ({"X": X, "y": NAMES.astype(object)}, "not safe to load"),
        ({"X": X, "y": NAMES[:5]}, "X has 12 rows"),
        ({"X": X + 1j}, "real numbers"),
        ({"X": X[:0]}, "no rows"),
        ({"data": X}, "unknown array 'X'"),
    ],
)
def test_a_bad_array_is_refused_with_its_cause(tmp_path, arrays, message):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=f"bad.npz: .*{message}"):
        read(tmp_path / "bad.npz")


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez_compressed)])
def test_a_file_cut_anywhere_is_refused(tmp_path, name, save):
    file = tmp_path / name
    save(file, X) if name.endswith("y") else save(file, X=X)
    whole = file.read_bytes()
    for length in range(0, len(whole), 7):
        file.write_bytes(whole[:length])
        with pytest.raises(InputError, match=name):
            read(file)


def test_an_array_past_the_limit_is_refused_from_its_header(tmp_path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive, archive.open("X.npy", "w") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="past the limit"):
        read(tmp_path / "huge.npz")


@pytest.mark.parametrize("text", ["0.5\n2\n-1\n", "0.5,2,-1\n", "n,h,why\n0,0.5,a\n1,2,\n2,-1,b\n"])
def test_taps_are_a_column_a_row_or_a_numbered_column(tmp_path, text):
    (tmp_path / "taps.csv").write_text(text)
    assert read_taps(tmp_path / "taps.csv").tolist() == [0.5, 2, -1]


@pytest.mark.parametrize("text", ['tap\n""\n2\n1\n', "tap\nabout 0.5\n2\n1\n"])
def test_a_damaged_tap_is_not_passed_over(tmp_path, text):
    (tmp_path / "taps.csv").write_text(text)
    with pytest.raises(InputError, match=r"taps\.csv: line 2"):
        read_taps(tmp_path / "taps.csv")


def test_a_matrix_is_not_one_filter(tmp_path):
    (tmp_path / "taps.csv").write_text("0.5,0.1\n0.2,0.3\n")
    with pytest.raises(InputError, match="one row or one column"):
        read_taps(tmp_path / "taps.csv")
