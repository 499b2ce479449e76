"""What a crossbar is built of, for its cost."""

from typing import TYPE_CHECKING

import numpy as np

from hwsim.analog.cells.capacitor import Capacitor
from hwsim.arrays import Floats
from hwsim.cost import Part, Settings, library
from hwsim.cost.parts import Amount
from hwsim.cost.tiles import Tiling

if TYPE_CHECKING:
    from hwsim.analog.crossbar import Crossbar

_BIT_ACTIVITY = 0.5  # the share of the rows that one bit of the inputs drives


def parts(core: Crossbar, targets: Floats, settings: Settings) -> list[Part]:
    """`targets` are the conductances that the cells were set to, (C, planes, rows, columns)."""
    given, design, grid, cell = settings.crossbar, core.design, core.grid, core.cell
    tiling = Tiling(
        settings,
        core,
        given.read_time,
        slices=len(core.mapping.slice_gains),
        references=int(design.reference == "column"),
        serial=design.input_slicing,
        loading=True,
    )
    cells, conductance = targets[0].size, np.nan_to_num(targets).sum(axis=1)
    per_siemens = given.read_voltage**2 * given.read_time
    forward = per_siemens * _driven(core, conductance.sum(axis=2), False, settings)
    backward = per_siemens * _driven(
        core, conductance.sum(axis=1)[:, : grid.columns], True, settings
    )

    area, write = given.cell_squares * settings.node**2, given.write_energy
    if isinstance(cell, Capacitor):
        area += cell.capacitance / given.capacitance_density
        write = cell.capacitance * cell.voltage**2
    write += library.dac(settings, tiling.bits("dac")).energy
    sense = library.adc(settings, tiling.bits("adc")).energy
    sensing = given.read_time + settings.parallelism.columns_per_adc * library.adc_time(
        settings, tiling.bits("adc"), grid.block
    )
    # All tiles are written at once, each a row at a time.
    row = grid.block / cells
    found = [
        Part(
            "cells",
            # To read one column, its whole tile is driven.
            tiling.per_pass(forward, backward, forward / grid.shape[1]),
            tiling.per_pass(*[given.read_time] * 3),
            cells * area,
        ),
        Part(
            "cells",
            dict.fromkeys(["cell_writes", "write_retries"], write)
            | {"update_pulses": given.pulse_energy},
            dict.fromkeys(["cell_writes", "write_retries"], given.write_time * row),
            programming=True,
            covers=("weight_writes", "programming_pulses", "refreshes"),
        ),
        Part(
            "cells",
            {"verify_reads": sense, "probe_reads": sense * grid.columns * tiling.slices},
            {"verify_reads": sensing * row, "probe_reads": sensing / grid.shape[0]},
            programming=True,
        ),
    ]
    if design.pulses is not None:
        found.append(_pulse_trains(core, settings))
    if cell.refresh_s is not None:
        bits = tiling.bits("dac")
        copy = library.sram(settings, grid.rows * grid.columns * bits, bits)
        power = (cells * write + grid.rows * grid.columns * copy.energy) / cell.refresh_s
        found.append(Part("refresh", {}, {}, copy.area, power + copy.area * settings.logic.leakage))
    attempts = core.counts.get("write_retries", 0) / np.maximum(core.events()["cell_writes"], 1) + 1
    whole = {"cell_writes": cells * attempts}
    return tiling.parts(
        found, whole | ({"verify_reads": cells * attempts} if design.verify else {})
    )


def _driven(core: Crossbar, lines: Floats, transposed: bool, settings: Settings) -> Amount:
    """The sum of each line's conductance, (C, lines), times the mean square of its drive."""
    square: Amount = core.spans[transposed].mean_square_drive
    if core.design.input_slicing:
        square = _BIT_ACTIVITY
    return (lines * (settings.crossbar.activity if square is None else square)).sum(axis=1)


def _pulse_trains(core: Crossbar, settings: Settings) -> Part:
    """Each line compares its signal with a random number, once for each bit of the train."""
    word, grid = library.Word(core.design.dac.bits or settings.converters.unstated_bits), core.grid
    compare, draw = library.adder(settings, word), library.register(settings, word.bits)
    lines, time = grid.rows + grid.columns, settings.crossbar.pulse_time
    area = lines * (compare.area + draw.area)
    by_register = "register_writes" in core.counts  # its pulses go out a row at a time
    return Part(
        "pulse trains",
        {"train_bits": compare.energy + draw.energy + library.dac(settings, 1).energy},
        {"train_bits": time / lines, "update_pulses": by_register * time / grid.columns},
        area,
        area * settings.logic.leakage,
        programming=True,
    )
