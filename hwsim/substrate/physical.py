"""The keys shared by all hardware that computes with physical quantities, analog or optical."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from hwsim.arrays import Floats
from hwsim.substrate.bias_row import BiasRow
from hwsim.substrate.converters import ADC, DAC, PER_VECTOR
from hwsim.substrate.core import Core, Slot
from hwsim.substrate.description import Description
from hwsim.substrate.effects import Effect, reset
from hwsim.substrate.kind import Hardware
from hwsim.substrate.quantities import Whole

Positive = Annotated[Whole, Field(ge=1)]


class Updates(Description):
    """How the controller applies updates."""

    every: Positive = 1
    """Updates gather in the controller's register; the cells are reprogrammed after this many."""


class Physical(Hardware):
    """Tiles of cells between converters."""

    tile: tuple[Positive, Positive] | None = None
    """The most rows and columns of weights on one tile. Partial sums are added digitally."""
    dac: DAC = DAC()
    """The input converter. With no keys, inputs are exact."""
    adc: ADC = ADC()
    """The output converter. With no keys, readings are exact."""
    scale: Literal["array", "tile", "column"] = "array"
    """What shares one full-scale weight. A tile or a column takes its own largest weight."""
    bias: Literal["digital", "array"] = "digital"
    """Whether a bias is added after conversion, or held on one more row at a constant input."""
    update: Updates = Updates()
    """How the controller applies updates."""
    state_bits: Annotated[Whole, Field(ge=2, le=32)] | None = None
    """The word length, sign included, of the states that a network keeps between steps, such as
    potentials and traces. They round to the nearest, so a step of under half a bit is lost."""

    STRUCTURAL: ClassVar[tuple[str, ...]] = (
        *Hardware.STRUCTURAL,
        "tile",
        "scale",
        "bias",
    )

    def effects(self) -> dict[str, Effect]:
        # Scaling each vector by its own peak clips nothing, and it sets the size of the noise.
        clips = () if self.dac.range == PER_VECTOR else ("dac.range",)
        return {
            "input converter": reset("dac.bits", *clips, tuning=("dac.range",))._replace(
                words=("dac_bit",)
            ),
            "output converter": reset("adc")._replace(words=("adc_bit",)),
            "delayed updates": reset("update"),
            "state word length": reset("state_bits"),
        } | super().effects()

    @property
    def learning_rescales(self) -> bool:
        return self.dac.range is None

    @property
    def scales_weights(self) -> bool:
        return True

    @abstractmethod
    def cells(self, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
        """Make the `TiledCore` of one array. Its bias, if any, is digital."""

    def core(self, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
        if bias is not None and self.bias == "array":
            return BiasRow(self.cells, self.dac, slot, weights, bias)
        return self.cells(slot, weights, bias)
