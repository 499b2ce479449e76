"""The datapath that scaled and exact formats share: inputs, accumulators, outputs."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from hwsim.arrays import Bools, Floats, Ints
from hwsim.engines.dense import delay_line
from hwsim.engines.integer import Word, tally
from hwsim.engines.integer_mac import Mac, accumulate
from hwsim.engines.matrix import Matrix
from hwsim.fixed.design import Fixed
from hwsim.fixed.memory import Memory, Register
from hwsim.substrate import Core, Slot


class Path(NamedTuple):
    """The words of one direction."""

    mac: Mac
    output: Word


class Trace(NamedTuple):
    """The codes at each stage of a read, and its result in the caller's units."""

    inputs: Ints
    sums: Ints
    outputs: Ints
    values: Floats


class FixedCore(Core):
    """Weights in a memory of integer words. Subclasses say how values become codes."""

    paths: list[Path]
    """Forward, then backward."""
    step: Floats
    """(chips or 1, 1, 1): the weight that the lowest code stands for."""

    def __init__(self, design: Fixed, slot: Slot, paths: list[Path], guard_bits: int) -> None:
        super().__init__(slot)
        self.design, self.paths = design, paths
        word = paths[0].mac.w
        terms = slot.rows, slot.columns
        carrier = np.result_type(*(p.mac.carrier(n) for p, n in zip(paths, terms, strict=True)))
        register = Register(slot, word, design.update, guard_bits, "weight")
        self.memory = Memory(slot, word, register, carrier)

    @abstractmethod
    def _trace(
        self, x: Floats, back: bool, where: Floats | None, delays: int, columns: slice | None
    ) -> Trace:
        """Read finite inputs, through all the columns or through some."""

    @abstractmethod
    def _rounded(self, x: Floats, back: bool, where: Bools | None) -> Floats:
        """A signal as the update unit gets it. NaN stays NaN."""

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        self.count("forward_reads", x.shape[1], where)
        return self._read(x, False, where, delays)

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        self.count("backward_reads", d.shape[1], where)
        return self._read(d, True, where)

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        self.count("column_reads", x.shape[1], where)
        return self._read(x, False, where, 1, slice(index, index + 1 or None))

    def trace(self, x: Floats, delays: int = 1) -> Trace:
        """`forward` of finite inputs, with the codes on the way."""
        self.count("forward_reads", x.shape[1])
        return self._trace(x, False, None, delays, None)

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
        memory = self.memory
        with np.errstate(invalid="ignore", over="ignore"):
            rows = self._rounded(x, False, where).swapaxes(1, 2)
            errors = self._rounded(d, True, where) * (rate / self.step)
            change = rows * errors if x.shape[1] == 1 else rows @ errors
            if decay is not None:
                change = change - decay * memory.held
            self._store(memory.register.add(memory.held, change, where), None)

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        self.count_cells("weight_writes", cells)
        self._store(weights / self.step, cells)

    def read(self) -> Floats:
        weights: Floats = self.memory.codes.host.astype(np.float64) * self.step
        lost = self.memory.lost
        return weights if lost is None else np.where(lost, np.nan, weights)

    def intended(self) -> Floats:
        return self.memory.held * self.step

    def sites(self) -> dict[str, tuple[int, ...]]:
        rows, columns, (mac, output) = self.slot.rows, self.slot.columns, self.paths[0]
        return {
            "weight_bit": (rows, columns, mac.w.width),
            "input_bit": (rows, mac.x.width),
            "accumulator_bit": (columns, mac.accumulator.width),
            "output_bit": (columns, output.width),
        }

    def events(self) -> dict[str, object]:  # type: ignore[override]
        return {"accumulator_overflows": 0} | super().events()

    def release(self) -> None:
        self.memory.release()

    def _store(self, steps: Floats, cells: Bools | None) -> None:
        self._note("clipped_weights", self.memory.store(steps, cells), None)

    def _note(self, event: str, flags: Bools | None, where: Floats | None) -> None:
        if flags is not None:
            self.count(event, tally(flags), where)

    def _read(
        self,
        x: Floats,
        back: bool,
        where: Floats | None,
        delays: int = 1,
        columns: slice | None = None,
    ) -> Floats:
        lost = self.memory.lost
        # A sum of squares is finite only if every value is, and BLAS finds it fastest.
        if not np.vdot(x, x) < np.inf:
            broken = ~np.isfinite(x)
            vectors = delay_line(broken.any(axis=2, keepdims=True), delays)
            spoilt = vectors.any(axis=2, keepdims=True)
            x, lost = np.where(broken, 0, x), spoilt if lost is None else spoilt | lost
        y = self._trace(x, back, where, delays, columns).values
        return y if lost is None else np.where(lost, np.nan, y)

    def _sums(
        self,
        codes: Ints,
        start: Ints | None,
        back: bool,
        where: Floats | None,
        delays: int,
        columns: slice | None,
    ) -> Ints:
        weights = self.memory.transposed if back else self.memory.codes
        if columns is not None:
            weights = Matrix(weights.host[..., columns])
            start = None if start is None else start[..., columns]
        mac = self.paths[back].mac
        sums, overflows = accumulate(self.slot.engine, mac, weights, codes, start, delays)
        if not isinstance(overflows, int) or overflows:
            self.count("accumulator_overflows", overflows, where)
        return sums
