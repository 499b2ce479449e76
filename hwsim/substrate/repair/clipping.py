"""Range clipping: a sum far beyond any that was expected can only come from a fault."""

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.cost import Part, Settings
from hwsim.engines.dense import batches
from hwsim.substrate.core import Core, full_scale
from hwsim.substrate.ranges import Ranges
from hwsim.substrate.repair import logic
from hwsim.substrate.repair.table import Repair
from hwsim.substrate.wrapper import Wrapper


class Clipped(Wrapper):
    """A direction that has not been calibrated is limited to its worst case for each vector."""

    def __init__(self, inner: Core, repair: Repair) -> None:
        super().__init__(inner)
        assert repair.clip is not None
        self._margin, self._zeroes = repair.clip, repair.clip_to == "zero"
        self._peaks: list[Floats | None] = [None, None]

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        return self._limited(self.inner.forward(x, where, delays), x, False, where, delays)

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        return self._limited(self.inner.backward(d, where), d, True, where)

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        return self._limited(self.inner.column(x, index, where), x, False, where)

    def maxmin(self, x: Floats, transposed: bool = False) -> Floats:
        y = self.inner.maxmin(x, transposed)
        return self._cut(y, _sizes(x, 1), np.ones(1), None)

    def calibrate(
        self, forward: Ranges | None, backward: Ranges | None, expected: Floats | None = None
    ) -> None:
        self.inner.calibrate(forward, backward, expected)
        growth: Floats | float = 1.0
        if expected is not None and self.slot.bound is not None:
            growth = np.maximum(self.slot.bound / full_scale(expected), 1)
        for back, ranges in enumerate((forward, backward)):
            if ranges is not None and ranges.output_peak.all():
                self._peaks[back] = ranges.output_peak[:, None, None] * growth

    def _limited(
        self, y: Floats, x: Floats, back: bool, where: Floats | None, delays: int = 1
    ) -> Floats:
        sizes, peak = _sizes(x, delays), self._peaks[back]
        if peak is None:
            weights = np.fmin(np.abs(self.intended()), self.slot.bound or np.inf)
            peak = sizes * weights.sum(axis=1 + back).max(axis=1)[:, None, None]
            if not back and (bias := self.read_bias()) is not None:
                peak = peak + np.abs(bias).max(axis=1)[:, None, None]
        return self._cut(y, sizes, peak, where)

    def _cut(self, y: Floats, sizes: Floats, peak: Floats, where: Floats | None) -> Floats:
        limit = self._margin * peak
        # The allowance keeps rounding from turning the very sum that set the limit into zero.
        beyond = ~(np.abs(y) <= limit * 1.01) if self._zeroes else ~(np.abs(y) <= limit)
        beyond &= np.isfinite(sizes)
        self.count("range_checks", y.shape[1] * y.shape[2], where)
        self.count("limited_sums", np.count_nonzero(beyond, axis=(1, 2)), where)
        instead = 0 if self._zeroes else np.where(np.isnan(y), 0, np.copysign(limit, y))
        return np.where(beyond, instead, y).astype(y.dtype, copy=False)

    def added_parts(self, settings: Settings) -> list[Part]:
        limiters = logic.comparators(settings, "limiters", "range_checks", 2, self)
        return [limiters, Part("limiters", covers=("limited_sums",))]


def _sizes(x: Floats, delays: int) -> Floats:
    """The largest |input| of each vector."""
    peaks = np.abs(x).max(axis=2, keepdims=True)
    runs = batches(peaks, delays, delays)
    return np.concatenate([run.max(axis=2, keepdims=True) for _, run in runs], axis=1)
