"""The keys of a fault."""

import math
from collections.abc import Callable, Mapping
from os import PathLike, fspath
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from hwsim.errors import InputError, unknown
from hwsim.substrate.checks import whole
from hwsim.substrate.description import Description
from hwsim.substrate.faults.draws import failed_by
from hwsim.substrate.faults.maps import read_map
from hwsim.substrate.quantities import Number, Seconds, Whole

ANY_KIND = {"dead_neuron": "neuron", "saturated_neuron": "neuron", "cut_connection": "connection"}
"""The faults that every kind of hardware has, with their sites."""

FIELDS = ("sign", "exponent", "mantissa")
WRITTEN = ("cell", "weight_bit", "pixel", "ring", "phase_shifter", "connection")
"""The sites that writing wears."""
SIGNAL_BITS = ("input_bit", "accumulator_bit", "output_bit", "dac_bit", "adc_bit")
"""The sites in the registers and converters round a sum."""


def bit_faults(**sites: str) -> dict[str, str]:
    """The three faults of a bit, for each prefix and its site. The weights' have no prefix."""
    return {
        f"{prefix}_{fault}".removeprefix("weight_"): site
        for prefix, site in sites.items()
        for fault in ("stuck_low", "stuck_high", "flipped")
    }


DATAPATH = bit_faults(
    weight="weight_bit", input="input_bit", accumulator="accumulator_bit", output="output_bit"
)
"""The faults of hardware that computes with words."""


def layer_of(array: str) -> str:
    """The layer that an array belongs to. One with several names them `layer#0`, `layer#1`."""
    return array.partition("#")[0]


def rival_of(name: str) -> str:
    """The fault that sticks the same sites the other way, or "" if there is none."""
    stem, _, way = name.rpartition("_")
    return {"low": f"{stem}_high", "high": f"{stem}_low"}.get(way, "")


def _bit(bit: Any) -> int | str:
    if isinstance(bit, str) and bit not in FIELDS:
        raise unknown("field", bit, FIELDS)
    return bit if isinstance(bit, str) else whole(bit, "a bit")


Bit = Annotated[int | str, BeforeValidator(_bit)]


