"""What a tile read is given and what it returns. `read.py` defines what it does.

Shapes use C for chips or 1, R for rows, N for columns and K for the row blocks (tiles down the
rows). Inside a tile, one full-scale weight times one full-scale input reads as 1.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from hwsim.arrays import Count, Floats
from hwsim.engines.bits import Masks
from hwsim.engines.matrix import Resident

Passes = Literal["one", "signs", "bits"]

# The lanes of the noise stream. A repeated read adds LANES for each attempt.
OUTPUT_LANE, INPUT_LANE, PLUS_LANE, MINUS_LANE, LANES = range(5)


@dataclass(frozen=True, eq=False)
class Light:
    """Detection of light. `k` is the count of photoelectrons that a reading of 1 stands for."""

    exposure: Floats | None
    """(C, K): a fixed k for each row block."""
    share: Floats | None
    """(C, R): without `exposure`, each vector has `k = 1 / (|drive| @ share)` in each block, or
    `1 / (drive² @ share)` under homodyne detection. The drive is the one before any passes."""
    homodyne: bool = False
    """Read a field, with Gaussian noise of variance `1 / (4 k)`. Otherwise count two rails of
    mean `k * drive @ (power ± matrix) / 2`, each with Poisson noise, and subtract them."""
    dark_electrons: float = 0.0
    """The standard deviation of the receiver's own noise. It adds `(dark_electrons / k)²` to the
    variance, or `dark_electrons² / k` under homodyne detection."""


@dataclass(frozen=True, eq=False)
class Tiles:
    """The tiles of one array as they read now, in one direction. All floats share one type."""

    matrix: Floats
    """(C, R, N): the effective weights."""
    block: int
    """Rows per tile. Each row block has its own input scale, noise and conversions."""
    width: int
    """Columns per tile."""
    gain: Floats
    """(C, K, N): multiplies each converted reading."""
    offset: Floats | None = None
    """(C, K, N): times the sum of the block's drive, subtracted after the gain."""
    bias: Floats | None = None
    """(C, N): added to the result, in the caller's units."""

    input_range: Floats | None = None
    """(C,): the input at full scale. Without it, the peak of each vector in each block, so
    that a block with no input adds nothing, not even noise."""
    dac_clips: bool = False
    """Whether the drive is clipped to ±1."""
    dac_levels: int | None = None
    """Steps from 0 to full scale. Rounding is to the nearest, ties to even."""
    passes: Passes = "one"
    """`signs` reads the positive and the negative inputs apart. `bits` reads each bit of the
    DAC's two's complement code, lowest first. A pass with no drive is skipped, but for the first
    of `signs`."""
    saturation: float | None = None
    """The drive of each pass becomes `s * tanh(drive / s)`."""
    input_noise: float = 0.0
    """Then each is multiplied by `1 + input_noise * n`."""

    zero: Floats | None = None
    """(C, K, N): what a column reads with no drive."""
    output_noise: float = 0.0
    """A standard deviation."""
    variance: Floats | None = None
    """(C, R, N): adds `drive² @ variance` to the variance of the output noise."""
    power: Floats | None = None
    """(C, R, N): the light on both rails together. Intensity detection needs it."""
    light: Light | None = None

    adc_range: Floats | None = None
    """(C, K, N): readings are clipped to ± this. Without it and `adc_follows`, there is no ADC."""
    adc_follows: bool = False
    """Each tile's range is the peak of the vector that it is converting."""
    adc_levels: int | None = None
    retries: int = 0
    """How often a tile that clips a reading may halve its inputs and read again."""

    dac_faults: Masks | None = None
    """(C, 1, R): the faulty bits of each row's code."""
    adc_faults: Masks | None = None
    """(C, K, N): those of each reading's code."""

    resident: Resident = field(default_factory=Resident, init=False, repr=False)
    """Whatever the engines have made of these tiles."""

    @cached_property
    def blocks(self) -> int:
        rows: int = self.matrix.shape[1]
        return -(-rows // self.block)

    @cached_property
    def faulty(self) -> bool:
        """Whether a converter has faulty bits, which only the NumPy read applies."""
        return self.dac_faults is not None or self.adc_faults is not None

    @cached_property
    def pass_count(self) -> int:
        if self.passes == "bits":
            return (self.dac_levels or 0).bit_length() + 1
        return 2 if self.passes == "signs" else 1

    @cached_property
    def noisy(self) -> bool:
        """Whether a read draws noise, and so differs from chip to chip and from call to call."""
        drawn = self.variance is not None or self.light is not None
        return drawn or self.output_noise > 0 or self.input_noise > 0

    def column(self, index: int) -> Tiles:
        """The same tiles with only one column sensed."""
        names: tuple[str, ...]
        names = ("matrix", "gain", "offset", "bias", "zero", "variance", "power", "adc_range")
        names += ("adc_faults",)
        held = {name: value for name in names if (value := getattr(self, name)) is not None}
        cut: dict[str, Any] = {name: value[..., index : index + 1] for name, value in held.items()}
        return replace(self, width=1, **cut)


class Reading(NamedTuple):
    """The result of a tile read, with what happened on each chip."""

    values: Floats
    """(C, vectors, N). A vector with a non-finite input reads as non-finite throughout."""
    clipped_inputs: Count
    """Inputs beyond full scale by more than `CLIP_MARGIN`, counted once whatever the passes."""
    clipped_outputs: Count
    """Readings beyond the ADC's range by more than `CLIP_MARGIN`, on their last attempt."""
    drives: Count
    """Rows driven: the rows of a tile, for each pass and attempt that it made."""
    conversions: Count
    """Columns sensed, counted in the same way."""


CLIP_MARGIN = 1 + 1e-5
"""A value at full scale is not clipped, whichever way its rounding fell."""
