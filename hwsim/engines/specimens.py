"""Tiles that show each feature of a read at work, for the conformance suite."""

from typing import Any

import numpy as np

from hwsim.engines.tile import Light, Tiles

_DAC = {"dac_clips": True, "dac_levels": 31}
_ADC = {"adc_range": 2.0, "adc_levels": 127}
_TILED = {"block": 15, "width": 13}
_SIGNS = {"passes": "signs", "power": 1.0}

FEATURES: dict[str, dict[str, Any]] = {
    "plain": {},
    "tiles, offset, zero and bias": {**_TILED, "offset": 0.3, "zero": 0.2, "bias": 1.0},
    "input converter": {**_DAC, "input_range": 2.0},
    "input range that does not clip": {"input_range": 0.5},
    "output converter": {**_TILED, **_ADC},
    "output range alone": {"adc_range": 1.0},
    "output range that follows": {**_TILED, "adc_follows": True, "adc_levels": 63},
    "retries": {**_TILED, **_DAC, "adc_range": 0.7, "retries": 2, "output_noise": 0.1},
    "retries on one tile": {"adc_range": 1.5, "retries": 3, "passes": "signs"},
    "passes by sign": {**_TILED, "passes": "signs", "offset": 0.3, "output_noise": 0.1},
    "passes by bit": {**_TILED, **_DAC, "passes": "bits", "offset": 0.3, "output_noise": 0.1},
    "saturation": {"saturation": 0.8},
    "input noise": {**_TILED, "input_noise": 0.1},
    "cell noise": {**_TILED, "variance": 0.01},
    "dim light": {**_SIGNS, "exposure": 2.0},
    "medium light": {**_SIGNS, **_TILED, "share": 0.02, "dark_electrons": 2.0},
    "bright light": {**_SIGNS, "exposure": 1e7},
    "homodyne": {**_TILED, "homodyne": True, "share": 0.02, "dark_electrons": 0.5},
    "homodyne, fixed exposure": {"homodyne": True, "exposure": 30.0},
    "delay line": {**_TILED, **_DAC, "output_noise": 0.1},
    "not finite": {**_TILED, **_DAC, **_ADC, "input_range": 2.0},
    "everything": {
        **_TILED,
        **_DAC,
        **_ADC,
        **_SIGNS,
        "input_range": 2.0,
        "offset": 0.3,
        "zero": 0.2,
        "bias": 1.0,
        "saturation": 2.0,
        "input_noise": 0.05,
        "output_noise": 0.05,
        "variance": 0.01,
        "exposure": 20.0,
        "dark_electrons": 1.0,
        "retries": 1,
    },
}
"""Fields of `Tiles` and `Light`. For an array, the number is the typical size of its values."""


def specimen(feature: str, dtype: str, chips: int, rows: int, columns: int) -> Tiles:
    """Tiles with one of the `FEATURES`. Every value of every array is different."""
    rng = np.random.default_rng(4)
    fields: dict[str, Any] = {"block": rows, "width": columns, "gain": 1.0} | FEATURES[feature]
    blocks = -(-rows // fields["block"])
    shapes = {
        **dict.fromkeys(("gain", "offset", "zero", "adc_range"), (blocks, columns)),
        **dict.fromkeys(("variance", "power"), (rows, columns)),
        "bias": (columns,),
        "input_range": (),
        "exposure": (blocks,),
        "share": (rows,),
    }
    for name, shape in shapes.items():
        if name in fields:
            fields[name] = (fields[name] * rng.uniform(1, 1.3, (chips, *shape))).astype(dtype)
    if "exposure" in fields or "share" in fields:
        fields["light"] = Light(
            fields.pop("exposure", None),
            fields.pop("share", None),
            fields.pop("homodyne", False),
            fields.pop("dark_electrons", 0.0),
        )
    return Tiles(rng.uniform(-1, 1, (chips, rows, columns)).astype(dtype), **fields)
