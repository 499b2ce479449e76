"""Triple modular redundancy: three arrays, and a voter on each sum."""

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.cost import Part, Settings
from hwsim.substrate.core import Slot
from hwsim.substrate.faults.wrappers import barring, marked_dead
from hwsim.substrate.kind import Hardware
from hwsim.substrate.ranges import Ranges
from hwsim.substrate.repair import logic
from hwsim.substrate.repair.added import Make, Several, drawn_faults, slot_for, with_faults


def median(a: Floats, b: Floats, c: Floats) -> Floats:
    """Wherever two agree, it is their value. NaN counts as the highest, so one is outvoted."""
    low: Floats = np.fmin(a, b)
    high: Floats = np.maximum(a, b)
    raised: Floats = np.maximum(low, c)
    middle: Floats = np.fmin(high, raised)
    return middle


class Triple(Several):
    """The first copy is the array as it would be alone. The voters are taken to be sound."""

    def __init__(
        self, make: Make, design: Hardware, slot: Slot, weights: Floats, bias: Floats | None
    ) -> None:
        super().__init__(make(design, slot, weights, bias))
        design = with_faults(design, drawn_faults(slot))
        slots = (slot_for(design, slot, f"copy {n}") for n in (1, 2))
        self.others = [make(design, other, weights, bias) for other in slots]

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        return self._voted([core.forward(x, where, delays) for core in self.cores], where)

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        return self._voted([core.backward(d, where) for core in self.cores], where)

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        return self._voted([core.column(x, index, where) for core in self.cores], where)

    def maxmin(self, x: Floats, transposed: bool = False) -> Floats:
        return self._voted([core.maxmin(x, transposed) for core in self.cores], None)

    def _voted(self, sums: list[Floats], where: Floats | None) -> Floats:
        y = median(*sums)
        self.count("votes", y.shape[1] * y.shape[2], where)
        if not self.slot.defects.on("neuron"):
            return y
        return np.where(median(*map(marked_dead, sums)), -0.0, y + 0.0)

    def neurons(self, vectors: int) -> tuple[Bools, Bools] | None:
        if (first := self.inner.neurons(vectors)) is None:
            return None
        sound = np.zeros((1, 1, 1), bool)
        each = [first, *(core.neurons(vectors) or (sound, sound) for core in self.others)]
        dead = median(*(dead for dead, _ in each))
        return dead, median(*(saturated & ~lost for lost, saturated in each))

    def barred(self, shape: tuple[int, ...], excluded: Bools | None) -> Bools | None:
        return barring(self, shape, excluded)

    def update(
        self,
        x: Floats,
        d: Floats,
        rate: float,
        decay: Floats | float | None = None,
        where: Bools | None = None,
    ) -> None:
        for core in self.cores:
            core.update(x, d, rate, decay, where)

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        for core in self.cores:
            core.write(weights, cells)

    def read(self) -> Floats:
        return median(*(core.read() for core in self.cores))

    def intended(self) -> Floats:
        return median(*(core.intended() for core in self.cores))

    def read_bias(self) -> Floats | None:
        held = [bias for core in self.cores if (bias := core.read_bias()) is not None]
        return median(*held) if held else None

    def write_bias(self, bias: Floats, where: Bools | None = None) -> None:
        for core in self.cores:
            core.write_bias(bias, where)

    def update_bias(self, d: Floats, rate: float, where: Bools | None = None) -> None:
        for core in self.cores:
            core.update_bias(d, rate, where)

    def calibrate(
        self, forward: Ranges | None, backward: Ranges | None, expected: Floats | None = None
    ) -> None:
        for core in self.cores:
            core.calibrate(forward, backward, expected)

    def added_parts(self, settings: Settings) -> list[Part]:
        return [logic.comparators(settings, "voters", "votes", 3, self)]
