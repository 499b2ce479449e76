"""The file that a network is saved in: NumPy's `.npz`, with one entry of JSON. Nothing is pickled.

The entry `manifest` holds `{"format": "hwsim network", "version": 1, "content": ...}`. In the
content, a table with the key `$` stands for what JSON lacks: an array in another entry, a tuple,
a mapping, a range, a generator's state, a hardware description or a `storable` dataclass.
"""

import json
import os
from dataclasses import fields, is_dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np

from hwsim.errors import InputError, unknown
from hwsim.substrate import Hardware, hardware, thresholds

FORMAT, VERSION = "hwsim network", 1
MOST_BYTES = 8 << 30
"""The most that a file may hold once it is decompressed."""

_CLASSES: dict[str, type] = {}


def storable[T: type](cls: T) -> T:
    """Let a dataclass be saved. Its name and its fields' names become part of the file format."""
    if _CLASSES.setdefault(cls.__name__, cls).__module__ != cls.__module__:
        raise TypeError(f"two storable classes are named {cls.__name__}")
    return cls


for _threshold in thresholds.THRESHOLDS.values():
    storable(type(_threshold))


def write(path: str | os.PathLike[str], kind: str, content: Any) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    arrays: dict[str, Any] = {}
    manifest = {"format": FORMAT, "version": VERSION, "kind": kind}
    text = json.dumps(manifest | {"content": _encode(content, arrays)})
    target = Path(path)
    try:
        with TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, "network.npz")
            np.savez_compressed(draft, manifest=np.frombuffer(text.encode(), np.uint8), **arrays)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None


def read(path: str | os.PathLike[str], find: Any) -> tuple[Any, Any]:
    """`find(kind)`, which may import storable classes, and then the content."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file) as entries:
            assert entries.zip is not None
            if sum(entry.file_size for entry in entries.zip.infolist()) > MOST_BYTES:
                raise InputError(f"it holds more than the limit of {MOST_BYTES >> 30} GiB")
            manifest = json.loads(entries["manifest"].tobytes())
            if manifest["format"] != FORMAT:
                raise ValueError(f"its format is {manifest['format']!r}")
            if manifest["version"] > VERSION:
                raise InputError(
                    f"it has format version {manifest['version']}, and this hwsim reads up to "
                    f"{VERSION}: upgrade hwsim"
                )
            return find(manifest["kind"]), _decode(manifest["content"], entries)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except _DAMAGE as error:
        raise InputError(f"{path} is not a saved network, or is damaged: {error}") from None


_DAMAGE = (
    BadZipFile,
    EOFError,
    LookupError,
    MemoryError,
    RecursionError,
    TypeError,
    ValueError,
    ZlibError,
)


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return {"$": "objects", "value": _encode(value.tolist(), arrays)}
        arrays[name := f"array{len(arrays)}"] = value
        return {"$": "array", "value": name}
    inner: Any
    if is_dataclass(value) and _CLASSES.get(type(value).__name__) is type(value):
        given = {field.name: getattr(value, field.name) for field in fields(value) if field.init}
        tag, inner = "class", [type(value).__name__, given]
    elif type(value) is tuple:
        tag, inner = "tuple", list(value)
    elif isinstance(value, dict):
        tag, inner = "mapping", [list(item) for item in value.items()]
    elif isinstance(value, range):
        tag, inner = "range", [value.start, value.stop, value.step]
    elif isinstance(value, np.random.Generator):
        tag, inner = "generator", dict(value.bit_generator.state)
    elif isinstance(value, Hardware):
        tag, inner = "hardware", value.table()
    elif isinstance(value, os.PathLike):
        return os.fspath(value)
    else:
        raise InputError(f"cannot save {value!r}: a saved network holds data, and no code")
    return {"$": tag, "value": _encode(inner, arrays)}


def _decode(value: Any, entries: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item, entries) for item in value]
    if not isinstance(value, dict):
        return value
    inner = _decode(value["value"], entries)
    match value["$"]:
        case "array":
            return entries[inner]
        case "objects":
            return np.array(inner, object)
        case "class":
            if inner[0] not in _CLASSES:
                raise unknown("part of a network", inner[0], _CLASSES)
            return _CLASSES[inner[0]](**inner[1])
        case "tuple":
            return tuple(inner)
        case "mapping":
            return dict(inner)
        case "range":
            return range(*inner)
        case "generator":
            generator = np.random.default_rng(0)
            generator.bit_generator.state = inner
            return generator
        case "hardware":
            return hardware(inner)
    raise ValueError(f"it holds a {value['$']!r}")
