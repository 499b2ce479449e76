"""The kernels on an NVIDIA GPU, beside cuBLAS and cuDNN in true float32 through PyTorch.

python benchmarks/gpu.py [DEVICE] [PART ...]    # parts: product, read, chips, fir, integer

"Resident" times a call whose signal and result stay on the GPU, up to the end of its last kernel.
"Transfers" times one from a NumPy array to a new NumPy array. Weights stay on the GPU in both,
and both sides take device memory from a pool. The peer computes the bare float32 job, so the
distance between the two results includes the hardware's noise and rounding.
Times are medians on the host's clock; "kernels" is the sum of the resident call's profiling events.
"""

import statistics
import sys
import time
from functools import partial

import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.tools
import torch

import hwsim
from hwsim.engines.engine import Engine

# chips, vectors, inputs, outputs
LARGE = [(1, 4096, 4096, 4096), (1, 3001, 2049, 1537), (1, 20000, 512, 512), (1, 1000, 512, 512)]
SMALL = [(1000, 597, 64, 32), (10000, 33, 31, 11), (200, 1000, 128, 128)]
FILTERS = [(16_000_000, 64), (7_777_777, 61), (16_000_000, 3), (4_000_000, 1024)]
NOISY = {"kind": "analog", "dac": {"bits": 8}, "adc": {"bits": 8}, "output_noise": 0.04}
NARROW = {
    "kind": "fixed",
    "input": "ap_fixed<8,3,AP_RND,AP_SAT>",
    "weight": "ap_fixed<8,3,AP_RND,AP_SAT>",
    "accumulator": "ap_fixed<14,7,AP_RND,AP_SAT>",
    "output": "ap_fixed<14,7,AP_RND,AP_SAT>",
}
PEER = torch.device("cuda")

normal = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)


def median_ms(call, finish=lambda: None):
    """Of at least five calls and a fifth of a second, after two that warm up."""
    times = []
    while len(times) < 7 or sum(times[2:]) < 0.2:
        begun = time.perf_counter()
        call()
        finish()
        times.append(time.perf_counter() - begun)
    return 1e3 * statistics.median(times[2:])


def compare(name, shape, queue, chips, forward, peer, x):
    """Print one row."""
    pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
    there, theirs = cl.array.to_device(queue, x, pool), torch.from_numpy(x).to(PEER)
    ours = median_ms(partial(forward, there), queue.finish)
    with chips.engine.profile() as launches:
        forward(there)
    kernels = 1e3 * sum(launch.seconds for launch in launches)

    def round_trip():
        return peer(torch.from_numpy(x).to(PEER)).cpu().numpy()

    bare = median_ms(partial(peer, theirs), torch.accelerator.synchronize)
    moved, moved_bare = median_ms(partial(forward, x)), median_ms(round_trip)
    found, wanted = forward(x).ravel(), round_trip().ravel()
    distance = np.linalg.norm(found - wanted) / np.linalg.norm(wanted)
    times = kernels, ours, bare, ours / bare, moved, moved_bare, moved / moved_bare
    cells = name, " × ".join(map(str, shape)), *(f"{t:.3g}" for t in times), f"{distance:.0e}"
    print("|", " | ".join(cells), "|", flush=True)


def products(name, design, shapes, device, queue):
    for count, vectors, rows, columns in shapes:
        chips = design.build(count if count > 1 else None, 0, "opencl", device)
        weights, x = normal((rows, columns)) / 4, normal((vectors, rows))
        stack = torch.from_numpy(weights).to(PEER).repeat(count, 1, 1).squeeze(0)
        peer, shape = partial(torch.matmul, other=stack), (count, vectors, rows, columns)
        compare(name, shape, queue, chips, chips.array(weights).forward, peer, x)


def filters(device, queue):
    for samples, length in FILTERS:
        chips, taps = hwsim.hardware("float32").build(None, 0, "opencl", device), normal(length)
        flipped = torch.from_numpy(taps[::-1].copy()).to(PEER)[None, None]

        def peer(x, flipped=flipped, length=length, samples=samples):
            return torch.conv1d(x[None, None], flipped, padding=length - 1)[0, 0, :samples]

        forward = chips.fir(taps).forward
        compare("FIR", (samples, length), queue, chips, forward, peer, normal(samples))


def main(device=None, *parts):
    torch.backends.fp32_precision = "ieee"
    torch.backends.cudnn.conv.fp32_precision = "ieee"
    runtime = Engine("opencl", device).runtime(True)
    timed = cl.command_queue_properties.PROFILING_ENABLE
    on = device, cl.CommandQueue(runtime.context, properties=timed)
    design = hwsim.hardware
    jobs = {
        "product": [partial(products, "float32", design("float32"), LARGE)],
        "read": [partial(products, "noisy read", design(**NOISY), LARGE)],
        "chips": [partial(products, "pcm", design("pcm"), SMALL)],
        "fir": [filters],
        "integer": [
            partial(products, "int8", design("int8"), LARGE),
            partial(products, "narrow", design(**NARROW), LARGE[1:]),
        ],
    }
    print(f"{runtime.name}, driver {runtime.device.driver_version}; PyTorch {torch.__version__}")
    columns = "job", "shape", "kernels, ms", "resident, ms", "peer, ms", "ratio"
    columns += "transfers, ms", "peer, ms", "ratio", "distance"
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    for part in parts or jobs:
        for job in jobs[part]:
            job(*on)


if __name__ == "__main__":
    main(*sys.argv[1:])
