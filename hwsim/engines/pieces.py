"""Spread NumPy's elementwise arithmetic over the cores, a few chips at a time."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import wraps

import numpy as np

from hwsim.arrays import Floats

LEAST_VALUES = 1 << 20  # fewer are done before threads have started
_PIECE = 1 << 17  # values, which stay in cache from step to step
_MOST_THREADS = 8  # more would wait on memory


def in_pieces(work: Callable[..., None]) -> Callable[..., Floats]:
    """`work` must change its first argument in place, element by element. That is then returned.

    The other arguments broadcast against it. No bit of the result changes.
    """

    @wraps(work)
    def spread(out: Floats, *others: Floats | float) -> Floats:
        if out.size < LEAST_VALUES or len(out) == 1:
            work(out, *others)
            return out
        step = max(_PIECE * len(out) // out.size, 1)

        def fill(part: slice) -> None:
            cut = (np.broadcast_to(one, out.shape)[part] if np.ndim(one) else one for one in others)
            work(out[part], *cut)

        with ThreadPoolExecutor(min(os.process_cpu_count() or 1, _MOST_THREADS)) as pool:
            parts = (slice(begin, begin + step) for begin in range(0, len(out), step))
            # The context carries the caller's `np.errstate`.
            for done in [pool.submit(copy_context().run, fill, part) for part in parts]:
                done.result()
        return out

    return spread
