"""Read a study file, and find every mistake in it that can be found without running it."""

import json
import re
import sys
import tomllib
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from hwsim.data.arrays import is_array_file
from hwsim.data.tables import existing
from hwsim.errors import InputError, unknown
from hwsim.network.task import Metric, Task
from hwsim.study import subject, sweeps
from hwsim.study.files import Files
from hwsim.study.keys import MOST_DESIGNS, MOST_MEASUREMENTS, StudyFile, check_version
from hwsim.study.study import Design, Recipe, Study
from hwsim.study.subject import at
from hwsim.substrate import hardware

MOST_BYTES = 2**20
MOST_DEPTH = 16

Source = Study | Mapping[str, Any] | str | PathLike[str]
_CLASS = re.compile(r'"[\w.]+:\w+"')


def load(source: Source) -> Study:
    """Load a study from its file, or from a table of its keys. A mistake raises `InputError`."""
    if isinstance(source, Study):
        return source
    if isinstance(source, Mapping):
        with at("study"):
            return _resolve(source, "study", Files(Path.cwd()))
    file = existing(source, MOST_BYTES)
    with at(str(file)):
        return _resolve(_parse(file), str(file), Files(file.parent))


def _parse(file: Path) -> dict[str, Any]:
    try:
        text = file.read_text(encoding="utf-8-sig")
        # The parser's time and memory grow with the square of the depth of a dotted key.
        if re.search(r"(?:\.[^.,=\n]+){200}", text):
            raise RecursionError
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(error.strerror) from None
    except RecursionError:
        raise InputError(f"keys are nested past the limit of {MOST_DEPTH} levels") from None
    except ValueError as error:
        raise InputError(
            f'this is not valid TOML: {error}. Text needs straight "quotes", numbers a decimal '
            "point, paths forward slashes, and each key and table may appear only once."
        ) from None


def _check_size(value: Any, path: tuple[str, ...] = ()) -> None:
    if len(path) > MOST_DEPTH:
        raise InputError(f"{path[0]}: keys are nested past the limit of {MOST_DEPTH} levels")
    if isinstance(value, int) and abs(value) >= 2**63:
        raise InputError(f"{'.'.join(path)}: a whole number must fit in 64 bits")
    if isinstance(value, Mapping | list):
        for key, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
            _check_size(inner, (*path, *str(key).split(".")))


def _resolve(table: Mapping[str, Any], source: str, files: Files) -> Study:
    check_version(table.get("format_version"))
    _check_size(table)
    keys = StudyFile.parse(table)
    folder = str(files.path("."))
    if _CLASS.search(json.dumps(table, default=str)) and folder not in sys.path:
        sys.path.append(folder)  # so that `module:Class` finds a module beside the study
    points = list(_points(keys))
    maker = _Maker(keys, files)
    designs = tuple(maker.design(*point) for point in points)
    metrics = _metrics(keys, list(maker.tasks.values()))
    count = len(designs) * keys.repeats * len(keys.ages) * len(metrics) * keys.chips
    if count > MOST_MEASUREMENTS:
        raise InputError(
            f"designs × repeats × ages × metrics × chips is {count:,}, "
            f"and the limit is {MOST_MEASUREMENTS:,}"
        )
    if keys.data and keys.data.calibration and all(d.training == "on-chip" for d in designs):
        raise InputError("data.calibration: chips that learn take their ranges from training")
    title, ages_s = keys.title or Path(source).stem, tuple(sorted(keys.ages))
    resolved = keys.model_dump(mode="json", by_alias=True, exclude={"model", "hardware"}) | {
        "ages": ages_s,
        "metrics": [metric.name for metric in metrics],
        "data": keys.data and _data_identity(keys.data.table(), files),
        "designs": maker.resolved,
    }
    plain = json.loads(json.dumps(resolved, default=_jsonable))
    return Study(source, title, keys, ages_s, metrics, designs, plain)


