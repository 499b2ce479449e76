"""Arrays of `bits`-bit integers, with scales that are fitted to each layer."""

from dataclasses import replace
from typing import Any

import numpy as np

from hwsim.arrays import Bools, Floats, Ints
from hwsim.engines.dense import batches
from hwsim.engines.integer import FAR, Overflow, Rounding, Word, magnitude, quantise
from hwsim.engines.integer_mac import Mac
from hwsim.engines.integer_read import Scaling
from hwsim.fixed.activation import Unit
from hwsim.fixed.core import FixedCore, Path, Read
from hwsim.fixed.design import Fixed
from hwsim.fixed.memory import tamed
from hwsim.substrate import Ranges, Slot
from hwsim.substrate.core import Grain, full_scale, whole_chips

IDEAL_BITS = 24
GUARD_BITS = 16
MULTIPLIER_BITS = 8
"""A sum becomes an output by a multiplier of this width and a shift, so RTL can do the same."""
_TINY = 1 / FAR  # stands in for the peak of a vector of zeros


def _word(design: Fixed, width: int | None) -> Word:
    return Word(width or design.bits or IDEAL_BITS, True, Rounding.AP_RND_CONV, Overflow.AP_SAT_SYM)


def _path(design: Fixed, terms: int, unsigned: bool | None) -> Path:
    x, w = _word(design, design.input_bits), _word(design, design.weight_bits)
    # The spare bits are for the bias too. They give int8 its usual 32, and int16 its 48.
    wide = max(x.width + w.width + max(terms.bit_length() + 1, 16), 32)
    accumulator = Word(design.accumulator_bits or wide, True, x.rounding, Overflow.AP_SAT)
    mac = Mac(replace(x, signed=not unsigned), w, accumulator)
    return Path(mac, _word(design, design.output_bits))


def _leading_bits(gain: Any, bits: int) -> Any:
    """`gain`, rounded down to so many significant bits."""
    mantissa, exponent = np.frexp(gain)
    return np.ldexp(np.floor(np.ldexp(mantissa, bits)), exponent - bits)


def _lean(values: Floats) -> Any:
    """A factor for each chip, as a number if they share it: tiny calls feel the difference."""
    return values.item() if values.size == 1 else values


