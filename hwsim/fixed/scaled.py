"""Arrays of `bits`-bit integers, each with a scale that is fitted to its layer."""

import numpy as np

from hwsim.arrays import Bools, Floats, Ints
from hwsim.engines.dense import batches
from hwsim.engines.integer import Overflow, Rounding, Word, as_codes, fit, quantise
from hwsim.engines.integer_mac import Mac
from hwsim.fixed.core import FixedCore, Path, Trace
from hwsim.fixed.design import Fixed
from hwsim.substrate import Ranges, Slot
from hwsim.substrate.core import full_scale, whole_chips

MULTIPLIER_BITS = 8
_TINY = 1e-290  # stands in for the peak of a vector of zeros


def _word(width: int) -> Word:
    return Word(width, True, Rounding.AP_RND_CONV, Overflow.AP_SAT_SYM)


def _path(design: Fixed, terms: int) -> Path:
    x, w = _word(design.width("input")), _word(design.width("weight"))
    wide = max(x.width + w.width + terms.bit_length(), 32)
    accumulator = Word(design.accumulator_bits or wide, overflow=Overflow.AP_SAT)
    return Path(Mac(x, w, accumulator), _word(design.width("output")))


class ScaledCore(FixedCore):
    """Symmetric integer arithmetic, as inference accelerators do it."""

    def __init__(self, design: Fixed, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        paths = [_path(design, slot.rows), _path(design, slot.columns)]
        super().__init__(design, slot, paths, guard_bits=16)
        self.step = np.full((1, 1, 1), (slot.bound or 1.0) / self.memory.word.high)
        self._peaks: list[tuple[Floats, Floats] | None] = [None, None]
        self._bias = None if bias is None else bias[:, None].copy()
        self.write(weights)

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        if self.slot.bound is None and (afresh := whole_chips(cells)) is not False:
            kept = weights if self.slot.mask is None else np.where(self.slot.mask, weights, 0)
            self.step = np.where(afresh, full_scale(kept) / self.memory.word.high, self.step)
        super().write(weights, cells)

    def read_bias(self) -> Floats | None:
        return None if self._bias is None else self._bias[:, 0]

    def write_bias(self, bias: Floats, where: Bools | None = None) -> None:
        new = bias[:, None].astype(np.float64)
        if where is not None and self._bias is not None:
            new = np.where(where[:, None, None], new, self._bias)
        self._bias = new

    def calibrate(
        self, forward: Ranges | None, backward: Ranges | None, expected: Floats | None = None
    ) -> None:
        for back, ranges in enumerate((forward, backward)):
            if expected is not None:
                self._peaks[back] = None
            elif ranges is not None:
                peaks = (ranges.magnitude(), ranges.output_peak)
                x, y = (np.where(peak > 0, peak, 1.0)[:, None, None] for peak in peaks)
                self._peaks[back] = x, y

    def _trace(
        self, x: Floats, back: bool, where: Floats | None, delays: int, columns: slice | None
    ) -> Trace:
        (mac, output), peaks = self.paths[back], self._peaks[back]
        bias = None if back else self._bias
        if peaks is None:
            if delays > 1:
                runs = batches(x, delays, len(x) * self.slot.rows)
                traces = [self._trace(run, back, where, 1, None) for _, run in runs]
                return Trace(*(np.concatenate(part, axis=1) for part in zip(*traces, strict=True)))
            codes, step = self._by_vector(x, back)
            sums = self._sums(codes, None, back, where, 1, columns)
            y = sums.astype(np.float64) * (step * self.step)
            return Trace(
                codes, sums, sums, y if bias is None else y + bias[..., columns or slice(None)]
            )
        step = peaks[0] / mac.x.high
        unit = step * self.step
        codes, beyond = quantise(x / step, mac.x)
        self._note("clipped_inputs", beyond, where)
        start = (
            None
            if bias is None
            else as_codes(fit(np.rint(bias / unit), mac.accumulator)[0], mac.accumulator)
        )
        sums = self._sums(codes, start, back, where, delays, columns)
        gain = unit * output.high / peaks[1]
        outputs, beyond = quantise(sums.astype(np.float64) * gain, output)
        self._note("clipped_outputs", beyond, where)
        return Trace(codes, sums, outputs, outputs * (unit / gain))

    def _by_vector(self, x: Floats, back: bool) -> tuple[Ints, Floats]:
        peak = np.abs(x).max(axis=2, keepdims=True).astype(np.float64, copy=False)
        step = np.maximum(peak, _TINY) / self.paths[back].mac.x.high
        return np.rint(x / step), step

    def _rounded(self, x: Floats, back: bool, where: Bools | None) -> Floats:
        codes, step = self._by_vector(x, back)
        return codes * step
