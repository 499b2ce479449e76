"""The keys of the interferometer mesh."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from hwsim.arrays import Floats
from hwsim.optical.design import PORT_FAULTS, Coherent, Switch
from hwsim.substrate import Core, Slot
from hwsim.substrate.effects import Effect, reset
from hwsim.substrate.quantities import Number, Whole, in_units

Radians = Annotated[float, in_units("rad")]

SHIFTER_FAULTS = dict.fromkeys(["stuck_low", "stuck_high", "stuck_phase"], "phase_shifter")


class Mesh(Coherent):
    """Each tile is a singular value decomposition: two unitary meshes, with attenuators between."""

    pattern: Literal["clements", "reck"] = "clements"
    """A rectangle N interferometers deep, or a triangle 2N - 3 deep."""
    splitter_error: Annotated[Radians, Field(ge=0, le=0.2)] = 0.0
    """The standard deviation of each splitter's angle, which is also that of its power split."""
    splitter_correction: Switch = False
    """Choose each chip's phases to undo its own splitter errors, as far as they can."""
    phase_noise: Annotated[Radians, Field(ge=0, le=10)] = 0.0
    """The standard deviation of each phase about its setting, drawn when its tile is programmed."""
    phase_bits: Annotated[Whole, Field(ge=1, le=24)] | None = None
    """A phase shifter has `2^phase_bits` steps in a turn."""
    loss_db: Annotated[Number, Field(ge=0, le=3)] = 0.0
    """The loss of each interferometer. Each tile's mean loss is made up digitally."""
    thermal_crosstalk: Annotated[Number, Field(ge=0, le=0.1)] = 0.0
    """The share of a heater's phase that reaches the like heaters above and below it."""
    crosstalk_correction: Switch = False
    """Drive each heater less by what its neighbours will add."""

    FAULT_SITES: ClassVar[Mapping[str, str]] = {**SHIFTER_FAULTS, **PORT_FAULTS}

    STRUCTURAL: ClassVar[tuple[str, ...]] = (
        *Coherent.STRUCTURAL,
        "pattern",
    )

    @property
    def imperfect(self) -> bool:
        """Whether the meshes have to be built to know what they multiply by."""
        errors = self.splitter_error, self.phase_noise, self.phase_bits, self.thermal_crosstalk
        return any(errors) or self.loss_db > 0 or any(f in self.faults for f in SHIFTER_FAULTS)

    @property
    def coarse(self) -> bool:
        """Whether the errors are far larger than those of float32 arithmetic."""
        splitters = 0 if self.splitter_correction else self.splitter_error
        return max(splitters, self.phase_noise, 2.0 ** -(self.phase_bits or 99)) >= 1e-3

    @property
    def impossible_repairs(self) -> dict[str, str]:
        reason = "each weight of a mesh depends on many shifters, and has no cell of its own"
        return super().impossible_repairs | {"permute": reason}

    def effects(self) -> dict[str, Effect]:
        return super().effects() | {
            "splitter error": reset("splitter_error", tuning=("splitter_correction",)),
            "phase error": reset("phase_noise"),
            "phase levels": reset("phase_bits"),
            "uneven loss": reset("loss_db"),
            "thermal crosstalk": reset("thermal_crosstalk", tuning=("crosstalk_correction",)),
        }

    def cells(self, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
        from hwsim.optical.mesh_core import MeshCore

        return MeshCore(self, slot, weights, bias)