class ScaledCore(FixedCore):
    """Symmetric integer arithmetic, as inference accelerators do it.

    Calibration fixes the scales of inputs and outputs. Without it, and while an array learns,
    each vector is scaled by its own peak, and the result is the whole sum.
    """

    def __init__(self, design: Fixed, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        paths = [
            _path(design, slot.rows, design.unsigned_inputs),
            _path(design, slot.columns, None),
        ]
        super().__init__(design, slot, paths, GUARD_BITS)
        self.unit = Unit(design.activation, None)
        self._shifts_only = design.scales == "power-of-two"
        self.step = 1 / self._gain(slot.bound or 1.0, self.memory.word)
        self._peaks: list[tuple[Any, Any] | None] = [None, None]
        self.bias = None if bias is None else bias[:, None].copy()
        """(chips or 1, 1, columns), before it is rounded to start the accumulators."""
        self._fix_scales()
        self.write(weights)

    def scaling(self, back: bool = False) -> Scaling:
        return self._scalings[back]

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        if self.slot.bound is None and (afresh := whole_chips(cells)) is not False:
            kept = weights if self.slot.mask is None else np.where(self.slot.mask, weights, 0)
            peak = full_scale(tamed(kept)[0], self.slot.shared_scale).astype(np.float64)
            step = 1 / self._gain(np.maximum(peak, _TINY), self.memory.word)
            self.step = _lean(np.where(afresh, step, self.step))
            self._fix_scales()
        super().write(weights, cells)

    def read_bias(self) -> Floats | None:
        if (scaling := self._scalings[0]).start is None:
            return None if self.bias is None else self.bias[:, 0]
        bias: Floats = scaling.start.astype(np.float64) * (self.step / scaling.input_gain)
        broken = self._broken_bias
        return (bias if broken is None else np.where(broken, np.nan, bias))[:, 0]

    def write_bias(self, bias: Floats, where: Bools | None = None) -> None:
        new = bias[:, None].astype(np.float64)
        if where is not None and self.bias is not None:
            new = np.where(where[:, None, None], new, self.bias)
        self.bias = new
        self._fix_scales()

    def update_bias(self, d: Floats, rate: float, where: Bools | None = None) -> None:
        assert self.bias is not None
        self.write_bias(self.bias[:, 0] + rate * d.sum(axis=1), where)

    def calibrate(
        self, forward: Ranges | None, backward: Ranges | None, expected: Floats | None = None
    ) -> None:
        for back, ranges in enumerate((forward, backward)):
            if ranges is None:
                continue
            if expected is not None:
                self._peaks[back] = None
            else:
                # A percentile of sparse data can be 0, and so can the peak of a silent layer.
                x, peak = ranges.magnitude(self.design.input_percentile or 100), ranges.magnitude()
                peaks = (np.where(x > 0, x, peak), ranges.output_peak)
                x, y = (_lean(np.where(p > 0, p, 1.0)[:, None, None]) for p in peaks)
                if not back and self.bias is not None and self.design.accumulator_bits is None:
                    x = _lean(np.maximum(x, self._least_input_peak(self.bias)))
                room = self.design.input_headroom or 1.0, self.design.output_headroom or 1.0
                self._peaks[back] = x * room[0], y * room[1]
        if expected is not None and self.slot.bound is None:
            weights = self.intended()
            step = 1 / self._gain(full_scale(expected, self.slot.shared_scale), self.memory.word)
            self.step = _lean(np.maximum(step, self.step))
            self._store(weights / self.step, None)
        self._fix_scales()

    def hold(self, state: Floats, span: float | None = None, where: Bools | None = None) -> Floats:
        state, word = super().hold(state, span, where), self.paths[1].mac.x
        with np.errstate(invalid="ignore"):
            gain = np.float64(1) * self._gain(self._peak(state) if span is None else span, word)
            fine = 2.0**self.memory.register.guard_bits
            codes, top = np.rint(state * (gain * fine)), word.high * fine
            if codes.size and not magnitude(codes) <= top:
                beyond = (np.abs(codes) > top) & np.isfinite(codes)
                self._note("clipped_inputs", beyond, where)
                codes = np.where(beyond, np.copysign(top, codes), codes)
            held: Floats = codes / (gain * fine)
        return held

    def grain(self) -> Grain | None:
        scaling, unit = self._scalings[0], self.design.activation
        if scaling.input_gain is None or unit.unit or unit.format:
            return None
        return Grain(1 / np.min(scaling.input_gain), np.max(scaling.output_step), 1e-12)

    def _gain(self, peak: Any, word: Word) -> Any:
        """The codes per unit that just fit `peak` into `word`."""
        return _leading_bits(word.high / peak, 1) if self._shifts_only else word.high / peak

    def _least_input_peak(self, bias: Floats) -> Floats:
        """The input scale at which the bias fills half the accumulator, and so is not clipped."""
        mac = self.paths[0].mac
        steps: Floats = np.abs(tamed(bias)[0] / self.step).max(axis=2, keepdims=True)
        return steps * (2 * mac.x.high / mac.accumulator.high)

    def _fix_scales(self) -> None:
        self._broken_bias = None
        self._scalings = [self._scaling(False), self._scaling(True)]

    def _scaling(self, back: bool) -> Scaling:
        bias, peaks = None if back else self.bias, self._peaks[back]
        if peaks is None:
            return Scaling(None, None, None, self.step, bias, self._shifts_only)
        mac, output = self.paths[back]
        input_gain, start = self._gain(peaks[0], mac.x), None
        unit = self.step / input_gain
        if bias is not None:
            bias, self._broken_bias = tamed(bias)
            start, beyond = quantise(bias / unit, mac.accumulator)
            self._note("clipped_weights", beyond, None)
        bits = 1 if self._shifts_only else MULTIPLIER_BITS
        gain = _lean(np.asarray(_leading_bits(unit * output.high / peaks[1], bits)))
        return Scaling(input_gain, start, gain, unit / gain)

    def _store(self, steps: Floats, cells: Bools | None) -> None:
        super()._store(self._within_bound(steps, cells) if self._shifts_only else steps, cells)

    def _values(self, x: Floats, read: Read) -> Floats:
        if read.delays == 1 or self._peaks[read.back] is not None:
            return super()._values(x, read)
        runs, each = batches(x, read.delays, len(x) * self.slot.rows), read._replace(delays=1)
        return np.concatenate([self._read(run, each) for _, run in runs], axis=1)

    def _input_gain(self, x: Floats, back: bool) -> Any:
        gain = self._scalings[back].input_gain
        return self._gain(self._peak(x), self.paths[back].mac.x) if gain is None else gain

    def _results(self, codes: Ints, input_gain: Any, read: Read) -> Floats:
        if self._peaks[read.back] is not None:
            return super()._results(codes, input_gain, read)
        if self.staged and read.columns is not None and self.slot.defects.on("output_bit"):
            return self._results(codes, input_gain, read._replace(columns=None))[..., read.columns]
        sums = self._sums(codes, None, read)
        y: Floats = np.multiply(sums, self.step / input_gain, dtype=np.float64, casting="unsafe")
        if self.bias is not None and not read.back:
            y = y + (self.bias if read.columns is None else self.bias[..., read.columns])
        if self.staged and (masks := self._masks("output", read)) is not None:
            # A faulty bit is worth what it would be in a word that just holds the vector.
            word = self.paths[read.back].output
            gain = np.float64(1) * self._gain(self._peak(tamed(y)[0]), word)
            sound = np.rint(tamed(y)[0] * gain)
            y = y + (masks.on_codes(sound, word) - sound) / gain
        return y

    def _peak(self, x: Floats) -> Any:
        """The largest |value| of each vector."""
        if x.size == x.shape[2]:
            return max(magnitude(x), _TINY)
        return np.maximum(np.abs(x).max(axis=2, keepdims=True), _TINY, dtype=np.float64)

    def _rounded(self, x: Floats, back: bool, where: Bools | None) -> Floats:
        word = self.paths[back].mac.x
        if not word.signed:
            self._note("clipped_inputs", x < 0, where)
            x = np.where(np.isfinite(x), np.maximum(x, 0), np.nan)
        gain = np.float64(1) * self._gain(self._peak(x), word)
        rounded: Floats = np.rint(x * gain) / gain
        return rounded
