"""Time faults: single-fault campaigns beside PyTorchFI, and reads with and without faults.

    python benchmarks/faults.py [campaigns | reads]

The campaigns need `torch` and `pytorchfi`. Both sides flip one random bit of one float32 weight at
a time, in the same network, and compare the classes of the same rows with those of the sound one.
"""

import warnings
from functools import partial

import numpy as np
from timing import best, main, show

import hwsim
import hwsim.data
from hwsim.study.faults import inject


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
    shape = "-".join(map(str, [X.shape[1], *(len(bias) for bias in fitted.intercepts_)]))

    def ours(preset):
        return inject(imported, preset, "flipped", X, y, margin=margin, calibration=X).log

    logs = {preset: ours(preset) for preset in ("float32", "int8")}
    rows = logs["float32"].sample(1000 if size == "small" else 100, random_state=0)
    loop = partial(peer(fitted, X, logs["float32"]), rows)
    note = f"{(loop() == (rows['outcome'] != 'masked')).sum()} of {len(rows)} outcomes agree"
    theirs, *times = best(loop, *(partial(ours, preset) for preset in logs))
    for (preset, log), seconds in zip(logs.items(), times, strict=True):
        each = 1000 * seconds / len(log), 1000 * theirs / len(rows)
        job = f"1,000 injections, {shape}, {len(X)} rows, {preset}"
        show(job, *each, "PyTorchFI", note if preset == "float32" else "in float32")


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
        arrays = [hwsim.hardware(preset, faults=f).build().array(weights) for f in (faults, {})]
        for array in arrays:
            array.calibrate(x)
        times = best(*(partial(array.forward, x) for array in arrays))
        show(f"{preset} with faulty {where}, 256 x 512 x 512", *times, "without faults")


if __name__ == "__main__":
    main({campaigns: [("small",), ("large",)], reads: [()]})
