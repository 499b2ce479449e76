"""What the matrix kernels are told: the two structs of `plan.cl`, and the table of a tile read."""

import struct
from itertools import accumulate
from math import prod
from typing import NamedTuple, get_args

import numpy as np

from hwsim.arrays import Floats
from hwsim.engines import photons
from hwsim.engines.tile import Passes, Tiles

ABSENT = -1
STAGES = ("lanes.cl", "plan.cl", "noise.cl", "photons.cl")
"""What comes before `stages.cl` in a program."""

PHOTONS = {
    "DIM": f"LITERAL({photons.DIM})",
    "BRIGHT": f"LITERAL({photons.BRIGHT})",
    "MOST_TERMS": str(photons.MOST_TERMS),
}
_STATE_SLOTS = 4


class Plan(NamedTuple):
    """What stays the same from call to call. `plan.cl` describes the fields."""

    rows: int
    columns: int
    inputs: int
    row_step: int
    column_step: int
    block: int = 0
    width: int = 0
    blocks: int = 0
    passes: int = 0
    pass_count: int = 0
    retries: int = 0
    dac_clips: int = 0
    adc_follows: int = 0
    light: int = 0
    input_range: int = ABSENT
    gain: int = ABSENT
    offset: int = ABSENT
    bias: int = ABSENT
    zero: int = ABSENT
    adc_range: int = ABSENT
    exposure: int = ABSENT
    share: int = ABSENT
    x: int = ABSENT
    drive: int = ABSENT
    squares: int = ABSENT
    value: int = ABSENT
    variance: int = ABSENT
    both: int = ABSENT
    fresh: int = ABSENT
    total: int = ABSENT
    over: int = ABSENT
    pending: int = ABSENT
    slots: int = 0

    @property
    def packed(self) -> bytes:
        return struct.pack(f"{len(self)}i", *self)

    @property
    def delays(self) -> int:
        return self.rows // self.inputs

    @property
    def coupled(self) -> bool:
        """Whether a reading depends on the others of its tile."""
        return bool(self.adc_follows or self.retries)


class Call(NamedTuple):
    """One launch. `plan.cl` describes the fields."""

    chips: int = 0
    vectors: int = 0
    lead: int = 0
    x_start: int = 0
    first_chip: int = 0
    first_vector: int = 0
    x_step: int = 0
    matrix_step: int = 0
    variance_step: int = 0
    power_step: int = 0
    table_step: int = 0
    y_start: int = 0

    @property
    def packed(self) -> bytes:
        return struct.pack(f"{len(self)}q", *self)


def step_of(shape: tuple[int, ...]) -> int:
    """The distance from chip to chip in a contiguous array, or 0 if all chips share it."""
    return 0 if shape[0] == 1 else prod(shape[1:])


def dense_plan(shape: tuple[int, ...], delays: int = 1, transposed: bool = False) -> Plan:
    """The plan of a product or a filter, for weights that are stored in this shape."""
    _, rows, columns = shape
    steps = (1, columns) if transposed else (columns, 1)
    if transposed:
        rows, columns = columns, rows
    return Plan(
        rows, columns, rows // delays, *steps, drive=0, total=rows, slots=rows + columns | 1
    )


def read_plan(tiles: Tiles, delays: int) -> tuple[Plan, Floats]:
    """The plan of a tile read, and its table: all its small arrays in one, (chips or 1, size)."""
    _, rows, columns = tiles.matrix.shape
    light = tiles.light
    table, starts = _table(tiles)
    plan = Plan(
        rows=rows,
        columns=columns,
        inputs=rows // delays,
        row_step=columns,
        column_step=1,
        block=min(tiles.block, rows),
        width=min(tiles.width, columns),
        blocks=tiles.blocks,
        passes=get_args(Passes).index(tiles.passes),
        pass_count=tiles.pass_count,
        retries=0 if tiles.adc_follows or tiles.adc_range is None else tiles.retries,
        dac_clips=int(tiles.dac_clips),
        adc_follows=int(tiles.adc_follows),
        light=0 if light is None else 1 + light.homodyne,
        **starts,
    )
    return plan._replace(**_workspace(plan, tiles)), table


def _table(tiles: Tiles) -> tuple[Floats, dict[str, int]]:
    light = tiles.light
    settings = [
        tiles.dac_levels or 0,
        tiles.adc_levels or 0,
        tiles.saturation or 0,
        tiles.input_noise,
        tiles.output_noise**2,
        light.dark_electrons if light else 0,
    ]
    names = ("input_range", "gain", "offset", "bias", "zero", "adc_range")
    given = {name: getattr(tiles, name) for name in names}
    if light is not None:
        given |= {"exposure": light.exposure, "share": light.share}
    parts = {name: part.reshape(len(part), -1) for name, part in given.items() if part is not None}
    edges = list(accumulate((part.shape[1] for part in parts.values()), initial=len(settings)))
    table = np.empty((max(map(len, parts.values())), edges[-1]), tiles.matrix.dtype)
    table[:, : len(settings)] = settings
    for part, start in zip(parts.values(), edges, strict=False):
        table[:, start : start + part.shape[1]] = part
    return table, dict(zip(parts, edges, strict=False))


def _workspace(plan: Plan, tiles: Tiles) -> dict[str, int]:
    """Parts that are never needed at once share their slots, which saves cache."""
    repeats = plan.pass_count > 1 or plan.retries > 0
    across = -(-plan.columns // plan.width)
    sizes = {"drive": plan.block, "value": plan.columns}
    if repeats:
        sizes["x"] = plan.block
    if repeats or plan.blocks > 1:
        sizes["total"] = plan.columns
    if tiles.variance is not None:
        sizes |= {"squares": plan.block, "variance": plan.columns}
    if tiles.light is not None and not tiles.light.homodyne:
        sizes["both"] = plan.columns
    if plan.retries:
        sizes |= {"fresh": plan.columns, "over": across, "pending": across}
    edges = list(accumulate(sizes.values(), initial=_STATE_SLOTS))
    starts = dict(zip(sizes, edges, strict=False))
    # An odd size keeps the workspaces of neighbouring groups out of each other's cache sets.
    return {"x": starts["drive"], "total": starts["value"], "slots": edges[-1] | 1} | starts
