"""Lines of sources, detectors or heaters: who neighbours whom, and which tile each is on."""

import numpy as np

from hwsim.arrays import Bools, Floats, Ints
from hwsim.substrate.grid import Grid


def neighbours(values: Floats, joined: Bools) -> Floats:
    """The sum of each entry's neighbours on the last axis. `joined[i]` links i to i + 1."""
    total = np.zeros_like(values)
    total[..., 1:] = joined * values[..., :-1]
    total[..., :-1] += joined * values[..., 1:]
    return total


def same_tile(lines: int, period: int) -> Bools:
    """`joined` for a run of lines that starts a new tile every `period`."""
    joined: Bools = np.arange(1, lines) % period != 0
    return joined


def tile_numbers(grid: Grid) -> tuple[Ints, Ints]:
    """The tile down of each row, and the tile across of each column."""
    return np.arange(grid.rows) // grid.block, np.arange(grid.columns) // grid.width


def cut(values: Floats, grid: Grid) -> Floats:
    """(..., rows, columns) as whole tiles, (..., down, across, block, width), padded with zeros."""
    (down, across), lead = grid.shape, values.shape[:-2]
    padded = np.zeros((*lead, down * grid.block, across * grid.width), values.dtype)
    padded[..., : grid.rows, : grid.columns] = values
    return padded.reshape(*lead, down, grid.block, across, grid.width).swapaxes(-3, -2)


def join(tiles: Floats, grid: Grid) -> Floats:
    """The inverse of `cut`."""
    down = grid.shape[0]
    whole = tiles.swapaxes(-3, -2).reshape(*tiles.shape[:-4], down * grid.block, -1)
    return whole[..., : grid.rows, : grid.columns]
