"""Digital floating point: float64, float32, float16 and bfloat16.

The two 16-bit types work as tensor cores do: inputs, weights and results are rounded to the type,
and sums are kept in float32. They are handed back as float32, which holds them exactly.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.cost import Part, Settings
from hwsim.cost.datapath import processor
from hwsim.cost.library import Word
from hwsim.engines.bits import Masks
from hwsim.engines.dense import batches
from hwsim.engines.matrix import Matrix
from hwsim.engines.settle import Visits
from hwsim.substrate import Core, Hardware, Slot
from hwsim.substrate.core import Grain
from hwsim.substrate.effects import Effect
from hwsim.substrate.faults import DATAPATH
from hwsim.substrate.thresholds import Curve

_MANTISSAS = {"float64": 52, "float32": 23, "float16": 10, "bfloat16": 7}

_SIGNIFICANDS = {"float64": 53, "float32": 24, "float16": 11, "bfloat16": 8}


class Digital(Hardware):
    """A floating-point processor. Nothing is scaled."""

    dtype: Literal["float64", "float32", "float16", "bfloat16"] = "float64"
    """The type of weights, inputs and results."""

    COSTED_AS: ClassVar[str] = "logic"
    FAULT_SITES: ClassVar[Mapping[str, str]] = DATAPATH
    COLUMNS_APART: ClassVar[bool] = True

    def effects(self) -> dict[str, Effect]:
        wide = "float64" if self.dtype == "float64" else "float32"
        rounding = Effect({"dtype": wide}, words=tuple(DATAPATH.values()))
        return {"rounding": rounding} | super().effects()

    def mantissa_bits(self, site: str) -> int:
        summed = site == "accumulator_bit" and self.dtype != "float64"
        return _MANTISSAS["float32" if summed else self.dtype]

    def core(self, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
        return DigitalCore(self, slot, weights, bias)


def _stored_type(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        from ml_dtypes import bfloat16

        stored: np.dtype[Any] = np.dtype(bfloat16)
        return stored
    return np.dtype(name)


class DigitalCore(Core):
    """Weights in memory, updated in place."""

    def __init__(self, design: Digital, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        super().__init__(slot)
        self._stored = _stored_type(design.dtype)
        self._narrow = self._stored.itemsize == 2
        self._working = np.dtype(np.float32) if self._narrow else self._stored
        self._limits = None if slot.bound is None else (-slot.bound, slot.bound)
        self._faulty = slot.defects.on("weight_bit", "connection")
        self._staged = slot.defects.on("input_bit", "accumulator_bit", "output_bit")
        self._written: Floats | None = None
        """On a faulty array, the weights as they were stored."""
        self._weights = Matrix(np.zeros((1, slot.rows, slot.columns), self._working))
        self._bias: Floats | None = None
        self.write(weights)
        if bias is not None:
            self.write_bias(bias)

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        self.count("forward_reads", x.shape[1], where)
        if self._staged:
            runs = [(0, x)] if delays == 1 else batches(x, delays, len(x) * self.slot.rows)
            return np.concatenate([self._by_stages(run, False, None) for _, run in runs], axis=1)
        if delays == 1:
            y = self.slot.engine.product(self._weights, self._round(x))
        else:
            y = self.slot.engine.fir(self._weights, self._round(x), delays)
        return self._round(y if self._bias is None else y + self._bias)

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        self.count("backward_reads", d.shape[1], where)
        if self._staged:
            return self._by_stages(d, True, None)
        return self._round(self.slot.engine.product(self._weights, self._round(d), True))

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        self.count("column_reads", x.shape[1], where)
        if self._staged:
            return self._by_stages(x, False, slice(index, index + 1 or None))
        y = self._round(x) @ self._weights.host[..., index, None]
        return self._round(y if self._bias is None else y + self._bias[..., index, None])

    def sweep_at_once(self, state: Floats, visits: Visits) -> Floats | None:
        new: Floats | None = None
        if not (self._narrow or self._staged):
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
        if self._written is not None:
            # A step starts from the stuck bits as they are. Flips and cuts lie after the memory.
            masks = self._weight_masks()
            stuck = masks and masks.stuck()
            self._weights.replace(self._through(stuck, self._written).astype(self._working))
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
        if self._narrow or self._faulty:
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
            weights = np.where(cells, weights, self.intended())
        self._store(np.broadcast_to(weights, (len(weights), slot.rows, slot.columns)))

    def read(self) -> Floats:
        with np.errstate(invalid="ignore"):  # a faulty bit can make a signalling NaN
            return self._weights.host.astype(np.float64)

    def intended(self) -> Floats:
        return self.read() if self._written is None else self._written.astype(np.float64)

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
        spoilt = self.slot.defects.names or self._limits or self.slot.mask is not None
        alike = self._weights.shape[0] == 1 and (self._bias is None or len(self._bias) == 1)
        return self._weights if self._stored == np.float64 and alike and not spoilt else None

    def sites(self) -> dict[str, tuple[int, ...]]:
        rows, columns, width = self.slot.rows, self.slot.columns, 8 * self._stored.itemsize
        return {
            "weight_bit": (rows, columns, width),
            "input_bit": (rows, width),
            "accumulator_bit": (columns, 8 * self._working.itemsize),
            "output_bit": (columns, width),
        }

    def grain(self) -> Grain:
        bits = (_MANTISSAS[dtype.name] for dtype in (self._stored, self._working))
        stored, working = (2.0**-count for count in bits)
        below_normal = 2.0**-24  # the step of float16, which is the coarsest there
        return Grain(below_normal, below_normal, 4 * stored + 2 * self.slot.rows * working)

    def strike(self) -> None:
        if self._written is not None:
            held = self._through(self._weight_masks(), self._written)
            if (cut := self.slot.defects.cut(self.slot.rows)) is not None:
                held = np.where(cut, np.zeros((), held.dtype), held)
            with np.errstate(invalid="ignore"):
                self._weights.replace(held.astype(self._working))

    def _weight_masks(self) -> Masks | None:
        *shape, width = self.sites()["weight_bit"]
        masks = self.slot.defects.words("", tuple(shape), width)
        return masks and masks[:, 0]

    def _through(self, masks: Masks | None, weights: Floats) -> Floats:
        if masks is None:
            return weights
        struck = masks.on_floats(weights)
        return struck if self.slot.mask is None else np.where(self.slot.mask, struck, weights)

    def _by_stages(self, x: Floats, back: bool, columns: slice | None) -> Floats:
        """A read through registers that have faults."""

        def register(stage: str, values: Floats, dtype: Any, part: slice | None) -> Floats:
            lines, width = self.sites()[f"{stage}_bit"]
            masks = self.slot.defects.signal(f"{stage}_", lines, width, values.shape[2], part)
            held = np.asarray(values, dtype)
            return np.asarray(held if masks is None else masks.on_floats(held), self._working)

        with np.errstate(over="ignore", invalid="ignore"):
            x = register("input", x, self._stored, None)
            if columns is None:
                y = self.slot.engine.product(self._weights, x, back)
            else:
                y = x @ self._weights.host[..., columns]
            if self._bias is not None and not back:
                y = y + self._bias[..., columns or slice(None)]
            y = register("accumulator", y, self._working, columns)
            return register("output", y, self._stored, columns)

    def parts(self, settings: Settings) -> list[Part]:
        word, sums = (
            Word(8 * dtype.itemsize, _SIGNIFICANDS[dtype.name])
            for dtype in (self._stored, self._working)
        )
        return processor(settings, self.slot.rows, self.slot.columns, word, word, sums, word)

    def _round(self, values: Floats) -> Floats:
        if self._narrow:
            with np.errstate(over="ignore"):  # overflow to infinity is what the hardware does
                return values.astype(self._stored).astype(np.float32)
        return values if values.dtype is self._working else values.astype(self._working)

    def _store(self, weights: Floats) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            held = weights.astype(self._stored, order="C")
            if self._faulty:
                self._written = held
                self.strike()
            else:
                self._weights.replace(held.astype(self._working, copy=False))
