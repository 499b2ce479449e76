"""Whether a call is worth a launch. `engine="auto"` goes by these, and so by shapes alone.

A launch on a CPU costs about as much as 70 µs of NumPy. One on a card, which is a GPU or an FPGA,
costs several times that, but it can win where a CPU kernel only equals BLAS.
"""

from typing import Literal

from hwsim.engines import spectral
from hwsim.engines.tile import Tiles
from hwsim.errors import InputError

Shape = tuple[int, ...]
Worth = bool | Literal["cpu", "card"]
"""A call is worth any device, none, or only one of this kind."""

_CARD_LAUNCH = 4  # launches on a CPU


class Unfit(InputError):
    """The work is beyond a limit of the device. `engine="auto"` then gives it to NumPy."""


def on(cpu: bool, card: bool) -> Worth:
    return cpu if cpu == card else "cpu" if cpu else "card"


def pays(work: int, least: int) -> Worth:
    """For `work` of which `least` pays for a launch on a CPU."""
    return work >= least and on(True, work >= _CARD_LAUNCH * least)


def normal(draws: int) -> Worth:
    return pays(draws, 10_000)


def product(weights: Shape, x: Shape) -> Worth:
    """BLAS must take longer than the signal and the result do to travel."""
    chips, rows, columns = weights
    terms = max(chips, x[0]) * x[1] * rows * columns
    return terms >= 1 << 30 and on(False, rows * columns >= 256 * (rows + columns))


def fir(taps: Shape, signal: Shape) -> Worth:
    (_, rows, outputs), (lines, time, inputs) = taps, signal
    chips, delays, single = max(taps[0], lines), rows // inputs, inputs == outputs == 1
    if single:
        worth = pays(chips * time * (delays + 2), 700_000)
    else:
        # NumPy's cost is forming the delay line of each signal; its product is as quick as ours.
        worth = time >= 64 and pays(lines * time * rows, 100_000)
    if spectral.suits(delays, time):
        return on(False, worth is True and chips * time * rows * outputs >= 1 << 27)
    return worth


def outer(weights: Shape, x: Shape) -> Worth:
    """NumPy passes over the weights four times, which shows only if there is little else to do.

    From a card they would have to travel back for the next small product.
    """
    each = weights[1] * weights[2]
    return x[1] <= 4 and each >= 256 and weights[0] * each >= 400_000 and "cpu"


def read(tiles: Tiles, x: Shape, chips: int) -> Worth:
    """A CPU kernel has a vector in each lane, so it needs a few, unless it has photons to count."""
    counting = tiles.power is not None
    fills = x[1] >= 4 or (counting and chips >= 16)
    stored, rows, columns = tiles.matrix.shape
    chips = chips if tiles.noisy else max(stored, x[0])
    values = rows + tiles.blocks * columns * (4 if counting else 1) + rows * columns // 64
    work = chips * x[1] * tiles.pass_count * values
    return pays(work, 8000) if fills else on(False, work >= 8 * _CARD_LAUNCH * 8000)
