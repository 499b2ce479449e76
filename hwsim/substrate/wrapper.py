"""A core that passes everything on to another. Subclasses change a few of the calls."""

from typing import TYPE_CHECKING

from hwsim.arrays import Bools, Count, Floats
from hwsim.substrate.core import Core, Slot
from hwsim.substrate.ranges import Ranges
from hwsim.substrate.thresholds import Curve

if TYPE_CHECKING:
    from hwsim.cost import Bill, Part, Settings


class Wrapper(Core):
    """Behaves as `inner` does. It has a `slot` of its own if it has another shape."""

    def __init__(self, inner: Core, slot: Slot | None = None) -> None:
        super().__init__(slot or inner.slot)
        self.inner = inner

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        return self.inner.forward(x, where, delays)

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        return self.inner.backward(d, where)

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        return self.inner.column(x, index, where)

    def update(
        self,
        x: Floats,
        d: Floats,
        rate: float,
        decay: Floats | float | None = None,
        where: Bools | None = None,
    ) -> None:
        self.inner.update(x, d, rate, decay, where)

    def write(self, weights: Floats, cells: Bools | None = None) -> None:
        self.inner.write(weights, cells)

    def read(self) -> Floats:
        return self.inner.read()

    def read_bias(self) -> Floats | None:
        return self.inner.read_bias()

    def write_bias(self, bias: Floats, where: Bools | None = None) -> None:
        self.inner.write_bias(bias, where)

    def update_bias(self, d: Floats, rate: float, where: Bools | None = None) -> None:
        self.inner.update_bias(d, rate, where)

    def calibrate(
        self, forward: Ranges | None, backward: Ranges | None, expected: Floats | None = None
    ) -> None:
        self.inner.calibrate(forward, backward, expected)

    def intended(self) -> Floats:
        return self.inner.intended()

    def activate(self, curve: Curve, u: Floats) -> Floats:
        return self.inner.activate(curve, u)

    def hold(self, state: Floats, span: float | None = None, where: Bools | None = None) -> Floats:
        return self.inner.hold(state, span, where)

    @property
    def tie(self) -> Floats | float:
        return self.inner.tie

    def sites(self) -> dict[str, tuple[int, ...]]:
        return self.inner.sites()

    def strike(self) -> None:
        self.inner.strike()

    def wear(self) -> Count | None:
        return self.inner.wear()

    def silent(self, sums: Floats) -> Bools | None:
        return self.inner.silent(sums)

    def neurons(self, vectors: int) -> tuple[Bools, Bools] | None:
        return self.inner.neurons(vectors)

    def trim(self, offsets: Floats) -> None:
        self.inner.trim(offsets)

    def barred(self, shape: tuple[int, ...], excluded: Bools | None) -> Bools | None:
        return self.inner.barred(shape, excluded)

    def events(self) -> dict[str, Count]:
        events = self.inner.events()
        return events | {name: events.get(name, 0) + n for name, n in self.counts.items()}

    def added_parts(self, settings: Settings) -> list[Part]:
        """Circuits of its own, such as voters, with prices for the events that it counts."""
        return []

    def added_cores(self) -> list[Core]:
        """Further arrays, such as copies or spares, that are read at the same time as `inner`."""
        return []

    def parts(self, settings: Settings) -> list[Part]:
        return self.inner.parts(settings) + self.added_parts(settings)

    def bill(self, settings: Settings) -> Bill:
        from hwsim.cost.parts import abreast, price

        # What is counted on the wrapper, such as comparisons, may be done by the parts inside.
        inside = [part.shared() for part in self.inner.parts(settings)] if self.counts else []
        own = price(inside + self.added_parts(settings), self.counts)
        beside = [item for core in self.added_cores() for item in abreast(core.bill(settings))]
        return self.inner.bill(settings) + beside + own

    def finish(self) -> None:
        self.inner.finish()

    def release(self) -> None:
        self.inner.release()
