"""Time fixed-point products and filters beside APyTypes, from floats to floats.

Run it where both are installed: `python benchmarks/fixed_point.py [wide|narrow|tiny]`.
Each side casts its inputs, multiplies by weights that it already holds, casts the sums and returns
float64. With exact formats the two results are checked to be equal. "product alone" is APyTypes'
`@` without its casts, against the whole of hwsim's `forward`.
"""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from time import perf_counter, sleep
from typing import Any

import numpy as np
from apytypes import APyFixedAccumulatorContext, APyFixedArray, OverflowMode, QuantizationMode

import hwsim

WORD, OUTPUT = "ap_fixed<8,1,AP_RND_INF,AP_SAT>", "ap_fixed<8,5,AP_RND,AP_SAT>"
WIDE = {"kind": "fixed", "input": WORD, "weight": WORD, "output": OUTPUT}
NARROW_SUM = "ap_fixed<12,4,AP_RND,AP_SAT>"
NARROW = WIDE | {"accumulator": "ap_fixed<12,4,AP_RND,AP_WRAP>", "product": NARROW_SUM}
MODES = {"quantization": QuantizationMode.RND, "overflow": OverflowMode.SAT}
rng = np.random.default_rng(0)


def best_ms(job: Callable[[], Any], seconds: float = 0.25) -> float:
    sleep(0.05)  # lets the last job's threads stop spinning
    times, end = [], perf_counter() + seconds
    while len(times) < 2 or perf_counter() < end:
        begin = perf_counter()
        job()
        times.append(perf_counter() - begin)
    return min(times) * 1e3


def compare(batch: int, rows: int, columns: int, narrow: bool) -> None:
    x, w = rng.uniform(-0.99, 0.99, (batch, rows)), rng.uniform(-0.99, 0.99, (rows, columns))
    held, coded = (APyFixedArray.from_float(values, 1, 7) for values in (w, x))

    def product(signal: Any) -> Any:
        with APyFixedAccumulatorContext(4, 8, **MODES) if narrow else nullcontext():
            return signal @ held

    def peer() -> Any:
        return product(APyFixedArray.from_float(x, 1, 7)).cast(5, 3, **MODES).to_numpy()

    theirs, alone = best_ms(peer), None if narrow else best_ms(lambda: product(coded))
    designs: dict[str, Any] = {"exact": WIDE, "int8": "int8", "int8, uncalibrated": "int8"}
    if narrow:
        designs = {"product cast": NARROW, "saturating": WIDE | {"accumulator": NARROW_SUM}}
    for name, design in designs.items():
        array = hwsim.hardware(design).build().array(w)
        if name == "int8":
            array.calibrate(x)
        if name in ("exact", "product cast"):
            np.testing.assert_array_equal(array.forward(x), peer())
        ours = best_ms(lambda array=array: array.forward(x))  # type: ignore[misc]
        extra = "" if alone is None else f" ({alone / ours:.1f}x its product alone)"
        shape = f"{batch} x {rows} x {columns}"
        print(
            f"{shape:20}{name:20}{ours:9.3f} ms, APyTypes {theirs:9.3f}: {theirs / ours:.1f}x{extra}"
        )


def compare_filter(samples: int, delays: int) -> None:
    from apytypes import convolve

    x, taps = rng.uniform(-0.99, 0.99, samples), rng.uniform(-0.99, 0.99, delays)
    held, bank = APyFixedArray.from_float(taps, 1, 7), hwsim.hardware(WIDE).build().fir(taps)

    def peer() -> Any:
        sums = convolve(APyFixedArray.from_float(x, 1, 7), held)
        return sums.cast(5, 3, **MODES).to_numpy()[:samples]

    np.testing.assert_array_equal(bank.forward(x), peer())
    theirs, ours = best_ms(peer), best_ms(lambda: bank.forward(x))
    job = f"FIR, {delays} taps, {samples} samples"
    print(f"{job:40}{ours:9.3f} ms, APyTypes {theirs:9.3f}: {theirs / ours:.1f}x")


def tiny() -> None:
    x, w = rng.uniform(-1, 1, (1, 1, 16)), rng.uniform(-1, 1, (16, 16))
    for name, design in {"float64": "float64", "int8": "int8", "narrow": NARROW}.items():
        core = hwsim.hardware(design).build().array(w / 4, bound=1, bias=w[0]).core
        jobs = (lambda core=core: core.forward(x), lambda core=core: core.update(x, x, 1e-9))
        read, update = (best_ms(job) * 1e3 for job in jobs)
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
