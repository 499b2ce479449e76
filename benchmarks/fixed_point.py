"""Time fixed-point products and filters beside APyTypes, from floats to floats.

    python benchmarks/fixed_point.py [wide | narrow | fir]

Each side casts its inputs, multiplies by weights that it already holds, casts the sums and returns
float64. With exact formats the two results are checked to be equal.
"""

from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
from apytypes import (
    APyFixedAccumulatorContext,
    APyFixedArray,
    OverflowMode,
    QuantizationMode,
    convolve,
)
from timing import best, main, show

import hwsim

WORD, OUTPUT = "ap_fixed<8,1,AP_RND_INF,AP_SAT>", "ap_fixed<8,5,AP_RND,AP_SAT>"
WIDE = {"kind": "fixed", "input": WORD, "weight": WORD, "output": OUTPUT}
NARROW_SUM = "ap_fixed<12,4,AP_RND,AP_SAT>"
NARROW = {
    "product cast": WIDE | {"product": NARROW_SUM},  # what APyTypes' accumulator context computes
    "saturating sum": WIDE | {"accumulator": NARROW_SUM},
    "ties to even": WIDE | {"product": "ap_fixed<12,4,AP_RND_CONV,AP_SAT>"},
    "both": WIDE | {"accumulator": NARROW_SUM, "product": NARROW_SUM},
}
MODES = {"quantization": QuantizationMode.RND, "overflow": OverflowMode.SAT}
rng = np.random.default_rng(0)


def compare(batch: int, rows: int, columns: int, narrow: bool) -> None:
    x, w = rng.uniform(-0.99, 0.99, (batch, rows)), rng.uniform(-0.99, 0.99, (rows, columns))
    held = APyFixedArray.from_float(w, 1, 7)

    def peer() -> Any:
        with APyFixedAccumulatorContext(4, 8, **MODES) if narrow else nullcontext():
            sums = APyFixedArray.from_float(x, 1, 7) @ held
        return sums.cast(5, 3, **MODES).to_numpy()

    designs = NARROW if narrow else {"exact": WIDE, "int8": "int8", "int8, uncalibrated": "int8"}
    arrays = {name: hwsim.hardware(design).build().array(w) for name, design in designs.items()}
    if not narrow:
        arrays["int8"].calibrate(x)
    np.testing.assert_array_equal(next(iter(arrays.values())).forward(x), peer())
    theirs, *times = best(peer, *(partial(array.forward, x) for array in arrays.values()))
    for name, ours in zip(arrays, times, strict=True):
        show(f"{name}, {batch} x {rows} x {columns}", ours, theirs, "APyTypes")


def wide(*shape: int) -> None:
    compare(*shape, narrow=False)


def narrow(*shape: int) -> None:
    compare(*shape, narrow=True)


def fir(samples: int, delays: int) -> None:
    x, taps = rng.uniform(-0.99, 0.99, samples), rng.uniform(-0.99, 0.99, delays)
    held, bank = APyFixedArray.from_float(taps, 1, 7), hwsim.hardware(WIDE).build().fir(taps)

    def peer() -> Any:
        sums = convolve(APyFixedArray.from_float(x, 1, 7), held)
        return sums.cast(5, 3, **MODES).to_numpy()[:samples]

    np.testing.assert_array_equal(bank.forward(x), peer())
    times = best(partial(bank.forward, x), peer)
    show(f"FIR, {delays} taps, {samples} samples", *times, "APyTypes")


JOBS = {
    wide: [(1000, 512, 512), (777, 333, 201), (256, 1024, 1024), (200, 256, 256), (1, 64, 64)],
    narrow: [(200, 256, 256), (131, 333, 201), (1000, 64, 32), (64, 1024, 512), (1, 64, 64)],
    fir: [(1_000_000, 64)],
}

if __name__ == "__main__":
    main(JOBS)
