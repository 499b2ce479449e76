"""Arrays whose formats are given exactly, and whose values are never scaled."""

from dataclasses import replace

import numpy as np

from hwsim.arrays import Bools, Floats, Ints
from hwsim.engines.integer import cast
from hwsim.engines.integer_mac import Mac
from hwsim.fixed.core import FixedCore, Path, Trace
from hwsim.fixed.design import Fixed
from hwsim.fixed.formats import Format
from hwsim.fixed.memory import Register
from hwsim.substrate import Slot


def _given(text: str | None) -> Format | None:
    return None if text is None else Format.parse(text)


def bias_format(design: Fixed) -> Format:
    return Format.parse(design.bias or design.accumulator or design.weight or "")


def path(design: Fixed, terms: int, biased: bool, back: bool = False) -> Path:
    """The formats of sums of `terms` terms."""
    error = design.error if back else None
    x, w = Format.parse(error or design.input or ""), Format.parse(design.weight or "")
    product = _given(design.product)
    exact = Format(x.width + w.width, fraction=x.fraction + w.fraction)
    term = product or exact
    accumulator = _given(design.accumulator)
    if accumulator is None:
        parts = [term, bias_format(design)] if biased else [term]
        fraction = max(part.fraction for part in parts)
        integer = max(part.integer for part in parts) + terms.bit_length() + 1
        accumulator = Format(integer + fraction, fraction=fraction)
    drop = term.fraction - accumulator.fraction
    mac = Mac(x, w, accumulator, drop, product, exact.fraction - term.fraction)
    return Path(mac, _given(error or design.output) or accumulator)


class ExactCore(FixedCore):
    """Computes what the same `ap_fixed` types compute in C++."""

    def __init__(self, design: Fixed, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        paths = [path(design, slot.rows, bias is not None), path(design, slot.columns, False, True)]
        super().__init__(design, slot, paths, guard_bits=0)
        self._formats = [
            (_format(p.mac.x), _format(p.mac.accumulator), _format(p.output)) for p in paths
        ]
        self.step = np.full((1, 1, 1), _format(paths[0].mac.w).step)
        self.bias_format = bias_format(design)
        self._bias_register = Register(slot, self.bias_format, design.update, 0, "bias")
        self._bias_held: Floats | None = None
        self.bias_codes: Ints | None = None
        self.start: Ints | None = None
        self.write(weights)
        if bias is not None:
            self.write_bias(bias)

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        far = 2.0 ** (_format(self.memory.word).integer + 64)
        super().write(np.where(np.isfinite(weights), np.clip(weights, -far, far), np.nan), cells)

    def read_bias(self) -> Floats | None:
        if self.bias_codes is None or self._bias_held is None:
            return None
        values = self.bias_codes.astype(np.float64) * self.bias_format.step
        return np.where(np.isnan(self._bias_held), np.nan, values)[:, 0]

    def write_bias(self, bias: Floats, where: Bools | None = None) -> None:
        steps = bias[:, None] / self.bias_format.step
        if where is not None and self._bias_held is not None:
            steps = np.where(where[:, None, None], steps, self._bias_held)
        self._store_bias(steps)

    def update_bias(self, d: Floats, rate: float, where: Bools | None = None) -> None:
        assert self._bias_held is not None
        with np.errstate(invalid="ignore", over="ignore"):
            total = self._rounded(d, True, np.zeros(1, bool)).sum(axis=1, keepdims=True)
            change = total * (rate / self.bias_format.step)
            self._store_bias(self._bias_register.add(self._bias_held, change, where))

    def _store_bias(self, steps: Floats) -> None:
        broken = ~np.isfinite(steps)
        codes, beyond = replace(self.bias_format, fraction=0).quantise(np.where(broken, 0, steps))
        self._note("clipped_weights", beyond, None)
        self._bias_held = np.where(broken, np.nan, self._bias_register.load(steps, codes, beyond))
        self.bias_codes = codes
        accumulator = self._formats[0][1]
        self.start, beyond = cast(
            codes, self.bias_format.fraction - accumulator.fraction, accumulator
        )
        self._note("clipped_weights", beyond, None)

    def _store(self, steps: Floats, cells: Bools | None) -> None:
        if self.slot.bound is not None:
            limit = self.slot.bound / self.step
            beyond = np.abs(steps) > limit
            if beyond.any():
                self.count_cells("clipped_weights", beyond if cells is None else beyond & cells)
                steps = np.clip(steps, -limit, limit)
        super()._store(steps, cells)

    def _trace(
        self, x: Floats, back: bool, where: Floats | None, delays: int, columns: slice | None
    ) -> Trace:
        given, accumulator, output = self._formats[back]
        codes, beyond = given.quantise(x)
        self._note("clipped_inputs", beyond, where)
        sums = self._sums(codes, None if back else self.start, back, where, delays, columns)
        outputs, beyond = cast(sums, accumulator.fraction - output.fraction, output)
        self._note("clipped_outputs", beyond, where)
        return Trace(codes, sums, outputs, outputs.astype(np.float64, copy=False) * output.step)

    def _rounded(self, x: Floats, back: bool, where: Bools | None) -> Floats:
        given, finite = self._formats[back][0], np.isfinite(x)
        codes, beyond = given.quantise(np.where(finite, x, 0))
        self._note("clipped_inputs", beyond, where)
        return np.where(finite, codes.astype(np.float64, copy=False) * given.step, np.nan)


def _format(word: object) -> Format:
    assert isinstance(word, Format)
    return word
