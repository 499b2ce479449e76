"""The files that a study names: where they are, and what they hold."""

import hashlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from hwsim.data.tables import existing

_ANY_SIZE = 2**33  # each reader has a tighter limit of its own


class Files:
    """Finds files relative to a study, and keeps a digest of each."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._digests: dict[str, str] = {}
        self._models: dict[str, list[str]] = {}

    def path(self, name: str) -> Path:
        return Path(os.path.abspath(self.folder / os.path.expanduser(name)))

    def digest(self, name: str) -> str:
        """What stands for a file in a study's identity, so that it can move but not change."""
        if name not in self._digests:
            with existing(self.path(name), _ANY_SIZE).open("rb") as file:
                self._digests[name] = "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
        return self._digests[name]

    def model_digests(self, name: str) -> list[str]:
        """The digests of an ONNX file, and of the files beside it that hold its weights."""
        if name not in self._models:
            from hwsim.network.onnx.file import ModelFile

            model = ModelFile(self.path(name))
            constants = (part.t for node in model.graph.node for part in node.attribute)
            entries = (e for t in (*model.graph.initializer, *constants) for e in t.external_data)
            found = {(model.folder / e.value).resolve() for e in entries if e.key == "location"}
            inside = sorted(str(file) for file in found if file.is_relative_to(model.folder))
            self._models[name] = [self.digest(file) for file in (name, *inside)]
        return self._models[name]

    def located(self, keys: Any) -> Any:
        """`keys`, with every `file` among them made absolute."""
        return _each_file(keys, lambda name: str(self.path(name)))

    def digested(self, keys: Any) -> Any:
        """`keys`, with every `file` among them replaced by its digest."""
        return _each_file(keys, self.digest)


def _each_file(keys: Any, change: Callable[[str], str]) -> Any:
    if isinstance(keys, list | tuple):
        return [_each_file(item, change) for item in keys]
    if not isinstance(keys, Mapping):
        return keys
    return {
        key: change(str(value))
        if key.rpartition(".")[2] == "file" and isinstance(value, str | Path) and value != "none"
        else _each_file(value, change)
        for key, value in keys.items()
    }
