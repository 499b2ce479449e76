"""The folder that a run writes. It holds one study, and every file in it is whole."""

import json
import os
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout

from hwsim.data.tables import existing
from hwsim.errors import InputError, at
from hwsim.study.keys import FORMAT_VERSION, check_version
from hwsim.study.scores import Scores

RECORD = "run.json"
_PARTIAL = ".partial"
_ELSEWHERE = "Choose another folder with --out, or delete this one."


class RunError(RuntimeError):
    """A run could not go on, through no fault of its input. Its finished blocks are kept."""


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once all of it is on the disk."""
    partial = path.with_name(f".{path.name}{_PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise RunError(
            f"cannot write {path}: {error.strerror or error}. "
            "Once that is mended, the same command continues from the finished blocks."
        ) from None
    finally:
        if partial.is_file():
            partial.unlink()


def write(path: Path, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def read_record(folder: Path) -> dict[str, Any]:
    """What `run.json` says of the run in a folder."""
    file = existing(folder / RECORD)
    with at(str(file)):
        try:
            record = json.loads(file.read_bytes())
        except ValueError, RecursionError:
            record = None
        if isinstance(record, dict):
            check_version(record.get("format_version"))
            if {"format_version", "study", "versions", "status"} <= record.keys():
                return record
        raise InputError("this is damaged, or is not the record of an hwsim run")


class Folder:
    """Finished blocks, and the record of what they belong to."""

    def __init__(self, path: Path, record: Mapping[str, Any]) -> None:
        self.path, self._record = path, {"format_version": FORMAT_VERSION, **record}

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the folder, having made sure that it holds nothing but this study."""
        try:
            self._check_content()
            self.path.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.path / ".lock", timeout=0)
            lock.acquire()
        except Timeout:
            raise InputError(f"{self.path}: another run is using this folder") from None
        except OSError as error:
            raise InputError(f"{self.path}: cannot use this folder: {error.strerror}") from None
        try:
            self._take_over()
            yield
        finally:
            lock.release()

    def record(self, status: str, **more: Any) -> None:
        content = self._record | {"status": status} | more
        write(self.path / RECORD, json.dumps(content, indent=2, ensure_ascii=False) + "\n")

    def load(self, block: str) -> Scores | None:
        """A finished block. One that has been damaged since counts as not done."""
        try:
            return Scores.load(self._file(block))
        except OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile:
            return None

    def save(self, block: str, scores: Scores) -> None:
        with replacing(self._file(block)) as file:
            scores.save(file)

    def _file(self, block: str) -> Path:
        return self.path / "blocks" / f"{block}.npz"

    def _check_content(self) -> None:
        if (self.path / RECORD).exists():
            read_record(self.path)
        elif self.path.exists():
            others = sorted(f.name for f in self.path.iterdir() if not f.name.startswith("."))
            if others:
                raise InputError(
                    f"{self.path}: this folder holds other files, such as {others[0]!r}. "
                    "Choose a new or empty one with --out."
                )

    def _take_over(self) -> None:
        if (self.path / RECORD).exists():
            old = read_record(self.path)
            changed = next(differences(identity(old), identity(self._record)), None)
            if changed and (
                (self.path / "results.csv").exists() or any(self.path.glob("blocks/design*.npz"))
            ):
                raise InputError(
                    f"{self.path}: this folder holds the results of another run, "
                    f"and this one changes {changed}. {_ELSEWHERE}"
                )
            if changed and (self.path / "blocks").exists():
                shutil.rmtree(self.path / "blocks")  # that run stopped before it measured a chip
        for partial in [*self.path.glob(f".*{_PARTIAL}"), *self.path.glob(f"*/.*{_PARTIAL}")]:
            partial.unlink()
        self.record("running")


def identity(record: Mapping[str, Any]) -> dict[str, Any]:
    """Whatever a result depends on."""
    study = record["study"]
    return {
        **study,
        "the order of the designs": list(study.get("designs", ())),
        "the engine": record.get("engine"),
        "the device": record.get("device"),
        "the version of hwsim": record["versions"].get("hwsim"),
        "the version of NumPy": record["versions"].get("numpy"),
    }


def differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    """The keys at which two identities differ, with their values where those are short."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences(old.get(key), new.get(key), f"{path}.{key}" if path else key)
    elif old != new:
        values = " to ".join("nothing" if value is None else str(value) for value in (old, new))
        yield path if len(values) > 100 else f"{path} ({values})"
