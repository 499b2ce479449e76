"""The keys of fixed-point hardware."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.fixed.formats import Format
from hwsim.substrate import Core, Hardware, Slot
from hwsim.substrate.description import Description
from hwsim.substrate.quantities import Whole


def _spelt_out(text: Any) -> str:
    return str(Format.parse(text))


FormatText = Annotated[str, BeforeValidator(_spelt_out)]
Bits = Annotated[Whole, Field(ge=2, le=32)]

IDEAL_BITS = 24
_SCALED = ("bits", "input_bits", "weight_bits", "accumulator_bits", "output_bits")
_EXACT = ("input", "weight", "accumulator", "output", "product", "bias", "error")


class Update(Description):
    """How a learning step reaches the weights."""

    guard_bits: Annotated[Whole, Field(ge=0, le=32)] | None = None
    """Bits below a weight's lowest, which gather small steps and take no part in products.
    The default is 16 with `bits`, and 0 with exact formats."""
    rounding: Literal["nearest", "truncate", "stochastic"] | None = None
    """How a step is rounded into the weight and its guard bits. By default, as the weight is."""


class Fixed(Hardware):
    """Integer multiply-accumulate units. Give either `bits` or exact formats."""

    bits: Bits | None = None
    """The width of inputs, weights and outputs, each scaled to its range in each layer.
    With neither this nor exact formats, it is 24."""
    input_bits: Bits | None = None
    """The width of scaled inputs, if it is not `bits`."""
    weight_bits: Bits | None = None
    """The width of scaled weights, if it is not `bits`."""
    output_bits: Bits | None = None
    """The width of calibrated outputs, if it is not `bits`."""
    accumulator_bits: Annotated[Whole, Field(ge=2, le=128)] | None = None
    """The width of an accumulator that adds whole products of scaled codes, and saturates at
    each term. By default it is too wide to overflow."""

    input: FormatText | None = None
    """The exact format of inputs, such as `"ap_fixed<8,3,AP_RND,AP_SAT>"`. Nothing is scaled."""
    weight: FormatText | None = None
    """The exact format of weights."""
    accumulator: FormatText | None = None
    """The format that the sum is cast to after each term. By default the sum is exact."""
    output: FormatText | None = None
    """The format that the final sum is cast to. By default, the accumulator's."""
    product: FormatText | None = None
    """A format that each product is cast to before it is added."""
    bias: FormatText | None = None
    """The format that the bias is stored in. By default the accumulator's, or else the weights'."""
    error: FormatText | None = None
    """The format of signals that travel backward. By default they use `input` and `output`."""

    update: Update = Field(default_factory=Update)
    """How a learning step reaches the weights."""

    FAULT_SITES: ClassVar[Mapping[str, str]] = {
        "stuck_low": "weight_bit",
        "stuck_high": "weight_bit",
    }

    @model_validator(mode="after")
    def _check_formats(self) -> Self:
        scaled, exact = (
            [key for key in keys if getattr(self, key) is not None] for keys in (_SCALED, _EXACT)
        )
        if scaled and exact:
            raise InputError(
                f"{exact[0]}: an exact format cannot go with {scaled[0]}, which scales its values. "
                f'Start from kind = "fixed", or set {scaled[0]} to "none"'
            )
        if exact and (missing := [key for key in ("input", "weight") if key not in exact]):
            raise InputError(f"{missing[0]}: this is required with exact formats")
        return self

    @property
    def exact(self) -> bool:
        """Whether the formats are given exactly, and nothing is scaled."""
        return self.input is not None

    @property
    def needs_ranges(self) -> bool:
        return not self.exact

    def width(self, of: Literal["input", "weight", "output"]) -> int:
        """The bits of one input, weight or calibrated output."""
        if self.exact:
            return Format.parse(getattr(self, of) or self.accumulator or self.input or "").width
        return getattr(self, f"{of}_bits") or self.bits or IDEAL_BITS

    def core(self, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
        from hwsim.fixed.exact import ExactCore
        from hwsim.fixed.scaled import ScaledCore

        return (ExactCore if self.exact else ScaledCore)(self, slot, weights, bias)
