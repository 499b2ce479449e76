"""Hold an array's bias on one more row of cells, driven by a constant input of 1."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.engines.dense import batches
from hwsim.substrate.core import Core, Slot, whole_chips
from hwsim.substrate.ranges import Ranges
from hwsim.substrate.wrapper import Wrapper


def _stack(weights: Floats, bias: Floats) -> Floats:
    out = np.empty((max(len(weights), len(bias)), weights.shape[1] + 1, bias.shape[1]))
    out[:, :-1], out[:, -1] = weights, bias
    return out


def _extend(x: Floats, value: float, axis: int = 2) -> Floats:
    return np.insert(x, x.shape[axis], value, axis=axis)


class BiasRow(Wrapper):
    """The bias shares the weights' scale, and suffers all that they suffer."""

    @classmethod
    def around(
        cls, make: Callable[[Slot, Floats, None], Core], slot: Slot, weights: Floats, bias: Floats
    ) -> "BiasRow":
        mask = None if slot.mask is None else _extend(slot.mask, True, axis=0)
        taller = replace(slot, rows=slot.rows + 1, mask=mask)
        return cls(make(taller, _stack(weights, bias), None), slot)

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        runs = batches(x, delays, len(x) * self.slot.rows)
        return np.concatenate([self.inner.forward(_extend(run, 1), where) for _, run in runs], 1)

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        return self.inner.backward(d, where)[..., :-1]

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        return self.inner.column(_extend(x, 1), index, where)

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
        self.inner.update(_extend(x, 0), d, rate, decay, where)

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        shape = (self.slot.rows, self.slot.columns)
        whole = np.broadcast_to(weights, (len(weights), *shape))
        # Writing all the weights may change the scale, so the bias is programmed again with them.
        if cells is not None and whole_chips(cells) is False:
            cells = _extend(np.broadcast_to(cells, (len(cells), *shape)), False, axis=1)
        self.inner.write(_stack(whole, self.inner.intended()[:, -1]), cells)

    def read(self) -> Floats:
        return self.inner.read()[:, :-1]

    def read_bias(self) -> Floats:
        return self.inner.read()[:, -1]

    def write_bias(self, bias: Floats, where: Bools | None = None) -> None:
        row = (np.arange(self.slot.rows + 1) == self.slot.rows)[None, :, None]
        self.inner.write(bias[:, None], row if where is None else row & where[:, None, None])

    def update_bias(self, d: Floats, rate: float, where: Bools | None = None) -> None:
        constant = _extend(np.zeros((1, d.shape[1], self.slot.rows)), 1)
        self.inner.update(constant, d, rate, None, where)

    def calibrate(
        self, forward: Ranges | None, backward: Ranges | None, expected: Floats | None = None
    ) -> None:
        if expected is not None:
            expected = _stack(expected, self.inner.intended()[:, -1])
        self.inner.calibrate(forward and forward.with_constant(), backward, expected)

    def trim(self, offsets: Floats) -> None:
        self.inner.trim(_extend(offsets, 0, axis=1))

    def intended(self) -> Floats:
        return self.inner.intended()[:, :-1]
