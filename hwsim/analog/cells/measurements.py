"""Read a user's conductance measurements, and arrange them as trajectories to draw from."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from hwsim.arrays import Floats, Ints
from hwsim.data.tables import Table, existing, read_table
from hwsim.errors import InputError
from hwsim.substrate.quantities import quantity

UNITS = {"target": "S", "time": "s", "conductance": "S"}
MOST_AGES = 64
"""With more distinct times than this, trajectories are interpolated to this many."""
MOST_VALUES = 50_000_000
_MOST_APART = 100
LEAST_POOL = 16
"""Where every device has a target of its own, this many neighbours are pooled."""


@dataclass(frozen=True, eq=False)
class Measurements:
    """Trajectories, sorted by die and then by target, and cut into pools of one target."""

    ages_s: Floats
    """(ages,): from the earliest time that every trajectory has reached."""
    oldest_s: float
    """The latest time that every trajectory reaches."""
    targets: Floats
    """(trajectories,)."""
    errors: Floats
    """(trajectories, ages): the conductance less the target."""
    starts: Ints
    """(pools + 1,): each pool's first trajectory."""
    pool_targets: Floats
    pool_dies: Ints
    read_noise: tuple[Floats, Floats] | None
    """Conductances, and the variance of repeated reads at each."""

    @property
    def dies(self) -> int:
        return int(self.pool_dies[-1]) + 1

    @cached_property
    def trends(self) -> Floats:
        """(pools, ages): each pool's mean error."""
        sums: Floats = np.add.reduceat(self.errors, self.starts[:-1])
        return sums / np.diff(self.starts)[:, None]

    def along_time(self, age_s: Floats | float) -> Floats:
        """Ages as fractional indices into `ages_s`."""
        axis = _log_time(self.ages_s, self.ages_s)
        found: Floats = np.interp(_log_time(age_s, self.ages_s), axis, np.arange(len(axis)))
        return found


def load(file: str) -> Measurements:
    """The measurements in a file. It is read again only if it has changed."""
    path = existing(file).resolve()
    status = path.stat()
    return _load(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=4)
def _load(path: Path, *_version: int) -> Measurements:
    headings = _headings(path)
    table = read_table(path, header=headings)
    rows = pd.DataFrame(
        {heading.split("_")[0].lower(): _in_si(table, heading) for heading in headings}
    )
    for name in ("die", "device", "read"):
        rows[name] = pd.factorize(table.text(name), sort=True)[0] if name in table else 0
    _refuse_repeats(table, rows)
    _check_scales(path, rows.target.max(), rows.conductance.max())
    where = ["die", "target", "device", "time"]
    if "device" not in table:
        # Nothing says which reading is which device's, so each device keeps its rank.
        rows["device"] = rows.groupby(["die", "target", "time"]).conductance.rank("first")
    points = rows.groupby(where).conductance.agg(["mean", "var"]).reset_index()
    if "device" not in table:
        points = _by_rank(points, path)
    ages_s, oldest_s, heads, errors = _trajectories(points, path)
    targets, dies = heads.target.to_numpy(), heads.die.to_numpy()
    starts = _pools(targets, dies)
    pool_targets = np.add.reduceat(targets, starts[:-1]) / np.diff(starts)
    noise = _read_noise(points.dropna()) if "read" in table else None
    return Measurements(
        ages_s, oldest_s, targets, errors, starts, pool_targets, dies[starts[:-1]], noise
    )


def _headings(path: Path) -> list[str]:
    """The required columns. A unit may follow an underscore, as in `time_s`."""
    with path.open(encoding="utf-8-sig", errors="replace") as text:
        lines = text.read(1 << 16).splitlines()
    for line in lines:
        found = [re.search(rf"\b{name}_[^\W\d_]+\b", line, re.IGNORECASE) for name in UNITS]
        if all(found):
            return [match[0] for match in found if match]
    return list(UNITS)


def _in_si(table: Table, heading: str) -> Floats:
    name, _, unit = heading.partition("_")
    name, unit = name.lower(), unit or table.unit(heading)
    if not unit:
        example = f"{name} ({'s' if name == 'time' else 'uS'})"
        raise InputError(f"{table.path}: state the unit in the heading, as {example!r}")
    spelt = unit.lower() if unit.isupper() else unit
    if UNITS[name] == "S" and re.fullmatch("[munpµμ]?s", spelt):
        spelt = spelt[:-1] + "S"  # a heading in one letter case: "MS" is not a megasiemens
    try:
        factor = quantity(f"1 {spelt}", UNITS[name])
    except InputError:
        raise InputError(
            f"{table.path}: the {name}'s unit, {unit!r}, does not convert to {UNITS[name]}"
        ) from None
    values = table.numbers(heading) * factor
    # A reading of an empty cell may dip below zero, but nothing else can.
    if name != "conductance" and (values < 0).any():
        raise table.error(int(np.argmax(values < 0)), heading, "it cannot be negative")
    return values


