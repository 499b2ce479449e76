"""Build an array with its repairs: code, test and partners, then spares, copies and limits."""

import numpy as np

from hwsim.arrays import Floats
from hwsim.substrate.core import Core, Slot, full_scale
from hwsim.substrate.faults.wrappers import faulty_core
from hwsim.substrate.kind import Hardware
from hwsim.substrate.repair import partners
from hwsim.substrate.repair.clipping import Clipped
from hwsim.substrate.repair.protected import Protected
from hwsim.substrate.repair.remapping import Remapped
from hwsim.substrate.repair.survey import Tested
from hwsim.substrate.repair.voting import Triple


def repaired_core(design: Hardware, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
    """`faulty_core`, inside whatever `design.repair` asks for."""
    if design.repair.triple == "arrays":
        core: Core = Triple(_mended, design, slot, weights, bias)
    else:
        core = _mended(design, slot, weights, bias)
    return core if design.repair.clip is None else Clipped(core, design.repair)


def _mended(design: Hardware, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
    repair = design.repair
    if repair.moves_rows or repair.moves_columns:
        return Remapped(_tested, design, slot, weights, bias)
    if not repair.compensate:
        return _stored(design, slot, weights, bias)
    full = np.full((1, 1, 1), slot.bound) if slot.bound else full_scale(weights)
    core = _tested(design, slot, weights, bias, full)
    core.survey = None
    return core


def _tested(
    design: Hardware, slot: Slot, weights: Floats, bias: Floats | None, full: Floats
) -> Tested:
    core = Tested(_stored, design, slot, weights, bias, full)
    if design.repair.compensate:
        assert core.survey is not None
        core.trim(partners.offsets(core.survey) * (True if slot.mask is None else slot.mask))
        core.survey = partners.compensated(core.survey)
    return core


def _stored(design: Hardware, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
    coded = design.repair.secded or design.repair.triple == "weight-bits"
    return (Protected if coded else faulty_core)(design, slot, weights, bias)
