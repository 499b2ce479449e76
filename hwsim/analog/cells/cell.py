"""What a model of a memory cell supplies."""

from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.substrate.description import Plugin
from hwsim.substrate.dice import Dice
from hwsim.substrate.quantities import Number, Siemens


class Cell(Plugin):
    """A device. Conductances are in siemens, and every array broadcasts against the dice's draws.

    A subclass overrides only the effects that it has. Its methods must be pure functions of
    their arguments: they are called again whenever the result is needed.
    """

    GROUP = "hwsim.cells"
    SELECTOR = "model"

    g_max: Annotated[Siemens, Field(gt=0)] = 25e-6
    """The highest conductance."""
    g_min: Annotated[Siemens, Field(ge=0)] = 0.0
    """The lowest conductance."""
    read_noise: Annotated[Number, Field(ge=0)] = 0.0
    """The standard deviation, at each read, of a cell at `g_max`, as a share of `g_max`."""

    EARLIEST_S: ClassVar[float | None] = None
    """The earliest age that the model describes; `None` if the cell does not change with age."""

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        if self.g_min >= self.g_max:
            raise InputError(f"g_min ({self.g_min:g} S) must be below g_max ({self.g_max:g} S)")
        return self

    @property
    def stochastic(self) -> bool:
        """Whether the cell's own errors are far above float32 rounding."""
        return False

    def program(self, target: Floats, dice: Dice) -> Any:
        """The state that a write leaves, for `conductance`."""
        return target

    def conductance(self, state: Any, age_s: Floats | float, dice: Dice) -> Floats:
        """The conductance at this time after the write, without the noise of a single read."""
        return np.asarray(state)

    def read_variance(self, conductance: Floats) -> Floats:
        """The variance of each read, if `read_noise` is not 0."""
        return np.full_like(conductance, (self.read_noise * self.g_max) ** 2)

    def expected_error(self, target: Floats) -> Floats:
        """About how far a fresh cell lies from its target, so that ADC ranges leave room."""
        return np.zeros_like(target)
