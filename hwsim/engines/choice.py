"""Whether a call is worth a launch. `engine="auto"` goes by these, and so by shapes alone.

A launch costs about as much as 70 µs of NumPy. `accelerated` says that the user named a GPU or an
FPGA, which can win where a CPU kernel only equals BLAS.
"""

from hwsim.engines import spectral
from hwsim.engines.tile import Tiles
from hwsim.errors import InputError

Shape = tuple[int, ...]


class Unfit(InputError):
    """The work is beyond a limit of the device. `engine="auto"` then gives it to NumPy."""


def normal(draws: int) -> bool:
    return draws >= 10_000


def product(weights: Shape, x: Shape, accelerated: bool) -> bool:
    return accelerated and max(weights[0], x[0]) * x[1] * weights[1] * weights[2] >= 1 << 27


def fir(taps: Shape, signal: Shape, accelerated: bool) -> bool:
    (_, rows, outputs), (lines, time, inputs) = taps, signal
    chips, delays, single = max(taps[0], lines), rows // inputs, inputs == outputs == 1
    if spectral.suits(delays, time) and not accelerated and (delays > 1536 or not single):
        return False
    if single:
        return chips * time * (delays + 2) >= 700_000
    # NumPy's cost is forming the delay line of each signal; its product is as quick as ours.
    return time >= 64 and (lines * time * rows >= 100_000 or product(taps, signal, accelerated))


def outer(weights: Shape, x: Shape) -> bool:
    """NumPy passes over the weights four times, which shows only if there is little else to do."""
    each = weights[1] * weights[2]
    return x[1] <= 4 and each >= 256 and weights[0] * each >= 400_000


def read(tiles: Tiles, x: Shape, chips: int) -> bool:
    """A CPU kernel has a vector in each lane, so it needs a few, unless it has photons to count."""
    counting = tiles.power is not None
    if x[1] < 4 and not (counting and chips >= 16):
        return False
    stored, rows, columns = tiles.matrix.shape
    chips = chips if tiles.noisy else max(stored, x[0])
    values = rows + tiles.blocks * columns * (4 if counting else 1) + rows * columns // 64
    return bool(chips * x[1] * tiles.pass_count * values >= 8000)
