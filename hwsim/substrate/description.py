"""Frozen, validated tables of keys, whose errors name the key at fault."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from hwsim import plugins
from hwsim.errors import InputError, unknown

UNSET = "none"
"""As a value, this takes a key back to its default. TOML has no null."""

# Where a key may have several types, pydantic puts the one that it tried in the path.
_TYPE = re.compile(
    r"int|float|str|bool|constrained-\w+|(tuple|list|dict|literal|function-\w+)\[.*\]"
)


class Description(BaseModel):
    """A table of keys. The docstring under each field is its entry in the manual."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, keys: Any) -> Any:
        for key in keys if isinstance(keys, Mapping) else ():
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return keys

    @classmethod
    def parse(cls, keys: Any) -> Self:
        """Validate `keys`. Raises `InputError`, which gives the dotted path of a bad key."""
        try:
            return cls.model_validate(keys)
        except ValidationError as error:
            raise InputError(_explain(error)) from None

    def table(self) -> dict[str, Any]:
        """The keys that were given, as plain values that `parse` takes back."""
        given = (name for name in type(self).model_fields if name in self.model_fields_set)
        return {name: _plain(getattr(self, name)) for name in given}


class Plugin(Description):
    """A description whose class is chosen by one of its keys, among a group of entry points."""

    GROUP: ClassVar[str]
    SELECTOR: ClassVar[str]

    @classmethod
    def select(cls, keys: Mapping[str, Any], default: str | None = None) -> Self:
        """Parse `keys` with the subclass that their selector names, or that it is."""
        rest = dict(keys)
        chosen = rest.pop(cls.SELECTOR, default)
        if not (isinstance(chosen, type) and issubclass(chosen, cls)):
            chosen = plugins.load(cls.GROUP, chosen, cls.SELECTOR, cls)
        parsed: Self = chosen.parse(rest)
        return parsed

    @classmethod
    def registered_name(cls) -> str:
        """The name of this class's entry point, or else `module:Class`."""
        path = f"{cls.__module__}:{cls.__qualname__}"
        for name, entry in plugins.registered(cls.GROUP).items():
            if entry.attr == cls.__name__ and path.startswith(entry.module):
                return name
        return path

    def table(self) -> dict[str, Any]:
        name = self.registered_name()
        return {self.SELECTOR: type(self) if "<locals>" in name else name, **super().table()}


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table. A key may be a dotted path.

    A table that names another `model` replaces the old one, whose keys it would not know.
    """
    merged = dict(base)
    for path, value in changes.items():
        key, nested, rest = str(path).partition(".")
        if nested and key == "layers" and rest.count(".") and rest not in _table(merged, key):
            # An imported layer's name may hold dots itself, so prefer one that exists.
            name = next((n for n in _table(merged, key) if rest.startswith(f"{n}.")), None)
            name = name or rest.partition(".")[0]
            value = {name: {rest[len(name) + 1 :]: value}}
        elif nested:
            value = {rest: value}
        value = _plain(value)
        if key == "layers" and isinstance(value, Mapping):
            merged[key] = _merge_layers(_table(merged, key), value)
        elif isinstance(value, Mapping):
            old = _table(merged, key)
            same_model = value.get("model", old.get("model")) == old.get(
                "model", value.get("model")
            )
            merged[key] = merge(old if same_model else {}, value)
        elif value is None or (isinstance(value, str) and value == UNSET):
            merged.pop(key, None)
        else:
            merged[key] = value
    return merged


def _merge_layers(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    # A layer's keys are changes that are yet to be applied, so they keep their `none`s.
    layers = dict(old)
    for name, changes in new.items():
        is_table = isinstance(changes, Mapping)
        layers[name] = {**dotted(_table(old, name)), **dotted(changes)} if is_table else changes
    return layers


def dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """A table of tables as one table of dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            # `model` goes first, because a change of model empties its table.
            inner = sorted(dotted(value).items(), key=lambda item: item[0] != "model")
            flat.update({f"{key}.{path}": leaf for path, leaf in inner})
        else:
            flat[key] = UNSET if value is None else value
    return flat


def _table(keys: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    value = keys.get(key)
    return value if isinstance(value, Mapping) else {}


def _plain(value: Any) -> Any:
    if isinstance(value, Description):
        return value.table()
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items()}
    return list(value) if isinstance(value, tuple) else value


def _explain(error: ValidationError) -> str:
    found = [
        (".".join(str(part) for part in one["loc"] if not _TYPE.fullmatch(str(part))), one)
        for one in error.errors(include_url=False)
    ]
    # Of the types that a key may have, the one that nearly fits says the most.
    near = (
        (path, one)
        for path, one in found
        if f"{path}.".startswith(f"{found[0][0]}.") and not one["type"].endswith("_type")
    )
    path, problem = next(near, found[0])
    if problem["type"] == "value_error":
        message = str(problem["ctx"]["error"])
    elif problem["type"] == "missing":
        message = "this is required"
    elif problem["type"] in ("model_type", "dict_type"):
        message = f"expected a table of keys, not {problem['input']!r}"
    elif problem["type"] in ("tuple_type", "list_type"):
        message = f"expected a list in [brackets], not {problem['input']!r}"
    elif problem["type"] == "too_long":
        message = f"this may have at most {problem['ctx']['max_length']:,} items"
    else:
        message = f"{problem['msg'][0].lower()}{problem['msg'][1:]}, not {problem['input']!r}"
    return f"{path}: {message}" if path else message
