"""Time networks beside scikit-learn and aihwkit, through the calls that users make.

    python benchmarks/networks.py training
    python benchmarks/networks.py convolution [small | large]
    python benchmarks/networks.py memory FOLDER PRESET

`convolution` needs PyTorch, aihwkit and aihwkit-lightning. `memory` takes the folder that
validation/resnet18.py wrote. On a busy machine, pin the run to one core and add `--cpu-time`.
"""

import resource
import sys
import warnings
from copy import deepcopy
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time, sleep

import numpy as np

import hwsim

CLOCK = process_time if "--cpu-time" in sys.argv else perf_counter
CHIPS = 2


def best_s(job, repeats=2):
    """The best time, after one run that builds kernels and fills caches."""
    times = []
    for _ in range(repeats + 1):
        sleep(0.05)  # lets the last job's threads stop spinning
        begin = CLOCK()
        job()
        times.append(CLOCK() - begin)
    return min(times[1:])


def show(job, ours_s, theirs_s, peer):
    print(f"{job:50} {ours_s:7.3f} s {theirs_s:7.3f} s {theirs_s / ours_s:6.2f} x  {peer}")


def training():
    from sklearn.neural_network import MLPClassifier

    from hwsim.paradigms import BackpropagationClassifier

    rng = np.random.default_rng(0)
    for rows, features, hidden, batch, epochs in (
        (1200, 64, 32, 1, 3),
        (1200, 64, 32, 16, 27),
        (1200, 64, 32, 200, 200),
        (5000, 784, 128, 64, 5),
    ):
        X, y = rng.random((rows, features)), rng.integers(10, size=rows)
        ours = BackpropagationClassifier(hidden=hidden, batch_size=batch, epochs=epochs)
        theirs = MLPClassifier(
            hidden, "tanh", solver="sgd", momentum=0, batch_size=batch, max_iter=epochs
        ).set_params(n_iter_no_change=epochs)
        job = f"{features}-{hidden}-10, {rows} rows, batches of {batch}, {epochs} epochs"
        show(job, *(best_s(partial(one.fit, X, y)) for one in (ours, theirs)), "scikit-learn")


def convolution(size="small"):
    """For each chip: program it, age it by a day, and read every image.

    All have 8-bit converters with fixed ranges, output noise, and tiles of 512 rows. Only aihwkit's
    compiled tile has read noise, and aihwkit-lightning has no model of the cells at all.
    """
    import torch
    from torch import nn

    widths, side, images = {"small": ((1, 16, 32), 28, 500), "large": ((3, 64, 128, 256), 32, 64)}[
        size
    ]
    torch.manual_seed(0)
    layers = []
    for before, after in zip(widths, widths[1:], strict=False):
        layers += [nn.Conv2d(before, after, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    flat = widths[-1] * (side >> len(widths) - 1) ** 2
    module = nn.Sequential(*layers, nn.Flatten(), nn.Linear(flat, 64), nn.ReLU(), nn.Linear(64, 10))
    x = torch.rand(images, widths[0], side, side)
    with TemporaryDirectory() as folder:
        torch.onnx.export(module.eval(), x[:1], Path(folder, "net.onnx"), dynamo=False)
        network = hwsim.from_onnx(Path(folder, "net.onnx"))
    ranges = network.ranges(x[:16].numpy())

    def ours(design):
        network.deploy(design, CHIPS, calibration=ranges).advance("1 day").predict(x.numpy())

    @torch.no_grad()
    def theirs(converted):
        if hasattr(converted, "program_analog_weights"):
            converted.program_analog_weights()
            converted.drift_analog_weights(86400.0)
        for run in x.split(32):  # which is quicker than all at once
            converted(run)

    job = f"{'-'.join(map(str, widths))} maps, {images} images of {side} x {side}, per chip"
    for peer, read_noise, converted in peers(module):
        design = hwsim.hardware("pcm", **({} if read_noise else {"cell": {"read_noise": 0}}))
        times = best_s(partial(ours, design)) / CHIPS, best_s(partial(theirs, converted.eval()))
        show(job, *times, peer)


def peers(module):
    from aihwkit.nn.conversion import convert_to_analog
    from aihwkit.simulator.configs import TorchInferenceRPUConfig
    from aihwkit.simulator.presets import StandardHWATrainingPreset
    from aihwkit_lightning.nn.conversion import convert_to_analog as convert_to_lightning
    from aihwkit_lightning.simulator import configs as lightning

    compiled = StandardHWATrainingPreset()
    compiled.forward.ir_drop = 0.0
    yield "aihwkit's compiled tile", True, convert_to_analog(module, compiled)

    kept = {key: getattr(compiled, key) for key in ("mapping", "noise_model", "drift_compensation")}
    plain = TorchInferenceRPUConfig(**kept)
    plain.forward.bound_management = compiled.forward.bound_management
    yield "aihwkit's PyTorch tile", False, convert_to_analog(module, plain)

    light = lightning.TorchInferenceRPUConfig()
    light.forward.inp_res = light.forward.out_res = 254
    light.forward.out_bound, light.forward.out_noise = 10.0, 0.04
    light.mapping.max_input_size, light.pre_post.input_range.enable = 512, True
    light.pre_post.input_range.init_from_data = 0
    yield "aihwkit-lightning", False, convert_to_lightning(deepcopy(module), light)


def memory(folder, preset, chips=20):
    x, begin = np.load(Path(folder, "photographs.npy")), CLOCK()
    network = hwsim.from_onnx(Path(folder, "resnet18.onnx"))
    network.deploy(preset, chips, calibration=x).advance("1 day").predict(x)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(f"ResNet-18, {preset}, {chips} chips: {CLOCK() - begin:.0f} s, {peak_mb:.0f} MB at most")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, *arguments = (word for word in sys.argv[1:] if word != "--cpu-time")
    {"training": training, "convolution": convolution, "memory": memory}[name](*arguments)
