"""One row block of an array's tiles, cut out once in the form that the NumPy read uses."""

from typing import Any

import numpy as np

from hwsim.engines.tile import Tiles


class Block:
    """The fields of `Tiles` for one block, shaped to broadcast against (chips, vectors, n).

    Settings become arrays with no axes, which NumPy takes faster than Python numbers.
    """

    def __init__(self, tiles: Tiles, index: int) -> None:
        dtype = tiles.matrix.dtype
        self.index, self.count = index, tiles.blocks
        self.alone = self.count == 1
        self.parts = tiles.pass_count * self.count
        """How many parts an output lane of the noise has."""
        self.rows = rows = slice(index * tiles.block, (index + 1) * tiles.block)
        self.matrix = tiles.matrix[:, rows]
        self.variance = None if tiles.variance is None else tiles.variance[:, rows]
        self.power: Any = None if tiles.power is None else tiles.power[:, rows]
        _, height, self.columns = self.matrix.shape
        self.drives = height * -(-self.columns // tiles.width)
        """The rows that one pass drives, on all the tiles across."""

        ranges = tiles.input_range
        self.input_range: Any = ranges
        if ranges is not None:
            self.input_range = ranges.item() if len(ranges) == 1 else ranges[:, None, None]
        self.dac_levels = None if tiles.dac_levels is None else np.array(tiles.dac_levels, dtype)
        self.adc_levels = None if tiles.adc_levels is None else np.array(tiles.adc_levels, dtype)
        self.output_noise = np.array(tiles.output_noise, dtype) if tiles.output_noise else None
        self.output_variance = np.array(tiles.output_noise**2, dtype)

        own = np.s_[:, index : index + 1]
        self.zero = None if tiles.zero is None else tiles.zero[own]
        self.offset = None if tiles.offset is None else tiles.offset[own]
        self.adc_range = None if tiles.adc_range is None else tiles.adc_range[own]
        self.gain = tiles.gain[own]
        """With a fixed range, what one code of the ADC stands for."""
        if self.adc_range is not None and not tiles.adc_follows:
            self.gain = self.gain * self.adc_range / (tiles.adc_levels or 1)


def blocks_of(tiles: Tiles) -> list[Block]:
    blocks: list[Block] | None = tiles.resident.get("blocks")
    if blocks is None:
        blocks = tiles.resident["blocks"] = [Block(tiles, k) for k in range(tiles.blocks)]
    return blocks
