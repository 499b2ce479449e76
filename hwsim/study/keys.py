"""The keys of a study file."""

import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictFloat, StrictInt, field_validator, model_validator

from hwsim.cost import Settings
from hwsim.errors import InputError, unknown
from hwsim.substrate.description import Description
from hwsim.substrate.quantities import Number, Seconds, Whole

FORMAT_VERSION = 1
"""Of study files, and of the folders that runs write."""

MOST_CHIPS = 1_000_000
MOST_AGES = 200
MOST_REPEATS = 1000
MOST_DESIGNS = 2000
MOST_MEASUREMENTS = 50_000_000
LONGEST_NAME = 200
USUAL_PRESETS = ("float32", "int8", "pcm", "free-space")


def check_version(version: object) -> None:
    """Refuse a format that a later hwsim wrote. Its other keys may mean something else."""
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"format_version is {version}, but this hwsim reads only up to {FORMAT_VERSION}. "
            "Upgrade hwsim."
        )


def _one_line(text: str) -> str:
    if not text.strip() or len(text) > LONGEST_NAME:
        raise InputError(f"a name or title must have 1 to {LONGEST_NAME} characters")
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise InputError(f"{text!r} must be one line, without control characters")
    return text


Name = Annotated[str, AfterValidator(_one_line)]


class Target(Description):
    """What a chip must achieve to pass. A bare number is short for `{min = ...}`."""

    metric: str | None = None
    """The metric that is judged. By default, the first of `metrics`."""
    min: Number | None = None
    """The least that passes, where higher is better."""
    max: Number | None = None
    """The most that passes, where lower is better."""
    max_loss: Annotated[Number, Field(ge=0)] | None = None
    """How much worse than `[model]` in float32 a chip may be, in the metric's own units."""
    required_yield: Annotated[Number, Field(gt=0, lt=1)] | None = Field(None, alias="yield")
    """The share of chips that must pass, such as 0.95. It is met, failed or undecided."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, keys: Any) -> Any:
        if not isinstance(keys, Mapping):
            return {"min": keys}
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in keys:
            if key not in known:
                raise unknown("key", key, known)
        return keys

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if [self.min, self.max, self.max_loss].count(None) != 2:
            raise InputError("give exactly one of min, max and max_loss")
        return self


class Rows(Description):
    """A further file of data. A bare string is short for `{file = ...}`."""

    file: str
    """A CSV, `.npy` or `.npz` file, with the same features as the main one."""
    label: str | Whole | None = None
    """Where its labels are, if not as in the main file."""

    @model_validator(mode="before")
    @classmethod
    def _a_string_is_a_file(cls, keys: Any) -> Any:
        return {"file": keys} if isinstance(keys, str) else keys


class Data(Description):
    """`[data]`: what to learn from and to score on. Without it, the standard task's own."""

    name: str | None = None
    """A bundled data set: `digits`, `laser` or `sunspots`."""
    file: str | None = None
    """A CSV table, an `.npz` with `X` and `y`, or an `.npy` array, relative to the study."""
    label: str | Whole | None = None
    """The column of labels or targets. For arrays: a column's number, the name of an array in
    the `.npz`, or another `.npy` file."""
    features: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """The columns of a table to use, in this order. By default, all but the label."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of the tables. By default their numbers show which it is."""
    test: Rows | None = None
    """Rows to score on. Without them, the data are split by the seed."""
    calibration: Rows | None = None
    """Rows to set the converters' ranges from. They need no labels."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.name is None) == (self.file is None):
            raise InputError("give either name, for a bundled data set, or file")
        if self.name is not None and self.features is not None:
            raise InputError("features picks columns of a file, not of a bundled data set")
        has_files = self.test or self.calibration or self.file
        if not has_files and (self.label is not None or self.decimal):
            raise InputError("label and decimal describe files, and none is named")
        return self


class Network(Description):
    """`[model]`: the network. Any further key is one of the paradigm's parameters."""

    paradigm: str | None = None
    """A name from `hwsim list`, or `module:Class`."""
    onnx: str | None = None
    """A trained model to import, in place of a paradigm."""
    taps: str | list[Any] | Whole | None = None
    """The taps of a plain FIR filter, in place of a paradigm: a CSV or `.npy` file, or a list."""
    training: Literal["offline", "hardware-aware", "on-chip"] = "offline"
    """In float; in float, with the design's errors in the forward pass; or on each chip."""
    retrain_epochs: Annotated[Whole, Field(ge=0, le=10_000)] = 0
    """Passes over the training data that each chip makes once it is programmed, so that it learns
    round its own faults."""
    retrain_headroom: Annotated[Number, Field(ge=1)] | None = None
    """With `retrain_epochs`: the weight at full scale, over the largest one. By default 1.25."""

    @property
    def name(self) -> str:
        """The paradigm that runs it."""
        return self.paradigm or ("fir-filter" if self.onnx is None else "imported")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.paradigm is None and [self.onnx, self.taps].count(None) != 1:
            raise InputError("give one of paradigm, onnx and taps")
        if self.retrain_epochs and (self.name == "fir-filter" or self.training == "on-chip"):
            raise InputError("retrain_epochs: this is for a network trained in float")
        if self.name == "fir-filter" and self.training != "offline":
            raise InputError(
                f"training: a plain filter's taps are given, not trained {self.training}"
            )
        return self


