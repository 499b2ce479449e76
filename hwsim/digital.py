"""Digital floating point: float64, float32, float16 and bfloat16.

The two 16-bit types work as tensor cores do: inputs, weights and results are rounded to the type,
and sums are kept in float32. They are handed back as float32, which holds them exactly.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.engines.matrix import Matrix
from hwsim.engines.settle import Visits
from hwsim.substrate import Core, Hardware, Slot
from hwsim.substrate.thresholds import Curve


class Digital(Hardware):
    """A floating-point processor. Nothing is scaled."""

    dtype: Literal["float64", "float32", "float16", "bfloat16"] = "float64"
    """The type of weights, inputs and results."""

    FAULT_SITES: ClassVar[Mapping[str, str]] = {
        "stuck_low": "weight_bit",
        "stuck_high": "weight_bit",
    }

    def core(self, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
        return DigitalCore(self, slot, weights, bias)


def _stored_type(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        from ml_dtypes import bfloat16

        return np.dtype(bfloat16)
    return np.dtype(name)


class DigitalCore(Core):
    """Weights in memory, updated in place."""

    def __init__(self, design: Digital, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        super().__init__(slot)
        self._stored = _stored_type(design.dtype)
        self._narrow = self._stored.itemsize == 2
        self._working = np.dtype(np.float32) if self._narrow else self._stored
        self._limits = None if slot.bound is None else (-slot.bound, slot.bound)
        self._stuck = slot.defects.stuck_bits((slot.rows, slot.columns), 8 * self._stored.itemsize)
        self._weights = Matrix(np.zeros((1, slot.rows, slot.columns), self._working))
        self._bias: Floats | None = None
        self.write(weights)
        if bias is not None:
            self.write_bias(bias)

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        self.count("forward_reads", x.shape[1], where)
        if delays == 1:
            y = self.slot.engine.product(self._weights, self._round(x))
        else:
            y = self.slot.engine.fir(self._weights, self._round(x), delays)
        return self._round(y if self._bias is None else y + self._bias)

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        self.count("backward_reads", d.shape[1], where)
        return self._round(self.slot.engine.product(self._weights, self._round(d), True))

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        self.count("column_reads", x.shape[1], where)
        y = self._round(x) @ self._weights.host[..., index, None]
        return self._round(y if self._bias is None else y + self._bias[..., index, None])

    def sweep_at_once(self, state: Floats, visits: Visits) -> Floats | None:
        new: Floats | None = None
        if not self._narrow:
            new = self.slot.engine.settle(self._weights, self._bias, state, visits)
        return new

    def update(
        self,
        x: Floats,
        d: Floats,
        rate: float,
        decay: Floats | float | None = None,
        where: Bools | None = None,
    ) -> None:
        slot = self.slot
        self.count("updates", 1, where)
        self.count("update_vectors", x.shape[1], where)
        clipped = slot.engine.outer(
            self._weights,
            self._round(x),
            self._round(d),
            rate,
            decay,
            slot.mask,
            self._limits,
            where,
        )
        if self._limits is not None:
            self.count("clipped_weights", clipped)
        if self._narrow or self._stuck is not None:
            self._store(self._weights.host)

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        slot = self.slot
        if slot.mask is not None:
            weights = np.where(slot.mask, weights, 0)
        if slot.bound is not None:
            beyond = np.abs(weights) > slot.bound
            self.count_cells("clipped_weights", beyond if cells is None else beyond & cells)
            weights = np.clip(weights, -slot.bound, slot.bound)
        self.count_cells("weight_writes", cells)
        if cells is not None:
            weights = np.where(cells, weights, self._weights.host)
        self._store(np.broadcast_to(weights, (len(weights), slot.rows, slot.columns)))

    def read(self) -> Floats:
        return self._weights.host.astype(np.float64)

    def read_bias(self) -> Floats | None:
        return None if self._bias is None else self._bias[:, 0].astype(np.float64)

    def write_bias(self, bias: Floats, where: Bools | None = None) -> None:
        new = self._round(bias)[:, None].copy()
        if where is not None and self._bias is not None:
            new = np.where(where[:, None, None], new, self._bias)
        self._bias = new

    def activate(self, curve: Curve, u: Floats) -> Floats:
        return self._round(super().activate(curve, self._round(u)))

    def hold(self, state: Floats, span: float | None = None, where: Bools | None = None) -> Floats:
        return self._round(super().hold(state, span, where))

    def bare(self) -> Matrix | None:
        spoilt = any(part is not None for part in (self._limits, self._stuck, self.slot.mask))
        alike = self._weights.shape[0] == 1 and (self._bias is None or len(self._bias) == 1)
        return self._weights if self._stored == np.float64 and alike and not spoilt else None

    def sites(self) -> dict[str, tuple[int, ...]]:
        return {"weight_bit": (self.slot.rows, self.slot.columns, 8 * self._stored.itemsize)}

    def _round(self, values: Floats) -> Floats:
        if self._narrow:
            with np.errstate(over="ignore"):  # overflow to infinity is what the hardware does
                return values.astype(self._stored).astype(np.float32)
        return values if values.dtype is self._working else values.astype(self._working)

    def _store(self, weights: Floats) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            held = weights.astype(self._stored, order="C")
            if self._stuck is not None:
                word = np.dtype(f"u{self._stored.itemsize}")
                low, high = (mask.astype(word) for mask in self._stuck)
                held = (held.view(word) & ~low | high).view(self._stored)
                if self.slot.mask is not None:
                    held[:, ~self.slot.mask] = 0
            self._weights.replace(held.astype(self._working, copy=False))
