"""The parts that all tiles of cells share: converters, adders and the controller."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import ceil, log2
from typing import Any

import numpy as np

from hwsim.arrays import Count
from hwsim.cost import library
from hwsim.cost.datapath import per_load, periphery, silicon
from hwsim.cost.library import Word
from hwsim.cost.parts import Amount, Part, total
from hwsim.cost.settings import Settings

READS = ("forward_reads", "backward_reads", "column_reads")
_FLOAT32 = Word(32, 24)


@dataclass(frozen=True, eq=False)
class Tiling:
    """An array's tiles and converters, as far as their cost depends on them."""

    settings: Settings
    core: Any
    """A `TiledCore`."""
    read_time: float
    """One pass, without its conversions."""
    slices: int = 1
    """The copies of each tile that hold the digits of its weights."""
    references: int = 0
    """The further columns that each tile converts."""
    serial: bool = False
    """Whether inputs are driven one bit at a time."""
    loading: bool = False
    """Whether the cells of a line slow its ADC."""

    @property
    def tiles(self) -> int:
        down, across = self.core.grid.shape
        return int(down * across * self.slices)

    def bits(self, converter: str) -> int:
        given = getattr(self.core.design, converter).bits
        return int(given or self.settings.converters.unstated_bits)

    def per_pass(self, forward: Amount, backward: Amount, column: Amount) -> dict[str, Amount]:
        """Prices for each way to read, given one pass's. Signs, bits and retries add passes."""
        grid, counts = self.core.grid, self.core.counts
        lines = grid.rows * grid.shape[1], grid.columns * grid.shape[0], grid.rows
        once = self.slices * total(dict(zip(READS, lines, strict=True)), counts)
        passes = counts.get("row_drives", 0) / np.where(once > 0, once, 1)
        return {
            way: passes * one for way, one in zip(READS, (forward, backward, column), strict=True)
        }

    def parts(self, cells: list[Part], whole_write: Mapping[str, Count]) -> list[Part]:
        """The whole array, given the parts of its `cells` and the events of writing them all."""
        settings, grid = self.settings, self.core.grid
        spare = settings.tile_area * self.tiles, settings.tile_power * self.tiles
        tiled = [*cells, *self._converters(), *([Part("overhead", {}, {}, *spare)] * any(spare))]
        words = Word(self.bits("dac")), Word(self.core.design.state_bits or self.bits("adc"))
        return [
            *self._taking_turns(tiled, whole_write),
            *self._controller(),
            *periphery(settings, grid.rows, grid.columns, *words),
        ]

    def _named(self, converter: str) -> str:
        stated = getattr(self.core.design, converter).bits
        return converter if stated else f"{converter} ({self.bits(converter)} bits assumed)"

    def _converters(self) -> list[Part]:
        settings, grid, bits = self.settings, self.core.grid, self.bits("adc")
        (down, across), sharing = grid.shape, settings.parallelism.columns_per_adc
        dac = library.dac(settings, 1 if self.serial else self.bits("dac"))
        adc, drivers = library.adc(settings, bits), self.slices * across * grid.rows
        each_row = sum(ceil((width + self.references) / sharing) for width in grid.widths.tolist())
        converters = self.slices * down * each_row

        def converting(lines: int, cells: int) -> float:
            time = min(lines, sharing) * library.adc_time(settings, bits, cells * self.loading)
            return max(time - self.read_time, 0) if settings.parallelism.pipelined else time

        waits = self.per_pass(
            converting(grid.width + self.references, grid.block),
            converting(grid.block, grid.width),
            converting(1 + self.references, grid.block),
        )
        # Each reading is multiplied by its gain, and added to the sum of its column.
        word = Word(2 * bits + ceil(log2(down * self.slices)) + self.serial * self.bits("dac"))
        add, gain = library.adder(settings, word), library.multiplier(settings, *[Word(bits)] * 2)
        held = library.register(settings, word.bits)
        energy, area = (sum(figures) for figures in zip(add, gain, held, strict=True))
        # Where cells only store weights, each is read out on its own, a row at a time.
        each = ("conversions", "weight_reads")
        waits["weight_reads"] = (self.read_time + converting(grid.width, grid.block)) / grid.columns
        return [
            silicon(
                settings, self._named("dac"), drivers * dac.area, energy={"row_drives": dac.energy}
            ),
            silicon(
                settings,
                self._named("adc"),
                converters * adc.area,
                energy=dict.fromkeys(each, adc.energy),
                time=waits,
            ),
            silicon(settings, "adders", converters * area, energy={"conversions": energy}),
        ]

    def _controller(self) -> list[Part]:
        """The float32 register in which updates gather. Only an array that has used it has one."""
        settings, grid = self.settings, self.core.grid
        covers = ("updates", "update_vectors", "update_macs", "macs", "shared_reads")
        if "register_writes" not in self.core.counts:
            return [Part("adders", covers=covers)]
        count = grid.rows * grid.columns
        units = min(settings.parallelism.multipliers, count)
        memory = library.sram(settings, count * _FLOAT32.bits, 2 * _FLOAT32.bits)
        add = library.adder(settings, _FLOAT32)
        multiply = library.multiplier(settings, _FLOAT32, _FLOAT32)
        return [
            silicon(
                settings,
                "update register",
                memory.area + units * (add.area + multiply.area),
                energy={
                    "register_writes": memory.energy,
                    "update_macs": add.energy + multiply.energy,
                },
                time={"update_vectors": ceil(count / units) / settings.clock},
                programming=True,
                covers=covers,
            )
        ]

    def _taking_turns(self, parts: list[Part], whole_write: Mapping[str, Count]) -> list[Part]:
        """With too few tiles, each is programmed and read in turn, from a copy of the weights."""
        settings, grid = self.settings, self.core.grid
        built = min(settings.parallelism.tiles or self.tiles, self.tiles)
        if built == self.tiles:
            return parts
        turns, share = ceil(self.tiles / built), built / self.tiles
        fewer = [
            replace(
                part,
                time={event: turns * time for event, time in part.time.items()},
                area=share * part.area,
                power=share * part.power,
            )
            for part in parts
        ]
        bits = grid.rows * grid.columns * self.bits("dac")
        copy = library.sram(settings, bits, bits)
        energy = copy.energy + sum(total(part.energy, whole_write) for part in fewer)
        time = sum(total(part.time, whole_write) for part in fewer)
        loads = [per_load(settings, one, one / grid.shape[1]) for one in (energy, time)]
        return [*fewer, silicon(settings, "reloading", copy.area, energy=loads[0], time=loads[1])]
