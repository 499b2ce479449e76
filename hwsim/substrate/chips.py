"""A population of chips, with its clock and its arrays."""

from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Floats
from hwsim.engines.engine import Engine
from hwsim.errors import InputError
from hwsim.substrate import checks
from hwsim.substrate.array import Array
from hwsim.substrate.core import Clock, Core, Slot
from hwsim.substrate.dice import Keys
from hwsim.substrate.faults import Defects, layer_of
from hwsim.substrate.filter_bank import FilterBank, stack_taps
from hwsim.substrate.kind import Hardware
from hwsim.substrate.layer import Layer
from hwsim.substrate.quantities import quantity

if TYPE_CHECKING:
    from hwsim.cost import Cost

MOST_CHIPS = 10_000_000


def chip_numbers(chips: int | range | None) -> range:
    """The numbers of the chips that `chips` stands for."""
    if not isinstance(chips, range):
        chips = range(1 if chips is None else checks.whole(chips, "chips", 1))
    if not chips or min(chips[0], chips[-1]) < 0 or max(chips[0], chips[-1]) >= 2**63:
        raise InputError(f"chips must hold at least one chip number, none negative, not {chips}")
    if len(chips) > MOST_CHIPS:
        raise InputError(f"chips: {len(chips):,} is more than the limit of {MOST_CHIPS:,}")
    return chips


class Substrate:
    """Chips of one design, each with its own mismatch, faults and noise. See `Hardware.build`."""

    def __init__(
        self,
        hardware: Hardware,
        chips: int | range | None = None,
        seed: int = 0,
        engine: str = "auto",
        device: str | int | None = None,
    ) -> None:
        self.hardware = hardware
        self.chips = chip_numbers(chips)
        self.population = chips is not None
        self.seed = checks.whole(seed, "seed")
        self.engine = Engine(engine, device)
        self.clock = Clock()
        self.layers: dict[str, Layer] = {}
        self._unmatched = set(hardware.named_layers())

    @property
    def age_s(self) -> float:
        """The time since the chips were made."""
        return self.clock.now_s

    def advance(self, time: float | str) -> None:
        """Move the clock forward by a number of seconds, or by a time such as `"1 day"`."""
        seconds = quantity(time, "s")
        if seconds < 0:
            raise InputError(f"the clock only moves forward, so it cannot advance by {time!r}")
        self.clock.now_s += seconds

    def array(
        self,
        weights: ArrayLike,
        bound: float | None = None,
        bias: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        name: str | None = None,
    ) -> Array:
        """Program an array on every chip.

        Parameters
        ----------
        weights
            (inputs, outputs), or (chips, inputs, outputs).
        bound
            The weight at full scale; larger ones are clipped, and counted. By default it is the
            largest |weight|, or 1 for all zeros. An array that will learn should state its own.
        bias
            (outputs,), or (chips, outputs). It is added by `forward`.
        mask
            (inputs, outputs). Weights are held at zero where it is False.
        name
            Picks the array's settings in `layers`, and keys its random draws. By default it is
            `array0`, `array1` and so on.
        """
        checks.size("weights", prod(getattr(weights, "shape", ())[-2:]))
        values = checks.per_chip(weights, "weights", ("inputs", "outputs"), len(self.chips))
        array = Array(self._core(values, bound, bias, mask, name), self.population, self._unmatched)
        self.layers[array.name] = array
        return array

    def fir(
        self,
        taps: ArrayLike,
        bound: float | None = None,
        bias: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        name: str | None = None,
    ) -> FilterBank:
        """Program FIR filters on every chip.

        `taps` is (delays, inputs, outputs), with or without a chip axis before it, or (delays,)
        for one filter. `mask` has the shape of one chip's taps. The rest is as in `array`.
        """
        checks.size("taps", prod(getattr(taps, "shape", ())[-3:]))
        stacked, delays = stack_taps(taps, len(self.chips))
        if mask is not None:
            mask = checks.flags(mask, "mask", np.shape(taps)[-3:]).reshape(stacked.shape[1:])
        bank = FilterBank(
            self._core(stacked, bound, bias, mask, name, delays), self.population, self._unmatched
        )
        self.layers[bank.name] = bank
        return bank

    def events(self) -> dict[str, dict[str, Any]]:
        """Each layer's counts of what has happened so far, clipped values included."""
        return {name: layer.events() for name, layer in self.layers.items()}

    def cost(self, settings: Any = None, inferences: float | None = None, **keys: Any) -> Cost:
        """The energy and latency of the work so far, and the area.

        `settings` and `keys` are those of a study's `[cost]` table. A `rate` needs to know how
        many `inferences` that work was.
        """
        from hwsim.cost import Cost, Settings
        from hwsim.cost.totals import entries

        settings = Settings.of(settings, **keys)
        bills = {name: layer.core.bill(settings) for name, layer in self.layers.items()}
        chips = len(self.chips) if self.population else None
        return Cost(entries(bills), settings, chips, inferences)

    def release(self) -> None:
        """Free the memory of whatever can be worked out again. No result changes."""
        for layer in self.layers.values():
            layer.core.release()
            layer.core.slot.defects.release()

    def _core(
        self, weights: Floats, bound: Any, bias: Any, mask: Any, name: str | None, delays: int = 1
    ) -> Core:
        # Repairs import `hwsim.cost`, whose keys import this package.
        from hwsim.substrate.repair.assembly import repaired_core

        _, rows, columns = weights.shape
        if name is None:
            name = f"array{len(self.layers)}"
        if not isinstance(name, str) or name in self.layers:
            raise InputError(f"name must be a string that no other array has, not {name!r}")
        if bound is not None and (bound := checks.scalar(bound, "bound")) <= 0:
            raise InputError(f"bound must be positive, not {bound}")
        if bias is not None:
            bias = checks.per_chip(bias, "bias", (columns,), len(self.chips)).astype(np.float64)
        if mask is not None:
            mask = checks.flags(mask, "mask", (rows, columns))
        design = self.hardware.for_layer(name)
        self._unmatched.difference_update((name, layer_of(name)))
        injection = self.hardware.injection
        keys = Keys(self.seed, self.chips, name, self.engine, injection.chip if injection else None)
        defects = Defects(design, name, keys, injection)
        slot = Slot(
            name,
            rows,
            columns,
            bound,
            mask,
            self.chips,
            self.engine,
            self.clock,
            keys,
            defects,
            delays,
        )
        return repaired_core(design, slot, np.array(weights, np.float64, order="C"), bias)

    def __repr__(self) -> str:
        return f"<Substrate: {len(self.chips)} x {self.hardware}, seed {self.seed}>"
