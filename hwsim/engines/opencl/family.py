"""What the three kernel families have in common: their interface, and their choice of variant."""

import json
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hwsim.engines.opencl import programs
from hwsim.engines.opencl.plan import Call, Plan

if TYPE_CHECKING:
    from hwsim.engines.opencl.runtime import Runtime

type Variant = tuple[int, ...]
type DType = np.dtype[Any]

SMALL = 128 * 128
"""The most weights in a small matrix, which stays in the nearest cache."""


class Family(ABC):
    """Enqueues kernels. Their arguments are buffers, and the caller holds the runtime's lock."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    @abstractmethod
    def product(self, dtype: DType, plan: Plan, call: Call, *buffers: Any) -> None:
        """The buffers are x, the matrix and y."""

    @abstractmethod
    def fir(self, dtype: DType, plan: Plan, call: Call, *buffers: Any) -> None:
        """The buffers are x, the taps and y."""

    @abstractmethod
    def read(self, dtype: DType, plan: Plan, call: Call, *buffers: Any) -> None:
        """The buffers are x, the matrix, variance, power, table and ledger, and y."""

    def variants(self) -> dict[str, list[Variant]]:
        """For each class of work, the tilings that the device can run. The first is the default."""
        return {}

    @cached_property
    def chosen(self) -> dict[str, Variant]:
        """The tiling for each class of work: the one that tuning found, or else the default."""
        tuned = {}
        with suppress(ValueError):
            tuned = json.loads(programs.recall(self.tuning_path) or "{}")
        return {
            work: tuple(tuned[work]) if tuple(tuned.get(work, ())) in known else known[0]
            for work, known in self.variants().items()
        }

    @property
    def tuning_path(self) -> Path:
        return programs.cache_path(self.runtime.device, "tuning", self.runtime.family)

    def tiling(self, plan: Plan) -> Variant:
        return self.chosen["small" if plan.rows * plan.columns <= SMALL else "large"]
