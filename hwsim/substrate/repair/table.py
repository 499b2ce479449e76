"""The keys of the `repair` table."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hwsim.errors import InputError
from hwsim.substrate.description import Description
from hwsim.substrate.quantities import Number, Whole

Spares = Annotated[Whole, Field(ge=0, le=4096)]


class Test(Description):
    """How a chip's faults are found, once, when it is made."""

    knowledge: Literal["measured", "perfect"] = "measured"
    """Write patterns and read them back through the chip's own noise and converters, at a cost; or
    know, for nothing, exactly what each fault does to each weight."""
    reads: Annotated[Whole, Field(ge=1, le=1000)] | None = None
    """How many reads of each row are averaged for each pattern: 4 by default."""
    threshold: Annotated[Number, Field(ge=0)] | None = None
    """A smaller error, as a share of the full-scale weight, is taken for noise. By default it is
    five standard deviations of what the same test reads on a sound chip."""

    @model_validator(mode="after")
    def _check_reads(self) -> Self:
        if self.knowledge == "perfect" and self.reads is not None:
            raise InputError("reads: perfect knowledge needs none")
        return self


class Repair(Description):
    """What is built round each array to bear its faults. Repairs can be combined."""

    spare_rows: Spares = 0
    """Rows that take over from the most damaged ones."""
    spare_columns: Spares = 0
    """Columns, each with its neuron, that take over from the most damaged ones."""
    permute: Literal["rows", "columns", "both"] | None = None
    """Reorder these lines, chip by chip, so that faulty cells get the weights that suit them."""
    compensate: bool = Field(False, strict=True)
    """Where one cell of a differential pair is stuck, aim its partner to make up for it."""
    test: Test = Test()
    """How spares, `permute` and `compensate` learn the faults."""
    triple: Literal["arrays", "weight-bits"] | None = None
    """Three whole arrays, and the median of their sums; or three copies of each stored bit, and
    their majority."""
    secded: bool = Field(False, strict=True)
    """Store each weight with check bits that correct one wrong bit and detect two."""
    uncorrectable: Literal["keep", "zero"] = "keep"
    """With `secded`: what becomes of a weight whose error is detected and cannot be corrected."""
    clip: Annotated[Number, Field(gt=0)] | None = None
    """Limit each sum to this many times the largest that calibration saw."""
    clip_to: Literal["limit", "zero"] = "limit"
    """With `clip`: what a sum beyond the limit becomes. One that is not a number becomes 0."""

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        refused = {
            "test: only spares, permute and compensate use one": self.test != Test()
            and not (self.tested or {"spare_rows", "spare_columns"} & self.model_fields_set),
            "uncorrectable needs secded": self.uncorrectable != "keep" and not self.secded,
            "clip_to needs clip": self.clip_to != "limit" and self.clip is None,
            'secded and triple = "weight-bits" are two codes for one word: choose one': self.secded
            and self.triple == "weight-bits",
        }
        if reason := next((reason for reason, met in refused.items() if met), None):
            raise InputError(reason)
        return self

    @property
    def moves_rows(self) -> bool:
        return bool(self.spare_rows) or self.permute in ("rows", "both")

    @property
    def moves_columns(self) -> bool:
        return bool(self.spare_columns) or self.permute in ("columns", "both")

    @property
    def tested(self) -> bool:
        """Whether any of the repairs must know where the faults are."""
        return self.moves_rows or self.moves_columns or self.compensate

    def check(self, sites: Mapping[str, str], impossible: Mapping[str, str]) -> None:
        """Refuse what hardware with these fault `sites` cannot have, or says that it cannot."""
        if "weight_bit" not in sites.values():
            reason = "this hardware does not store its weights as words of bits"
            if self.secded:
                raise InputError(f"repair.secded: {reason}")
            if self.triple == "weight-bits":
                raise InputError(f'repair.triple: {reason}, so use "arrays"')
        for key, reason in impossible.items():
            if getattr(self, key):
                raise InputError(f"repair.{key}: {reason}")
