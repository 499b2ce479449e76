"""The data sets that ship with the package. CREDITS.md, beside them, gives their licences."""

from importlib.resources import files

import numpy as np

from hwsim.data.dataset import Dataset
from hwsim.errors import unknown

CREDITS = {
    "digits": "Optical Recognition of Handwritten Digits, E. Alpaydin and C. Kaynak, 1998 "
    "(CC BY 4.0).",
    "laser": "Santa Fe competition set A, U. Hübner, N. B. Abraham and C. O. Weiss, 1989; "
    "A. Weigend and N. Gershenfeld (eds.), Time Series Prediction, 1994.",
    "sunspots": "Yearly sunspot numbers, US National Geophysical Data Center (public domain).",
}


def load(name: str) -> Dataset:
    """A bundled data set, unscaled and in the order of its source.

    - `digits`: `X` is (1797, 64) pixels from 0 to 16, and `y` the digit.
    - `laser`: `X` is (10093, 1) intensities from 0 to 255.
    - `sunspots`: `X` is (309, 1), for the years 1700 to 2008.
    """
    if name not in CREDITS:
        raise unknown("data set", name, CREDITS)
    with (files("hwsim.data") / f"{name}.csv").open() as file:
        table = np.loadtxt(file, delimiter=",", skiprows=1, ndmin=2)
    if name == "digits":
        labels = table[:, -1].astype(np.int64)
        return Dataset(name, table[:, :-1].copy(), labels, credit=CREDITS[name])
    return Dataset(name, table[:, -1:].copy(), credit=CREDITS[name])