class Fault(Description):
    """One kind of fault. Give one of `rate`, `count` and `file`."""

    rate: Annotated[Number, Field(ge=0, le=1)] | None = None
    """The probability that a site is struck."""
    count: Annotated[Whole, Field(ge=0)] | None = None
    """Exactly how many sites are struck, in each array of each chip."""
    file: str | None = None
    """A measured defect map: a CSV table with a row for each faulty site."""
    layers: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """Strike only these layers."""
    bits: Annotated[tuple[Bit, ...], Field(min_length=1)] | None = None
    """Where the sites are bits, strike only these: positions, of which 0 is the lowest, `"sign"`
    for the highest, or a float's `"exponent"` or `"mantissa"`."""
    when: Literal["manufacture", "age", "wear", "read"] = "manufacture"
    """Faults are there from manufacture, or arrive with age or with writes; all these are for
    good. With `"read"` they are drawn afresh for each vector that is read, and leave no trace."""
    by_age: Annotated[Seconds, Field(gt=0)] | None = None
    """With `when = "age"`: the age by which `rate` is reached. A `count` or `file` arrives then."""
    by_writes: Annotated[Whole, Field(ge=1)] | None = None
    """With `when = "wear"`: the same, as the number of times that a site has been written."""
    weibull: Annotated[Number, Field(gt=0, le=100)] | None = None
    """The shape of the Weibull law by which a `rate` arrives. The default, 1, is a steady hazard;
    above 1 is wear-out, and below 1 early failure."""
    cluster: Annotated[Number, Field(gt=0, le=100)] | None = None
    """Gather faults in patches of about this radius, in sites. Each site keeps its `rate`."""
    symmetric: bool = Field(False, strict=True)
    """For `cut_connection` in a square array: cut i to j and j to i together."""

    @model_validator(mode="before")
    @classmethod
    def _a_number_is_a_rate(cls, keys: Any) -> Any:
        return keys if isinstance(keys, Mapping | Fault) else {"rate": keys}

    @field_validator("layers", "bits", mode="before")
    @classmethod
    def _one_value_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int) else value

    @field_validator("file", mode="before")
    @classmethod
    def _a_path_is_text(cls, value: Any) -> Any:
        return fspath(value) if isinstance(value, PathLike) else value

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if [self.rate, self.count, self.file].count(None) != 2:
            raise InputError('give exactly one of rate, count and file; "none" takes one away')
        for key, when in (("by_age", "age"), ("by_writes", "wear")):
            if (getattr(self, key) is None) == (self.when == when):
                raise InputError(f'{key} and when = "{when}" go together')
        gradual, passing = self.arrives and self.rate is not None, self.when == "read"
        refused = {
            "weibull needs a rate that arrives with age or wear": self.weibull and not gradual,
            "a rate that arrives with age or wear must be below 1": gradual and self.rate == 1,
            "a file says where its faults are, so it takes no cluster": self.file and self.cluster,
            'when = "read" takes a rate or a count, without cluster or symmetric': passing
            and (self.file or self.cluster or self.symmetric),
            "symmetric needs a rate": self.symmetric and self.rate is None,
        }
        if reason := next((reason for reason, met in refused.items() if met), None):
            raise InputError(reason)
        if self.file is not None:
            read_map(self.file)
        return self

    @property
    def arrives(self) -> bool:
        """Whether it comes with age or wear."""
        return self.when in ("age", "wear")

    def covers(self, array: str) -> bool:
        """Whether `layers` lets it into this array."""
        return self.layers is None or not {array, layer_of(array)}.isdisjoint(self.layers)

    def strikes(self, array: str) -> bool:
        """Whether it can strike anything in this array."""
        return bool(self.rate or self.count or self.file) and self.covers(array)

    def share_by(self, age_s: float, rival: Fault | None = None) -> float:
        """The share of sites that a `rate` has struck at this age, or in one read. NaN for wear.

        `rival` sticks the same sites the other way.
        """
        if not self.rate or not self.arrives:
            return self.rate or 0.0
        if self.by_age is None:
            return math.nan
        return float(self.arrived(age_s / self.by_age, rival))

    def arrived(self, exposure: Any, rival: Fault | None) -> Any:
        """The share that has failed, where `rate` is reached at an `exposure` of 1."""
        assert self.rate is not None
        share = failed_by(self.rate, exposure, self.weibull or 1.0)
        other = (rival.rate or 0.0) if rival is not None and rival.when != "read" else 0.0
        # In the end every site sticks, and those of the other way must stay as they are.
        return np.minimum(share, self.rate / (self.rate + other))

    def named_layers(self) -> list[str]:
        """Every layer that it or its map names."""
        return [*(self.layers or ()), *(read_map(self.file).layer_names if self.file else ())]

    def positions(self, name: str, width: int, mantissa: int | None) -> list[int]:
        """The bits that it strikes in a word of this `width`."""
        fields = {"sign": [width - 1]}
        if mantissa is not None:
            fields |= {"exponent": [*range(mantissa, width - 1)], "mantissa": [*range(mantissa)]}
        given = self.bits or range(width)
        found = {one for bit in given for one in (fields[bit] if isinstance(bit, str) else [bit])}
        if max(found) >= width:
            raise InputError(f"faults.{name}.bits: this word has only bits 0 to {width - 1}")
        return sorted(found)


def check_faults(
    faults: Mapping[str, Fault], sites: Mapping[str, str], mantissa: Callable[[str], int | None]
) -> None:
    """Refuse faults that a kind of hardware with these `sites` cannot have."""
    for name, fault in faults.items():
        if name not in sites:
            raise InputError(f"faults: {unknown('fault', name, sites)}")
        site = sites[name]
        refused = {
            f"bits: this fault strikes a {site}, not a bit": fault.bits
            and not site.endswith("bit"),
            "bits: only a float has an exponent and a mantissa": mantissa(site) is None
            and {"exponent", "mantissa"} & set(fault.bits or ()),
            f"when: a {site} is never written, so it does not wear": fault.when == "wear"
            and site not in WRITTEN,
            "when: no read could tell a cell that is stuck at its present value for that read "
            "alone": fault.when == "read" and name == "stuck_present",
            "symmetric: this is for cut_connection": fault.symmetric and site != "connection",
        }
        if reason := next((reason for reason, met in refused.items() if met), None):
            raise InputError(f"faults.{name}.{reason}")
        if fault.file is not None:
            read_map(fault.file).check(name, sites)
        other = faults.get(name.removesuffix("low") + "high")
        if other and (fault.rate or 0) + (other.rate or 0) > 1:
            both = f"{name} and {name.removesuffix('low')}high"
            raise InputError(f"faults: the rates of {both} add up to more than 1")
