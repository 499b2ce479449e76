"""Describe faults, and draw the sites that they strike."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field, model_validator

from hwsim.arrays import Bools, Ints
from hwsim.errors import InputError, unknown
from hwsim.substrate.description import Description
from hwsim.substrate.dice import Dice, Keys
from hwsim.substrate.quantities import Number, Whole


class Fault(Description):
    """One kind of fault. It is drawn once for each chip, and survives writes and learning."""

    rate: Annotated[Number, Field(ge=0, le=1)]
    """The probability that a site is struck."""
    layers: tuple[str, ...] | None = None
    """Strike only these layers."""
    bits: tuple[Annotated[Whole, Field(ge=0)], ...] | None = None
    """Where the sites are stored bits, strike only these positions; 0 is the lowest."""

    @model_validator(mode="before")
    @classmethod
    def _a_number_is_a_rate(cls, keys: Any) -> Any:
        return keys if isinstance(keys, Mapping | Fault) else {"rate": keys}


def check_faults(faults: Mapping[str, Fault], sites: Mapping[str, str]) -> None:
    """Refuse faults that a kind of hardware with these `sites` cannot have."""
    for name, fault in faults.items():
        if name not in sites:
            raise InputError(f"faults: {unknown('fault', name, sites)}")
        if fault.bits is not None and not sites[name].endswith("bit"):
            raise InputError(f"faults.{name}.bits: this fault strikes a {sites[name]}, not a bit")
    if sum(faults[name].rate for name in ("stuck_low", "stuck_high") if name in faults) > 1:
        raise InputError("faults: the rates of stuck_low and stuck_high add up to more than 1")


def layer_of(array: str) -> str:
    """The layer that an array belongs to. One with several names them `layer#0`, `layer#1`."""
    return array.partition("#")[0]


class Defects:
    """The faults of one array on every chip."""

    def __init__(self, faults: Mapping[str, Fault], layer: str, keys: Keys) -> None:
        self._keys = keys
        self._faults = {
            name: fault
            for name, fault in faults.items()
            if fault.rate > 0
            and (fault.layers is None or {layer, layer_of(layer)} & set(fault.layers))
        }

    def struck(self, name: str, shape: tuple[int, ...]) -> Bools | None:
        """Which sites have the fault `name`, (chips, *shape); `None` if none can."""
        rate = self._rate(name, None)
        return Dice(self._keys, shape).uniform(name) < rate if rate else None

    def stuck(self, shape: tuple[int, ...], bit: int | None = None) -> tuple[Bools, Bools] | None:
        """Which sites are stuck low and which high, each (chips, *shape); `None` if none can be.

        The two share one uniform draw, from opposite ends. So no site is both, each has exactly
        its rate, and a higher rate only adds faults.
        """
        low, high = (self._rate(name, bit) for name in ("stuck_low", "stuck_high"))
        if not (low or high):
            return None
        draws = Dice(self._keys, shape).uniform("stuck" if bit is None else f"stuck bit {bit}")
        return draws < low, draws > 1 - high

    def stuck_bits(self, shape: tuple[int, ...], width: int) -> tuple[Ints, Ints] | None:
        """For words of `width` bits, uint64 masks of the bits stuck at 0 and of those stuck at 1."""
        for name in self._faults.keys() & {"stuck_low", "stuck_high"}:
            if max(self._faults[name].bits or [0]) >= width:
                raise InputError(f"faults.{name}.bits: a weight has only bits 0 to {width - 1}")
        masks = None
        for bit in range(width):
            if (struck := self.stuck(shape, bit)) is not None:
                masks = masks or tuple(np.zeros(sites.shape, np.uint64) for sites in struck)
                for mask, sites in zip(masks, struck, strict=True):
                    mask[sites] |= np.uint64(1 << bit)
        return None if masks is None else (masks[0], masks[1])

    def _rate(self, name: str, bit: int | None) -> float:
        fault = self._faults.get(name)
        if fault is None or (fault.bits is not None and bit not in fault.bits):
            return 0.0
        return fault.rate