class Campaigns(Description):
    """`[faults]`: what `hwsim faults` tries. Each design takes those of the faults that it has.

    A design's own table for a fault gives its `layers`, its `bits` and, in a sweep, its `when`
    and `cluster`. With neither `sweep` nor `inject`, both are the faults that a design names, or
    else `flipped` where weights are bits and `stuck_high` where they are not.
    """

    sweep: tuple[str, ...] | None = None
    """The faults whose rates are swept, one fault at a time."""
    rates: Annotated[
        tuple[Annotated[Number, Field(ge=0, le=1)], ...], Field(min_length=1, max_length=200)
    ] = (1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1)
    """The rates to try, per site. A rate of 0 is always tried too."""
    inject: tuple[str, ...] | None = None
    """The faults that are tried singly, at one site after another."""
    margin: Annotated[Number, Field(ge=0, le=0.5)] = 0.01
    """Sites are sampled until the share of critical ones is known within this, at 95% confidence.
    With 0, or if there are few, every site is tried."""
    tolerance: Annotated[Number, Field(ge=0)] = 0.001
    """An answer that is a number counts as unchanged within this share of the answers' root mean
    square. Classes and other choices must stay exactly as they were."""
    chip: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    """The chip that single faults are injected into."""

    @field_validator("sweep", "inject", "rates", mode="before")
    @classmethod
    def _one_value_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int | float) else value


class Search(Description):
    """`[search]`: how `hwsim search` looks for the cheapest design that meets the target."""

    minimise: Literal["energy", "latency", "area"] = "energy"
    """The cost of one inference that is to be least."""
    validation: Rows | None = None
    """Labelled rows to search on, where `data.test` is named too. By default some are set aside."""
    per_layer: dict[
        str,
        Annotated[tuple[StrictInt | StrictFloat | str, ...], Field(min_length=2, max_length=64)],
    ] = Field(default_factory=dict)
    """Hardware keys to choose layer by layer, each with its values from coarsest to finest."""
    monotonic: bool = Field(True, strict=True)
    """Skip a design if one that differs only by more bits, levels or light is hopeless."""
    ties: Annotated[Whole, Field(ge=0, le=MOST_DESIGNS)] = 2
    """How many more of the winner's own sweep to try, of those that are tied with it in cost."""
    budget_chips: Annotated[Whole, Field(ge=0, le=MOST_CHIPS)] = 16
    """The chips of the error budgets that say what limits a design. With 0 there are none."""

    @field_validator("per_layer", mode="before")
    @classmethod
    def _a_table_is_dotted_keys(cls, table: Any) -> Any:
        while isinstance(table, Mapping) and any(isinstance(v, Mapping) for v in table.values()):
            flat: dict[str, Any] = {}
            for key, own in table.items():
                nested = isinstance(own, Mapping)
                flat |= {f"{key}.{k}": v for k, v in own.items()} if nested else {key: own}
            table = flat
        return table

    @field_validator("per_layer")
    @classmethod
    def _numbers_rise(cls, table: dict[str, Any]) -> Any:
        for key, values in table.items():
            if key.partition(".")[0] in ("layers", "model", "kind", "preset"):
                raise InputError(f"{key}: give a key of one layer's hardware, such as weight_bits")
            if not any(isinstance(value, str) for value in values):
                table[key] = tuple(sorted(set(values)))
        return table


class StudyFile(Description):
    """A study: one network, on one or more designs of hardware."""

    format_version: Annotated[Whole, Field(ge=1)] = FORMAT_VERSION
    """The version of this file's format."""
    title: Name | None = None
    """Heads the report. By default, the file's name."""
    chips: Annotated[Whole, Field(ge=1, le=MOST_CHIPS)] = 100
    """How many chips to make of each design."""
    seed: Annotated[Whole, Field(ge=0, lt=2**31)] = 0
    """Seeds the chips, the split of the data and the training."""
    ages: Annotated[
        tuple[Annotated[Seconds, Field(ge=0)], ...], Field(min_length=1, max_length=MOST_AGES)
    ] = (0.0,)
    """The times since programming at which the chips are measured."""
    repeats: Annotated[Whole, Field(ge=1, le=MOST_REPEATS)] = 1
    """How many times to train, each from another seed. The chips and the split stay the same."""
    metrics: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """What to measure. By default, the task's first metric, or all those of a plain filter."""
    target: Target | None = None
    """What a chip must achieve. Without it, there is no yield."""
    model: dict[str, Any]
    """The network."""
    data: Data | None = None
    """The data."""
    cost: Settings | None = None
    """How energy, latency and area are worked out, alike for every design."""
    faults: Campaigns | None = None
    """The campaigns of `hwsim faults`. The faults of a design itself go in its hardware."""
    search: Search | None = None
    """The settings of `hwsim search`."""
    hardware: dict[Name, dict[str, Any]] = Field(
        default_factory=lambda: {name: {"preset": name} for name in USUAL_PRESETS}, min_length=1
    )
    """The designs by name. Each holds hardware keys, and may hold `model` keys and a `sweep`.
    By default, the presets `float32`, `int8`, `pcm` and `free-space`."""

    @field_validator("ages", "metrics", mode="before")
    @classmethod
    def _one_value_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int | float) else value

    @field_validator("ages", "metrics")
    @classmethod
    def _are_distinct(cls, values: Any) -> Any:
        if values and len(set(values)) < len(values):
            raise InputError("the same value is listed twice")
        return values
