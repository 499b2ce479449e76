"""The inner interface of an array: what back ends implement and paradigms call.

Nothing here checks its arguments. Signals are float arrays of shape (chips or 1, batch, n), and a
result has a chip axis of 1 for as long as all chips agree. A non-finite input gives a non-finite
result for that vector on that chip, and no error, so that one diverging chip stops no other.
`where`, (chips,) bool, picks the chips that take part: the others count nothing, use up no noise
and keep their weights, and what they return means nothing.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hwsim.arrays import Bools, Count, Floats, Ints
from hwsim.engines import settle
from hwsim.engines.engine import Engine
from hwsim.engines.matrix import Matrix
from hwsim.engines.settle import Visits
from hwsim.substrate.dice import Keys
from hwsim.substrate.faults import SIGNAL_BITS, Defects
from hwsim.substrate.ranges import Ranges
from hwsim.substrate.thresholds import Curve

if TYPE_CHECKING:  # the keys of `hwsim.cost` extend this package's descriptions
    from hwsim.cost import Bill, Part, Settings


@dataclass
class Clock:
    """The time since the chips were made. All their arrays share it."""

    now_s: float = 0.0


@dataclass
class SharedScale:
    """The largest |weight|, (chips or 1, 1, 1), of a layer that is spread over several arrays."""

    peak: Floats


@dataclass(frozen=True, eq=False)
class Slot:
    """Where an array sits, and what its user asked of it."""

    name: str
    rows: int
    columns: int
    bound: float | None
    """The weight at full scale, if the user gave one."""
    mask: Bools | None
    """(rows, columns): False where there is no connection."""
    chips: range
    engine: Engine
    clock: Clock
    keys: Keys
    defects: Defects
    delays: int = 1
    """The length of the delay line that feeds it: row `k * inputs + i` is input i, k steps ago."""
    shared_scale: SharedScale | None = None
    """Without a `bound`, the weight at full scale is at least this."""


class Grain(NamedTuple):
    """The most that rounding adds to the difference between two reads."""

    inputs: float
    """To each input."""
    outputs: float
    """To each result."""
    relative: float
    """To each result, as a share of the sum of the sizes of its terms."""


class Core(ABC):
    """One weight array on every chip of a population."""

    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        self.counts: dict[str, Count] = {}

    @abstractmethod
    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        """`x @ W + bias`. With `delays`, the batch axis is time and `x` feeds a delay line."""

    @abstractmethod
    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        """`d @ W.T`, through the same cells."""

    @abstractmethod
    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        """One column of `forward`, (chips or 1, batch, 1), for the price of that column.

        Here `where` may also be a fraction: the share of the batch that each chip really reads.
        """

    @abstractmethod
    def update(
        self,
        x: Floats,
        d: Floats,
        rate: float,
        decay: Floats | float | None = None,
        where: Bools | None = None,
    ) -> None:
        """`W += rate * x.T @ d - decay * W`. An array of decays has three axes and broadcasts."""

    @abstractmethod
    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        """Program the `cells`, or all. Both have three axes, and broadcast to the weights.

        Where no bound was given, writing all of a chip's cells chooses its scale afresh.
        """

    @abstractmethod
    def read(self) -> Floats:
        """What the cells hold now, (chips or 1, rows, columns) float64, without per-read noise."""

    @abstractmethod
    def read_bias(self) -> Floats | None:
        """The bias as it is held, (chips or 1, columns) float64, if the array has one."""

    @abstractmethod
    def write_bias(self, bias: Floats, where: Bools | None = None) -> None:
        """Set the bias, (chips or 1, columns), of an array that was made with one."""

    def update_bias(self, d: Floats, rate: float, where: Bools | None = None) -> None:
        """`bias += rate * d`, summed over the batch."""
        bias = self.read_bias()
        assert bias is not None
        self.write_bias(bias + rate * d.sum(axis=1), where)

    def calibrate(  # noqa: B027 (hardware without ranges has nothing to do)
        self, forward: Ranges | None, backward: Ranges | None, expected: Floats | None = None
    ) -> None:
        """Fix converter ranges and formats, in each direction that is given.

        An array that is going to learn is given the weights that it is `expected` to reach.
        Its signals will change, so its inputs go on being scaled vector by vector.
        """

    def intended(self) -> Floats:
        """The weights that were asked for, before the errors of the cells. For calibration."""
        return self.read()

    def activate(self, curve: Curve, u: Floats) -> Floats:
        """A threshold function, as the unit beside this array computes it."""
        self.count("activations", u.shape[1] * u.shape[2])
        return curve(u)

    def hold(self, state: Floats, span: float | None = None, where: Bools | None = None) -> Floats:
        """A state as the register beside this array keeps it between steps.

        `span` is the largest size that it can reach; without it, each vector sets its own scale.
        """
        self.count("state_writes", state.shape[1] * state.shape[2], where)
        return state

    def sweep(self, state: Floats, visits: Visits) -> Floats:
        """Set units of a square array one at a time, each from its own `column`."""
        share, reads = visits.share, state.shape[1] * len(visits.order)
        self.count("comparisons", reads, share)
        if (new := self.sweep_at_once(state, visits)) is not None:
            self.count("column_reads", reads, share)
            return new

        def column(x: Floats, unit: int) -> Floats:
            silent = self.silent(sums := self.column(x, unit, share))
            # Finite, so that a unit which an infinite threshold clamps stays clamped.
            return sums if silent is None else np.where(silent, np.finfo(np.float32).min, sums)

        return settle.sweep(column, state, visits, self.tie)

    def sweep_at_once(self, state: Floats, visits: Visits) -> Floats | None:
        """What `sweep` gives, if this core and its engine can do it in one launch."""
        return None

    def maxmin(self, x: Floats, transposed: bool = False) -> Floats:
        """`max_i min(x_i, W_ij)`. The cells only store the weights; comparators do the rest."""
        self.slot.defects.refuse(SIGNAL_BITS, "max-min recall sums nothing and converts nothing")
        weights = self.read().swapaxes(1, 2) if transposed else self.read()
        x = self.hold(x, 1.0)
        self.count("weight_reads", x.shape[1] * weights[0].size)
        self.count("comparisons", 2 * x.shape[1] * weights[0].size)
        best: Floats = np.minimum(x[..., :1], weights[:, None, 0])
        for row in range(1, weights.shape[1]):
            least: Floats = np.minimum(x[..., row, None], weights[:, None, row])
            np.maximum(best, least, out=best)
        return best

    @property
    def tie(self) -> Floats | float:
        """How far the emulator's own rounding may move a sum of inputs of size 1.

        A comparison closer than this is a tie. It is 0 where the arithmetic is the hardware's.
        """
        return 0.0

    def bare(self) -> Matrix | None:
        """The one float64 matrix that this array is, if nothing limits, spoils or watches it.

        A run of learning steps may then be worked out as a whole: see `runs`.
        """
        return None

    @abstractmethod
    def sites(self) -> dict[str, tuple[int, ...]]:
        """The places where faults can strike one chip: each name, with its shape."""

    def grain(self) -> Grain | None:
        """Of `forward`, if it has no noise and neither it nor `activate` ever jumps further."""
        return None

    def strike(self) -> None:
        """Apply the faults afresh, since `slot.defects` has moved on."""
        self.release()

    def wear(self) -> Count | None:
        """How often each weight has been written, unless that is at every write and update."""
        return None

    def silent(self, sums: Floats) -> Bools | None:
        """Which of this array's `sums` are those of dead neurons."""
        return None

    def neurons(self, vectors: int) -> tuple[Bools, Bools] | None:
        """The dead and the saturated neurons, (chips, vectors or 1, columns), if any can be.

        They are those of the latest so many forward reads, or with 0 those that last.
        """
        return None

    def trim(self, offsets: Floats) -> None:
        """From now on aim each weight's cells lower by these shares of full scale."""
        raise NotImplementedError

    def barred(self, shape: tuple[int, ...], excluded: Bools | None) -> Bools | None:
        """`excluded`, with the columns that faults keep from winning among scores of this shape."""
        return excluded

    def events(self) -> dict[str, Count]:
        """What each chip has done so far, by name.

        Every core counts the vectors in `forward_reads`, `backward_reads`, `column_reads` and
        `update_vectors`, and its `updates` and `weight_writes`. Values that did not fit are
        `clipped_weights`, `clipped_inputs` and `clipped_outputs`.
        """
        done, rows, columns = self.counts, self.slot.rows, self.slot.columns
        vectors = done.get("forward_reads", 0) + done.get("backward_reads", 0)
        return done | {
            "macs": (vectors * columns + done.get("column_reads", 0)) * rows,
            "update_macs": done.get("update_vectors", 0) * rows * columns,
        }

    def tally(self) -> dict[str, Ints]:
        """`events` in order of name, each (chips or 1,), with the clipped values always there."""
        counts = self.events()
        names = sorted({"clipped_weights", "clipped_inputs", "clipped_outputs", *counts})
        return {name: np.array(counts.get(name, 0), ndmin=1) for name in names}

    def parts(self, settings: Settings) -> list[Part]:
        """What the array is built of, and what each of its `events` costs there."""
        from hwsim.cost import Unpriced

        raise Unpriced(f"cost: {type(self).__name__} does not say what parts it is built of")

    def bill(self, settings: Settings) -> Bill:
        """What each part has cost so far."""
        from hwsim.cost import price

        return price(self.parts(settings), self.events())

    def finish(self) -> None:  # noqa: B027
        """Learning is over: write out any updates that still wait in a register."""

    def release(self) -> None:  # noqa: B027
        """Free whatever can be worked out again. No result changes."""

    def count(self, event: str, n: Count, where: Bools | Floats | None = None) -> None:
        self.counts[event] = self.counts.get(event, 0) + (n if where is None else n * where)

    def count_cells(self, event: str, cells: Bools | None) -> None:
        """Count, on each chip, the connections among `cells`, or all of them."""
        slot = self.slot
        if slot.mask is not None:
            cells = slot.mask[None] if cells is None else cells & slot.mask
        if cells is None:
            self.count(event, slot.rows * slot.columns)
        else:
            repeats = slot.rows * slot.columns // cells[0].size
            self.count(event, np.count_nonzero(cells, axis=(1, 2)) * repeats)


def full_scale(weights: Floats, shared: SharedScale | None = None) -> Floats:
    """The default bound of each chip, (C, 1, 1): the largest |weight|, or 1 for all zeros."""
    peak = np.abs(weights).max(axis=(1, 2), keepdims=True)
    peak = peak if shared is None else np.fmax(peak, shared.peak)
    return np.where(peak == 0, 1.0, peak)


def whole_chips(cells: Bools | None) -> Bools | bool:
    """The chips, (C, 1, 1), on which a write of `cells` is a write of the whole array."""
    if cells is None:
        return True
    return cells if cells.shape[1:] == (1, 1) else False
