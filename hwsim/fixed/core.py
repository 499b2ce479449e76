"""The datapath that scaled and exact formats share.

Faults strike codes in `Memory.load`, `_sums` and `_outputs`. All three are on the host, so what
happens there is the same on both engines. A core that changes codes in either of the last two
sets `staged`; otherwise one kernel may do their work.
"""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from hwsim.arrays import Bools, Count, Floats, Ints
from hwsim.cost import Part, Settings
from hwsim.engines import settle
from hwsim.engines.bits import Masks
from hwsim.engines.dense import delay_line
from hwsim.engines.engine import Engine
from hwsim.engines.integer import FLOAT_BITS, Word, tally
from hwsim.engines.integer_mac import LEAST_ROWS, LEAST_TERMS, Mac, accumulate
from hwsim.engines.integer_read import Scaling, convert, fused
from hwsim.engines.matrix import Matrix
from hwsim.fixed.activation import Unit
from hwsim.fixed.design import Fixed
from hwsim.fixed.memory import Memory, Register, tamed
from hwsim.fixed.parts import parts
from hwsim.substrate import Core, Slot
from hwsim.substrate.thresholds import Curve

_STAGE_EVENTS = ("clipped_inputs", "accumulator_overflows", "clipped_outputs")
_HOST = Engine("numpy")  # for single columns, which are not worth a copy to a device


class Path(NamedTuple):
    """The words of one direction."""

    mac: Mac
    output: Word


class Read(NamedTuple):
    """What one call asks for."""

    back: bool = False
    where: Floats | None = None
    delays: int = 1
    columns: slice | None = None


