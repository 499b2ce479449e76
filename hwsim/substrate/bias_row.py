"""Hold an array's bias on one more row of cells, driven by a constant input."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.engines.dense import batches
from hwsim.substrate.converters import DAC
from hwsim.substrate.core import Core, Slot, whole_chips
from hwsim.substrate.ranges import Ranges, appended
from hwsim.substrate.wrapper import Wrapper

_READS = ("forward_reads", "backward_reads", "column_reads")


def _stack(weights: Floats, bias: Floats) -> Floats:
    out = np.empty((max(len(weights), len(bias)), weights.shape[1] + 1, bias.shape[1]))
    out[:, :-1], out[:, -1] = weights, bias
    return out


def _extend(x: Floats, value: float, axis: int = 2) -> Floats:
    return np.insert(x, x.shape[axis], value, axis=axis)


class BiasRow(Wrapper):
    """The bias shares the weights' scale, and suffers all that they suffer.

    Its row is driven at the DAC's full scale, so that the inputs' unit makes no difference. Where
    that is not known before the array is first used, the drive is 1.
    """

    def __init__(
        self,
        make: Callable[[Slot, Floats, None], Core],
        dac: DAC,
        slot: Slot,
        weights: Floats,
        bias: Floats,
    ) -> None:
        mask = None if slot.mask is None else _extend(slot.mask, True, axis=0)
        taller = replace(slot, rows=slot.rows + 1, mask=mask)
        self._make, self._dac = make, dac
        self._drive = np.full((1, 1), dac.range if isinstance(dac.range, float) else 1.0)
        super().__init__(make(taller, _stack(weights, bias / self._drive), None), slot)
        self._first: tuple[Floats, Floats] | None = weights, bias
        """What it was made from, until that is changed or the ranges are set."""
        self._made_s = slot.clock.now_s

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        runs = batches(x, delays, len(x) * self.slot.rows)
        return np.concatenate([self.inner.forward(self._driven(run), where) for _, run in runs], 1)

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        return self.inner.backward(d, where)[..., :-1]

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        return self.inner.column(self._driven(x), index, where)

    def update(
        self,
        x: Floats,
        d: Floats,
        rate: float,
        decay: Floats | float | None = None,
        where: Bools | None = None,
    ) -> None:
        if decay is not None:
            shape = np.broadcast_shapes(np.shape(decay), (1, self.slot.rows, 1))
            decay = _extend(np.broadcast_to(decay, shape), 0, axis=1)
        self._first = None
        self.inner.update(_extend(x, 0), d, rate, decay, where)

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        shape = (self.slot.rows, self.slot.columns)
        whole = np.broadcast_to(weights, (len(weights), *shape))
        # Writing all the weights may change the scale, so the bias is programmed again with them.
        if cells is not None and whole_chips(cells) is False:
            cells = _extend(np.broadcast_to(cells, (len(cells), *shape)), False, axis=1)
        self._first = None
        self.inner.write(_stack(whole, self.inner.intended()[:, -1]), cells)

    def read(self) -> Floats:
        return self.inner.read()[:, :-1]

    def read_bias(self) -> Floats:
        bias: Floats = self.inner.read()[:, -1] * self._drive
        return bias

    def write_bias(self, bias: Floats, where: Bools | None = None) -> None:
        row = (np.arange(self.slot.rows + 1) == self.slot.rows)[None, :, None]
        self._first, held = None, (bias / self._drive)[:, None]
        self.inner.write(held, row if where is None else row & where[:, None, None])

    def update_bias(self, d: Floats, rate: float, where: Bools | None = None) -> None:
        self._first, silent = None, np.zeros((1, d.shape[1], self.slot.rows))
        self.inner.update(appended(silent, 1 / self._drive[:, None]), d, rate, None, where)

    def calibrate(
        self, forward: Ranges | None, backward: Ranges | None, expected: Floats | None = None
    ) -> None:
        if forward is not None and not isinstance(self._dac.range, float):
            self._fit_drive(forward.magnitude(self._dac.percentile or 100)[:, None])
        if expected is not None:
            expected = _stack(expected, self.inner.intended()[:, -1])
        self.inner.calibrate(forward and forward.with_constant(self._drive), backward, expected)

    def trim(self, offsets: Floats) -> None:
        self._first = None
        self.inner.trim(_extend(offsets, 0, axis=1))

    def intended(self) -> Floats:
        return self.inner.intended()[:, :-1]

    def _driven(self, x: Floats) -> Floats:
        return appended(x, self._drive[:, None])

    def _fit_drive(self, full_scale: Floats) -> None:
        """Make the array again for this drive, if it has no history that would be lost."""
        first, self._first = self._first, None
        exact = full_scale.astype(np.float32)  # in signals of either precision
        drive = np.where(exact > 0, exact, 1).astype(np.float64)
        unread = not any(np.any(self.inner.events().get(way, 0)) for way in _READS)
        if first and unread and self.slot.clock.now_s == self._made_s and (drive != 1).any():
            self._drive = drive
            self.inner = self._make(self.inner.slot, _stack(first[0], first[1] / drive), None)
