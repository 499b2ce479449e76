"""Fit a fold with its scales and converters, to make the tiles that an engine reads."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.engines.tile import Tiles
from hwsim.substrate.converters import PER_VECTOR
from hwsim.substrate.fold import Fold

if TYPE_CHECKING:
    from hwsim.substrate.tiled import TiledCore


def driven(core: TiledCore, fold: Fold, transposed: bool, dtype: Any) -> Tiles:
    """A fold with its input converters, in the caller's units."""
    grid, dac, scale = core.grid.facing(transposed), core.design.dac, core.controller.scale
    if core.design.scale == "tile":
        scale = scale.swapaxes(1, 2) if transposed else scale
        scale = scale if fold.shared else grid.to_columns(scale)
    elif core.design.scale == "column" and (transposed or fold.shared):
        scale = core.controller.bound if transposed else np.ones((1, 1, 1))
    shape = (grid.shape[0], fold.matrix.shape[2])
    light = fold.light and replace(
        fold.light,
        exposure=_typed(fold.light.exposure, dtype),
        share=_typed(fold.light.share, dtype),
    )
    return Tiles(
        matrix=np.ascontiguousarray(fold.matrix, dtype),
        block=grid.block,
        width=1 if fold.shared else grid.width,
        gain=_filled(fold.gain * scale, shape, dtype),
        offset=None if fold.offset is None else _filled(fold.offset * scale, shape, dtype),
        zero=None if fold.zero is None else _filled(fold.zero, shape, dtype),
        variance=_typed(fold.variance, dtype),
        power=_typed(fold.power, dtype),
        light=light,
        input_range=_typed(core.spans[transposed].inputs, dtype),
        dac_clips=dac.present,
        dac_levels=dac.levels,
        **core.read_settings(),
    )


def converted(core: TiledCore, fold: Fold, index: int, transposed: bool, dtype: Any) -> Tiles:
    """A fold with both its converters and, if it is the first, the bias."""
    tiles, adc = driven(core, fold, transposed, dtype), core.design.adc
    span = core.adc_span(fold, index, transposed)
    dac_faults, adc_faults = core.converter_faults(index, transposed)
    return replace(
        tiles,
        bias=None if index or transposed else _typed(core.read_bias(), dtype),
        adc_range=None if span is None else _filled(span, tiles.gain.shape[1:], dtype),
        adc_follows=adc.range == PER_VECTOR,
        adc_levels=adc.levels,
        retries=adc.retries,
        dac_faults=dac_faults,
        adc_faults=adc_faults,
    )


def _typed(values: Floats | None, dtype: Any) -> Floats | None:
    return None if values is None else np.ascontiguousarray(values, dtype)


def _filled(values: Floats, shape: tuple[int, ...], dtype: Any) -> Floats:
    stacked = np.array(values, ndmin=3, copy=None)
    out = np.empty((len(stacked), *shape), dtype)
    out[...] = stacked
    return out
