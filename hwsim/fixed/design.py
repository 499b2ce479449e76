"""The keys of fixed-point hardware."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.fixed.formats import Format
from hwsim.substrate import Core, Hardware, Slot
from hwsim.substrate.description import Description
from hwsim.substrate.effects import Effect, reset
from hwsim.substrate.faults import DATAPATH
from hwsim.substrate.quantities import Number, Whole


def _spelt_out(text: Any) -> str:
    return str(Format.parse(text))


FormatText = Annotated[str, BeforeValidator(_spelt_out)]
Bits = Annotated[Whole, Field(ge=2, le=32)]

_WIDTHS = ("bits", "input_bits", "weight_bits", "accumulator_bits", "output_bits")
_SCALED = (
    *_WIDTHS,
    "scales",
    "unsigned_inputs",
    "input_percentile",
    "input_headroom",
    "output_headroom",
)
_EXACT = ("input", "weight", "accumulator", "output", "product", "bias", "error")

# Words that err about as little as float32, with room for values past the calibration data's.
_WIDE_BITS, _WIDE_HEADROOM = 24, 16.0
_WIDE_FORMAT = _spelt_out("ap_fixed<40,16,AP_RND,AP_SAT>")


class Update(Description):
    """How a learning step reaches the weights."""

    guard_bits: Annotated[Whole, Field(ge=0, le=32)] | None = None
    """Bits below a weight's lowest, which gather small steps and take no part in products.
    The default is 16 with `bits`, and 0 with exact formats."""
    rounding: Literal["nearest", "truncate", "stochastic"] | None = None
    """How a step is rounded into the weight and its guard bits. By default, as the weight is."""


class Activation(Description):
    """The unit that computes threshold functions."""

    unit: Literal["table", "piecewise-linear"] | None = None
    """A lookup table, or straight lines between entries. By default the function is exact.
    `linear`, `relu`, `ramp` and `step` need only comparators, and use neither."""
    entries: Annotated[Whole, Field(ge=2, le=1 << 20)] | None = None
    """The entries of a table, 1,024 by default, or the number of straight lines, 16 by default."""
    range: Annotated[Number, Field(gt=0)] | None = None
    """The unit covers inputs from minus this to plus this, 8 by default."""
    index: Literal["nearest", "floor", "toward-zero"] | None = None
    """Which entry of a table an input reads. The default is the nearest."""
    format: FormatText | None = None
    """The format of entries and results. By default the exact `output` format, and with `bits`
    none: the next array rounds them."""

    @model_validator(mode="after")
    def _check_unit(self) -> Self:
        for key in ("entries", "range", "index"):
            if self.unit is None and getattr(self, key) is not None:
                raise InputError(f'{key} needs a unit: "table" or "piecewise-linear"')
        if self.index is not None and self.unit != "table":
            raise InputError("index: only a table has one")
        return self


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
    scales: Literal["real", "power-of-two"] | None = None
    """Whether scales are any number, as by default, or only move the binary point."""
    unsigned_inputs: bool | None = None
    """Spend no bit of an input on its sign. Negative inputs are clipped to 0, and counted."""
    input_percentile: Annotated[Number, Field(gt=0, le=100)] | None = None
    """The percentile of the calibration data's |x| that is full scale. By default, the largest."""
    input_headroom: Annotated[Number, Field(ge=1, le=1024)] | None = None
    """A calibrated input's full scale, as a multiple of what the calibration data ask for."""
    output_headroom: Annotated[Number, Field(ge=1, le=1024)] | None = None
    """The same for outputs. Each doubling costs a bit, and clips less of what comes later."""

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
    activation: Activation = Field(default_factory=Activation)
    """The unit that computes threshold functions."""

    STRUCTURAL: ClassVar[tuple[str, ...]] = (
        *Hardware.STRUCTURAL,
        "bits",
        "scales",
    )
    COSTED_AS: ClassVar[str] = "logic"
    FAULT_SITES: ClassVar[Mapping[str, str]] = DATAPATH
    COLUMNS_APART: ClassVar[bool] = True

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
    def scales_weights(self) -> bool:
        return not self.exact

    def effects(self) -> dict[str, Effect]:
        inputs: dict[str, Any]
        weights: dict[str, Any]
        outputs: dict[str, Any]
        if self.exact:
            inputs = {"input": _WIDE_FORMAT, "error": None}
            weights = {"weight": _WIDE_FORMAT, "bias": None, "update": None}
            outputs, sums = {"output": None}, reset("accumulator", "product")
        else:
            inputs = {"input_bits": _WIDE_BITS, "input_headroom": _WIDE_HEADROOM}
            inputs |= {"unsigned_inputs": None, "input_percentile": None}
            weights = {"weight_bits": _WIDE_BITS, "update": None}
            outputs = {"output_bits": _WIDE_BITS, "output_headroom": _WIDE_HEADROOM}
            sums = reset("accumulator_bits")
        operands = "input word length", "weight word length"
        # An accumulator's bits count products of codes, whether or not it is given a width.
        return {
            operands[0]: Effect(inputs, words=("input_bit", "accumulator_bit")),
            operands[1]: Effect(weights, words=("weight_bit", "accumulator_bit")),
            "accumulator": Effect(
                sums.off, (), () if self.exact else operands, ("accumulator_bit", "output_bit")
            ),
            "output word length": Effect(outputs, words=("output_bit",)),
            "activation unit": reset("activation"),
        } | super().effects()

    def core(self, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
        from hwsim.fixed.exact import ExactCore
        from hwsim.fixed.scaled import ScaledCore

        return (ExactCore if self.exact else ScaledCore)(self, slot, weights, bias)
