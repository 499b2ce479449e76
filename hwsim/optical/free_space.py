"""The keys of the incoherent free-space multiplier."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.optical.design import PORT_FAULTS, Optical, Switch
from hwsim.substrate import Core, Slot
from hwsim.substrate.description import Description
from hwsim.substrate.effects import Effect, needing, reset
from hwsim.substrate.quantities import Number, Whole

Spread = Annotated[Number, Field(ge=0, le=1)]

WORST_SIGMAS = 6


class Nonuniformity(Description):
    """Gains that differ from part to part: 1 plus a normal error, and never negative."""

    source: Spread = 0.0
    """The standard deviation of each source's brightness."""
    pixel: Spread = 0.0
    """The standard deviation of each pixel's transmittance."""
    detector: Spread = 0.0
    """The standard deviation of each photodiode's response."""
    calibrated: Switch = False
    """Trim each source and detector, and correct the grey of each liquid-crystal pixel. The
    weights are then rescaled to what every pixel can show. Binary pixels cannot be corrected."""


class FreeSpace(Optical):
    """Each source lights one line of a mask, and each detector gathers one line across it."""

    encoding: Literal["dual-rail", "bias"] = "dual-rail"
    """Two pixels per weight, read by a balanced pair of photodiodes; or one pixel with zero at mid
    grey, and a reference line on each tile whose reading is subtracted digitally."""
    mask: Literal["liquid-crystal", "micromirror"] = "liquid-crystal"
    """Grey pixels; or binary ones, which show each bit of the grey level in a frame of its own."""
    levels: Annotated[Whole, Field(ge=2, le=2**24)] | None = None
    """The grey levels of a pixel. For micromirrors it is a power of two, and 2 by default."""
    contrast: Annotated[Number, Field(ge=1.001)] | None = None
    """A clear pixel's transmittance over a dark one's."""
    crosstalk: Annotated[Number, Field(ge=0, le=1 / 3)] = 0.0
    """The share of a line's light that falls on each neighbour, on both sides of the mask."""
    nonuniformity: Nonuniformity = Nonuniformity()
    """Differences in gain between sources, pixels and detectors."""

    FAULT_SITES: ClassVar[Mapping[str, str]] = {
        "stuck_low": "pixel",
        "stuck_high": "pixel",
        "dead_pixel": "pixel",
        **PORT_FAULTS,
    }

    STRUCTURAL: ClassVar[tuple[str, ...]] = (
        *Optical.STRUCTURAL,
        "encoding",
    )

    @model_validator(mode="after")
    def _check_mask(self) -> Self:
        if self.mask == "micromirror" and (self.steps or 1).bit_count() != self.frames:
            raise InputError(f"levels: micromirrors show a power of two, not {self.levels}")
        worst = WORST_SIGMAS * self.nonuniformity.pixel
        if self.corrects_pixels and (1 - worst) * (1 + self.leak) <= (1 + worst) * self.leak:
            raise InputError(
                "nonuniformity.pixel is too large to calibrate: the dimmest clear pixel may pass "
                "no more light than the brightest dark one"
            )
        return self

    @property
    def steps(self) -> int | None:
        """From dark to clear."""
        levels = self.levels or (2 if self.mask == "micromirror" else None)
        return levels and levels - 1

    @property
    def frames(self) -> int:
        """The masks that are shown for each read."""
        return (self.steps or 1).bit_length() if self.mask == "micromirror" else 1

    @property
    def binary(self) -> bool:
        return self.mask == "micromirror" or self.steps == 1

    @property
    def leak(self) -> float:
        """A dark pixel's light, in units of the step from dark to clear."""
        return 1 / (self.contrast - 1) if self.contrast else 0.0

    @property
    def corrects_pixels(self) -> bool:
        errors = self.nonuniformity
        return errors.calibrated and errors.pixel > 0 and not self.binary

    @property
    def impossible_repairs(self) -> dict[str, str]:
        paired = self.encoding == "dual-rail"
        return {} if paired else {"compensate": 'only encoding = "dual-rail" pairs its pixels'}

    def effects(self) -> dict[str, Effect]:
        found = super().effects() | {
            "weight levels": reset("levels", "mask"),
            "contrast": reset("contrast"),
            "crosstalk": reset("crosstalk"),
            "nonuniformity": reset("nonuniformity"),
        }
        # Binary pixels are read in frames, and cannot be corrected.
        others = found.keys() - {"input converter"} if self.binary else ()
        return needing(found, "weight levels", *others)

    def cells(self, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
        from hwsim.optical.mask import BiasedMask, Mask

        return (BiasedMask if self.encoding == "bias" else Mask)(self, slot, weights, bias)
