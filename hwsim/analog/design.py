"""The keys of an analog crossbar."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hwsim.analog.bank import Verify
from hwsim.analog.cells.cell import Cell, Spread
from hwsim.analog.cells.ideal import Ideal
from hwsim.analog.mapping import Slicing
from hwsim.analog.pulses import Pulses
from hwsim.analog.variation import DieSpread, Mismatch
from hwsim.analog.wires import Wires
from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.substrate import Core, Slot
from hwsim.substrate.effects import Effect, needing, reset
from hwsim.substrate.faults import bit_faults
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
    """A pair of cells per weight; one cell with zero at mid conductance; or one cell for weights
    that are never negative."""
    reference: Literal["digital", "column"] = "digital"
    """With one cell per weight, how the current of zero weights is taken away: worked out from the
    inputs, or read from one more column in each tile, whose errors all its outputs share."""
    weight_slicing: Slicing | None = None
    """Hold each weight as digits, on several arrays."""
    input_slicing: bool = Field(False, strict=True)
    """Drive the rows one bit of the DAC's code at a time, and convert after each."""
    saturation: Annotated[Number, Field(gt=0)] | None = None
    """A multiplier that compresses: an input `x`, at full scale 1, acts as `s tanh(x / s)`."""
    output_noise: Spread = 0.0
    """A standard deviation, relative to one full-scale weight times one full-scale input."""
    wires: Wires = Wires()
    """Wire resistance, in ohms per segment."""
    mismatch: Mismatch = Mismatch()
    """Fixed errors of single cells and amplifiers."""
    die_spread: DieSpread = DieSpread()
    """Fixed errors that a whole chip shares. That of drift is the cell's `drift_spread`."""
    verify: Verify | None = None
    """Write-and-verify programming."""
    drift_compensation: bool = Field(False, strict=True)
    """Scale each tile's readings by how much its response to one-hot inputs has fallen."""
    pulses: Pulses | None = None
    """Learn in place, by voltage pulses. Without it, updates gather in the controller's register
    and the cells are programmed again."""

    FAULT_SITES: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(["stuck_low", "stuck_high", "stuck_present", "open_cell"], "cell"),
        "dead_row": "row",
        "dead_column": "column",
        **bit_faults(dac="dac_bit", adc="adc_bit"),
    }

    STRUCTURAL: ClassVar[tuple[str, ...]] = (
        *Physical.STRUCTURAL,
        "mapping",
        "reference",
        "verify",
        "drift_compensation",
    )

    @model_validator(mode="after")
    def _check_converter_faults(self) -> Self:
        for name in self.faults:
            key = name.partition("_")[0]
            if key in ("dac", "adc") and getattr(self, key).bits is None:
                raise InputError(f"faults.{name} needs {key}.bits")
        return self

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.input_slicing and self.dac.bits is None:
            raise InputError("input_slicing needs dac.bits")
        if self.reference == "column" and self.mapping == "differential":
            raise InputError("reference: a differential pair is its own reference")
        if (slicing := self.weight_slicing) is not None:
            if self.mapping == "offset" and slicing.slices * slicing.bits < 2:
                raise InputError("weight_slicing: the offset mapping needs two bits or more in all")
            if self.cell.levels is not None and (self.cell.levels - 1) % (2**slicing.bits - 1):
                raise InputError(
                    f"weight_slicing.bits: {self.cell.levels} cell levels cannot hold "
                    f"{2**slicing.bits} evenly spaced digits"
                )
        return self

    @model_validator(mode="after")
    def _check_pulses(self) -> Self:
        if self.pulses is None:
            return self
        # Blind pulses move one signed, continuous state, of which no copy is kept.
        needs = {
            'scale = "array"': self.scale == "array",
            'mapping = "differential" or "offset"': self.mapping != "unsigned",
            'reference = "digital"': self.reference == "digital",
            'weight_slicing = "none"': self.weight_slicing is None,
            'cell.levels = "none"': self.cell.levels is None,
            'cell.refresh = "none"': self.cell.refresh_s is None,
            "update.every = 1, or another rule": self.update.every == 1
            or self.pulses.rule != "sgd",
        }
        if missing := [setting for setting, met in needs.items() if not met]:
            raise InputError(f"pulses need {'; '.join(missing)}")
        return self

    @property
    def signed_weights(self) -> bool:
        return self.mapping != "unsigned"

    @property
    def impossible_repairs(self) -> dict[str, str]:
        reasons = {
            'only mapping = "differential" gives a cell a partner': self.mapping != "differential",
            "a weight in slices has several pairs, and no one partner": self.weight_slicing,
            "blind pulses cannot be aimed at a partner cell": self.pulses,
        }
        reason = next((reason for reason, met in reasons.items() if met), None)
        return {"compensate": reason} if reason else {}

    def effects(self) -> dict[str, Effect]:
        found = super().effects() | self.cell.effects()
        found |= {
            "weight levels": reset("cell.levels", "weight_slicing"),
            "saturation": reset("saturation"),
            "output noise": reset("output_noise"),
            "wire resistance": reset("wires"),
            "mismatch": reset("mismatch"),
            "die spread": reset("die_spread"),
            "pulsed devices": reset("pulses"),
        }
        dac = found["input converter"]
        found["input converter"] = dac._replace(off={**dac.off, "input_slicing": None})
        if self.pulses is not None:  # `update.every` is then part of the rule
            found["pulsed devices"] = reset("pulses", "update")
            del found["delayed updates"]
        # Slicing changes what each cell holds and what each conversion sees.
        reads = "output converter", "output noise", "read noise", "saturation", "mismatch"
        if self.input_slicing:
            found = needing(found, "input converter", *reads)
        if self.weight_slicing is not None:
            found = needing(found, "weight levels", *(found.keys() - {"input converter"}))
        return found

    def cells(self, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
        from hwsim.analog.crossbar import Crossbar
        from hwsim.analog.pulsed import MixedPrecision, PulsedCrossbar
        from hwsim.analog.tiki_taka import TikiTaka

        rules = {"sgd": PulsedCrossbar, "tiki-taka": TikiTaka, "mixed-precision": MixedPrecision}
        core: Core = (Crossbar if self.pulses is None else rules[self.pulses.rule])(
            self, slot, weights, bias
        )
        return core
