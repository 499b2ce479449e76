"""Choose, call by call, whether NumPy or an OpenCL kernel runs a primitive."""

from hwsim.arrays import Bools, Count, Floats, Ints
from hwsim.engines import dense, random, read
from hwsim.engines.matrix import Matrix
from hwsim.engines.tile import Reading, Tiles
from hwsim.errors import unknown

NAMES = ("auto", "numpy", "opencl")


class Engine:
    """The primitives. Each is defined by the NumPy function that it falls back on."""

    def __init__(self, name: str = "auto") -> None:
        if name not in NAMES:
            raise unknown("engine", name, NAMES)
        self.name = name

    @property
    def device(self) -> str | None:
        """The name of the OpenCL device that this engine may use."""
        return None

    def normal(self, keys: Ints, start: Ints, n: int) -> Floats:
        """See `random.normal`."""
        return random.normal(keys, start, n)

    def product(self, weights: Matrix, x: Floats, transposed: bool = False) -> Floats:
        """`x @ W` or `x @ W.T`, where `x` has the weights' type."""
        return x @ (weights.host.swapaxes(1, 2) if transposed else weights.host)

    def fir(self, taps: Matrix, signal: Floats, delays: int) -> Floats:
        """See `dense.fir`."""
        return dense.fir(taps.host, signal, delays)

    def outer(
        self,
        weights: Matrix,
        x: Floats,
        d: Floats,
        rate: float,
        decay: Floats | float | None,
        mask: Bools | None,
        limits: tuple[Floats | float, Floats | float] | None,
        where: Bools | None,
    ) -> Count:
        """See `dense.outer`."""
        return dense.outer(weights, x, d, rate, decay, mask, limits, where)

    def read(
        self, tiles: Tiles, x: Floats, stream: random.Stream, first: Count, delays: int = 1
    ) -> Reading:
        """See `read.read`."""
        return read.read(tiles, x, stream, first, delays)
