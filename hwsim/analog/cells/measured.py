"""The user's own device: each cell replays the trajectory of one that was measured."""

from collections.abc import Mapping
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import BeforeValidator
from scipy.special import ndtr

from hwsim.analog.cells.cell import Cell, Evidence, Highest, Lowest, Spread, like
from hwsim.analog.cells.measurements import Measurements, load
from hwsim.analog.selection import Selection
from hwsim.arrays import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _absolute(file: Any) -> Any:
    return fspath(Path(file).absolute()) if isinstance(file, str | PathLike) else file


class _Picks(NamedTuple):
    """For each cell: the pools around its target, how far it is between them, and what it drew."""

    below: Ints
    above: Ints
    share: Floats
    pool: Ints
    trajectory: Ints


class Measured(Cell):
    """A write picks a measured trajectory, and the cell keeps that device's error at every age.

    Between two measured targets, the mean error is interpolated, and the distance from the mean
    is that of a trajectory from either, the nearer more often. Beyond the data, the error is that
    of the nearest target and time. With a `die` column, each chip is one die.
    """

    file: Annotated[str, BeforeValidator(_absolute)]
    """A CSV file with the columns `target (uS)`, `time (s)` and `conductance (uS)`, in any stated
    units, and optionally `device`, `die` and `read`."""
    g_max: Highest = 25e-6
    """The highest conductance. By default, the highest target in the file."""
    g_min: Lowest = 0.0
    """The lowest conductance. By default, the lowest target in the file."""
    read_noise: Spread = 0.0
    """The standard deviation, at each read, of any cell, as a share of `g_max`. By default it is
    that of the file's repeated reads at each conductance, if it has any."""

    TUNING: ClassVar[Mapping[str, tuple[str, ...]]] = {"program": ("file",)}
    OBSERVED: ClassVar[str | None] = None
    NOISY: ClassVar[bool] = True

    @cached_property
    def data(self) -> Measurements:
        return load(self.file)

    def fill_defaults(self) -> None:
        data = self.data
        found = {"g_min": data.targets.min(), "g_max": data.targets.max()}
        if data.read_noise is not None:
            highest = self.g_max if "g_max" in self.model_fields_set else found["g_max"]
            found["read_noise"] = data.read_noise[1].max() ** 0.5 / (highest or 1)
        for key in found.keys() - self.model_fields_set:
            self.__dict__[key] = float(found[key])

    @property
    def evidence(self) -> Evidence:
        data = self.data
        edges = data.starts[np.searchsorted(data.pool_dies, np.arange(data.dies + 1))]
        on_every_die = data.targets[edges[:-1]].max(), data.targets[edges[1:] - 1].min()
        return Evidence((float(data.ages_s[0]), data.oldest_s), on_every_die)

    def program(self, target: Floats, dice: Selection) -> Floats:
        return target + like(self._error(self._pick(target, dice), 0), target)

    def drift(
        self, written: Floats, target: Floats, age_s: Floats | float, dice: Selection
    ) -> Floats:
        picks, position = self._pick(target, dice), self.data.along_time(age_s)
        before, after = np.floor(position).astype(int), np.ceil(position).astype(int)
        share = position - before
        error = (1 - share) * self._error(picks, before) + share * self._error(picks, after)
        return written + like(error - self._error(picks, 0), written)

    def observe(
        self, held: Floats, written: Floats, age_s: Floats | float, dice: Selection
    ) -> Floats:
        return held.clip(0, np.inf)

    def read_variance(self, conductance: Floats) -> Floats:
        if self.data.read_noise is None or "read_noise" in self.model_fields_set:
            return super().read_variance(conductance)
        return like(np.interp(conductance, *self.data.read_noise), conductance)

    def expected_error(self, target: Floats) -> Floats:
        data = self.data
        squares = np.add.reduceat(data.errors[:, 0] ** 2, data.starts[:-1]) / np.diff(data.starts)
        order = np.argsort(data.pool_targets)
        return like(np.interp(target, data.pool_targets[order], np.sqrt(squares[order])), target)

    def plot(self, path: str | PathLike[str] | None = None) -> Figure:
        """Draw the model over the data, and save it if a `path` is given."""
        from hwsim.analog.plots import model_over_data

        figure = model_over_data(self)
        if path is not None:
            figure.savefig(path)
        return figure

    def _error(self, picks: _Picks, age: Ints | int) -> Floats:
        """The mean error at the cell's own target, and its trajectory's distance from the mean."""
        trends, (below, above, share, pool, trajectory) = self.data.trends, picks
        mean = (1 - share) * trends[below, age] + share * trends[above, age]
        error: Floats = mean + self.data.errors[trajectory, age] - trends[pool, age]
        return error

    def _pick(self, target: Floats, dice: Selection) -> _Picks:
        data = self.data
        die = np.minimum(ndtr(dice.die("measured die").astype(float)) * data.dies, data.dies - 1)
        die = die.astype(int)
        first, beyond = (np.searchsorted(data.pool_dies, die, side) for side in ("left", "right"))
        own = np.clip(
            np.nan_to_num(target), data.pool_targets[first], data.pool_targets[beyond - 1]
        )
        # The dies' pools lie end to end on one axis.
        stride = 2 * data.pool_targets.max()
        axis = data.pool_targets + stride * data.pool_dies
        position = np.interp(own + stride * die, axis, np.arange(len(axis)))
        below = np.clip(position.astype(int), first, beyond - 1)
        above, share = np.minimum(below + 1, beyond - 1), position - below
        pool = np.where(dice.uniform("pool") < share, above, below)
        within = dice.uniform("trajectory") * np.diff(data.starts)[pool]
        return _Picks(below, above, share, pool, data.starts[pool] + within.astype(int))
