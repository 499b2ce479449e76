"""Compare what a kernel gave with what its definition gives."""

from typing import Any

import numpy as np


class Mismatch(Exception):
    """A kernel disagrees with its definition."""


def agree(found: Any, wanted: Any, tolerance: float, what: str, rounded: bool = False) -> None:
    """Compare to `tolerance` of the largest value.

    Where values are `rounded` to codes or photons, one vector in fifty may be a step away.
    """
    if (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
        raise Mismatch(f"{what}: {found.dtype}{found.shape}, not {wanted.dtype}{wanted.shape}")
    finite = np.isfinite(wanted)
    if (np.isfinite(found) != finite).any():
        raise Mismatch(f"{what}: other values are finite than should be")
    found, wanted = np.where(finite, found, 0), np.where(finite, wanted, 0)
    errors = np.abs(found - wanted).max(axis=-1, initial=0) / np.abs(wanted).max(initial=1e-30)
    wrong = np.count_nonzero(errors > tolerance)
    if wrong > (errors.size // 50 if rounded else 0) or errors.max(initial=0) > 0.1:
        raise Mismatch(
            f"{what}: {wrong} of {errors.size} rows are off, by up to {errors.max():.2g}"
        )


def same_counts(found: Any, wanted: Any, what: str) -> None:
    if np.any(found != wanted):
        raise Mismatch(f"{what}: counted {found}, not {wanted}")
