"""List the keys of a description, with their types, defaults and documentation."""

from collections.abc import Iterator
from inspect import isclass
from typing import Any, Literal, NamedTuple, get_args, get_origin

from hwsim.substrate.description import Description, Plugin


class Key(NamedTuple):
    """One key that takes a value."""

    path: str
    choices: tuple[Any, ...]
    """The values that it names, if it is a choice."""
    default: Any
    required: bool
    text: str


def keys(description: type[Description], prefix: str = "") -> Iterator[Key]:
    """Every key of a description and of the tables in it. A plugin's table counts as one key."""
    for name, field in description.model_fields.items():
        parts = list(_parts(field.annotation))
        tables = [part for part in parts if isclass(part) and issubclass(part, Description)]
        named = get_origin(field.annotation) is dict
        if tables and not named and not issubclass(tables[0], Plugin):
            for table in tables:
                yield from keys(table, f"{prefix}{name}.")
            continue
        choices = [v for part in parts if get_origin(part) is Literal for v in get_args(part)]
        required = field.is_required()
        default = None if required else field.get_default(call_default_factory=True)
        text = " ".join((field.description or "").split())
        yield Key(prefix + name, tuple(choices), default, required, text)


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    if get_origin(annotation) is not Literal:
        for inner in get_args(annotation):
            yield from _parts(inner)
