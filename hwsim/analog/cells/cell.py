"""What a model of a memory cell supplies."""

from collections.abc import Mapping
from math import inf
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from hwsim.analog.selection import Selection
from hwsim.arrays import Bools, Floats
from hwsim.errors import InputError
from hwsim.substrate.description import Plugin
from hwsim.substrate.effects import Effect
from hwsim.substrate.quantities import Number, Siemens, Whole, in_units

Spread = Annotated[Number, Field(ge=0, le=1e6)]


def _of_one_cell(conductance: float) -> float:
    if conductance > 1:
        raise InputError(
            f"no cell conducts {conductance:g} S. A bare number is in siemens, so give its unit, "
            f'as "{conductance:g} uS"'
        )
    return conductance


Highest = Annotated[Siemens, Field(gt=0), AfterValidator(_of_one_cell)]
Lowest = Annotated[Siemens, Field(ge=0)]
Kelvin = Annotated[float, in_units("K"), Field(ge=1, le=1000)]

ROOM_K = 300.0
DAY_S = 86400.0
_SLACK = 1 + 1e-6


class Evidence(NamedTuple):
    """The range that a model was measured over. Reads beyond it count as extrapolated."""

    ages_s: tuple[float, float] = (0.0, inf)
    """Times since the write. An age before the first reads as the first."""
    conductances: tuple[float, float] = (0.0, inf)
    """Targets, in siemens."""
    stretched: bool = False
    """Whether the fit was rescaled to another window, so that no read is as measured."""

    def outlived(self, age_s: Floats | float) -> Bools:
        return np.asarray(age_s > self.ages_s[1] * _SLACK)

    def outside(self, target: Floats) -> Bools:
        lowest, highest = self.conductances
        return (target < lowest / _SLACK) | (target > highest * _SLACK) | self.stretched


class Cell(Plugin):
    """A device. Conductances are in siemens, and every array broadcasts against the dice's draws.

    A subclass overrides only the effects that it has: `program`, `drift` and `observe`, which
    run in that order. They are pure functions of their arguments, cell by cell, because they
    are called again whenever a result is needed, and on any selection of the cells.
    """

    GROUP = "hwsim.cells"
    SELECTOR = "model"

    g_max: Highest = 25e-6
    """The highest conductance."""
    g_min: Lowest = 0.0
    """The lowest conductance."""
    on_off: Annotated[Number, Field(gt=1)] | None = None
    """The ratio `g_max / g_min`: another way to give `g_min`."""
    levels: Annotated[Whole, Field(ge=2, le=2**24)] | None = None
    """How many evenly spaced conductances a cell can be set to. By default, any."""
    read_noise: Spread = 0.0
    """The standard deviation, at each read, of a cell at `g_max`, as a share of `g_max`."""
    without: tuple[Literal["program", "drift", "observe"], ...] = ()
    """Stages of the model to leave out: the error of a write, the change with time, and what is
    added when it is looked at, such as 1/f noise."""

    STRUCTURAL: ClassVar[tuple[str, ...]] = ("g_max", "g_min", "on_off")
    """The keys that belong to no effect."""
    TUNING: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """The keys that shape each stage."""
    OBSERVED: ClassVar[str | None] = "slow noise"
    """What `observe` adds, in an error budget. It is `None` if that only keeps cells in range."""
    EVIDENCE: ClassVar[Evidence] = Evidence()
    NOISY: ClassVar[bool] = False
    """Whether the cell's own errors hide float32 rounding, so that float32 may be used."""

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        self.fill_defaults()
        if self.on_off is not None:
            if "g_min" in self.model_fields_set:
                raise InputError("give only one of g_min and on_off, and set the other to 'none'")
            self.__dict__["g_min"] = self.g_max / self.on_off
        if self.g_min >= self.g_max:
            raise InputError(f"g_min ({self.g_min:g} S) must be below g_max ({self.g_max:g} S)")
        for stage in (stage for stage in self.without if stage not in self.stages()):
            raise InputError(f"without: this model has no stage {stage!r} to leave out")
        return self

    @classmethod
    def stages(cls) -> list[str]:
        """Those that it overrides, and that cause an error."""
        every = ["program", "drift", *["observe"] * bool(cls.OBSERVED)]
        return [stage for stage in every if getattr(cls, stage) is not getattr(Cell, stage)]

    def fill_defaults(self) -> None:
        """Set, in `__dict__`, the defaults that depend on other keys."""

    def effects(self) -> dict[str, Effect]:
        """Its part of `Hardware.effects`: read noise, and each stage that it overrides."""
        stages = {"program": "programming error", "drift": "drift", "observe": self.OBSERVED}
        found = {
            name: Effect(
                {"cell.without": [stage]}, tuple(f"cell.{k}" for k in self.TUNING.get(stage, ()))
            )
            for stage, name in stages.items()
            if name and stage in self.stages()
        }
        return found | {"read noise": Effect({"cell.read_noise": 0.0})}

    def program(self, target: Floats, dice: Selection) -> Floats:
        """The conductance that a write leaves."""
        return target

    def drift(
        self, written: Floats, target: Floats, age_s: Floats | float, dice: Selection
    ) -> Floats:
        """What has become of it at this time after the write. At the earliest age, nothing has."""
        return written

    def observe(
        self, held: Floats, written: Floats, age_s: Floats | float, dice: Selection
    ) -> Floats:
        """What the `held` conductance reads as for now, without the noise of a single read."""
        return held

    def read_variance(self, conductance: Floats) -> Floats:
        """The variance of each read, if `read_noise` is not 0."""
        return np.full_like(conductance, (self.read_noise * self.g_max) ** 2)

    def expected_error(self, target: Floats) -> Floats:
        """About how far a fresh cell lies from its target, so that ADC ranges leave room."""
        return np.zeros_like(target)

    @property
    def evidence(self) -> Evidence:
        return self.EVIDENCE

    @property
    def ages(self) -> bool:
        """Whether the cell changes with time."""
        return type(self).drift is not Cell.drift or type(self).observe is not Cell.observe

    @property
    def refresh_s(self) -> float | None:
        """How often the controller restores every cell, if it does."""
        return None


def like(values: Floats | float, conductance: Floats) -> Floats:
    """`values` in the float type of `conductance`, so that float32 cells stay float32."""
    return np.asarray(values, conductance.dtype)


def die_factor(spread: float, dice: Selection, effect: str) -> Floats | float:
    """A log-normal factor with a median of 1, shared by all the cells of a chip."""
    return np.exp(spread * dice.die(effect)) if spread else 1.0
