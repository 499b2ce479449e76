"""Make a study's designs from its `[hardware.NAME]` tables."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from hwsim.data import Dataset
from hwsim.errors import InputError, at
from hwsim.network.task import Task
from hwsim.study import subject, sweeps
from hwsim.study.files import Files
from hwsim.study.keys import MOST_DESIGNS, Network, StudyFile
from hwsim.study.study import Design, Recipe
from hwsim.substrate import Hardware, hardware

_OF_THE_STUDY = {"title", "chips", "seed", "ages", "repeats", "metrics", "target"}
_RETRAIN = "retrain_epochs", "retrain_headroom"
_RETRAIN_HEADROOM = 1.25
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
    baseline: dict[str, Any]
    awareness: dict[str, Any]
    model_place: str
    """Where its model's keys were written, for messages."""

    @property
    def needs_rows(self) -> bool:
        """Whether data must be spared for it, to calibrate on or to learn from."""
        layers = (self.hardware.for_layer(name) for name in ["", *self.hardware.layers])
        learns = self.network.training != "offline" or self.retraining is not None
        return learns or any(one.needs_ranges for one in layers)

    @property
    def retraining(self) -> tuple[int, float] | None:
        epochs, headroom = self.network.retrain_epochs, self.network.retrain_headroom
        return (epochs, headroom or _RETRAIN_HEADROOM) if epochs else None


def make(keys: StudyFile, files: Files, spare: bool) -> tuple[tuple[Design, ...], dict[str, Any]]:
    """The designs, which share tasks and recipes where they can, and their keys spelt out."""
    drafts = [_draft(keys, files, *point) for point in list(_points(keys))]
    _refuse_idle_keys(keys, drafts)
    data = None if keys.data is None else subject.dataset(keys.data, files)
    spare = spare or any(draft.needs_rows for draft in drafts)
    shelf = _Shelf(keys.seed, data, files, spare)
    designs, resolved = [], {}
    for draft in drafts:
        network, awareness = draft.network, draft.awareness
        aware = network.training == "hardware-aware"
        with at(draft.model_place):
            recipe, model = shelf.recipe(network, draft.parameters)
            if aware and "aware_of" not in recipe.task.model(recipe.parameters).get_params():
                raise InputError(
                    f"training: {network.name} has no hardware-aware training. "
                    'Use "offline" or "on-chip".'
                )
            if aware:
                recipe.task.model(draft.parameters | awareness)
            if draft.retraining and not recipe.task.model(recipe.parameters).CORRECTS_ERRORS:
                raise InputError(
                    f"retrain_epochs: {network.name} does not learn from its errors, so it cannot "
                    'learn round a fault. Try training = "on-chip".'
                )
        with at("model"):
            baseline, baseline_model = shelf.recipe(network, draft.baseline)
        naming = (draft.name, draft.family, draft.point, draft.hardware)
        learning = (network.training, awareness, draft.retraining)
        designs.append(Design(*naming, recipe, baseline, *learning))
        if draft.retraining:
            model = model | dict(zip(_RETRAIN, draft.retraining, strict=True))
        with at(f"hardware.{draft.family}"):
            resolved[draft.name] = {
                "hardware": files.digested(draft.hardware.table()),
                "model": model | {"training": network.training} | (awareness if aware else {}),
            } | ({} if baseline is recipe else {"float": baseline_model})
    return tuple(designs), resolved


class _Shelf:
    """Makes each task and each recipe once."""

    def __init__(self, seed: int, data: Dataset | None, files: Files, spare: bool) -> None:
        self._seed, self._data, self._files, self._spare = seed, data, files, spare
        self._tasks: dict[str, Task] = {}
        self._recipes: dict[str, Recipe] = {}

    def recipe(self, network: Network, parameters: dict[str, Any]) -> tuple[Recipe, dict[str, Any]]:
        """The recipe, and its keys as a study's identity holds them."""
        name, data = network.name, self._data
        model = {"paradigm": name} | parameters
        if network.onnx is not None:
            with at("onnx"):
                model["onnx"] = self._files.model_digests(network.onnx)
            if data and not (self._spare or data.test or data.calibration):
                data = replace(data, calibration=data)  # unused, so every row is scored
        if name not in self._tasks:
            self._tasks[name] = subject.task(name, data, self._seed)
        identity = json.dumps(model, sort_keys=True, default=jsonable)
        if identity not in self._recipes:
            self._tasks[name].model(parameters)
            self._recipes[identity] = Recipe(name, self._tasks[name], parameters)
        return self._recipes[identity], model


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
        for key in sorted(table.keys() & _OF_THE_STUDY):
            raise InputError(
                f"{key!r} is the same for all designs: move it to the top of the file, "
                "above the first [table]"
            )
        described = hardware(files.located(table))
    place = f"{place}: model" if changes else "model"
    with at(place):
        network, parameters = subject.network(keys.model | changes, files)
    awareness = {key: parameters.pop(key) for key in list(parameters) if _AWARE.match(key)}
    baseline = parameters
    sources = {"paradigm", "onnx", "taps"} if network.paradigm is None else {"paradigm"}
    if not any(changes[key] != keys.model.get(key) for key in sources & changes.keys()):
        written = {key: keys.model[key] for key in parameters if key in keys.model}
        unchanged = parameters.keys() - (changes.keys() - sources)
        baseline = written | {key: parameters[key] for key in parameters if key in unchanged}
    return _Draft(name, family, shown, described, network, parameters, baseline, awareness, place)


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
    if any(d.network.retrain_headroom for d in drafts) and not any(d.retraining for d in drafts):
        raise InputError("model.retrain_headroom: this needs retrain_epochs")
    aware = [draft for draft in drafts if draft.network.training == "hardware-aware"]
    given, used = ({key for draft in some for key in draft.awareness} for some in (drafts, aware))
    if given - used:
        raise InputError(f'model.{min(given - used)}: this needs training = "hardware-aware"')
