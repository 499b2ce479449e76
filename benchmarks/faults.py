"""Time faults: single-fault campaigns beside PyTorchFI, and reads with and without faults.

    python benchmarks/faults.py [small | large | reads]

The campaigns need `torch` and `pytorchfi`. Both sides flip one random bit of one float32 weight at
a time, in the same network, and compare the classes of the same rows with those of the sound one.
"""

import sys
import time
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

import hwsim
import hwsim.data
from hwsim.study.faults import inject


def best(work, repeats=3):
    """The least processor time, summed over threads. Only OpenCL uses more than one."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def network(size):
    """A fitted scikit-learn network, with its test rows and their labels."""
    from sklearn.datasets import make_classification
    from sklearn.neural_network import MLPClassifier

    if size == "small":
        digits = hwsim.data.load("digits")
        X, y, hidden, rows, epochs = digits.X / 16, digits.y, (32,), 450, 60
    else:
        X, y = make_classification(3000, 784, n_informative=60, n_classes=10, random_state=0)
        hidden, rows, epochs = (256, 128), 1000, 8
    X = X.astype(np.float32)
    with warnings.catch_warnings(action="ignore"):
        fitted = MLPClassifier(hidden, max_iter=epochs, random_state=0).fit(X[rows:], y[rows:])
    return fitted, X[:rows], y[:rows]


def peer(fitted, X, log):
    """A function that runs PyTorchFI on the faults of `log`, and says which changed an answer."""
    import torch
    from pytorchfi.core import fault_injection

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    layers = []
    for weights, bias in zip(fitted.coefs_, fitted.intercepts_, strict=True):
        layers += [linear := torch.nn.Linear(*weights.shape), torch.nn.ReLU()]
        linear.weight.copy_(torch.from_numpy(weights.T))
        linear.bias.copy_(torch.from_numpy(bias))
    model, x = torch.nn.Sequential(*layers[:-1]).eval(), torch.from_numpy(X)
    injector = fault_injection(
        model, 1, [X.shape[1]], layer_types=[torch.nn.Linear], use_cuda=False
    )
    sound, names = model(x).argmax(1), list(dict.fromkeys(log["layer"]))

    def critical(row):
        def flipped(weights, place):
            word = np.float32(weights[place].item()).view(np.uint32) ^ np.uint32(1 << row.bit)
            return float(word.view(np.float32))

        place = {"k": [row.column], "dim1": [row.row], "dim2": [None], "dim3": [None]}
        faulty = injector.declare_weight_fi(
            function=flipped, layer_num=[names.index(row.layer)], **place
        )
        outputs = faulty(x)
        return bool((outputs.argmax(1) != sound).any() or not outputs.isfinite().all())

    return lambda rows: np.array([critical(row) for row in rows.itertuples()])


def campaigns(size):
    fitted, X, y = network(size)
    imported = hwsim.from_sklearn(fitted)
    margin = 0.01 if size == "small" else 0.02
    rates, setting = {}, {"calibration": X, "engine": "numpy"}
    for preset in ("int8", "float32"):
        seconds, found = best(
            lambda p=preset: inject(imported, p, "flipped", X, y, margin=margin, **setting), 3
        )
        rates[preset] = len(found.log) / seconds
    rows = found.log.sample(1000 if size == "small" else 100, random_state=0)
    loop = peer(fitted, X, found.log)
    seconds, critical = best(lambda: loop(rows), 4)
    theirs, agreed = len(rows) / seconds, (critical == (rows["outcome"] != "masked")).sum()
    shape = "-".join(map(str, [X.shape[1], *(len(bias) for bias in fitted.intercepts_)]))
    print(f"{shape}, {len(X)} rows: PyTorchFI {theirs:,.0f} injections/s")
    for preset, rate in rates.items():
        print(f"  hwsim {preset}: {rate:,.0f}/s, {rate / theirs:.1f} times as many")
    print(f"  the outcomes agree on {agreed} of {len(rows)} injections")


def reads():
    rng = np.random.default_rng(0)
    weights, x = rng.normal(size=(512, 512)), rng.normal(size=(256, 512)).astype(np.float32)
    cells = {"stuck_low": 0.01, "stuck_high": 0.01, "cut_connection": 0.01}
    neurons = {"dead_neuron": 0.01, "saturated_neuron": 0.01}
    for preset, where, faults in [
        ("float32", "weights", {"flipped": {"rate": 0.01, "bits": "mantissa"}}),
        ("int8", "weights", {**cells, "flipped": 0.01}),
        (
            "pcm",
            "cells, lines",
            {**cells, "open_cell": 0.01, "dead_row": 0.01, "dead_column": 0.01},
        ),
        ("free-space", "pixels, ports", {**cells, "dead_source": 0.01, "dead_detector": 0.01}),
        ("int8", "neurons", neurons),
        ("int8", "registers", {"input_stuck_low": 0.01, "output_stuck_low": 0.01}),
        ("pcm", "neurons", neurons),
        ("pcm", "converters", {"dac_stuck_low": 0.01, "adc_stuck_low": 0.01}),
    ]:
        for engine in ("numpy", "opencl"):
            designs = (hwsim.hardware(preset, faults=f) for f in ({}, faults))
            arrays = [design.build(engine=engine).array(weights) for design in designs]
            for array in arrays:
                array.calibrate(x)
            times = [[best(lambda a=a: a.forward(x), 5)[0] for a in arrays] for _ in range(8)]
            sound, faulty = np.min(times, axis=0)
            print(
                f"{preset} on {engine}: {1e3 * sound:.2f} ms, and {faulty / sound:.2f} times that "
                f"with faulty {where}"
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        for job in sys.argv[1:] or ("small", "large", "reads"):
            reads() if job == "reads" else campaigns(job)
