"""The digital parts: what stands beside every array, and a whole array of multipliers."""

from math import ceil
from typing import Any

from hwsim.cost import library
from hwsim.cost.library import Word
from hwsim.cost.parts import Amount, Part
from hwsim.cost.settings import Settings

VECTORS = ("forward_reads", "backward_reads")


def silicon(settings: Settings, name: str, area: float, **uses: Any) -> Part:
    """A part made of transistors, which leak."""
    return Part(name, area=area, power=area * settings.logic.leakage, **uses)


def per_load(settings: Settings, amount: Amount, column: Amount) -> dict[str, Amount]:
    """Prices for passing once through all the weights, or through a `column` of them.

    A batch shares that pass, and so do the `shared_reads`: the further places of a convolution.
    """
    batch = settings.parallelism.batch
    each = amount / batch
    return {**dict.fromkeys(VECTORS, each), "shared_reads": -each, "column_reads": column / batch}


def periphery(
    settings: Settings, rows: int, columns: int, inputs: Word, outputs: Word
) -> list[Part]:
    """Buffers for the signals, and the units that compare them and apply threshold functions."""
    bits = rows * inputs.bits + columns * outputs.bits
    bit = library.sram(settings, bits, 1)
    moved = {
        "forward_reads": bits,
        "backward_reads": columns * inputs.bits + rows * outputs.bits,
        "column_reads": rows * inputs.bits + outputs.bits,
        "state_writes": outputs.bits,
    }
    add, multiply = library.adder(settings, outputs), library.multiplier(settings, outputs, outputs)
    uses = {
        "comparisons": add.energy,
        "activations": add.energy + multiply.energy,  # one straight piece of the curve
        "random_draws": add.energy + library.register(settings, outputs.bits).energy,
    }
    lanes = min(columns, settings.parallelism.multipliers)
    turns = dict.fromkeys([*uses, "state_writes"], 1 / (lanes * settings.clock))
    return [
        silicon(
            settings, "buffers", bit.area, energy={e: n * bit.energy for e, n in moved.items()}
        ),
        silicon(settings, "neurons", lanes * (add.area + multiply.area), energy=uses, time=turns),
    ]


def processor(
    settings: Settings,
    rows: int,
    columns: int,
    inputs: Word,
    weights: Word,
    sums: Word,
    outputs: Word,
    guard_bits: int = 0,
) -> list[Part]:
    """Multiply-accumulate units that take the weights in turn from a memory."""
    count, tick = rows * columns, 1 / settings.clock
    units = min(settings.parallelism.multipliers, count)
    multiply, add = library.multiplier(settings, inputs, weights), library.adder(settings, sums)
    latches = library.register(settings, inputs.bits + sums.bits)
    mac = multiply.energy + add.energy + latches.energy
    area = multiply.area + add.area + latches.area + library.register(settings, weights.bits).area
    cycles = dict.fromkeys(VECTORS, ceil(count / units) * tick)
    cycles["column_reads"] = ceil(rows / units) * tick

    stored, room = weights.bits + guard_bits, settings.parallelism.weight_memory
    inside = 1.0 if room is None else min(1.0, 8 * room / (count * stored))
    bit = library.sram(settings, inside * count * stored, 1)
    near, far = inside * bit.energy, (1 - inside) * settings.logic.dram_energy
    wait = (1 - inside) / (8 * settings.logic.dram_bandwidth)

    def fetches(per_bit: float) -> dict[str, Amount]:
        # With a unit for every weight, each stays in its unit's register.
        word = per_bit * weights.bits * (units < count)
        return per_load(settings, word * count, word * rows) | {"weight_reads": word}

    rewrite = (near + far) * stored
    return [
        silicon(settings, "arithmetic", units * area, energy={"macs": mac}, time=cycles),
        silicon(settings, "weight memory", bit.area, energy=fetches(near)),
        *([Part("reloading", fetches(far), fetches(wait))] if inside < 1 else []),
        Part(
            "weight memory",
            {"weight_writes": rewrite, "updates": 2 * rewrite * count},
            {"weight_writes": tick / units + wait * stored, "updates": 2 * wait * stored * count},
            programming=True,
        ),
        Part(
            "arithmetic", {"update_macs": mac}, {"update_vectors": cycles[VECTORS[0]]}, 0, 0, True
        ),
        *periphery(settings, rows, columns, inputs, outputs),
    ]
