"""Choose, call by call, whether NumPy or an OpenCL kernel runs a primitive."""

import logging
import os
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from hwsim.arrays import Bools, Count, Floats, Ints
from hwsim.engines import choice, dense, random, read
from hwsim.engines.matrix import Matrix
from hwsim.engines.settle import Visits, worthwhile
from hwsim.engines.tile import Reading, Tiles
from hwsim.errors import InputError, unknown

if TYPE_CHECKING:
    from hwsim.engines.opencl.runtime import Launch, Runtime

NAMES = ("auto", "numpy", "opencl")


class Engine:
    """The primitives. Each is defined by the NumPy function that it falls back on."""

    def __init__(self, name: str = "auto", device: int | str | None = None) -> None:
        if name not in NAMES:
            raise unknown("engine", name, NAMES)
        if name == "numpy" and device is not None:
            raise InputError(f"the 'numpy' engine uses no device, so it cannot use {device!r}")
        self.name = name
        self.wanted = (os.environ.get("HWSIM_DEVICE") or None) if device is None else device
        self.runtime(self.wanted is not None)  # a device that was asked for must work

    def runtime(self, worthwhile: choice.Worth) -> Runtime | None:
        """The device to run a call on, or None for NumPy. Only "auto" heeds `worthwhile`."""
        if not (self.name == "opencl" or (worthwhile and self.name == "auto")):
            return None
        from hwsim.engines.opencl import devices

        runtime = devices.choose(self.wanted)
        if runtime is None:
            if self.name == "opencl":
                raise InputError(f"the 'opencl' engine cannot run: {devices.absence()}")
            if worthwhile != "card":
                devices.announce_numpy()
        elif self.name == "auto" and worthwhile == ("card" if runtime.cpu else "cpu"):
            return None
        return runtime

    @property
    def device(self) -> str | None:
        """The name of the OpenCL device that this engine may use."""
        runtime = self.runtime(True)
        return None if runtime is None else runtime.name

    def normal(self, keys: Ints, start: Ints, n: int) -> Floats:
        """See `random.normal`."""
        done = self._on_device(choice.normal(len(keys) * n), "normal", keys, start, n)
        return random.normal(keys, start, n) if done is None else done

    def product(self, weights: Matrix, x: Floats, transposed: bool = False) -> Floats:
        """`x @ W` or `x @ W.T`, where `x` has the weights' type."""
        if isinstance(x, dense.DelayLine) and x.signal is not None and not transposed:
            return self.fir(weights, x.signal, x.delays)[:, x.delays - 1 :]
        worth = choice.product(weights.shape, x.shape)
        done = self._on_device(worth, "product", weights, x, transposed, x=x)
        if done is None:
            y: Floats = x @ (weights.host.swapaxes(1, 2) if transposed else weights.host)
            return y
        return cast(Floats, done)

    def fir(self, taps: Matrix, signal: Floats, delays: int) -> Floats:
        """See `dense.fir`."""
        worth = choice.fir(taps.shape, signal.shape)
        done = self._on_device(worth, "fir", taps, signal, delays, x=signal)
        return dense.fir(taps.host, np.asarray(signal), delays) if done is None else done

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
        done = self._on_device(
            choice.outer(weights.shape, x.shape),
            "outer",
            weights,
            x,
            d,
            rate,
            decay,
            mask,
            limits,
            where,
        )
        return (
            dense.outer(weights, x, d, rate, decay, mask, limits, where) if done is None else done
        )

    def read(
        self, tiles: Tiles, x: Floats, stream: random.Stream, first: Count, delays: int = 1
    ) -> Reading:
        """See `read.read`."""
        worth = choice.read(tiles, x.shape, len(stream.keys))
        done = self._on_device(worth, "read", tiles, x, stream, first, delays, x=x)
        return read.read(tiles, np.asarray(x), stream, first, delays) if done is None else done

    def settle(self, weights: Matrix, bias: Floats | None, state: Floats, visits: Visits) -> Any:
        """`settle.sweep` on the columns of `state @ W + bias`, or None if the work is NumPy's."""
        if not visits.order.size * state.size:
            return None
        return self._on_device(worthwhile(visits), "settle", weights, bias, state, visits)

    def settle_read(
        self,
        tiles: Tiles,
        state: Floats,
        visits: Visits,
        tie: Floats | float,
        stream: random.Stream,
        first: Count,
    ) -> Any:
        """The same through tiles, as a `Reading` whose values are the new states, or None."""
        if not visits.order.size * state.size:
            return None
        arguments = tiles, state, visits, tie, stream, first
        return self._on_device(worthwhile(visits), "settle_read", *arguments)

    def profile(self) -> AbstractContextManager[list[Launch]]:
        """Collect the kernels that this thread starts inside a `with` block, with their times."""
        from hwsim.engines.opencl.runtime import profile

        return profile()

    def _on_device(
        self, worthwhile: choice.Worth, primitive: str, *args: Any, x: Any = None
    ) -> Any:
        """The result of a primitive's kernel, or None if the work is NumPy's."""
        if x is None or isinstance(x, np.ndarray):
            runtime = self.runtime(worthwhile) if worthwhile or self.name == "opencl" else None
        else:
            runtime = x.runtime if x.size else None  # a signal on the user's own queue
        if runtime is None:
            return None
        try:
            return getattr(_kernels(), primitive)(runtime, *args)
        except choice.Unfit as error:
            if self.name == "opencl":
                raise InputError(f"{error}. engine='auto' would give it to NumPy.") from None
            _announce(str(error))
            return None


@cache
def _announce(limit: str) -> None:
    logging.getLogger("hwsim").warning("hwsim is giving work to NumPy: %s.", limit)


@cache
def _kernels() -> Any:
    """Imported on first use, since PyOpenCL is slow to load."""
    return import_module("hwsim.engines.opencl.primitives")
