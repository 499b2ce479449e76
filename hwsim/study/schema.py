"""The JSON Schema of study files, for editors to complete and check them with.

It is made from the same fields that validate a study. It accepts every valid file, and leaves
what it cannot see, such as whether a key suits a preset, to `hwsim check`.
"""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, get_args, get_origin

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema

from hwsim import plugins
from hwsim.study.keys import Network, StudyFile
from hwsim.substrate import Hardware, presets
from hwsim.substrate.description import UNSET, Description, Plugin

Schema = dict[str, Any]
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


def schema() -> Schema:
    model: Schema = _table([Network]) | {"additionalProperties": True}
    model["properties"]["paradigm"]["examples"] = sorted(plugins.registered("hwsim.paradigms"))
    design = _table([Hardware], changes=True)
    design["properties"] |= {
        "preset": {"description": "A starting point, from `hwsim list`.", "enum": list(presets())},
        "model": {"$ref": "#/definitions/model"},
        "sweep": {
            "description": "Lists of values by key, which make a grid; or a list of points.",
            "anyOf": [{"type": "object"}, {"type": "array", "items": {"type": "object"}}],
        },
    }
    study = _table([StudyFile])
    study["properties"]["model"] = {"$ref": "#/definitions/model"}
    # In TOML, a dotted key without quotes is a table.
    ladders = study["properties"]["search"]["anyOf"][0]["properties"]["per_layer"]
    ladders["additionalProperties"] = {
        "anyOf": [ladders["additionalProperties"], {"type": "object"}]
    }
    study["properties"]["hardware"] = {
        "description": StudyFile.model_fields["hardware"].description,
        "type": "object",
        "minProperties": 1,
        "additionalProperties": design,
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "hwsim study",
        **study,
        "required": ["model"],
        "definitions": {"model": model},
    }


class _Leaf(GenerateJsonSchema):
    def function_before_schema(self, schema: Any) -> Any:
        inner = self.generate_inner(schema["schema"])
        reader = schema["function"]["function"].__qualname__
        if reader in ("_number", "_whole"):
            return inner
        # Any other validator takes spellings that the field's type does not show.
        return {"anyOf": [inner, {"type": "string"} if "in_units" in reader else {}]}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Any:
        return {}


def _table(classes: Iterable[type[Description]], changes: bool = False) -> Schema:
    """The keys of all these classes. As `changes` to a preset, they may be dotted or "none"."""
    options: dict[str, list[Schema]] = {}
    texts: dict[str, str] = {}
    for base in classes:
        members = [base]
        if issubclass(base, Plugin):
            found = plugins.registered(base.GROUP)
            members = [found[name].load() for name in sorted(found)]
            options[base.SELECTOR] = [{"enum": sorted(found)}, {"type": "string", "pattern": ":"}]
        for name, field in (item for member in members for item in member.model_fields.items()):
            key, value = field.alias or name, _value(field, changes)
            texts.setdefault(key, " ".join((field.description or "").split()))
            if value not in options.setdefault(key, [{"const": UNSET}] * changes):
                options[key].append(value)
    properties = {
        key: {"description": texts.get(key, "")} | (one[0] if len(one) == 1 else {"anyOf": one})
        for key, one in options.items()
    }
    dotted: Schema = {"patternProperties": {r"\.": {}}} if changes else {}
    return {"type": "object", "properties": properties, "additionalProperties": False, **dotted}


def _value(field: FieldInfo, changes: bool) -> Schema:
    if tables := list(_descriptions(field.annotation)):
        # Many tables have a short form, such as a bare number for a fault's rate.
        one = {"anyOf": [_table(tables, changes), {"not": {"type": "object"}}]}
        by_name = get_origin(field.annotation) is dict
        return {"type": "object", "additionalProperties": one} if by_name else one
    kind: Any = Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation
    found: Schema = _standard(TypeAdapter(kind).json_schema(schema_generator=_Leaf))
    if "items" in found or "items" in found.get("anyOf", [{}])[0]:
        return {"anyOf": [found, {"type": ["string", "number"]}]}  # one value for a list of one
    return found


def _descriptions(annotation: Any) -> Iterator[type[Description]]:
    plain = get_origin(annotation) is None and isinstance(annotation, type)
    if plain and issubclass(annotation, Description):
        yield annotation
    for argument in get_args(annotation):
        yield from _descriptions(argument)


def _standard(part: Any) -> Any:
    """pydantic leaves the bounds that follow a validator under its own names."""
    if isinstance(part, dict):
        return {_BOUNDS.get(key, key): _standard(value) for key, value in part.items()}
    return [_standard(item) for item in part] if isinstance(part, list) else part
