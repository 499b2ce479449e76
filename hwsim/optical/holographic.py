"""The keys of the holographic multiplier."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.optical.design import PORT_FAULTS, Coherent
from hwsim.substrate import Core, Slot
from hwsim.substrate.description import Description
from hwsim.substrate.effects import Effect, reset
from hwsim.substrate.quantities import Number, Seconds, Whole, in_units

Lifetime = Annotated[Seconds, Field(ge=1e-12, le=1e15)]
Levels = Annotated[Whole, Field(ge=2, le=2**24)]


class Page(Description):
    """The modulator that shows what is recorded: an output's weights, or its filters' spectra."""

    amplitude_levels: Levels | None = None
    """The amplitudes of a pixel, from dark to clear."""
    phase_levels: Levels | None = None
    """The phases of a pixel, evenly spread over a turn."""
    phase_error: Annotated[float, in_units("rad"), Field(ge=0, le=10)] = 0.0
    """The standard deviation of each pixel's phase."""
    contrast: Annotated[Number, Field(gt=1)] | None = None
    """A clear pixel's power over the darkest one's. No amplitude is below `1 / sqrt(contrast)`."""
    aperture: Annotated[Number, Field(gt=0, le=1)] = 1.0
    """The share of the band of spatial frequencies that the lenses pass. It smooths the weights
    along the inputs, and cuts off the high frequencies of a filter."""


class Holographic(Coherent):
    """One hologram for each output, all in one crystal. FIR layers use them in a 4f correlator."""

    m_number: Annotated[Number, Field(ge=1e-6, le=1e6)] | None = None
    """M/#: each of M equal holograms diffracts about `(m_number / M)²` of the light, and at most
    `1 / M`. Without it they share all the light."""
    write_time: Lifetime = 10.0
    """The time constant with which an exposure writes its hologram."""
    erase_time: Lifetime = 10.0
    """The time constant with which an exposure erases the earlier holograms."""
    exposure: Lifetime | None = None
    """One length for every exposure, which leaves the first outputs weaker than the last. Without
    it, exposures follow the schedule that makes all holograms equal."""
    rewrite: Literal["all", "changed"] = "all"
    """After a change, wipe the crystal and record it all again; or record only the changed
    holograms, which fades the others."""
    read_intensity: Annotated[Number, Field(ge=0, le=1e6)] = 0.0
    """The reading light over the writing light. Each vector read erases as much as an exposure of
    `read_time * read_intensity`."""
    dark_lifetime: Lifetime | None = None
    """The time constant with which holograms fade in the dark."""
    scatter: Annotated[Number, Field(ge=0, le=1)] = 0.0
    """The standard deviation of the fixed stray field on each pixel, relative to a clear one."""
    bragg_crosstalk: Annotated[Number, Field(ge=0, le=0.5)] = 0.0
    """The share of a hologram's field that reaches the output on each side of its own."""
    page: Page = Page()
    """The modulator that shows what is recorded."""

    FAULT_SITES: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(["stuck_low", "stuck_high", "dead_pixel"], "pixel"),
        **PORT_FAULTS,
    }

    STRUCTURAL: ClassVar[tuple[str, ...]] = (
        *Coherent.STRUCTURAL,
        "m_number",
        "write_time",
        "erase_time",
    )

    @model_validator(mode="after")
    def _check_crystal(self) -> Self:
        self._need("read_time", "read_intensity")
        if not 1e-3 <= self.erase_time / self.write_time <= 1e6:
            raise InputError("erase_time must be from 0.001 to a million times write_time")
        return self

    @property
    def erasure_per_read(self) -> float:
        return self.read_intensity * (self.read_time or 0) / self.erase_time

    def effects(self) -> dict[str, Effect]:
        return super().effects() | {
            "erasure by writing": reset("exposure", "rewrite"),
            "erasure by reading": reset("read_intensity"),
            "fading in the dark": reset("dark_lifetime"),
            "scatter": reset("scatter"),
            "crosstalk": reset("bragg_crosstalk"),
            "weight levels": reset("page.amplitude_levels", "page.phase_levels"),
            "phase error": reset("page.phase_error"),
            "contrast": reset("page.contrast"),
            "aperture": reset("page.aperture"),
        }

    def cells(self, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
        from hwsim.optical.hologram import Hologram

        return Hologram(self, slot, weights, bias)
