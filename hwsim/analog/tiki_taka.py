"""Tiki-Taka (Gokmen and Haensch, Front. Neurosci. 14, 103, 2020): `W = gamma A + C`.

Gradient pulses go to A, whose devices are centred on their symmetry points, so that their
asymmetry only makes A forget. One row of A at a time is read and pulsed into C.
"""

from dataclasses import replace

import numpy as np

from hwsim.analog.design import Analog
from hwsim.analog.pulsed import PulsedCrossbar
from hwsim.arrays import Bools, Count, Floats
from hwsim.cost import Part, Settings
from hwsim.substrate import Core, Slot
from hwsim.substrate.converters import ADC, DAC, PER_VECTOR
from hwsim.substrate.programming import countdown
from hwsim.substrate.wrapper import Wrapper

_LOGICAL = {
    *("forward_reads", "backward_reads", "column_reads", "extrapolated_reads", "macs"),
    *("updates", "update_vectors", "update_macs", "weight_writes", "refreshes"),
}
"""Events that the two arrays of one layer do not add up."""


class TikiTaka(Wrapper):
    """`inner` is C. `gradient` is A, in units of C's bound; its converters range themselves."""

    inner: PulsedCrossbar

    def __init__(self, design: Analog, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        keys = slot.keys.named(f"{slot.name} gradient")
        beside = replace(slot, bound=1.0, keys=keys, defects=slot.defects.beside(keys))
        super().__init__(PulsedCrossbar(design, slot, weights, bias))
        self.pulses = self.inner.pulses
        converters = {
            "dac": DAC(bits=design.dac.bits),
            "adc": ADC(bits=design.adc.bits, range=PER_VECTOR if design.adc.bits else None),
        }
        zeros = np.zeros((1, slot.rows, slot.columns))
        self.gradient = PulsedCrossbar(
            design.model_copy(update=converters), beside, zeros, None, True
        )
        self._pending: Count = 0
        self._next_row = np.zeros(len(slot.chips), np.int64)

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        y = self.inner.forward(x, where, delays)
        return y + self._share * self.gradient.forward(x, where, delays) if self.pulses.gamma else y

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        y = self.inner.backward(d, where)
        return y + self._share * self.gradient.backward(d, where) if self.pulses.gamma else y

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        y = self.inner.column(x, index, where)
        return y + self._share * self.gradient.column(x, index, where) if self.pulses.gamma else y

    def read(self) -> Floats:
        weights = self.inner.read()
        return weights + self._share * self.gradient.read() if self.pulses.gamma else weights

    def intended(self) -> Floats:
        weights: Floats = self.inner.intended() + self._share * self.gradient.intended()
        return weights

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        self.inner.write(weights, cells)
        self.gradient.write(np.zeros((1, 1, 1)), cells)

    def update(
        self,
        x: Floats,
        d: Floats,
        rate: float,
        decay: Floats | float | None = None,
        where: Bools | None = None,
    ) -> None:
        weights, bound = self.inner, self.inner.controller.bound
        weights.count_update(x, where)
        if decay is not None:
            weights.decay(decay, where)
        self.gradient.coincide(x, d / bound, rate, where)
        self._pending, due = countdown(self._pending, weights.design.update.every, where)
        if due is not False:
            row = (self._next_row[:, None, None] == np.arange(self.slot.rows)).astype(np.float32)
            reading = self.gradient.forward(row, due) * bound
            # `rate` is for each vector, and the learning rate is for the mean of their gradients.
            learning_rate = abs(rate) * x.shape[1]
            weights.coincide(row, reading, self.pulses.transfer_rate * learning_rate, due)
            self.count("transfers", 1, due)
            self._next_row = (self._next_row + (1 if due is None else due)) % self.slot.rows

    def sites(self) -> dict[str, tuple[int, ...]]:
        """Those of one crossbar, twice over: C's, then A's."""
        return {name: (2, *shape) for name, shape in self.inner.sites().items()}

    def events(self) -> dict[str, Count]:
        events, more = super().events(), self.gradient.events()
        return events | {name: events.get(name, 0) + more[name] for name in more.keys() - _LOGICAL}

    def strike(self) -> None:
        self.inner.strike()
        self.gradient.strike()

    def added_parts(self, settings: Settings) -> list[Part]:
        return [Part("cells", covers=("transfers",))]  # each is a read and a train of pulses

    def added_cores(self) -> list[Core]:
        return [self.gradient]

    def release(self) -> None:
        self.inner.release()
        self.gradient.release()

    @property
    def _share(self) -> Floats:
        return self.pulses.gamma * self.inner.controller.bound
