"""Make hardware descriptions from presets and keys."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from hwsim import plugins
from hwsim.errors import InputError, unknown
from hwsim.substrate.description import merge
from hwsim.substrate.kind import Hardware


@cache
def presets() -> dict[str, dict[str, Any]]:
    """Each preset's file, by name: its `title`, its hardware `keys` and their `sources`."""
    found = sorted(files("hwsim.presets").iterdir(), key=lambda entry: entry.name)
    return {
        entry.name.removesuffix(".toml"): tomllib.loads(entry.read_text(encoding="utf-8"))
        for entry in found
        if entry.name.endswith(".toml")
    }


def hardware(preset: str | Hardware | Mapping[str, Any] | None = None, **keys: Any) -> Hardware:
    """Describe hardware: a preset with `keys` merged in, or a bare `kind`, which is ideal.

    `preset` may also be a description, or a table of keys. Tables merge key by key, a key may be
    a dotted path, and `None` or `"none"` takes a key back to its default.

    >>> hardware("pcm", adc={"bits": 6}).adc.bits
    6
    >>> hardware(kind="analog", output_noise=0.02).output_noise
    0.02
    """
    if isinstance(preset, Hardware) and not keys:
        return preset
    if isinstance(preset, Mapping):
        rest = dict(preset)
        preset = hardware(rest.pop("preset", None), **rest)
    if preset is None:
        if "kind" not in keys:
            raise InputError(f"name a preset ({', '.join(presets())}) or a kind")
        base: Mapping[str, Any] = {}
    elif isinstance(preset, Hardware):
        base = preset.table()
    elif isinstance(preset, str) and preset in presets():
        base = presets()[preset]["keys"]
    elif isinstance(preset, str) and preset in plugins.registered(Hardware.GROUP):
        raise InputError(f"{preset!r} is a kind, not a preset: write kind={preset!r}")
    else:
        raise unknown("preset", preset, presets())
    if base and keys.get("kind", base["kind"]) != base["kind"]:
        raise InputError(f"kind: the preset is of kind {base['kind']!r}, not {keys['kind']!r}")
    return Hardware.select(merge(base, keys))
