"""Arrays whose formats are given exactly, and whose values are never scaled."""

from typing import NamedTuple

import numpy as np

from hwsim.arrays import Bools, Floats, Ints
from hwsim.engines.integer import Overflow, cast
from hwsim.engines.integer_mac import Mac
from hwsim.engines.integer_read import Scaling
from hwsim.fixed.activation import Unit
from hwsim.fixed.core import FixedCore, Path
from hwsim.fixed.design import Fixed
from hwsim.fixed.formats import Format
from hwsim.fixed.memory import Register
from hwsim.substrate import Slot


class Formats(NamedTuple):
    """The formats of one direction, with every default filled in."""

    input: Format
    weight: Format
    bias: Format
    product: Format | None
    accumulator: Format
    output: Format

    @classmethod
    def of(cls, design: Fixed, terms: int, biased: bool, back: bool = False) -> Formats:
        """The formats for sums of `terms` terms."""
        assert design.input is not None
        assert design.weight is not None
        error = design.error if back else None
        x, w = Format.parse(error or design.input), Format.parse(design.weight)
        bias = Format.parse(design.bias or design.accumulator or w)
        product = None if design.product is None else Format.parse(design.product)
        parts = [product or Format(x.width + w.width, fraction=x.fraction + w.fraction)]
        parts += [bias] * biased
        fraction = max(part.fraction for part in parts)
        integer = max(part.integer for part in parts) + terms.bit_length() + 1
        # No sum overflows this, and the kernel is quickest where both casts have the same mode.
        wraps = product is not None and product.overflow is Overflow.AP_WRAP
        mode = Overflow.AP_WRAP if wraps else Overflow.AP_SAT
        exact = Format(integer + fraction, overflow=mode, fraction=fraction)
        accumulator = Format.parse(design.accumulator or exact)
        output = Format.parse(error or design.output or accumulator)
        return cls(x, w, bias, product, accumulator, output)

    @property
    def mac(self) -> Mac:
        whole = self.input.fraction + self.weight.fraction
        term = whole if self.product is None else self.product.fraction
        drop = term - self.accumulator.fraction
        return Mac(self.input, self.weight, self.accumulator, drop, self.product, whole - term)

    def start(self, bias: Ints) -> tuple[Ints, Bools | None]:
        """The accumulators that the codes of a bias start, and which of them overflowed."""
        return cast(bias, self.bias.fraction - self.accumulator.fraction, self.accumulator)

    def scaling(self, start: Ints | None = None) -> Scaling:
        gain = 2.0 ** (self.output.fraction - self.accumulator.fraction)
        return Scaling(1 / self.input.step, start, gain, self.output.step)


class ExactCore(FixedCore):
    """Computes what the same `ap_fixed` types compute in C++."""

    def __init__(self, design: Fixed, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        forward = Formats.of(design, slot.rows, bias is not None)
        self.formats = forward, Formats.of(design, slot.columns, False, back=True)
        super().__init__(design, slot, [Path(f.mac, f.output) for f in self.formats], 0)
        self.step = forward.weight.step
        self.unit = Unit(design.activation, forward.output)
        self.bias_codes: Ints | None = None
        self._bias = Register(slot, forward.bias, design.update, 0, "bias")
        self._scalings = [formats.scaling() for formats in self.formats]
        self.write(weights)
        if bias is not None:
            self.write_bias(bias)

    def scaling(self, back: bool = False) -> Scaling:
        return self._scalings[back]

    def read_bias(self) -> Floats | None:
        if self.bias_codes is None:
            return None
        values = self.bias_codes.astype(np.float64) * self.formats[0].bias.step
        return np.where(np.isnan(self._bias.held), np.nan, values)[:, 0]

    def write_bias(self, bias: Floats, where: Bools | None = None) -> None:
        steps = np.divide(bias[:, None], self.formats[0].bias.step, dtype=np.float64)
        if where is not None:
            steps = np.where(where[:, None, None], steps, self._bias.held)
        self._store_bias(steps)

    def update_bias(self, d: Floats, rate: float, where: Bools | None = None) -> None:
        total = self.formats[1].input.round(d)[0].sum(axis=1, keepdims=True)
        self._store_bias(self._bias.plus(total * (rate / self.formats[0].bias.step), where))

    def hold(self, state: Floats, span: float | None = None, where: Bools | None = None) -> Floats:
        held, beyond = self.formats[0].accumulator.round(super().hold(state, span, where))
        self._note("accumulator_overflows", beyond, where)
        return held

    def _store_bias(self, steps: Floats) -> None:
        self.bias_codes, beyond = self._bias.store(steps)
        self._note("clipped_weights", beyond, None)
        start, beyond = self.formats[0].start(self.bias_codes)
        self._note("clipped_weights", beyond, None)
        self._scalings[0], self._broken_bias = self.formats[0].scaling(start), self._bias.broken

    def _store(self, steps: Floats, cells: Bools | None) -> None:
        super()._store(self._within_bound(steps, cells), cells)

    def _rounded(self, x: Floats, back: bool, where: Bools | None) -> Floats:
        values, beyond = self.formats[back].input.round(x)
        self._note("clipped_inputs", beyond, where)
        return values
