"""What calibration needs to know about the signals that an array sees in one direction."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from hwsim.arrays import Floats

PERCENTILES = np.concatenate([np.arange(99.0), 100 - np.logspace(0, -4, 33), [100.0]])
_STAND_INS = 256


@dataclass(frozen=True, eq=False)
class Ranges:
    """Statistics of a sample of signals. Every field's first axis is chips or 1."""

    rows: Floats
    """(C, m, n): the sample or, once `anonymous`, random rows with its mean and covariance."""
    mean_magnitude: Floats
    """(C, n): the mean of |x| for each input."""
    mean_square: Floats
    """(C, n): the mean of x² for each input."""
    output_peak: Floats
    """(C,): the largest |x @ W + bias|."""
    magnitudes: Floats | None = None
    """(C, PERCENTILES) of the sample's |x|, where `rows` are stand-ins."""
    stretches: Floats | None = None
    """(C, PERCENTILES): the sample's |x @ W| over the stand-ins'."""

    @classmethod
    def measure(cls, rows: Floats, weights: Floats, bias: Floats | None = None) -> Ranges:
        """The ranges of `rows`, (C, m, n), through `weights`, (C, n, outputs), and `bias`."""
        rows = np.asarray(rows, np.float64)
        outputs = rows @ weights if bias is None else rows @ weights + bias[:, None]
        peak = np.abs(outputs).max(axis=(1, 2))
        square = np.einsum("cmn,cmn->cn", rows, rows) / rows.shape[1]
        return cls(rows, np.abs(rows).mean(axis=1), square, peak)

    def anonymous(self, weights: Floats) -> Ranges:
        """The same ranges without the sample's rows, for a fitted network to keep."""
        if self.magnitudes is not None:
            return self
        rows, count = self.rows, self.rows.shape[1]
        mean = rows.mean(axis=1, keepdims=True)
        root = rows - mean
        if count > rows.shape[2]:
            # A square root of the covariance stands for all the rows, and takes far fewer draws.
            scatter = root.swapaxes(1, 2) @ root
            diagonal = np.einsum("cii->ci", scatter)
            diagonal += 1e-9 * diagonal + 1e-300
            root = np.linalg.cholesky(scatter, upper=True)
        mixed = mean + _mixing(root.shape[1]) @ root / np.sqrt(count)
        stand_ins = mixed.clip(rows.min(axis=1, keepdims=True), rows.max(axis=1, keepdims=True))
        real, imitated = _table(rows @ weights), _table(stand_ins @ weights)
        stretches = np.divide(real, imitated, out=np.ones_like(real), where=imitated > 0)
        return replace(self, rows=stand_ins, magnitudes=_table(rows), stretches=stretches)

    def magnitude(self, percentile: float = 100) -> Floats:
        """(C,): this percentile of |x|."""
        if self.magnitudes is None:
            return magnitude(self.rows, percentile)
        return _look_up(self.magnitudes, percentile)

    def stretch(self, percentile: float = 100) -> Floats:
        """(C,): what turns this percentile of |rows @ W| into that of the real sample."""
        return np.ones(1) if self.stretches is None else _look_up(self.stretches, percentile)

    def scaled(self, factors: Floats) -> Ranges:
        """The ranges after each input is multiplied by one of `factors`, (C, 1, n), all ≤ 1."""
        return replace(
            self,
            rows=self.rows * factors,
            mean_magnitude=self.mean_magnitude * factors[:, 0],
            mean_square=self.mean_square * factors[:, 0] ** 2,
        )

    def tabulated(self) -> Ranges:
        """The same ranges, with input sizes that no longer depend on `rows`."""
        return self if self.magnitudes is not None else replace(self, magnitudes=_table(self.rows))

    def widened(self, factors: Floats | float) -> Ranges:
        """The ranges of outputs that are larger by a factor, or by one for each chip."""
        stretches = np.ones((1, len(PERCENTILES))) if self.stretches is None else self.stretches
        wider = stretches * np.reshape(factors, (-1, 1))
        return replace(self, stretches=wider, output_peak=self.output_peak * factors)

    def with_constant(self, constant: Floats) -> Ranges:
        """The ranges after one more input, which is always `constant`, (C, 1), is added."""
        rows = appended(self.rows, constant[:, None])
        magnitude = appended(self.mean_magnitude, constant)
        square = appended(self.mean_square, constant**2)
        # No percentile may clip the constant, and the old ratios do not hold for the new sums.
        magnitudes = _table(self.rows) if self.magnitudes is None else self.magnitudes
        stretches = None if self.stretches is None else np.maximum(self.stretches, 1)
        peak = self.output_peak
        return Ranges(rows, magnitude, square, peak, np.maximum(magnitudes, constant), stretches)


def appended(values: Floats, last: Floats | float) -> Floats:
    """`values` with one more entry along their last axis, which may differ from chip to chip."""
    *outer, n = np.broadcast_shapes(values.shape, np.shape(last))
    out = np.empty((*outer, n + 1), values.dtype)
    out[..., :-1], out[..., -1:] = values, last
    return out


def magnitude(values: Floats, percentile: float) -> Floats:
    """(C,): a percentile of |values| on each chip."""
    flat = np.abs(values).reshape(len(values), -1)
    found: Floats = (
        flat.max(axis=1) if percentile == 100 else np.percentile(flat, percentile, axis=1)
    )
    return found


@lru_cache(4)
def _mixing(n: int) -> Floats:
    return np.random.default_rng(0).standard_normal((_STAND_INS, n))


def _table(values: Floats) -> Floats:
    ordered = np.abs(values).reshape(len(values), -1)
    ordered.sort(axis=1)
    ranks = PERCENTILES / 100 * (ordered.shape[1] - 1)
    below, above = (ordered[:, near(ranks).astype(int)] for near in (np.floor, np.ceil))
    table: Floats = below + (above - below) * (ranks % 1)
    return table


def _look_up(table: Floats, percentile: float) -> Floats:
    return np.array([np.interp(percentile, PERCENTILES, row) for row in table])
