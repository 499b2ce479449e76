"""Load what a study is about: its data, and the task that scores its network."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hwsim import data as datasets
from hwsim import plugins
from hwsim.data import Dataset
from hwsim.data.arrays import is_array_file
from hwsim.data.users import read_taps
from hwsim.errors import InputError, at
from hwsim.network.task import Task
from hwsim.study.files import Files
from hwsim.study.keys import Data, Network, Rows

SET_BY_THE_STUDY = {
    "hardware": "write a [hardware.NAME] table",
    "chips": "move it to the top of the file",
    "seed": "move it to the top of the file, or use random_state",
    "engine": "use --engine",
    "aware_of": 'write training = "hardware-aware"',
}


def dataset(keys: Data, files: Files, test_key: str = "data.test") -> Dataset:
    """The data that `[data]` names, with its test and calibration rows."""

    def label_of(label: str | int | None) -> Any:
        return files.path(label) if isinstance(label, str) and is_array_file(label) else label

    def further(rows: Rows, labelled: bool) -> Dataset:
        # A table's columns are matched by name, since their order may differ from file to file.
        names = None if is_array_file(rows.file) else main.features
        label = keys.label if rows.label is None else rows.label
        if rows.label is None and isinstance(label, str):
            if is_array_file(label) and labelled:
                raise InputError('name its labels too: { file = "X.npy", label = "y.npy" }')
            other_format = keys.file and is_array_file(keys.file) != is_array_file(rows.file)
            if other_format or (not labelled and (names or is_array_file(rows.file))):
                label = None
        found = datasets.read(files.path(rows.file), label_of(label), names, keys.decimal)
        _check_alike(main, found, labelled)
        return found

    with at("data"):
        if keys.file is None:
            main = datasets.load(str(keys.name))
        else:
            path = files.path(keys.file)
            main = datasets.read(path, label_of(keys.label), keys.features, keys.decimal)
    with at(test_key):
        test = further(keys.test, labelled=main.y is not None) if keys.test else None
    with at("data.calibration"):
        calibration = further(keys.calibration, labelled=False) if keys.calibration else None
    return replace(main, test=test, calibration=calibration)


def _check_alike(main: Dataset, other: Dataset, labelled: bool) -> None:
    shapes = [one.shape or one.X.shape[1:] for one in (other, main)]
    if other.X.shape[1] != main.X.shape[1] or (other.shape and main.shape and len(set(shapes)) > 1):
        raise InputError(f"{other.name}: its rows have the shape {shapes[0]}, not {shapes[1]}")
    if labelled and other.y is None:
        raise InputError(f"{other.name}: it has no labels. Say where they are with label.")
    if labelled and len({np.asarray(one.y).dtype.kind == "U" for one in (main, other)}) > 1:
        raise InputError(f"of {main.name} and {other.name}, one has text labels and one numbers")


def network(keys: Mapping[str, Any], files: Files) -> tuple[Network, dict[str, Any]]:
    """The keys of `[model]` that the study reads, and the paradigm's parameters."""
    own = {key: value for key, value in keys.items() if key in Network.model_fields}
    how = {"training", "retrain_epochs", "retrain_headroom"}
    parameters = {key: value for key, value in keys.items() if key not in {"paradigm", *how}}
    for key in sorted(parameters.keys() & SET_BY_THE_STUDY):
        raise InputError(f"{key} is not set here: {SET_BY_THE_STUDY[key]}")
    if not own.keys() - how:
        given = f" The keys here are {', '.join(keys)}." if keys else ""
        raise InputError(f"give one of paradigm, onnx and taps.{given}")
    found = Network.parse(own)
    if found.onnx is not None:
        parameters["onnx"] = str(files.path(found.onnx))
    if isinstance(found.taps, str):
        with at("taps"):
            parameters["taps"] = read_taps(files.path(found.taps)).tolist()
    return found, parameters


def task(name: str, data: Dataset | None, seed: int) -> Task:
    from hwsim.network.model import Model

    found: Task = plugins.load("hwsim.paradigms", name, "paradigm", Model).task(data, seed)
    return found
