"""What a fixed-point array is built of, for its cost."""

from math import ceil, log2
from typing import TYPE_CHECKING

from hwsim.cost import Part, Settings, library
from hwsim.cost.datapath import processor, silicon
from hwsim.cost.library import Word

if TYPE_CHECKING:
    from hwsim.fixed.core import FixedCore


def parts(core: FixedCore, settings: Settings) -> list[Part]:
    rows, columns, (mac, output) = core.slot.rows, core.slot.columns, core.paths[0]
    inputs, weights = Word(mac.x.width), Word(mac.w.width)
    sums = Word(mac.accumulator.width)
    if core.design.accumulator is None and core.design.accumulator_bits is None:
        sums = Word(min(sums.bits, inputs.bits + weights.bits + ceil(log2(rows + 1))))
    outputs = Word(min(output.width, sums.bits))
    # A chip that never learns is built without guard bits.
    guard_bits = core.memory.register.guard_bits if "updates" in core.counts else 0
    found = processor(settings, rows, columns, inputs, weights, sums, outputs, guard_bits)
    if core.design.activation.unit is not None:
        table = library.sram(settings, core.unit.entries * outputs.bits, outputs.bits)
        found.append(silicon(settings, "neurons", table.area, energy={"activations": table.energy}))
    return found
