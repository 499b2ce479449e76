import numpy as np
import pytest

import hwsim
from hwsim.data import load


def test_digits_equal_those_of_scikit_learn():
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    digits = load("digits")
    np.testing.assert_array_equal(digits.X, X)
    np.testing.assert_array_equal(digits.y, y)
    assert "Alpaydin" in digits.credit


@pytest.mark.parametrize(
    ("name", "steps", "start"), [("laser", 10093, [86, 141, 95]), ("sunspots", 309, [5, 11, 16])]
)
def test_a_series_is_one_column_in_time_order(name, steps, start):
    series = load(name)
    assert series.X.shape == (steps, 1)
    assert series.X[:3, 0].tolist() == start
    assert series.y is None


def test_a_misspelt_name_suggests_the_nearest():
    with pytest.raises(hwsim.InputError, match="Did you mean 'digits'"):
        load("digit")
