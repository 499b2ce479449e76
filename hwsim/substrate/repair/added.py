"""Cells that a repair adds. They have draws of their own, so the original's stay as they were."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from math import prod
from typing import Any

from hwsim.arrays import Count, Floats
from hwsim.substrate.core import Core, Slot
from hwsim.substrate.faults import Defects, Fault
from hwsim.substrate.faults.wrappers import sites_of
from hwsim.substrate.kind import Hardware
from hwsim.substrate.wrapper import Wrapper

Make = Callable[[Hardware, Slot, Floats, Floats | None], Core]

_READS = ("forward_reads", "backward_reads", "column_reads")
_CALLS = (*_READS, "updates", "update_vectors", "shared_reads")


def with_faults(design: Hardware, faults: Mapping[str, Fault]) -> Hardware:
    return design.model_copy(update={"faults": dict(faults)})


def slot_for(design: Hardware, slot: Slot, part: str, **changes: Any) -> Slot:
    """The slot of another array of the same layer, on the same chips."""
    keys = slot.keys.named(f"{slot.keys.name}/{part}")
    return replace(slot, keys=keys, defects=Defects(design, slot.name, keys), **changes)


def drawn_faults(slot: Slot) -> dict[str, Fault]:
    """The faults that added cells share with the original. A map describes the original alone."""
    return {name: fault for name, fault in slot.defects.faults.items() if fault.file is None}


def as_dense(design: Hardware, original: Core) -> dict[str, Fault]:
    """`drawn_faults` for cells of another shape: a count becomes the rate that is as dense."""
    faults = drawn_faults(original.slot)
    for name, fault in faults.items():
        changes: dict[str, Any] = {"symmetric": False}
        if fault.count:
            site = design.fault_sites[name]
            *shape, last = sites_of(original)[site]
            if fault.bits:
                last = len(fault.positions(name, last, design.mantissa_bits(site)))
            changes |= {"count": None, "rate": min(fault.count / (prod(shape) * last), 1 - 1e-9)}
        faults[name] = fault.model_copy(update=changes)
    return faults


class Several(Wrapper):
    """The original array, `inner`, with the `others` that work beside it."""

    others: list[Core]

    @property
    def cores(self) -> list[Core]:
        return [self.inner, *self.others]

    def added_cores(self) -> list[Core]:
        return self.others

    def count(self, event: str, n: Count, where: Any = None) -> None:
        super().count(event, n, where)
        if event == "shared_reads":  # every array keeps its weights for these
            for core in self.others:
                core.count(event, n, where)

    def events(self) -> dict[str, Count]:
        """Work is summed over the arrays. A vector counts once, and again in `extra_reads`."""
        events = super().events()
        events.setdefault("extra_reads", 0)
        for core in self.others:
            more = core.events()
            more["extra_reads"] = sum((more.get(n, 0) for n in _READS), more.get("extra_reads", 0))
            size = core.slot.rows * core.slot.columns
            more["extra_weights"] = more.get("extra_weights", 0) + size
            events |= {n: events.get(n, 0) + more[n] for n in more.keys() - _CALLS}
        return events

    def strike(self) -> None:
        for core in self.cores:
            core.strike()

    def finish(self) -> None:
        for core in self.cores:
            core.finish()

    def release(self) -> None:
        for core in self.cores:
            core.release()
            core.slot.defects.release()
