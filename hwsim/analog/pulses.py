"""The keys of devices that learn in place, one pulse at a time, and the devices that they make."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from hwsim.analog.cells.cell import Spread
from hwsim.arrays import Floats
from hwsim.engines.matrix import empty
from hwsim.engines.pulses import LONGEST_TRAIN, Devices
from hwsim.errors import InputError
from hwsim.substrate import Slot
from hwsim.substrate.description import Description
from hwsim.substrate.dice import Dice
from hwsim.substrate.quantities import Number, Whole

_TINY = 1e-6
_UNUSED = {
    "sgd": ("transfer_rate", "gamma"),
    "tiki-taka": (),
    "mixed-precision": ("transfer_rate", "gamma", "train", "balance", "shorten"),
}


class Pulses(Description):
    """Updates by voltage pulses. Sizes are shares of the full-scale weight."""

    device: Literal["constant-step", "soft-bounds"] = "constant-step"
    """Steps of one size between hard bounds, or steps that shrink towards each bound."""
    step: Annotated[Number, Field(ge=1e-5, le=1)] = 0.001
    """What one pulse adds to a weight of zero, on average."""
    step_spread: Spread = 0.0
    """The relative standard deviation of the step, from device to device."""
    step_noise: Spread = 0.0
    """The relative standard deviation of the step, from pulse to pulse."""
    bound_spread: Spread = 0.0
    """The relative standard deviation of each bound, from device to device."""
    asymmetry: Annotated[Number, Field(gt=-1, lt=1)] = 0.0
    """Steps up are larger by this share, and steps down smaller."""
    asymmetry_spread: Spread = 0.0
    """Its standard deviation, from device to device."""
    rule: Literal["sgd", "tiki-taka", "mixed-precision"] = "sgd"
    """Pulse trains go to the weights; or to a second array, one row of which is read and passed on
    every `update.every` updates; or updates gather in a digital register, which fires the whole
    pulses that it owes every `update.every` updates."""
    train: Annotated[Whole, Field(ge=1, le=LONGEST_TRAIN)] = 31
    """The bits of a pulse train. One vector can move a weight by at most this many steps."""
    balance: bool = Field(True, strict=True)
    """Update management: give the largest input and the largest error the same chance to fire."""
    shorten: bool = Field(True, strict=True)
    """Cut each train to the length that the largest signals of its vector need."""
    transfer_rate: Annotated[Number, Field(gt=0)] = 1.0
    """Tiki-Taka: the rate at which a row is passed on, as a multiple of the learning rate.
    That is the `rate` of an update times the number of its vectors."""
    gamma: Spread = 1.0
    """Tiki-Taka: how much of the second array's weights is added to the first's. With 0, a read
    needs only the first, but a tall array learns slowly."""

    @model_validator(mode="after")
    def _keys_fit_the_rule(self) -> Self:
        for key in _UNUSED[self.rule]:
            if getattr(self, key) != type(self).model_fields[key].default:
                raise InputError(f"{key} does nothing under the rule {self.rule!r}")
        return self

    def devices(self, slot: Slot, lowest: float, centred: bool) -> Devices:
        """Make an array's devices, none of which can go below `lowest`.

        A `centred` device is read against a reference that is set to its symmetry point, where
        steps up and down are equal. A constant-step device has no such point.
        """
        dice = Dice(slot.keys, (slot.rows, slot.columns), prefix="pulse ")

        def around(mean: float, spread: float, effect: str) -> Floats:
            return mean + spread * dice.normal(effect) if spread else np.full(1, mean, np.float32)

        size = around(1, self.step_spread, "step")
        skew = around(self.asymmetry, self.asymmetry_spread, "asymmetry")
        up, down = self.step * np.abs(size + skew), self.step * np.abs(size - skew)
        high = np.maximum(np.abs(around(1, self.bound_spread, "high")), _TINY)
        low = -np.clip(np.abs(around(1, self.bound_spread, "low")), _TINY, -lowest)
        soft = self.device == "soft-bounds"
        if soft:
            up, down = np.minimum(up / high, 1), np.minimum(down / -low, 1)
            if centred:
                symmetry = (up * high + down * low) / (up + down)
                high, low = high - symmetry, low - symmetry
        table = empty((len(slot.chips), 4, slot.rows, slot.columns), np.float32)
        for index, values in enumerate((up, down, high, low)):
            table[:, index] = values if slot.mask is None else values * slot.mask
        return Devices(table, soft, self.step_noise)
