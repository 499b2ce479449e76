"""Write keys.md and presets.md from the code: `python docs/generate.py`."""

import json
from pathlib import Path

from hwsim import plugins
from hwsim.analog.cells.cell import Cell
from hwsim.cost.settings import Settings
from hwsim.substrate import Hardware, presets
from hwsim.substrate.description import Description
from hwsim.substrate.faults import Fault
from hwsim.substrate.keys import keys
from hwsim.substrate.physical import Physical

NOTICE = "<!-- Written by docs/generate.py. Change the code, not this page. -->"


def shown(value):
    if isinstance(value, Description):
        value = value.table()
    if isinstance(value, float):
        value = float(f"{value:.6g}")
    return "" if value in (None, {}) else f"`{json.dumps(value, ensure_ascii=False)}`"


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in lines)


def section(title, description, *bases, prefix=""):
    """The keys of a class, less those that it takes unchanged from `bases`."""
    inherited = [key for base in bases if issubclass(description, base) for key in keys(base)]
    rows = [
        [
            f"`{prefix}{key.path}`",
            "required" if key.required else shown(key.default),
            key.text + (f" Choices: {', '.join(map(shown, key.choices))}." * bool(key.choices)),
        ]
        for key in keys(description)
        if key not in inherited
    ]
    parts = [f"## {title}", description.__doc__.partition("\n")[0]]
    parts += [table(["key", "default", "meaning"], rows)] * bool(rows)
    if faults := getattr(description, "FAULT_SITES", None):
        named = ", ".join(f"`{name}` ({site.replace('_', ' ')})" for name, site in faults.items())
        parts.append(f"Faults, with the sites that they strike: {named}.")
    return "\n\n".join(parts)


def own(group):
    entries = sorted(plugins.registered(group).items())
    return [(name, entry.load()) for name, entry in entries if entry.module.startswith("hwsim.")]


def keys_page():
    yield "# Keys"
    yield "The same keys serve `hwsim.hardware` and study files. Numbers are in SI units."
    yield section("Every kind", Hardware)
    yield section("A fault", Fault, prefix="faults.NAME.")
    yield section("Every analog and optical kind", Physical, Hardware)
    for name, kind in own("hwsim.hardware"):
        yield section(f"Kind `{name}`", kind, Hardware, Physical)
    yield section("Every cell", Cell, prefix="cell.")
    for name, cell in own("hwsim.cells"):
        yield section(f"Cell `{name}`", cell, Cell, prefix="cell.")
    yield section("Cost", Settings)


def presets_page():
    yield "# Presets"
    yield "Each is a starting point. Every constant names its source, or says that it is assumed."
    for name, file in presets().items():
        given, sources = file["keys"], file["sources"]
        rows = [[f"`{k}`", shown(given.get(k)), sources.get(k, "")] for k in given | sources]
        yield f"## `{name}`\n\n{file['title']}.\n\n{table(['key', 'value', 'source'], rows)}"


def pages():
    made = {"keys.md": keys_page(), "presets.md": presets_page()}
    return {name: "\n\n".join([NOTICE, *parts]) + "\n" for name, parts in made.items()}


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