class FixedCore(Core):
    """Weights in a memory of integer words. Subclasses say what the codes stand for."""

    step: Any
    """The weight that the lowest bit stands for: a number, or (chips, 1, 1)."""
    unit: Unit
    staged = False

    def __init__(self, design: Fixed, slot: Slot, paths: list[Path], guard_bits: int) -> None:
        super().__init__(slot)
        self.design = design
        self.paths = paths
        """Forward, then backward."""
        forward, backward = (path.mac for path in paths)
        carrier = np.result_type(forward.carrier(slot.rows), backward.carrier(slot.columns))
        register = Register(slot, forward.w, design.update, guard_bits, "weight")
        self.memory = Memory(slot, register, carrier)
        self._broken_bias: Bools | None = None
        self.staged = slot.defects.on("input_bit", "accumulator_bit", "output_bit")
        terms = len(slot.chips) * max(slot.rows, slot.columns)
        narrow = design.accumulator or design.product or design.accumulator_bits
        always = slot.engine.name == "opencl" or (narrow and slot.rows >= LEAST_ROWS)
        self._least_fused = 0 if always else LEAST_TERMS // terms

    @abstractmethod
    def scaling(self, back: bool = False) -> Scaling:
        """What the codes of one direction stand for."""

    @abstractmethod
    def _rounded(self, x: Floats, back: bool, where: Bools | None) -> Floats:
        """A signal as the input registers hold it. What is not finite stays so."""

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        self.count("forward_reads", x.shape[1], where)
        return self._read(x, Read(False, where, delays))

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        self.count("backward_reads", d.shape[1], where)
        return self._read(d, Read(True, where))

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        self.count("column_reads", x.shape[1], where)
        return self._read(x, Read(False, where, 1, slice(index, index + 1 or None)))

    def sweep_at_once(self, state: Floats, visits: settle.Visits) -> Floats | None:
        """Sweep over the codes of a state of two levels, so that it is cast only once."""
        levels, (low, high) = np.array([[visits.levels]], np.float64), visits.levels
        gain, word = self._input_gain(levels, False), self.paths[0].mac.x
        bias = self.read_bias()
        sound = self.memory.lost is None and (bias is None or np.isfinite(bias).all())
        # With these levels, a vector that sets its own gain sets the same one in every state.
        steady = np.size(gain) == 1 and low in (0, -high)
        if self.staged or not (sound and steady) or word.width > FLOAT_BITS:
            return None
        (codes, clipped), raised = convert(levels, gain, word), state == high
        off, on = codes.ravel().tolist()
        if clipped or off == on or not (raised | (state == low)).all():
            return None

        def column(codes: Floats, unit: int) -> Floats:
            return self._results(codes, gain, Read(False, share, 1, slice(unit, unit + 1)))

        share, coded = visits.share, visits._replace(levels=(off, on))
        codes_after = settle.sweep(column, np.where(raised, on, off), coded, 0)
        after: Floats = np.where(codes_after == on, high, low)
        return after

    def trace(self, x: Floats, delays: int = 1) -> tuple[Ints, Ints, Ints]:
        """The codes of the inputs, sums and outputs of `forward`, where the scales are fixed."""
        scaling, read = self.scaling(), Read(delays=delays)
        self.count("forward_reads", x.shape[1])
        inputs = self._inputs(tamed(x)[0], scaling.input_gain, read)
        sums = self._sums(inputs, scaling.start, read)
        return inputs, sums, self._outputs(sums, scaling.output_gain, None, read)

    def update(
        self,
        x: Floats,
        d: Floats,
        rate: float,
        decay: Floats | float | None = None,
        where: Bools | None = None,
    ) -> None:
        self.count("updates", 1, where)
        self.count("update_vectors", x.shape[1], where)
        register = self.memory.register
        with np.errstate(invalid="ignore", over="ignore"):
            rows = self._rounded(x, False, where).swapaxes(1, 2)
            errors = self._rounded(d, True, where) * (rate / self.step)
            change = rows * errors if x.shape[1] == 1 else rows @ errors
            if decay is not None:
                change = change - decay * register.held
            new = register.plus(change, where)
            if register.forgets:
                vanished = (new == register.held) & (change != 0)
                mask = self.slot.mask
                self._note("vanished_steps", vanished if mask is None else vanished & mask, where)
            self._store(new, None)

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        self.count_cells("weight_writes", cells)
        safe, broken = tamed(weights)
        steps = np.divide(safe, self.step, dtype=np.float64)
        self._store(steps if broken is None else np.where(broken, np.nan, steps), cells)

    def read(self) -> Floats:
        weights: Floats = self.memory.codes.host.astype(np.float64) * self.step + 0.0  # no -0
        lost = self.memory.lost
        return weights if lost is None else np.where(lost, np.nan, weights)

    def intended(self) -> Floats:
        weights: Floats = self.memory.register.held * self.step
        return weights

    def activate(self, curve: Curve, u: Floats) -> Floats:
        self.count("activations", u.shape[1] * u.shape[2])
        if self.unit.serves(curve):
            self._note("activations_out_of_range", np.abs(u) > self.unit.range, None)
        y, beyond = self.unit(curve, u)
        self._note("clipped_outputs", beyond, None)
        return y

    def maxmin(self, x: Floats, transposed: bool = False) -> Floats:
        with np.errstate(invalid="ignore"):
            return super().maxmin(self._rounded(x, False, None), transposed)

    def sites(self) -> dict[str, tuple[int, ...]]:
        rows, columns, (mac, output) = self.slot.rows, self.slot.columns, self.paths[0]
        return {
            "weight_bit": (rows, columns, mac.w.width),
            "input_bit": (rows, mac.x.width),
            "accumulator_bit": (columns, mac.accumulator.width),
            "output_bit": (columns, output.width),
        }

    def parts(self, settings: Settings) -> list[Part]:
        return parts(self, settings)

    def events(self) -> dict[str, Count]:
        return {"accumulator_overflows": 0, **super().events()}

    def strike(self) -> None:
        self.memory.strike()

    def release(self) -> None:
        self.memory.release()

    def _store(self, steps: Floats, cells: Bools | None) -> None:
        self._note("clipped_weights", self.memory.store(steps, cells), None)

    def _within_bound(self, steps: Floats, cells: Bools | None) -> Floats:
        """Clip weights at a bound that is not the end of their word's range."""
        if self.slot.bound is None:
            return steps
        limit = self.slot.bound / self.step
        beyond = (np.abs(steps) > limit) & np.isfinite(steps)
        if not beyond.any():
            return steps
        self.count_cells("clipped_weights", beyond if cells is None else beyond & cells)
        return np.where(beyond, np.copysign(limit, steps), steps)

    def _note(self, event: str, flags: Bools | None, where: Floats | None) -> None:
        if flags is not None:
            self._add(event, tally(flags), where)

    def _add(self, event: str, n: Count, where: Floats | None) -> None:
        if not isinstance(n, int) or n:
            self.count(event, n, where)

    def _read(self, x: Floats, read: Read) -> Floats:
        broken = None
        if (y := self._fused(x, read)) is None:
            x, broken = tamed(x)
            y = self._values(x, read)
        if broken is not None:
            vectors = delay_line(np.asarray(broken.any(axis=2, keepdims=True)), read.delays)
            y = np.where(vectors.any(axis=2, keepdims=True), np.nan, y)
        if self._broken_bias is not None and not read.back:
            y = np.where(self._broken_bias[..., read.columns or slice(None)], np.nan, y)
        return y if self.memory.lost is None else np.where(self.memory.lost, np.nan, y)

    def _fused(self, x: Floats, read: Read) -> Floats | None:
        # Tiny calls are the commonest, and they should not pay for the choice.
        if self.staged or read.columns is not None or x.size < self._least_fused:
            return None
        weights = self.memory.transposed if read.back else self.memory.codes
        path, scaling = self.paths[read.back], self.scaling(read.back)
        done = fused(self.slot.engine, *path, weights, x, scaling, read.delays)
        if done is None:
            return None
        for event, n in zip(_STAGE_EVENTS, done[1], strict=True):
            self._add(event, n, read.where)
        return done[0]

    def _values(self, x: Floats, read: Read) -> Floats:
        gain = self._input_gain(x, read.back)
        return self._results(self._inputs(x, gain, read), gain, read)

    def _input_gain(self, x: Floats, back: bool) -> Any:
        return self.scaling(back).input_gain

    def _results(self, codes: Ints, input_gain: Any, read: Read) -> Floats:
        scaling = self.scaling(read.back)
        sums = self._sums(codes, scaling.start, read)
        return self._outputs(sums, scaling.output_gain, scaling.output_step, read)

    def _inputs(self, x: Floats, gain: Any, read: Read) -> Ints:
        codes, clipped = convert(x, gain, self.paths[read.back].mac.x)
        self._add("clipped_inputs", clipped, read.where)
        return codes

    def _sums(self, codes: Ints, start: Ints | None, read: Read) -> Ints:
        """The sites `input_bit`, of which each tap has its own, and `accumulator_bit`."""
        weights = self.memory.transposed if read.back else self.memory.codes
        engine = self.slot.engine
        if read.columns is not None:
            weights, engine = Matrix(weights.host[..., read.columns]), _HOST
            start = None if start is None else start[..., read.columns]
        mac = self.paths[read.back].mac
        if self.staged and (masks := self._masks("input", read)) is not None:
            codes = masks.on_codes(delay_line(codes, read.delays), mac.x)
            read = read._replace(delays=1)
        sums, overflows = accumulate(engine, mac, weights, codes, start, read.delays)
        self._add("accumulator_overflows", overflows, read.where)
        if self.staged and (masks := self._masks("accumulator", read)) is not None:
            return masks.on_codes(sums, mac.accumulator)
        return sums

    def _masks(self, stage: str, read: Read) -> Masks | None:
        lines, width = self.sites()[f"{stage}_bit"]
        n = self.slot.columns if (stage == "input") == read.back else self.slot.rows
        columns = None if stage == "input" else read.columns
        return self.slot.defects.signal(f"{stage}_", lines, width, n, columns)

    def _outputs(self, sums: Ints, gain: Any, step: Any, read: Read) -> Floats:
        """The site `output_bit`. Without a `step`, the result is codes."""
        word, masks = self.paths[read.back].output, self.staged and self._masks("output", read)
        y, clipped = convert(sums, gain, word, None if masks else step)
        self._add("clipped_outputs", clipped, read.where)
        if masks:
            y = masks.on_codes(y, word)
            return y if step is None else y.astype(np.float64) * step
        return y
