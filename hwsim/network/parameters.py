"""Types for the parameters of a paradigm. They are checked when it is fitted."""

from dataclasses import fields
from functools import cache
from numbers import Integral
from typing import Annotated, Any, get_type_hints

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, create_model

from hwsim.errors import InputError
from hwsim.substrate.description import Description
from hwsim.substrate.quantities import Number


def _integer(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputError(f"expected a whole number, not {value!r}")
    return int(value)


def _flag(value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"expected true or false, not {value!r}")
    return bool(value)


Real = Number
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
Size = Annotated[int, BeforeValidator(_integer), Field(ge=1, le=100_000_000)]
"""A count of units or of steps."""
Sizes = Annotated[tuple[Size, ...], Field(max_length=1000)] | Size
"""A count for each layer, or for the only one."""
Natural = Annotated[int, BeforeValidator(_integer), Field(ge=0)]
"""A whole number of at least 0."""
Flag = Annotated[bool, BeforeValidator(_flag)]


class _Parameters(Description):
    model_config = ConfigDict(arbitrary_types_allowed=True, protected_namespaces=())


@cache
def _schema(paradigm: Any) -> type[Description]:
    types = get_type_hints(paradigm, include_extras=True)
    declared: dict[str, Any] = {field.name: (types[field.name], ...) for field in fields(paradigm)}
    schema: type[Description] = create_model(paradigm.__name__, __base__=_Parameters, **declared)
    return schema


def check(model: Any) -> None:
    """Raise `InputError` for a field of this dataclass that is not what its type says."""
    paradigm: Any = type(model)
    _schema(paradigm).parse({field.name: getattr(model, field.name) for field in fields(model)})
