"""Whether a call is worth a launch. `engine="auto"` goes by these, and so by shapes alone."""

from hwsim.engines.tile import Tiles
from hwsim.errors import InputError

Shape = tuple[int, ...]


class Unfit(InputError):
    """The work is beyond a limit of the device. `engine="auto"` then gives it to NumPy."""


def normal(draws: int) -> bool:
    return draws >= 20_000


def product(weights: Shape, x: Shape, accelerated: bool = False) -> bool:
    return False


def fir(taps: Shape, signal: Shape, accelerated: bool = False) -> bool:
    return max(taps[0], signal[0]) * signal[1] * taps[1] >= 200_000


def outer(weights: Shape, x: Shape) -> bool:
    return weights[0] * weights[1] * weights[2] >= 100_000 and x[1] <= 16


def read(tiles: Tiles, x: Shape, chips: int) -> bool:
    return x[1] >= 8 and chips * x[1] * sum(tiles.matrix.shape[1:]) >= 20_000
