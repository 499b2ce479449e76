"""Read a study file, and find every mistake in it that can be found without running it."""

import json
import re
import sys
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from hwsim.data.arrays import is_array_file
from hwsim.data.tables import existing
from hwsim.errors import InputError, at, unknown
from hwsim.network.task import Metric, Task
from hwsim.study.designs import jsonable, make
from hwsim.study.files import Files
from hwsim.study.keys import MOST_MEASUREMENTS, StudyFile, Target, check_version
from hwsim.study.study import Study

MOST_BYTES = 2**20
MOST_DEPTH = 16

Source = Study | Mapping[str, Any] | str | PathLike[str]
_CLASS = re.compile(r'"[\w.]+:\w+"')


def load(source: Source, spare: bool = False) -> Study:
    """Load a study from its file, or from a table of its keys. A mistake raises `InputError`.

    An imported model's calibration rows are set aside only if a listed design needs them. Tools
    that go on to try other hardware ask for them with `spare`.
    """
    if isinstance(source, Study):
        return source
    if isinstance(source, Mapping):
        with at("study"):
            return _resolve(source, "study", Files(Path.cwd()), spare)
    file = existing(source, MOST_BYTES)
    with at(str(file)):
        return _resolve(_parse(file), str(file), Files(file.parent), spare)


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


def _resolve(table: Mapping[str, Any], source: str, files: Files, spare: bool) -> Study:
    check_version(table.get("format_version"))
    _check_size(table)
    keys = StudyFile.parse(table)
    folder = str(files.path("."))
    if _CLASS.search(json.dumps(table, default=str)) and folder not in sys.path:
        sys.path.append(folder)  # so that `module:Class` finds a module beside the study
    designs, spelt_out = make(keys, files, spare)
    metrics = _metrics(keys, list(dict.fromkeys(design.recipe.task for design in designs)))
    count = len(designs) * keys.repeats * len(keys.ages) * len(metrics) * keys.chips
    if count > MOST_MEASUREMENTS:
        raise InputError(
            f"designs × repeats × ages × metrics × chips is {count:,}, "
            f"and the limit is {MOST_MEASUREMENTS:,}"
        )
    title, ages_s = keys.title or Path(source).stem, tuple(sorted(keys.ages))
    resolved = keys.model_dump(
        mode="json", by_alias=True, exclude={"model", "hardware", "faults", "search"}
    ) | {
        "ages": ages_s,
        "metrics": [metric.name for metric in metrics],
        "data": keys.data and _data_identity(keys.data.table(), files),
        "designs": spelt_out,
    }
    plain = json.loads(json.dumps(resolved, default=jsonable))
    return Study(source, title, keys, ages_s, metrics, designs, plain)


def _data_identity(table: dict[str, Any], files: Files) -> Any:
    for rows in (table, table.get("test") or {}, table.get("calibration") or {}):
        if isinstance(rows.get("label"), str) and is_array_file(rows["label"]):
            rows["label"] = {"file": rows["label"]}
    return files.digested(table)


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
    if target:
        _check_target(target, offered[judged])
    return tuple(offered[name] for name in dict.fromkeys([judged, *names]))


def _check_target(target: Target, metric: Metric) -> None:
    higher = metric.higher_is_better
    if (target.max if higher else target.min) is not None:
        better, key = ("higher", "min") if higher else ("lower", "max")
        raise InputError(f"target: {better} {metric.name} is better, so write {{ {key} = ... }}")
    for key, value, hopeless in [
        ("min", target.min, (target.min or 0) > metric.most),
        ("max_loss", target.max_loss, (target.max_loss or 0) >= metric.most),
    ]:
        if value and hopeless:
            raise InputError(
                f"target.{key}: {metric.name} is at most {metric.most:g}. "
                f"For {value:g}%, write {value / 100:g}."
            )
