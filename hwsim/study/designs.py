"""Make a study's designs from its `[hardware.NAME]` tables."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from hwsim.errors import InputError
from hwsim.network.task import Task
from hwsim.study import subject, sweeps
from hwsim.study.files import Files
from hwsim.study.keys import MOST_DESIGNS, Network, StudyFile
from hwsim.study.study import Design, Recipe
from hwsim.study.subject import at
from hwsim.substrate import Hardware, hardware

_AWARE = re.compile("aware_(?!of$)")


def jsonable(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


@dataclass(frozen=True)
class _Draft:
    """A design whose keys are checked, before any data are loaded."""

    name: str
    family: str
    point: dict[str, Any]
    hardware: Hardware
    network: Network
    parameters: dict[str, Any]
    awareness: dict[str, Any]
    model_place: str
    """Where its model's keys were written, for messages."""

    @property
    def needs_rows(self) -> bool:
        """Whether data must be spared for it, to calibrate on or to learn from."""
        layers = (self.hardware.for_layer(name) for name in ["", *self.hardware.layers])
        return self.network.training != "offline" or any(one.needs_ranges for one in layers)


def make(keys: StudyFile, files: Files, spare: bool) -> tuple[tuple[Design, ...], dict[str, Any]]:
    """The designs, which share tasks and recipes where they can, and their keys spelt out."""
    drafts = [_draft(keys, files, *point) for point in list(_points(keys))]
    _refuse_idle_keys(keys, drafts)
    data = None if keys.data is None else subject.dataset(keys.data, files)
    spare = spare or any(draft.needs_rows for draft in drafts)
    tasks: dict[str, Task] = {}
    recipes: dict[str, Recipe] = {}
    designs, resolved = [], {}
    for draft in drafts:
        network, parameters, awareness = draft.network, draft.parameters, draft.awareness
        model = {"paradigm": network.name} | parameters
        aware = network.training == "hardware-aware"
        with at(draft.model_place):
            if network.onnx is not None:
                with at("onnx"):
                    model["onnx"] = files.model_digests(network.onnx)
            if network.name not in tasks:
                rows = data
                if data and network.onnx and not (spare or data.test or data.calibration):
                    rows = replace(data, calibration=data)  # unused, so every row is scored
                tasks[network.name] = subject.task(network.name, rows, keys.seed)
            task = tasks[network.name]
            known = task.model(parameters).get_params()
            if aware and "aware_of" not in known:
                raise InputError(
                    f"training: {network.name} has no hardware-aware training. "
                    'Use "offline" or "on-chip".'
                )
            if aware:
                task.model(parameters | awareness)
        identity = json.dumps(model, sort_keys=True, default=jsonable)
        recipe = recipes.setdefault(identity, Recipe(network.name, task, parameters))
        naming = (draft.name, draft.family, draft.point)
        designs.append(Design(*naming, draft.hardware, recipe, network.training, awareness))
        with at(f"hardware.{draft.family}"):
            resolved[draft.name] = {
                "hardware": files.digested(draft.hardware.table()),
                "model": model | {"training": network.training} | (awareness if aware else {}),
            }
    return tuple(designs), resolved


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


def _draft(keys: StudyFile, files: Files, name: str, family: str, point: sweeps.Point) -> _Draft:
    table, shown = sweeps.apply(keys.hardware[family], point), sweeps.shown(point)
    table.pop("sweep", None)
    place = f"hardware.{family}" + (f", at {sweeps.label(shown)} of its sweep" if point else "")
    changes: dict[str, Any] = {}
    with at(place):
        for key in [key for key in table if key.partition(".")[0] == "model"]:
            value = table.pop(key)
            if key == "model" and not isinstance(value, Mapping):
                raise InputError(f"model: expected a table of keys, not {value!r}")
            changes |= value if key == "model" else {key.partition(".")[2]: value}
        described = hardware(files.located(table))
    place = f"{place}: model" if changes else "model"
    with at(place):
        network, parameters = subject.network(keys.model | changes, files)
    awareness = {key: parameters.pop(key) for key in list(parameters) if _AWARE.match(key)}
    return _Draft(name, family, shown, described, network, parameters, awareness, place)


def _refuse_idle_keys(keys: StudyFile, drafts: list[_Draft]) -> None:
    """A setting that no design would use is a mistake."""
    trainings = {draft.network.training for draft in drafts}
    if keys.data and keys.data.calibration and trainings == {"on-chip"}:
        raise InputError("data.calibration: chips that learn take their ranges from training")
    if (
        keys.repeats > 1
        and trainings == {"offline"}
        and not any(d.network.paradigm for d in drafts)
    ):
        raise InputError("repeats: this model is not trained, so every repeat would be the same")
    aware = [draft for draft in drafts if draft.network.training == "hardware-aware"]
    given, used = ({key for draft in some for key in draft.awareness} for some in (drafts, aware))
    if given - used:
        raise InputError(f'model.{min(given - used)}: this needs training = "hardware-aware"')
