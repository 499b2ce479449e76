"""The keys of an analog crossbar."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hwsim.analog.cells.cell import Cell
from hwsim.analog.cells.ideal import Ideal
from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.substrate import Core, Slot
from hwsim.substrate.physical import Physical
from hwsim.substrate.quantities import Number


def _cell(keys: Any) -> Any:
    if isinstance(keys, str):
        keys = {"model": keys}
    return Cell.select(keys, "ideal") if isinstance(keys, Mapping) else keys


class Analog(Physical):
    """A crossbar of resistive cells: voltages drive the rows and currents add on the columns."""

    cell: Annotated[Cell, BeforeValidator(_cell)] = Ideal()
    """The device: a table with its `model` and that model's keys."""
    mapping: Literal["differential", "offset", "unsigned"] = "differential"
    """A pair of cells per weight; one cell with zero at mid conductance, which is subtracted
    digitally after conversion; or one cell for weights that are never negative."""
    output_noise: Annotated[Number, Field(ge=0)] = 0.0
    """A standard deviation, relative to one full-scale weight times one full-scale input."""
    drift_compensation: bool = Field(False, strict=True)
    """Scale each tile's readings by how much its response to one-hot inputs has fallen."""
    input_slicing: bool = Field(False, strict=True)
    """Drive the rows one bit of the DAC's code at a time, and convert after each."""

    FAULT_SITES: ClassVar[Mapping[str, str]] = {"stuck_low": "cell", "stuck_high": "cell"}

    @model_validator(mode="after")
    def _slicing_needs_codes(self) -> Self:
        if self.input_slicing and self.dac.bits is None:
            raise InputError("input_slicing needs dac.bits")
        return self

    def cells(self, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
        from hwsim.analog.crossbar import Crossbar

        return Crossbar(self, slot, weights, bias)
