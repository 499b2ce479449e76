"""Add up the bills of a network's layers, and charge static power for the time that it runs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hwsim.arrays import Floats
from hwsim.cost.parts import Amount, Bill
from hwsim.cost.settings import Settings
from hwsim.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class Entry(NamedTuple):
    layer: str
    component: str
    quantity: str
    """`energy`, `time`, `programming energy`, `programming time`, `area` or `power`."""


class Figures(NamedTuple):
    """Joules, seconds and m²: one number each, or one for each chip."""

    energy: Amount
    latency: Amount
    area: Amount


def entries(bills: Mapping[str, Bill]) -> dict[Entry, Floats]:
    """Each layer's bill as amounts of the shape (chips or 1,)."""
    found: dict[Entry, Floats] = {}
    for layer, bill in bills.items():
        for item in bill:
            stage = "programming " * item.programming
            names = f"{stage}energy", f"{stage}time", "area", "power"
            for quantity, amount in zip(names, item[2:], strict=True):
                entry = Entry(layer, item.name, quantity)
                found[entry] = found.get(entry, 0.0) + np.array(amount, np.float64, ndmin=1)
    return found


@dataclass(frozen=True, eq=False, repr=False)
class Cost:
    """What some work has cost. On a population, every figure has one value for each chip."""

    amounts: Mapping[Entry, Amount]
    settings: Settings
    chips: int | None = None
    inferences: float | None = None
    """How many inferences the work was. `settings.rate` needs it."""

    def __post_init__(self) -> None:
        count: Any = self.inferences
        if count is None and self.settings.rate is not None:
            raise InputError("rate: say how many inferences the work so far was, with inferences=")
        if count is not None and (
            isinstance(count, bool) or not isinstance(count, Real) or not 0 < float(count) < inf
        ):
            raise InputError(f"inferences must be a positive number, not {count!r}")

    @property
    def energy(self) -> Amount:
        """Joules of the reads so far, with static power, refresh and reloading."""
        return self._figures(self.duration).energy

    @property
    def latency(self) -> Amount:
        """Seconds of the reads so far, one after another."""
        return self._sum("time")

    @property
    def area(self) -> Amount:
        """In m²."""
        return self._sum("area")

    @property
    def static_power(self) -> Amount:
        """Watts of leakage, heaters and refresh."""
        return self._sum("power")

    @property
    def duration(self) -> Amount:
        """The seconds for which static power is charged: the latency, or longer at a `rate`."""
        if self.settings.rate is None:
            return self.latency
        assert self.inferences is not None
        return np.maximum(self.latency, self.inferences / self.settings.rate)

    @property
    def programming(self) -> Figures:
        """Writing and updating weights, with the static power of that time. Its area is 0."""
        time = self._sum("programming time")
        return Figures(self._sum("programming energy") + self.static_power * time, time, 0 * time)

    @property
    def layers(self) -> dict[str, Figures]:
        return self._split(0)

    @property
    def components(self) -> dict[str, Figures]:
        return self._split(1)

    def since(self, earlier: Cost, inferences: float | None = None) -> Cost:
        """The work done after `earlier` was taken. `inferences` counts that work alone."""
        if earlier.settings != self.settings or earlier.chips != self.chips:
            raise InputError("since: both costs must be of the same chips, with the same settings")
        if inferences is None and self.inferences and earlier.inferences:
            inferences = self.inferences - earlier.inferences
        amounts = {
            entry: amount - earlier.amounts.get(entry, 0.0) * _is_work(entry)
            for entry, amount in self.amounts.items()
        }
        return replace(self, amounts=amounts, inferences=inferences)

    def per_inference(self) -> Cost:
        """The cost of one inference. Programming is not divided."""
        if self.inferences is None:
            raise InputError("say how many inferences the work so far was, with cost(inferences=)")
        amounts = {
            entry: amount / self.inferences if entry.quantity in ("energy", "time") else amount
            for entry, amount in self.amounts.items()
        }
        return replace(self, amounts=amounts, inferences=1)

    def table(self) -> pd.DataFrame:
        """A row for each layer and component, as the mean over the chips."""
        import pandas as pd

        return pd.DataFrame([{"layer": a, "component": b, **row} for (a, b), row in self.rows()])

    def rows(self) -> list[tuple[tuple[str, str], dict[str, float]]]:
        """What `table` holds. `energy_j` includes `static_energy_j`."""
        duration, writing, found = self.duration, self._sum("programming time"), []
        for place in dict.fromkeys(entry[:2] for entry in self.amounts):
            of = {q: self.amounts.get(Entry(*place, q), 0.0) for q in _QUANTITIES}
            row = {
                "energy_j": of["energy"] + of["power"] * duration,
                "static_energy_j": of["power"] * duration,
                "latency_s": of["time"],
                "area_m2": of["area"],
                "static_power_w": of["power"],
                "programming_energy_j": of["programming energy"] + of["power"] * writing,
                "programming_time_s": of["programming time"],
            }
            found.append((place, {name: float(np.mean(value)) for name, value in row.items()}))
        return found

    def _split(self, by: int) -> dict[str, Figures]:
        groups: dict[str, dict[Entry, Amount]] = {}
        for entry, amount in self.amounts.items():
            groups.setdefault(entry[by], {})[entry] = amount
        duration = self.duration
        return {name: replace(self, amounts=own)._figures(duration) for name, own in groups.items()}

    def _figures(self, duration: Amount) -> Figures:
        return Figures(self._sum("energy") + self.static_power * duration, self.latency, self.area)

    def _sum(self, quantity: str) -> Amount:
        amounts = (value for entry, value in self.amounts.items() if entry.quantity == quantity)
        total = sum(amounts, np.zeros(self.chips or 1))
        return total if self.chips else float(total[0])

    def __repr__(self) -> str:
        energy, latency, area = map(np.mean, self._figures(self.duration))
        mean = f", the mean of {self.chips} chips" if self.chips else ""
        return f"<Cost: {energy:.3g} J, {latency:.3g} s, {area * 1e6:.3g} mm²{mean}>"


_QUANTITIES = ("energy", "time", "programming energy", "programming time", "area", "power")


def _is_work(entry: Entry) -> bool:
    return entry.quantity not in ("area", "power")
