"""The public face of FIR filters: a delay line that feeds an array of stacked taps."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Floats
from hwsim.engines.dense import DelayLine, delay_line
from hwsim.errors import InputError
from hwsim.substrate import checks
from hwsim.substrate.direct import on_device
from hwsim.substrate.layer import Layer
from hwsim.substrate.recording import Sample
from hwsim.substrate.thresholds import Curve

_STREAM_VALUES = 1 << 23


class FilterBank(Layer):
    """A filter from each input to each output, on every chip. `Substrate.fir` makes one.

    A signal is (time, inputs), or (chips, time, inputs) to give each chip its own. With one
    input it may be (time,), and then so is the result of one chip with one output.
    """

    @property
    def delays(self) -> int:
        return self.core.slot.delays

    @property
    def shape(self) -> tuple[int, int, int]:
        """(delays, inputs, outputs)."""
        return self.delays, self.core.slot.rows // self.delays, self.core.slot.columns

    def forward(self, signal: ArrayLike, activation: str | Curve | None = None) -> Floats:
        """`y[t] = sum(signal[t - k] @ taps[k]) + bias`: causal, from a history of zeros.

        A PyOpenCL array gives a PyOpenCL array on the same queue.
        """
        if hasattr(signal, "base_data"):
            return self._on_device(signal, activation)
        x, axes = self._signal(signal)
        return self._filtered(self.core.forward(x, None, self.delays), activation, axes)

    def stream(self, activation: str | Curve | None = None) -> FilterStream:
        """A function that filters one signal block by block, and keeps the history between them."""
        return FilterStream(self, activation)

    def calibrate(self, signal: ArrayLike) -> None:
        """Fix converter ranges and formats from a sample signal."""
        x, _ = self._signal(signal)
        if not x.any():
            raise InputError("cannot calibrate: signal is empty or all zeros, and shows no range")
        sample, taps = Sample(), self.core.intended()
        for begin in range(0, x.shape[1], 4096):
            vectors = delay_line(x, self.delays, begin, begin + 4096)
            sample.add(vectors, vectors @ taps)
        self.core.calibrate(sample.ranges(taps, self.core.read_bias()), None)

    def write(self, taps: ArrayLike, where: ArrayLike | None = None) -> None:
        """Program new taps of the same shape. `where` holds one flag per chip."""
        stacked, picked = stack_taps(taps, self._chips, self.shape)[0], self._where(where)
        self.core.write(stacked, None if picked is None else picked[:, None, None])

    def read(self) -> Floats:
        """The taps that the cells hold now, (delays, inputs, outputs)."""
        taps: Floats = self._result(self.core.read().reshape(-1, *self.shape).copy(), 3)
        return taps

    def _filtered(self, sums: Floats, activation: str | Curve | None, axes: int) -> Floats:
        result: Floats = self._result(self._activate(activation, sums), max(axes, 2))
        return result[:, 0] if axes == 1 and result.shape[1:] == (1,) else result

    def _on_device(self, signal: Any, activation: str | Curve | None) -> Floats:
        line = signal.ndim == 1 and self.shape[1] == 1
        if signal.ndim == 1 and not line:
            raise InputError(
                f"signal has the shape {signal.shape}; expected (time, {self.shape[1]})"
            )
        forward = partial(self.core.forward, where=None, delays=self.delays)
        y = on_device(
            self, signal[:, None] if line else signal, "signal", self.shape[1], forward, activation
        )
        return y.reshape(len(y)) if line and y.shape[1:] == (1,) else y

    def _signal(self, signal: Any) -> tuple[Floats, int]:
        inputs = self.shape[1]
        x = checks.numbers(signal, "signal")
        if x.ndim == 1 and inputs == 1:
            return x[None, :, None], 1
        stacked = x[None] if x.ndim == 2 else x
        if stacked.ndim != 3 or stacked.shape[2] != inputs or len(stacked) not in (1, self._chips):
            raise InputError(
                f"signal has the shape {x.shape}; "
                f"expected (time, {inputs}) or ({self._chips}, time, {inputs})"
            )
        return stacked, x.ndim


class FilterStream:
    """Call it with each block of a signal in turn. `FilterBank.stream` makes one.

    Results, noise and counts are those of one call of `forward` on the whole signal.
    """

    def __init__(self, bank: FilterBank, activation: str | Curve | None) -> None:
        self._bank, self._activation = bank, activation
        self._history: Floats = np.zeros((1, bank.delays - 1, bank.shape[1]), np.float32)

    def __call__(self, block: ArrayLike) -> Floats:
        if hasattr(block, "base_data"):
            raise InputError("a stream keeps its history on the host, so it takes NumPy arrays")
        bank, delays = self._bank, self._bank.delays
        x, axes = bank._signal(block)
        chips, time = max(len(x), len(self._history)), x.shape[1]
        signal = np.empty((chips, delays - 1 + time, x.shape[2]), x.dtype)
        signal[:, : delays - 1], signal[:, delays - 1 :] = self._history, x
        # Some hardware copies the vectors out, and they are `delays` times as large as the signal.
        step = max(_STREAM_VALUES // (chips * bank.core.slot.rows), 4 * delays)
        pieces = (signal[:, at : at + step + delays - 1] for at in range(0, time, step))
        sums = [np.asarray(bank.core.forward(DelayLine.over(piece, delays))) for piece in pieces]
        sums = sums or [bank.core.forward(x, None, delays)]
        result = bank._filtered(np.concatenate(sums, axis=1), self._activation, axes)
        self._history = signal[:, time:].copy()
        return result


def stack_taps(
    taps: Any, chips: int, shape: tuple[int | str, ...] = ("delays", "inputs", "outputs")
) -> tuple[Floats, int]:
    """Taps as one matrix, (chips or 1, delays * inputs, outputs), and the number of delays."""
    given = checks.numbers(taps, "taps")
    held = checks.per_chip(given[:, None, None] if given.ndim == 1 else given, "taps", shape, chips)
    return held.reshape(len(held), -1, held.shape[3]).astype(np.float64), held.shape[1]