def _jsonable(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _data_identity(table: dict[str, Any], files: Files) -> Any:
    for rows in (table, table.get("test") or {}, table.get("calibration") or {}):
        if isinstance(rows.get("label"), str) and is_array_file(rows["label"]):
            rows["label"] = {"file": rows["label"]}
    return files.digested(table)


def _points(keys: StudyFile) -> Iterator[tuple[str, str, sweeps.Point]]:
    """Each design's name, with its table's name and its point."""
    names: set[str] = set()
    for family, table in keys.hardware.items():
        with at(f"hardware.{family}.sweep"):
            for point in sweeps.points(table.get("sweep")):
                name = f"{family} ({sweeps.label(sweeps.shown(point))})" if point else family
                if name in names:
                    raise InputError(f"the design {name!r} is listed twice")
                if len(names) == MOST_DESIGNS:
                    raise InputError(f"a study has a limit of {MOST_DESIGNS:,} designs")
                names.add(name)
                yield name, family, point


class _Maker:
    """Makes designs, which share their tasks and recipes wherever their keys allow."""

    def __init__(self, keys: StudyFile, files: Files) -> None:
        self.keys, self.files = keys, files
        self.data = keys.data and subject.dataset(keys.data, files)
        self.tasks: dict[str, Task] = {}
        self.recipes: dict[str, Recipe] = {}
        self.resolved: dict[str, Any] = {}

    def design(self, name: str, family: str, point: sweeps.Point) -> Design:
        table = sweeps.apply(self.keys.hardware[family], point)
        table.pop("sweep", None)
        shown = sweeps.shown(point)
        place = f"hardware.{family}" + (f", at {sweeps.label(shown)} of its sweep" if point else "")
        changes: dict[str, Any] = {}
        for key in [key for key in table if key.partition(".")[0] == "model"]:
            value = table.pop(key)
            if key == "model" and not isinstance(value, Mapping):
                raise InputError(f"{place}: model: expected a table of keys, not {value!r}")
            changes |= value if key == "model" else {key.partition(".")[2]: value}
        with at(place):
            described = hardware(self.files.located(table))
            hardware_keys = self.files.digested(described.table())
        with at(f"{place}: model" if changes else "model"):
            recipe, training, model_keys = self._recipe(self.keys.model | changes)
        self.resolved[name] = {"hardware": hardware_keys, "model": model_keys}
        return Design(name, family, shown, described, recipe, training)

    def _recipe(self, keys: Mapping[str, Any]) -> tuple[Recipe, str, dict[str, Any]]:
        network, parameters = subject.network(keys, self.files)
        name = network.name
        resolved = {"paradigm": name} | parameters
        if network.onnx is not None:
            with at("onnx"):
                resolved["onnx"] = self.files.digest(network.onnx)
        if name not in self.tasks:
            self.tasks[name] = subject.task(name, self.data, self.keys.seed)
        task = self.tasks[name]
        known = task.model(parameters).get_params()
        if network.training == "hardware-aware" and "aware_of" not in known:
            raise InputError(
                f'training: {name} has no hardware-aware training. Use "offline" or "on-chip".'
            )
        if self.keys.repeats > 1 and network.paradigm is None:
            raise InputError("repeats trains again, and this model is not trained. Remove it.")
        identity = json.dumps(resolved, sort_keys=True, default=_jsonable)
        recipe = self.recipes.setdefault(identity, Recipe(name, task, parameters))
        return recipe, network.training, resolved | {"training": network.training}


def _metrics(keys: StudyFile, tasks: list[Task]) -> tuple[Metric, ...]:
    offered = {metric.name: metric for metric in tasks[0].metrics}
    for task in tasks[1:]:
        offered = {m.name: m for m in task.metrics if m.name in offered}
    if not offered:
        raise InputError("the designs' tasks have no metric in common")
    names = list(keys.metrics or list(offered)[: None if hasattr(tasks[0], "response") else 1])
    target = keys.target
    judged = (target and target.metric) or names[0]
    for place, name in [*(("metrics", name) for name in names), ("target.metric", judged)]:
        if name not in offered:
            raise InputError(f"{place}: {unknown('metric', name, offered)}")
    higher = offered[judged].higher_is_better
    if target and (target.max if higher else target.min) is not None:
        better, key = ("higher", "min") if higher else ("lower", "max")
        raise InputError(f"target: {better} {judged} is better, so write {{ {key} = ... }}")
    return tuple(offered[name] for name in dict.fromkeys([judged, *names]))
