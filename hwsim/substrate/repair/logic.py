"""The price of the circuits that repairs add."""

from hwsim.cost import Part, Settings, library
from hwsim.cost.datapath import silicon
from hwsim.cost.library import Word
from hwsim.substrate.core import Core
from hwsim.substrate.repair.table import Repair

GATES_PER_ADDER_BIT = 5
"""A full adder has five two-input gates, which prices a gate."""


def sum_bits(core: Core, settings: Settings) -> int:
    """The width of the sums that leave an array."""
    sites = core.sites()
    word = sites.get("output_bit") or sites.get("adc_bit")
    return word[-1] if word else settings.converters.unstated_bits


def gates(settings: Settings, name: str, event: str, count: float, lanes: int) -> Part:
    """A circuit of `count` gates that does one `event` per tick, built so many `lanes` wide."""
    bit = library.adder(settings, Word(1))
    energy, area = (figure * count / GATES_PER_ADDER_BIT for figure in bit)
    return silicon(settings, name, lanes * area, energy={event: energy})


def comparators(settings: Settings, name: str, event: str, each: int, core: Core) -> Part:
    """A stage after the sums, in which `each` of them meets so many comparators."""
    lanes = min(core.slot.columns, settings.parallelism.multipliers)
    one = library.adder(settings, Word(sum_bits(core, settings)))
    return silicon(
        settings,
        name,
        lanes * each * one.area,
        energy={event: each * one.energy},
        time={event: 1 / (lanes * settings.clock)},
    )


def routing(settings: Settings, core: Core, repair: Repair) -> list[Part]:
    """A table of each line's place, looked up for each value, and adders for spare rows."""
    rows, columns = core.slot.rows, core.slot.columns
    address = (max(rows + repair.spare_rows, columns + repair.spare_columns) - 1).bit_length()
    lines = rows * repair.moves_rows + columns * repair.moves_columns
    table = library.sram(settings, lines * address, address)
    parts = [silicon(settings, "routing", table.area, energy={"routed_values": table.energy})]
    if repair.spare_rows:
        parts.append(comparators(settings, "routing", "partial_sums", 1, core))
    return parts
