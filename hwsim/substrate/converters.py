"""The keys of the converters on each side of a tile."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from hwsim.errors import InputError
from hwsim.substrate.checks import scalar
from hwsim.substrate.description import Description
from hwsim.substrate.quantities import Whole

PER_VECTOR = "vector"


def _range(value: Any) -> float | str | None:
    if value is None or (isinstance(value, str) and value == PER_VECTOR):
        return value
    if not isinstance(value, str):
        if scalar(value, "a range") > 0:
            return float(value)
    elif (match := re.fullmatch(r"\s*(\d+\.?\d*)\s*%\s*", value)) and 0 < float(match[1]) <= 100:
        return f"{match[1]}%"
    raise InputError(
        f'expected a positive number, a percentile such as "99.9%", or "vector", not {value!r}'
    )


Range = Annotated[float | str | None, BeforeValidator(_range)]


class Converter(Description):
    """What both converters share."""

    bits: Annotated[Whole, Field(ge=2, le=24)] | None = None
    """The word length, sign included: `2^bits - 1` levels, of which one is exactly zero."""
    range: Range = None

    @property
    def levels(self) -> int | None:
        """The steps from zero to full scale."""
        return None if self.bits is None else int(2 ** (self.bits - 1)) - 1

    @property
    def percentile(self) -> float | None:
        named = isinstance(self.range, str) and self.range != PER_VECTOR
        return float(str(self.range)[:-1]) if named else None

    @property
    def present(self) -> bool:
        return self.bits is not None or self.range is not None


class DAC(Converter):
    """The input converter."""

    range: Range = None
    """The input at full scale: a number in the caller's units, a percentile of the calibration
    data such as `"99.9%"`, or `"vector"` for each vector's own peak (noise management). By default
    it is the peak of the calibration data, and each vector's own until the array is calibrated."""


class ADC(Converter):
    """The output converter."""

    range: Range = None
    """The reading at full scale: a number, where 1 is one full-scale weight times one full-scale
    input; a percentile of the calibration data's noise-free readings; or `"vector"` for the peak
    of each reading. By default it is the peak of the calibration data plus three standard
    deviations of noise, and the tile's worst case until the array is calibrated."""
    retries: Annotated[Whole, Field(ge=0, le=16)] = 0
    """Bound management: how often a tile that clips may halve its inputs and read again."""

    @model_validator(mode="after")
    def _retries_need_a_fixed_range(self) -> Self:
        if self.retries and (not self.present or self.range == PER_VECTOR):
            raise InputError("retries needs an ADC that can clip: give bits, or a fixed range")
        return self
