"""The `[cost]` table: how a design is built and run, alike for every design."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field

from hwsim.cost.constants import Area, Converters, Crossbars, Logic, Node, Optics, Volts, Watts
from hwsim.errors import InputError
from hwsim.substrate.description import Description, merge
from hwsim.substrate.quantities import Number, Whole, in_units

Several = Annotated[Whole, Field(ge=1, le=10**12)]
Hertz = Annotated[float, in_units("1/s"), Field(ge=1e-9, le=1e13)]
Factor = Annotated[Number, Field(ge=1, le=1000)]


class Parallelism(Description):
    """How much is built for each layer. Layers take turns, and the tiles of one work at once."""

    multipliers: Several = 256
    """The multiply-accumulate units of a digital layer, but never more than its weights."""
    columns_per_adc: Several = 1
    """The columns of a tile that take turns on one ADC."""
    pipelined: bool = Field(False, strict=True)
    """Convert one pass while the next is driven, so that a pass takes the longer of the two."""
    tiles: Several | None = None
    """The most tiles built for an analog or optical layer. One that needs more programs them
    again and again as it reads. By default, all are built."""
    weight_memory: Annotated[float, in_units("byte"), Field(ge=0)] | None = None
    """The most on-chip memory for a digital layer's weights, such as `"64 kB"`. The rest are
    loaded from DRAM again and again. By default, all fit."""
    batch: Several = 1
    """The inferences that share one fetch or reloading of the weights."""


class Settings(Description):
    """`[cost]`: one process, one converter model and one way of working, for all designs."""

    rate: Hertz | None = None
    """Inferences per second, such as `"30 Hz"`. Static power and refresh go on between them.
    By default each starts as the last one ends."""
    node: Node = 28e-9
    """The process. Digital area goes as its square, and digital energy as `node supply²`."""
    supply: Volts = 0.9
    """The supply of logic and converters."""
    clock: Hertz = 1e9
    """The clock of digital circuits."""
    parallelism: Parallelism = Parallelism()
    """How much is built for each layer."""
    error: Factor = 10.0
    """The model's error. Designs of different kinds are tied within this factor. The default
    constants misjudge the ratio of energies of HERMES and TPU v1 by 7."""
    error_within_kind: Factor = 1.25
    """Designs of one kind share their constants, and are tied within this factor. Float and
    fixed point count as one kind. It is assumed."""
    tile_power: Watts = 0.0
    """Static power to add to each analog or optical tile, for buses, routers and the like."""
    tile_area: Area = 0.0
    """Area to add to each analog or optical tile."""
    logic: Logic = Logic()
    """Digital circuits and memories."""
    converters: Converters = Converters()
    """ADCs and DACs."""
    crossbar: Crossbars = Crossbars()
    """Analog cells."""
    optics: Optics = Optics()
    """Optical devices."""

    @classmethod
    def of(cls, table: Any = None, **keys: Any) -> Self:
        """Settings, or a table of their keys, with `keys` laid over them. Keys may be dotted."""
        if isinstance(table, cls):
            return cls.of(table.table(), **keys) if keys else table
        if not isinstance(table, Mapping | None):
            raise InputError(f"expected a table of cost keys, not {table!r}")
        return cls.parse(merge(merge({}, table or {}), keys))

    def tied(self, one: float, other: float, same_kind: bool = False) -> bool:
        """Whether two costs are closer than the model can tell apart."""
        factor = self.error_within_kind if same_kind else self.error
        return bool(one <= factor * other and other <= factor * one)
