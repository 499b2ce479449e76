"""The keys of microring weight banks."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.optical.design import PORT_FAULTS, Metres, Optical, Switch
from hwsim.substrate import Core, Slot
from hwsim.substrate.description import Description
from hwsim.substrate.effects import Effect, reset
from hwsim.substrate.quantities import Number, Whole, in_units

Kelvins = Annotated[float, in_units("K")]

MOST_CHANNELS = 128
"""On one bus, whatever the free spectral range."""
_ANY_SIZE = 2**31


class Temperature(Description):
    """How far the chip is from the temperature at which its rings were set, in kelvins."""

    offset: Annotated[Kelvins, Field(ge=-100, le=100)] = 0.0
    """A fixed difference."""
    noise: Annotated[Kelvins, Field(ge=0, le=100)] = 0.0
    """The standard deviation of a difference that is drawn for each chip, and again at each age."""
    drift: Annotated[float, in_units("K/s"), Field(ge=-100, le=100)] = 0.0
    """A steady change, such as `"0.1 K/hour"`, counted from when each ring was last written."""
    shift: Annotated[float, in_units("m/K"), Field(ge=-1e-8, le=1e-8)] = 0.07e-9
    """How far a resonance moves for each kelvin. The default is silicon's."""


class Microring(Optical):
    """Each input has a wavelength, and each output a bus with a ring for every wavelength."""

    quality: Annotated[Number, Field(ge=10, le=1e9)] = 1e4
    """The loaded Q of a ring. Its linewidth is `wavelength / quality`."""
    spacing: Annotated[Number, Field(ge=3, le=1e4)] | None = None
    """From channel to channel, in linewidths. Without it, no ring affects another's channel."""
    free_spectral_range: Annotated[Metres, Field(gt=0, le=1e-6)] | None = None
    """The period of a ring's resonances. All the channels of a bus must fit in it, so a layer
    with more inputs is tiled."""
    weight_range: Annotated[Number, Field(ge=0.01, le=1)] | None = None
    """Drop minus through for a full-scale weight. By default 0.8, or as much as every ring can
    reach if that is less."""
    crosstalk_correction: Switch = False
    """Calibrate each bank as a whole, so that each ring allows for the tails of the others."""
    drop_loss_db: Annotated[Number, Field(ge=0, le=10)] = 0.0
    """The loss of the drop port. The controller allows for it."""
    heater_bits: Annotated[Whole, Field(ge=1, le=24)] | None = None
    """A heater has `2^heater_bits` settings, from resonance to half the spacing."""
    thermal_crosstalk: Annotated[Number, Field(ge=0, le=0.1)] = 0.0
    """The share of a ring's tuning that reaches each of its neighbours on the bus, and that
    calibration has not allowed for."""
    resonance_error: Annotated[Number, Field(ge=0, le=10)] = 0.0
    """The standard deviation, in linewidths, of what trimming leaves of each ring's offset."""
    temperature: Temperature = Temperature()
    """Warming moves every resonance away from its channel, which lowers the weights."""

    FAULT_SITES: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(["stuck_low", "stuck_high", "stuck_ring"], "ring"),
        **PORT_FAULTS,
    }

    STRUCTURAL: ClassVar[tuple[str, ...]] = (
        *Optical.STRUCTURAL,
        "quality",
        "weight_range",
        "drop_loss_db",
    )

    @model_validator(mode="after")
    def _check_channels(self) -> Self:
        self._need("spacing", "free_spectral_range", "heater_bits")
        if self.channels == 0:
            raise InputError(
                f"spacing: {self.spacing:g} linewidths is more than the free spectral range, which "
                f"is {self.finesse:.3g} at this quality"
            )
        return self

    @property
    def linewidth(self) -> float:
        return self.wavelength / self.quality

    @property
    def finesse(self) -> float | None:
        return self.free_spectral_range and self.free_spectral_range / self.linewidth

    @property
    def channels(self) -> int | None:
        """The most inputs on one bus."""
        if self.spacing is None:
            return None
        fitting = int(self.finesse / self.spacing + 1e-9) if self.finesse else MOST_CHANNELS
        return min(fitting, MOST_CHANNELS)

    def effects(self) -> dict[str, Effect]:
        apart = reset("spacing", "free_spectral_range", tuning=("crosstalk_correction",))
        if self.channels:  # the tiles stay as they were
            rows, columns = self.tile or (_ANY_SIZE, _ANY_SIZE)
            apart = apart._replace(off={**apart.off, "tile": (min(rows, self.channels), columns)})
        spaced = ("channel crosstalk",)
        warmth = [f"temperature.{key}" for key in ("offset", "noise", "drift")]
        return super().effects() | {
            "channel crosstalk": apart,
            "heater levels": reset("heater_bits", needs=spaced),
            "thermal crosstalk": reset("thermal_crosstalk", needs=spaced),
            "resonance error": reset("resonance_error"),
            "temperature": reset(*warmth, tuning=("temperature.shift",)),
        }

    def cells(self, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
        from hwsim.optical.ring_core import RingCore

        rows, columns = self.tile or (slot.rows, slot.columns)
        tile = min(rows, self.channels or rows), columns
        return RingCore(self.model_copy(update={"tile": tile}), slot, weights, bias)
