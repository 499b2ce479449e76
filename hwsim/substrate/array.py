"""The public face of a weight array: checked arguments, in the caller's shapes and units."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Floats, Ints
from hwsim.errors import InputError
from hwsim.substrate import checks, periphery, settling
from hwsim.substrate.direct import on_device
from hwsim.substrate.layer import Layer
from hwsim.substrate.ranges import Ranges
from hwsim.substrate.thresholds import Curve


class Array(Layer):
    """A matrix of weights, (inputs, outputs), on every chip. `Substrate.array` makes one.

    A signal is (n,), (batch, n), or (chips, batch, n) to give each chip its own. On a population
    every result is (chips, batch, n), a vector being a batch of one.
    """

    @property
    def shape(self) -> tuple[int, int]:
        return self.core.slot.rows, self.core.slot.columns

    def forward(self, x: ArrayLike, activation: str | Curve | None = None) -> Floats:
        """`x @ W + bias`, then a threshold function, given by name or as a callable.

        Here and in `backward`, a PyOpenCL array gives a PyOpenCL array on the same queue.
        """
        if hasattr(x, "base_data"):
            return on_device(self, x, "x", self.core.slot.rows, self.core.forward, activation)
        signal, axes = checks.signal(x, "x", self.core.slot.rows, self._chips)
        y: Floats = self._result(self._activate(activation, self.core.forward(signal)), axes)
        return y

    def backward(self, d: ArrayLike) -> Floats:
        """`d @ W.T`, through the same cells."""
        if hasattr(d, "base_data"):
            return on_device(self, d, "d", self.core.slot.columns, self.core.backward, None)
        signal, axes = checks.signal(d, "d", self.core.slot.columns, self._chips)
        y: Floats = self._result(self.core.backward(signal), axes)
        return y

    def update(
        self,
        x: ArrayLike,
        d: ArrayLike,
        rate: float,
        decay: ArrayLike | None = None,
        where: ArrayLike | None = None,
    ) -> None:
        """`W += rate * x.T @ d - decay * W`, as this hardware does it. The bias does not change.

        `decay` is a number, or one value per row or per column; on a square array, say which by
        the shape (n, 1) or (1, n). `where` holds one flag per chip.
        """
        rows, columns = self.shape
        pre, _ = checks.signal(x, "x", rows, self._chips)
        post, _ = checks.signal(d, "d", columns, self._chips)
        if pre.shape[1] != post.shape[1]:
            raise InputError(f"x holds {pre.shape[1]} vectors, but d holds {post.shape[1]}")
        fading = None if decay is None else checks.decay(decay, rows, columns, self._chips)
        self.core.update(pre, post, checks.scalar(rate, "rate"), fading, self._where(where))

    def write(
        self, weights: ArrayLike, column: ArrayLike | None = None, where: ArrayLike | None = None
    ) -> None:
        """Program all the weights, or one `column` of them; each chip may name its own column."""
        picked = self._where(where)
        cells = None if picked is None else picked[:, None, None]
        rows, columns = self.shape
        if column is None:
            values = checks.per_chip(weights, "weights", (rows, columns), self._chips)
        else:
            values = checks.per_chip(weights, "weights", (rows,), self._chips)[..., None]
            index = checks.per_chip(column, "column", (), self._chips)
            if not np.isin(index, np.arange(columns)).all():
                raise InputError(f"column must be from 0 to {columns - 1}, not {column}")
            named = index[:, None, None] == np.arange(columns)
            cells = named if cells is None else named & cells
        self.core.write(values.astype(np.float64), cells)

    def read(self) -> Floats:
        """What the cells hold now: with their slow noise, and without that of a single read."""
        weights: Floats = self._result(self.core.read().copy(), 2)
        return weights

    def calibrate(self, x: ArrayLike, d: ArrayLike | None = None) -> None:
        """Fix converter ranges and formats from sample inputs, and from `d` for `backward`."""
        weights = self.core.intended()
        forward = self._ranges(x, "x", weights, self.core.read_bias())
        backward = None if d is None else self._ranges(d, "d", weights.swapaxes(1, 2), None)
        self.core.calibrate(forward, backward)

    def settle(
        self,
        state: ArrayLike,
        max_sweeps: int = 100,
        random_state: int = 0,
        clamped: ArrayLike | None = None,
    ) -> settling.Settled:
        """Set one unit at a time to the sign of its sum, until a whole sweep changes nothing.

        A unit stays as it is on a tie. `random_state` seeds the order of each sweep, and `clamped`
        holds one flag per unit.
        """
        units, columns = self.shape
        if units != columns:
            raise InputError(f"only a square array can settle; this one is {units} x {columns}")
        start, axes = checks.signal(state, "state", units, self._chips)
        end, settled, sweeps = settling.settle(
            self.core,
            start,
            checks.whole(random_state, "random_state"),
            checks.whole(max_sweeps, "max_sweeps", 1),
            clamped=None if clamped is None else checks.flags(clamped, "clamped", (units,)),
        )
        outcome = (self._result(values, axes - 1) for values in (settled, sweeps))
        return settling.Settled(self._result(end, axes), *outcome)

    def maxmin(self, x: ArrayLike, transposed: bool = False) -> Floats:
        """`max_i min(x_i, W_ij)` for values from 0 to 1, or the same through `W.T`."""
        signal, axes = checks.signal(x, "x", self.shape[transposed], self._chips)
        if ((signal < 0) | (signal > 1)).any():
            raise InputError("x must lie between 0 and 1 for max-min composition")
        y: Floats = self._result(self.core.maxmin(signal, transposed), axes)
        return y

    def winner(self, x: ArrayLike, excluded: ArrayLike | None = None) -> Ints:
        """The column with the largest `forward(x)`, the lowest on a tie, or -1 if there is none.

        `excluded` holds one flag per column.
        """
        signal, axes = checks.signal(x, "x", self.core.slot.rows, self._chips)
        barred = None if excluded is None else checks.flags(excluded, "excluded", self.shape[1:])
        best = periphery.winner(self.core, self.core.forward(signal), barred, inputs=signal)
        index: Ints = self._result(best, axes - 1)
        return index

    def hold(self, state: ArrayLike, span: float | None = None) -> Floats:
        """`state` as this hardware keeps it between steps. `span` is the most that it can reach."""
        values = checks.numbers(state, "state")
        signal, axes = checks.signal(values, "state", np.atleast_1d(values).shape[-1], self._chips)
        if span is not None and checks.scalar(span, "span") <= 0:
            raise InputError(f"span must be positive, not {span}")
        held: Floats = self._result(self.core.hold(signal, span).copy(), axes)
        return held

    def random(self, random_state: int = 0) -> periphery.RandomSource:
        """A source of uniform, normal, logistic and Cauchy draws, counted on this array."""
        seed = checks.whole(random_state, "random_state")
        return periphery.RandomSource(self.core, np.random.default_rng(seed))

    def _ranges(self, sample: Any, what: str, weights: Floats, bias: Floats | None) -> Ranges:
        rows, _ = checks.signal(sample, what, weights.shape[1], self._chips)
        if not rows.any():
            raise InputError(f"cannot calibrate: {what} is empty or all zeros, and shows no range")
        return Ranges.measure(rows, weights, bias)
