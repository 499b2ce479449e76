"""Measured defect maps: tables with a row for each faulty site."""

from collections.abc import Mapping
from functools import lru_cache
from math import prod
from pathlib import Path

import numpy as np

from hwsim.arrays import Bools, Ints
from hwsim.errors import InputError, unknown

AXES = {
    "cell": ("plane", "row", "column"),
    "pixel": ("plane", "row", "column"),
    "ring": ("row", "column"),
    "connection": ("row", "column"),
    "neuron": ("column",),
    "row": ("plane", "tile", "row"),
    "column": ("plane", "tile", "column"),
    "source": ("row", "tile"),
    "detector": ("plane", "tile", "column"),
    "phase_shifter": ("down", "across", "shifter"),
    "weight_bit": ("row", "column", "bit"),
    "input_bit": ("row", "bit"),
    "accumulator_bit": ("column", "bit"),
    "output_bit": ("column", "bit"),
    "dac_bit": ("row", "bit"),
    "adc_bit": ("plane", "tile", "column", "bit"),
}
"""What the axes of each site are called, in maps and in logs."""

_EMPTY = -1
_PLACES = ("copy", *dict.fromkeys(axis for axes in AXES.values() for axis in axes))


def axes_of(site: str, count: int) -> tuple[str, ...]:
    """The names of the last `count` axes of a site. One more than its own tells copies apart."""
    own = AXES.get(site, tuple(f"axis{n}" for n in range(count)))
    return ("copy", *own)[-count:]


def read_map(file: str) -> DefectMap:
    """The map in a file, which is read again only when it has changed."""
    from hwsim.data.tables import existing

    path = existing(file)
    status = path.stat()
    return _read(path.absolute(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=8)
def _read(path: Path, changed_ns: int, size: int) -> DefectMap:
    return DefectMap(path)


class DefectMap:
    """Places count from 0. The columns `layer`, `fault` and `die` are optional.

    A row may leave empty the places that its fault lacks. A sound die has the fault "none".
    """

    def __init__(self, path: Path) -> None:
        from hwsim.data.tables import read_table

        refusals = []
        for header in (["row", "column"], ["column"], ["row"], ["shifter"]):
            try:
                self._table = table = read_table(path, header)
                break
            except InputError as error:
                refusals.append(error)
        else:
            raise refusals[0]
        die = next((key for key in ("die", "chip") if key in table), None)
        dies = [name.casefold() for name in table.text(die)] if die else [""] * len(table)
        numbers = {name: number for number, name in enumerate(dict.fromkeys(dies))}
        faults = table.text("fault") if "fault" in table else [""] * len(table)
        faulty = np.array([name.lower() != "none" for name in faults])
        self._dies, self._die = len(numbers), np.array([numbers[name] for name in dies])[faulty]
        self._table = table = table.only(faulty)
        self._places = {axis: self._whole(axis) for axis in _PLACES if axis in table}
        self._text = {key: table.text(key) for key in ("layer", "fault") if key in table}
        if "fault" in self._text:
            spelt = [name.lower().replace(" ", "_") for name in self._text["fault"]]
            self._text["fault"] = np.array(spelt, object)
        self.layer_names = list(dict.fromkeys(self._text.get("layer", ())))

    def check(self, name: str, sites: Mapping[str, str]) -> None:
        """Refuse a map that names faults which the hardware lacks, or none of this one."""
        named = self._text.get("fault", np.array([name], object)).tolist()
        for fault in dict.fromkeys(named):
            if fault not in sites:
                problem = str(unknown("fault", fault, sites))
                raise self._table.error(named.index(fault), "fault", problem)
        if name not in named:
            raise InputError(f"faults.{name}.file: no row of {self._table.path} has this fault")

    def sites(
        self, name: str, arrays: set[str], site: str, shape: tuple[int, ...], chips: Ints
    ) -> tuple[Ints, Ints]:
        """The chip and the flat index of each fault. The first axis of `shape` is of copies.

        With n dies in the file, chip k has the faults of the die that is listed k mod n.
        """
        rows = np.flatnonzero(self._among("fault", {name}) & self._among("layer", arrays))
        axes, flat = ("copy", *axes_of(site, len(shape) - 1)), np.zeros(len(rows), np.int64)
        for axis, size in zip(axes, shape, strict=True):
            if axis not in self._places and size > 1 and axis != "copy" and len(rows):
                raise InputError(
                    f"{self._table.path}: to place a {site} of {max(arrays)!r}, the map needs a "
                    f"column {axis!r}, from 0 to {size - 1}"
                )
            flat = flat * size + self._place(axis, size, rows, max(arrays))
        for axis in self._places.keys() - {*axes, "row", "column"}:
            self._place(axis, 1, rows, max(arrays))
        found = np.unique(self._die[rows] * prod(shape) + flat)
        starts = np.searchsorted(found, np.arange(self._dies + 1) * prod(shape))
        own = [found[starts[die] : starts[die + 1]] for die in (chips % self._dies).tolist()]
        return np.repeat(np.arange(len(own)), [*map(len, own)]), np.concatenate(own) % prod(shape)

    def _place(self, axis: str, size: int, rows: Ints, array: str) -> Ints | int:
        if axis not in self._places:
            return 0
        places: Ints = self._places[axis][rows]
        if (empty := places == _EMPTY).any() and size > 1 and axis != "copy":
            problem = f"the cell is empty, and in {array!r} this runs from 0 to {size - 1}"
            raise self._table.error(int(rows[empty][0]), axis, problem)
        if (beyond := places >= size).any():
            problem = (
                f"{places[beyond][0]} is outside {array!r}, where it runs from 0 to {size - 1}"
            )
            raise self._table.error(int(rows[beyond][0]), axis, problem)
        return np.maximum(places, 0)

    def _among(self, column: str, names: set[str]) -> Bools:
        if column not in self._text:
            return np.ones(len(self._table), bool)
        return np.array([cell in names for cell in self._text[column]], bool)

    def _whole(self, axis: str) -> Ints:
        filled = self._table.text(axis, allow_empty=True) != ""
        table, places = self._table.only(filled), np.full(len(filled), _EMPTY)
        values = table.numbers(axis)
        if (wrong := (values < 0) | (values % 1 != 0) | (values >= 2**53)).any():
            raise table.error(int(wrong.argmax()), axis, "expected a whole number from 0 up")
        places[filled] = values
        return places
