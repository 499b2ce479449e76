"""Watch the signals that pass through an array, to calibrate other hardware from them."""

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.engines.dense import delay_line
from hwsim.substrate.core import Core
from hwsim.substrate.ranges import Ranges
from hwsim.substrate.wrapper import Wrapper

_MOST_VALUES = 1 << 20
_LEAST_ROWS = 1024
_MOST_WAITING = 1 << 16


class Sample:
    """A bounded random share of the vectors seen, with those of the largest input and output."""

    def __init__(self) -> None:
        self._rng = np.random.default_rng(0)
        self._share = 1.0
        self._kept: list[Floats] = []
        self._size = 0
        self._extremes: dict[int, tuple[Floats, Floats]] = {}
        self._waiting: list[tuple[Floats, Floats]] = []
        self._waiting_values = 0

    def add(self, x: Floats, y: Floats) -> None:
        """Note the vectors `x`, (chips or 1, batch, n), which gave the outputs `y`."""
        if x.shape[1]:
            # Learning adds one vector at a time, so they are gathered and looked at together.
            self._waiting.append((x.copy(), np.abs(y).max(axis=2, keepdims=True)))
            self._waiting_values += x.size
        if self._waiting_values > _MOST_WAITING:
            self._digest()

    def _digest(self) -> None:
        if not self._waiting:
            return
        x, y = (_join(list(runs)) for runs in zip(*self._waiting, strict=True))
        self._waiting, self._waiting_values = [], 0
        # A chip that has diverged must not set a range.
        if not np.isfinite(sizes := np.maximum(x.max(axis=2), -x.min(axis=2))).all():
            x = np.where(np.isfinite(x), x, 0)
            sizes = np.abs(x).max(axis=2)
        for which, peaks in enumerate((sizes, np.where(np.isfinite(y), y, 0)[..., 0])):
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
        self._digest()
        if not self._extremes:
            return None
        extremes = [row[:, None] for _, row in self._extremes.values()] if self._share < 1 else []
        return Ranges.measure(_join([*self._kept, *extremes]), weights, bias)

    def _keep(self, rows: Floats, share: float) -> None:
        kept = rows if share == 1 else rows[:, self._rng.random(rows.shape[1]) < share]
        self._kept.append(kept)
        self._size += kept.shape[1]


def _join(runs: list[Floats]) -> Floats:
    if len(runs) == 1:
        return runs[0]
    chips = max(len(run) for run in runs)
    if chips == 1:
        return np.concatenate(runs, axis=1)
    return np.concatenate([np.broadcast_to(run, (chips, *run.shape[1:])) for run in runs], axis=1)


class Recorder(Wrapper):
    """Stands in for a core, and samples what it is given in each direction."""

    def __init__(self, inner: Core) -> None:
        super().__init__(inner)
        self._forward, self._backward = Sample(), Sample()
        self.peak = 0.0
        """The largest finite |weight| so far."""
        self._watch()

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

    def update(
        self,
        x: Floats,
        d: Floats,
        rate: float,
        decay: Floats | float | None = None,
        where: Bools | None = None,
    ) -> None:
        self.inner.update(x, d, rate, decay, where)
        self._watch()

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        self.inner.write(weights, cells)
        self._watch()

    def ranges(self) -> tuple[Ranges | None, Ranges | None]:
        """The forward and backward ranges, for `Core.calibrate`."""
        weights = self.inner.intended()
        forward = self._forward.ranges(weights, self.inner.read_bias())
        return forward, self._backward.ranges(weights.swapaxes(1, 2))

    def _watch(self) -> None:
        if self.peak < (peak := float(np.abs(self.inner.intended()).max())) < np.inf:
            self.peak = peak
