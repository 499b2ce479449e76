"""Watch the signals that pass through an array, to calibrate other hardware from them."""

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.engines.dense import delay_line
from hwsim.substrate.core import Core
from hwsim.substrate.ranges import Ranges
from hwsim.substrate.wrapper import Wrapper

_MOST_VALUES = 1 << 20
_LEAST_ROWS = 1024


class Sample:
    """A bounded random share of the vectors seen, with those of the largest input and output."""

    def __init__(self) -> None:
        self._rng = np.random.default_rng(0)
        self._share = 1.0
        self._kept: list[Floats] = []
        self._size = 0
        self._extremes: dict[int, tuple[Floats, Floats]] = {}

    def add(self, x: Floats, y: Floats) -> None:
        """Note the vectors `x`, (chips or 1, batch, n), which gave the outputs `y`."""
        if x.shape[1] == 0:
            return
        # A chip that has diverged must not set a range.
        x = np.where(np.isfinite(x), x, 0)
        for which, values in enumerate((x, np.where(np.isfinite(y), y, 0))):
            peaks = np.abs(values).max(axis=2)
            every = np.broadcast_to(x, (max(len(x), len(peaks)), *x.shape[1:]))
            row = every[np.arange(len(every)), peaks.argmax(axis=1)]
            peak, (old_peak, old_row) = peaks.max(axis=1), self._extremes.get(which, (-1, 0))
            better = (peak > old_peak)[:, None]
            self._extremes[which] = np.maximum(peak, old_peak), np.where(better, row, old_row)
        self._keep(x, self._share)
        while self._size > max(_LEAST_ROWS, _MOST_VALUES // x.shape[2]):
            rows, self._kept, self._size = _join(self._kept), [], 0
            self._keep(rows, 0.5)
            self._share /= 2

    def ranges(self, weights: Floats, bias: Floats | None = None) -> Ranges | None:
        """The ranges of what was seen, if anything was."""
        if not self._extremes:
            return None
        extremes = [row[:, None] for _, row in self._extremes.values()] if self._share < 1 else []
        return Ranges.measure(_join([*self._kept, *extremes]), weights, bias)

    def _keep(self, rows: Floats, share: float) -> None:
        kept = rows if share == 1 else rows[:, self._rng.random(rows.shape[1]) < share]
        self._kept.append(kept)
        self._size += kept.shape[1]


def _join(runs: list[Floats]) -> Floats:
    chips = max(len(run) for run in runs)
    return np.concatenate([np.broadcast_to(run, (chips, *run.shape[1:])) for run in runs], axis=1)


class Recorder(Wrapper):
    """Stands in for a core, and samples what it is given in each direction."""

    def __init__(self, inner: Core) -> None:
        super().__init__(inner)
        self._forward, self._backward = Sample(), Sample()

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        y = self.inner.forward(x, where, delays)
        for begin in range(0, x.shape[1], 4096):
            vectors = delay_line(x, delays, begin, begin + 4096)
            self._forward.add(vectors, y[:, begin : begin + 4096])
        return y

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        y = self.inner.backward(d, where)
        self._backward.add(d, y)
        return y

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        y = self.inner.column(x, index, where)
        # A sweep changes few units, so the states at a few of its steps show the whole range.
        if index % max(self.slot.columns // 4, 1) == 0:
            self._forward.add(x, y)
        return y

    def ranges(self, anonymous: bool = False) -> tuple[Ranges | None, Ranges | None]:
        """The forward and backward ranges, for `Core.calibrate`; `anonymous` keeps no rows."""
        weights = self.inner.intended()
        forward = self._forward.ranges(weights, self.inner.read_bias())
        backward = self._backward.ranges(weights.swapaxes(1, 2))
        if anonymous:
            forward = forward and forward.anonymous(weights)
            backward = backward and backward.anonymous(weights.swapaxes(1, 2))
        return forward, backward