def _check_scales(path: Path, target: float, reading: float) -> None:
    """Refuse columns whose highest values show that a heading has the wrong unit."""
    if not (0 < target <= 1 and target / _MOST_APART < reading < target * _MOST_APART):
        raise InputError(
            f"{path}: the highest target is {target:g} S, and the highest conductance "
            f"{reading:g} S. Check the units in the headings."
        )


def _refuse_repeats(table: Table, rows: pd.DataFrame) -> None:
    if "device" not in table:
        if "read" in table:
            raise InputError(f"{table.path}: a 'read' column needs a 'device' column")
        return
    repeated = rows.duplicated(["die", "target", "device", "time", "read"]).to_numpy()
    if repeated.any():
        raise table.error(
            int(repeated.argmax()),
            "device",
            "this device was already read at this target and time. Number repeated reads in a "
            "'read' column, and give each programming of a device a name of its own.",
        )


def _by_rank(points: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Trajectories that join the same quantile at every time."""
    parts = []
    for _, level in points.groupby(["die", "target"]):
        sizes = level.groupby("time").size()
        if sizes.max() < 2 and len(sizes) > 1:
            raise InputError(
                f"{path}: each time has a single reading of the target {level.target.iloc[0]:g} S. "
                "Add a 'device' column, or round the times so that readings share them."
            )
        if len(sizes) * sizes.max() > 4 * len(level):
            raise InputError(f"{path}: the times have very unequal numbers of readings")
        count, quantiles = sizes.to_numpy()[:, None], (np.arange(sizes.max()) + 0.5) / sizes.max()
        order = np.lexsort((level.device, level.time))
        picks = order[np.cumsum(count)[:, None] - count + (quantiles * count).astype(int)]
        ranks = np.tile(np.arange(sizes.max()), len(sizes))
        parts.append(level.iloc[picks.ravel()].assign(device=ranks))
    joined: pd.DataFrame = pd.concat(parts)
    return joined.sort_values(["die", "target", "device", "time"], ignore_index=True)


def _log_time(age_s: Floats | float, ages_s: Floats) -> Floats:
    """An axis on which drift is nearly straight. It is linear below the first positive age."""
    knee = ages_s[ages_s > 0].min(initial=np.inf)
    knee = knee if np.isfinite(knee) else 1.0
    axis: Floats = np.log(np.maximum(age_s, knee) / knee) + np.minimum(age_s, knee) / knee
    return axis


def _trajectories(points: pd.DataFrame, path: Path) -> tuple[Floats, float, pd.DataFrame, Floats]:
    """The common ages, the oldest of all, and each trajectory's first point and errors."""
    groups = points.groupby(["die", "target", "device"])
    first, last = groups.time.min().to_numpy(), groups.time.max().to_numpy()
    if first.max() > last.min():
        raise InputError(
            f"{path}: the devices share no time: one was last read at {last.min():g} s, and "
            f"another first at {first.max():g} s. Round the times, or drop the 'device' column."
        )
    ages_s = np.unique(points.time[points.time >= first.max()])
    if len(ages_s) > MOST_AGES:
        axis = _log_time(ages_s, ages_s)
        ages_s = np.interp(np.linspace(axis[0], axis[-1], MOST_AGES), axis, ages_s)
    if len(first) * len(ages_s) > MOST_VALUES:
        raise InputError(f"{path}: the limit is {MOST_VALUES:,} trajectories times ages")
    # Laid end to end on one axis, all the trajectories are interpolated in one call.
    times = points.time.to_numpy()
    axis = _log_time(times, times)
    stride, own = axis.max() + 1, _log_time(np.clip(ages_s, first[:, None], last[:, None]), times)
    errors = np.interp(
        own + stride * np.arange(len(first))[:, None],
        axis + stride * groups.ngroup().to_numpy(),
        (points["mean"] - points.target).to_numpy(),
    )
    return ages_s, float(last.min()), groups.head(1), errors


def _pools(targets: Floats, dies: Ints) -> Ints:
    new_die = np.diff(dies, prepend=-1) != 0
    starts = np.flatnonzero(new_die | (np.diff(targets, prepend=-1) != 0))
    if len(starts) > 2 * LEAST_POOL * new_die.sum() and 2 * len(starts) > len(targets):
        edges = [*np.flatnonzero(new_die), len(targets)]
        cuts = [np.linspace(a, b, max((b - a) // LEAST_POOL, 1), False) for a, b in pairwise(edges)]
        starts = np.concatenate(cuts).astype(int)
    return np.append(starts, len(targets))


def _read_noise(points: pd.DataFrame) -> tuple[Floats, Floats] | None:
    if points.empty:
        return None
    ordered = points.sort_values("mean")[["mean", "var"]].to_numpy()
    parts = np.array_split(ordered, min(16, max(len(ordered) // LEAST_POOL, 1)))
    conductances, variances = np.array([part.mean(axis=0) for part in parts]).T
    return conductances, variances
