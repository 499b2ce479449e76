"""Time networks beside scikit-learn and aihwkit, through the calls that users make.

    python benchmarks/networks.py [training | convolution | resnet]

The last two need PyTorch: `convolution` with aihwkit and aihwkit-lightning, and `resnet` with
torchvision.
"""

from copy import deepcopy
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import best, main, process, show

import hwsim

CHIPS = 2
EXPORT = """
import sys, torch, torchvision
module = torchvision.models.resnet18().eval()
torch.onnx.export(module, torch.zeros(1, 3, 224, 224), sys.argv[1], dynamo=False)
"""
DEPLOY = """
import sys, numpy, hwsim
file, preset, chips = sys.argv[1:]
x = numpy.random.default_rng(0).standard_normal((4, 3, 224, 224), numpy.float32)
hwsim.from_onnx(file).deploy(preset, int(chips), calibration=x).advance("1 day").predict(x)
"""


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
        show(job, *best(*(partial(one.fit, X, y) for one in (ours, theirs))), "scikit-learn")


def convolution(widths, side, images):
    """For each chip: program it, age it by a day, and read every image.

    All have 8-bit converters with fixed ranges, output noise, and tiles of 512 rows. Only aihwkit's
    compiled tile has read noise, and aihwkit-lightning has no model of the cells at all.
    """
    import torch
    from torch import nn

    torch.manual_seed(0)
    layers = []
    for before, after in pairwise(widths):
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
        ours_s, theirs_s = best(partial(ours, design), partial(theirs, converted.eval()), turns=2)
        show(job, ours_s / CHIPS, theirs_s, peer)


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


def resnet(preset, chips):
    """The whole process: import ResNet-18, calibrate it, and read four images on each chip."""
    with TemporaryDirectory() as folder:
        file = str(Path(folder, "resnet18.onnx"))
        process("-W", "ignore", "-c", EXPORT, file)
        usage = process("-c", DEPLOY, file, preset, str(chips))
    print(f"ResNet-18, {preset}, {chips} chips: {usage}", flush=True)


JOBS = {
    training: [()],
    convolution: [((1, 16, 32), 28, 500), ((3, 21, 45), 27, 201), ((3, 64, 128, 256), 32, 64)],
    resnet: [("pcm", 20)],
}

if __name__ == "__main__":
    main(JOBS)
