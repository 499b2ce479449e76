"""The sites that a fault can strike, and those that it has struck."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from hwsim.arrays import Bools, Ints
from hwsim.errors import InputError, unknown
from hwsim.substrate import Core, Hardware
from hwsim.substrate.faults import Fault
from hwsim.substrate.faults.maps import axes_of
from hwsim.substrate.faults.wrappers import sites_of
from hwsim.substrate.layer import Layer


@dataclass(frozen=True)
class Sites:
    """Where one fault can strike one array."""

    site: str
    shape: tuple[int, ...]
    bits: tuple[int, ...] | None
    """Where the last axis is a word, the positions that can be struck."""
    mantissa: int | None
    """Where the words are floats, the bits of their mantissa."""

    @classmethod
    def of(cls, cores: Mapping[str, Core], hardware: Hardware, name: str) -> dict[str, Sites]:
        """By array. If the hardware describes the fault, its `layers` and `bits` hold."""
        found, known = {}, set[str]()
        for array, core in cores.items():
            design = hardware.for_layer(array)
            known |= design.fault_sites.keys()
            fault, site = design.faults.get(name, Fault(rate=0)), design.fault_sites.get(name)
            if site is None or not fault.covers(array):
                continue
            if (shape := sites_of(core).get(site)) is None:
                raise InputError(f"{name}: {array!r} has no {site.replace('_', ' ')}s")
            mantissa, bits = design.mantissa_bits(site), None
            if site.endswith("bit"):
                bits = tuple(fault.positions(name, shape[-1], mantissa))
            found[array] = cls(site, shape, bits, mantissa)
        if not found:
            raise unknown("fault", name, known)
        return found

    def __len__(self) -> int:
        return prod(self.shape) if self.bits is None else prod(self.shape[:-1]) * len(self.bits)

    def flat(self, numbers: Ints) -> Ints:
        """From numbers below `len` to flat indices into `shape`."""
        if self.bits is None:
            return numbers
        words, bits = np.divmod(numbers, len(self.bits))
        flat: Ints = words * self.shape[-1] + np.array(self.bits)[bits]
        return flat

    def places(self, flat: Ints) -> dict[str, Any]:
        """Flat indices as the columns of a defect map, with the `field` of each bit."""
        axes = axes_of(self.site, len(self.shape))
        places: dict[str, Any] = dict(zip(axes, np.unravel_index(flat, self.shape), strict=True))
        if self.bits is not None:
            below = np.arange(self.shape[-1] - 1)
            rest = ["magnitude"] * len(below)
            if self.mantissa is not None:
                rest = ["mantissa" if bit < self.mantissa else "exponent" for bit in below]
            places["field"] = np.array([*rest, "sign"], object)[places["bit"]]
        return places


class Census(NamedTuple):
    """One fault in one array."""

    sites: int
    """How many it can strike on each chip."""
    struck: Ints
    """(chips,): how many it has struck by now. A fault that lasts for one read leaves none."""


def locate(layer: Layer | Core, fault: str) -> Bools:
    """Which sites of an array have this fault now: (chips, *the shape of its sites)."""
    core = layer if isinstance(layer, Core) else layer.core
    defects = core.slot.defects
    if fault not in defects.sites:
        raise unknown("fault", fault, defects.sites)
    core.read_bias()  # which brings in the faults of the present age
    return defects.everywhere(fault, sites_of(core))


def census(network: Any) -> dict[str, dict[str, Census]]:
    """The sites and the faults of each chip of a fitted network, by fault and by array."""
    blocks = network._blocks or [network]
    hardware, cores = blocks[0].substrate_.hardware, blocks[0].cores_
    names = dict.fromkeys(name for array in cores for name in hardware.for_layer(array).faults)

    def struck(block: Any, array: str, name: str) -> Ints:
        found = locate(block.cores_[array], name)
        block.cores_[array].slot.defects.release()
        counts: Ints = found.reshape(len(found), -1).sum(axis=1)
        return counts

    return {
        name: {
            array: Census(len(sites), np.concatenate([struck(b, array, name) for b in blocks]))
            for array, sites in Sites.of(cores, hardware, name).items()
        }
        for name in names
    }
