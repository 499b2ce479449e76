"""The keys that all optical multipliers share: their light, and how it is detected."""

from math import sqrt
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from hwsim.errors import InputError
from hwsim.substrate.effects import Effect, reset
from hwsim.substrate.physical import Physical
from hwsim.substrate.quantities import Number, Seconds, in_units

PLANCK_TIMES_C = 1.986445857e-25  # J m
ELECTRON_CHARGE = 1.602176634e-19  # C

Watts = Annotated[float, in_units("W")]
Metres = Annotated[float, in_units("m")]
Share = Annotated[Number, Field(gt=0, le=1)]
Switch = Annotated[bool, Field(strict=True)]

PORT_FAULTS = {"dead_source": "source", "dead_detector": "detector"}


class Optical(Physical):
    """Modulated sources, something that weighs their light, and detectors."""

    photons_per_mac: Annotated[Number, Field(ge=1e-6, le=1e15)] | None = None
    """Photons detected on all rails per multiply-accumulate: averaged over the calibration data,
    or for each vector until the array is calibrated. Without it or `power`, light has no noise."""
    power: Annotated[Watts, Field(ge=1e-18, le=100)] | None = None
    """In place of `photons_per_mac`: the light of one source of one tile, at full-scale input."""
    read_time: Annotated[Seconds, Field(ge=1e-15, le=100)] | None = None
    """The length T of one pass. It sets the bandwidth, 1 / (2 T)."""
    wavelength: Annotated[Metres, Field(ge=1e-7, le=2e-5)] = 1550e-9
    """The wavelength of the light, which sets the energy of a photon."""
    quantum_efficiency: Annotated[Share, Field(ge=1e-6)] = 1.0
    """The share of the photons on a detector that it counts."""
    transmission: Annotated[Share, Field(ge=1e-12)] = 1.0
    """The share of light that the path passes, apart from the weights and the fan-out."""
    receiver_noise: Annotated[Number, Field(ge=0, le=1e12)] = 0.0
    """Thermal noise of each reading, as a standard deviation in electrons."""
    current_noise: Annotated[float, in_units("A/Hz**0.5"), Field(ge=0, le=1e-6)] = 0.0
    """Thermal noise as an amplifier's input current density, such as `"10 pA/Hz^0.5"`. Its
    variance adds to that of `receiver_noise`."""
    intensity_noise: Annotated[Number, Field(le=-20)] | None = None
    """The relative intensity noise of each source in dB/Hz, such as -150. All the detectors that
    a source lights see the same draw."""

    STRUCTURAL: ClassVar[tuple[str, ...]] = (
        *Physical.STRUCTURAL,
        "read_time",
        "wavelength",
    )

    @model_validator(mode="after")
    def _check_light(self) -> Self:
        if self.photons_per_mac is not None and self.power is not None:
            raise InputError(
                'photons_per_mac and power both set the light: give one, and "none" for the other'
            )
        self._need("read_time", "power", "current_noise", "intensity_noise")
        if self.thermal_electrons and not self.lit:
            raise InputError(
                "receiver_noise and current_noise need a light level: photons_per_mac or power"
            )
        if self.source_noise > 0.2:
            raise InputError(
                f"intensity_noise: over this read_time it is {self.source_noise:.0%} of the light, "
                "and the Gaussian model holds only up to 20%"
            )
        return self

    def effects(self) -> dict[str, Effect]:
        losses = "quantum_efficiency", "transmission"
        return super().effects() | {
            "shot noise": reset("photons_per_mac", "power", tuning=losses),
            "receiver noise": reset("receiver_noise", "current_noise", needs=("shot noise",)),
            "intensity noise": reset("intensity_noise"),
        }

    def _need(self, needed: str, *keys: str) -> None:
        """Refuse those of `keys` that are in use while the key `needed` is not."""
        for key in keys:
            if getattr(self, key) and not getattr(self, needed):
                raise InputError(f"{key} needs {needed}")

    @property
    def lit(self) -> bool:
        return self.photons_per_mac is not None or self.power is not None

    @property
    def path_efficiency(self) -> float:
        return self.quantum_efficiency * self.transmission

    def photons(self, power: float) -> float:
        """The photons that a beam of `power` watts carries in one pass."""
        assert self.read_time is not None
        return power * self.read_time * self.wavelength / PLANCK_TIMES_C

    @property
    def thermal_electrons(self) -> float:
        """The receiver's noise on one reading."""
        amplifier = self.current_noise * sqrt((self.read_time or 0) / 2) / ELECTRON_CHARGE
        return sqrt(self.receiver_noise**2 + amplifier**2)

    @property
    def source_noise(self) -> float:
        """The relative standard deviation of a source's power over one pass."""
        if self.intensity_noise is None or self.read_time is None:
            return 0.0
        return sqrt(10 ** (self.intensity_noise / 10) / (2 * self.read_time))


class Coherent(Optical):
    """Signals are fields, and a homodyne receiver reads their real part."""

    local_oscillator: Annotated[Watts, Field(ge=1e-18, le=100)] | None = None
    """The power that each homodyne receiver mixes with its signal. The stronger it is, the less
    thermal noise matters."""

    STRUCTURAL: ClassVar[tuple[str, ...]] = (
        *Optical.STRUCTURAL,
        "local_oscillator",
    )

    @model_validator(mode="after")
    def _check_oscillator(self) -> Self:
        self._need("read_time", "local_oscillator")
        self._need("local_oscillator", "receiver_noise", "current_noise")
        return self

    @property
    def thermal_field(self) -> float:
        """The receiver's noise, in units where shot noise is 1/2."""
        if self.local_oscillator is None:
            return 0.0
        mixed = self.quantum_efficiency * self.photons(self.local_oscillator)
        return self.thermal_electrons / (2 * sqrt(mixed))
