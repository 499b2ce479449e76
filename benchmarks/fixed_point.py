"""Time fixed-point products and filters beside APyTypes, from floats to floats.

Run it where both are installed: `python benchmarks/fixed_point.py [wide|narrow|tiny]`.
Each side casts its inputs, multiplies by weights that it already holds, casts the sums and returns
float64. With exact formats the two results are checked to be equal. "product alone" is APyTypes'
`@` without its casts, against the whole of hwsim's `forward`.
"""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from time import perf_counter, sleep
from typing import Any

import numpy as np
from apytypes import (
    APyFixedAccumulatorContext,
    APyFixedArray,
    OverflowMode,
    QuantizationMode,
    convolve,
)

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


def best_ms(*jobs: Callable[[], Any]) -> list[float]:
    """The best time of each job. They take turns, so that a busy spell slows them all."""
    best = [np.inf] * len(jobs)
    for _ in range(3):
        for index, job in enumerate(jobs):
            sleep(0.02)  # lets the last job's threads stop spinning
            end = perf_counter() + 0.12
            while (begin := perf_counter()) < end:
                job()
                best[index] = min(best[index], (perf_counter() - begin) * 1e3)
    return best


def compare(batch: int, rows: int, columns: int, narrow: bool) -> None:
    x, w = rng.uniform(-0.99, 0.99, (batch, rows)), rng.uniform(-0.99, 0.99, (rows, columns))
    held, coded = (APyFixedArray.from_float(values, 1, 7) for values in (w, x))

    def product(signal: Any) -> Any:
        with APyFixedAccumulatorContext(4, 8, **MODES) if narrow else nullcontext():
            return signal @ held

    def peer() -> Any:
        return product(APyFixedArray.from_float(x, 1, 7)).cast(5, 3, **MODES).to_numpy()

    designs = NARROW if narrow else {"exact": WIDE, "int8": "int8", "int8, uncalibrated": "int8"}
    arrays = {name: hwsim.hardware(design).build().array(w) for name, design in designs.items()}
    if not narrow:
        arrays["int8"].calibrate(x)
    np.testing.assert_array_equal(next(iter(arrays.values())).forward(x), peer())
    jobs = [partial(array.forward, x) for array in arrays.values()]
    theirs, *times = best_ms(peer, *jobs, *([] if narrow else [partial(product, coded)]))
    print(f"{batch} x {rows} x {columns}: APyTypes {theirs:.3f} ms")
    for name, ours in zip(arrays, times, strict=False):
        alone = "" if narrow else f" ({times[-1] / ours:.1f}x its product alone)"
        print(f"  {name:20}{ours:9.3f} ms {theirs / ours:7.1f}x{alone}")


def compare_filter(samples: int, delays: int) -> None:
    x, taps = rng.uniform(-0.99, 0.99, samples), rng.uniform(-0.99, 0.99, delays)
    held, bank = APyFixedArray.from_float(taps, 1, 7), hwsim.hardware(WIDE).build().fir(taps)

    def peer() -> Any:
        sums = convolve(APyFixedArray.from_float(x, 1, 7), held)
        return sums.cast(5, 3, **MODES).to_numpy()[:samples]

    np.testing.assert_array_equal(bank.forward(x), peer())
    theirs, ours = best_ms(peer, partial(bank.forward, x))
    job = f"FIR, {delays} taps, {samples} samples"
    print(f"{job:40}{ours:9.3f} ms, APyTypes {theirs:9.3f}: {theirs / ours:.1f}x")


def tiny() -> None:
    x, w = rng.uniform(-1, 1, (1, 1, 16)), rng.uniform(-1, 1, (16, 16))
    for name, design in {"float64": "float64", "int8": "int8", "narrow": NARROW["both"]}.items():
        core = hwsim.hardware(design).build().array(w / 4, bound=1, bias=w[0]).core
        jobs = partial(core.forward, x), partial(core.update, x, x, 1e-9)
        read, update = (time * 1e3 for time in best_ms(*jobs))
        print(f"one vector, 16 x 16, {name:8} forward {read:5.1f} us, update {update:5.1f} us")


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["wide", "narrow", "tiny"]
    if "wide" in wanted:
        for shape in [(1000, 512, 512), (777, 333, 201), (256, 1024, 1024), (200, 256, 256)]:
            compare(*shape, narrow=False)
        compare(1, 64, 64, narrow=False)
        compare_filter(1_000_000, 64)
    if "narrow" in wanted:
        for shape in [(200, 256, 256), (131, 333, 201), (1000, 64, 32), (64, 1024, 512)]:
            compare(*shape, narrow=True)
        compare(1, 64, 64, narrow=True)
    if "tiny" in wanted:
        tiny()
