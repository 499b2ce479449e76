"""The public boundary for PyOpenCL arrays, which stay on their device."""

from collections.abc import Callable
from typing import Any

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.substrate.layer import Layer
from hwsim.substrate.thresholds import Curve


def on_device(
    layer: Layer,
    array: Any,
    what: str,
    width: int,
    read: Callable[[Floats], Floats],
    activation: str | Curve | None,
) -> Floats:
    """`read` a signal, with the shapes that NumPy arrays have. Its values are not checked."""
    from hwsim.engines.opencl import signal

    engine, chips = layer.core.slot.engine, len(layer.core.slot.chips)
    if engine.name == "numpy":
        raise InputError(f"{what} is a PyOpenCL array, which the 'numpy' engine cannot take")
    shape = (1,) * (3 - array.ndim) + array.shape
    if not 1 <= array.ndim <= 3 or shape[2] != width or shape[0] not in (1, chips):
        raise InputError(
            f"{what} has the shape {array.shape}; "
            f"expected ({width},), (batch, {width}) or ({chips}, batch, {width})"
        )
    x: Any = signal.wrap(array, what, shape, engine.wanted)
    y = layer._activate(activation, read(x))
    axes = 3 if layer._population else array.ndim
    result: Any = signal.unwrap(y, x.runtime, chips, (chips, *y.shape[1:])[3 - axes :])
    return result  # type: ignore[no-any-return]
