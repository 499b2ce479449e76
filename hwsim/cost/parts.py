"""What an array is built of, and what its events cost on those parts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from hwsim.arrays import Count
from hwsim.errors import InputError

Amount = Any
"""A float, or an array of one for each chip."""

FREE = {
    *("clipped_weights", "clipped_inputs", "clipped_outputs", "clipped_updates"),
    *("accumulator_overflows", "activations_out_of_range", "vanished_steps", "extrapolated_reads"),
}
"""Events that describe a result, and are not work."""


class Unpriced(InputError):
    """Some hardware, or some event of it, has no price."""


@dataclass(frozen=True, eq=False)
class Part:
    """All the circuits of one sort in an array. Parts of one name are reported together."""

    name: str
    energy: Mapping[str, Amount] = field(default_factory=dict)
    """Joules for each event, by its name."""
    time: Mapping[str, Amount] = field(default_factory=dict)
    """Seconds that each event adds to the latency, given how many are done at once."""
    area: Amount = 0.0
    """In m²."""
    power: Amount = 0.0
    """Watts, whether it works or not."""
    programming: bool = False
    """Whether its events change or maintain weights, and so are reported apart."""
    covers: tuple[str, ...] = ()
    """Events that need no price, because they restate others that have one."""

    def shared(self) -> Part:
        """The same prices for events, where the circuits are already paid for."""
        return replace(self, area=0.0, power=0.0)


class Item(NamedTuple):
    """What one part has cost."""

    name: str
    programming: bool
    energy: Amount
    time: Amount
    area: Amount
    power: Amount


Bill = list[Item]


def price(parts: Iterable[Part], events: Mapping[str, Count]) -> Bill:
    """Counts times constants. An event that no part knows raises `Unpriced`."""
    bill, known = [], set(FREE)
    for part in parts:
        known.update(part.energy, part.time, part.covers)
        energy, time = (total(prices, events) for prices in (part.energy, part.time))
        bill.append(Item(part.name, part.programming, energy, time, part.area, part.power))
    if missing := sorted(events.keys() - known):
        raise Unpriced(f"cost: no part of this hardware has a price for the event {missing[0]!r}")
    return bill


def total(prices: Mapping[str, Amount], events: Mapping[str, Count]) -> Amount:
    return sum((each * events[event] for event, each in prices.items() if event in events), 0.0)


def abreast(bill: Bill) -> Bill:
    """The bill of an array that is read at the same time as another, and so adds no latency."""
    return [item if item.programming else item._replace(time=0.0) for item in bill]
