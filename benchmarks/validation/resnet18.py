"""Export a pretrained ResNet-18 from PyTorch, and compare its import with ONNX Runtime.

    python benchmarks/validation/resnet18.py FOLDER

It needs torch, torchvision, onnxscript, onnxruntime, huggingface_hub, safetensors and pillow.
The weights are timm's resnet18.a1_in1k (Wightman, Touvron and Jégou, 2021). The inputs are crops of
scikit-learn's two sample photographs. Both of PyTorch's exporters are tried.
"""

import argparse
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import torchvision
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from sklearn.datasets import load_sample_images

import hwsim

TOLERANCE = 1e-4


def photographs():
    crops = [
        image[top : top + 224, left : left + 224]
        for image in load_sample_images().images
        for top in (40, 160)
        for left in (100, 260)
    ]
    scaled = (np.array(crops) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(scaled.transpose(0, 3, 1, 2), np.float32)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    network = torchvision.models.resnet18().eval()
    network.load_state_dict(
        load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    )
    np.save(folder / "photographs.npy", x := photographs())

    exports = {
        "resnet18.onnx": {"dynamo": False},
        "unfolded.onnx": {"dynamo": False, "do_constant_folding": False},
        "dynamo.onnx": {"dynamo": True, "verbose": False},
    }
    worst = 0.0
    for name, options in exports.items():
        torch.onnx.export(
            network, (torch.from_numpy(x),), folder / name, input_names=["x"], **options
        )
        expected = onnxruntime.InferenceSession(folder / name).run(None, {"x": x})[0]
        found = hwsim.from_onnx(folder / name).deploy("float32").predict(x)
        error = np.abs(found - expected).max() / np.abs(expected).max()
        print(f"{name}: largest difference over largest output {error:.1e}")
        worst = max(worst, error)
    if not worst <= TOLERANCE:
        raise SystemExit(f"the difference is above {TOLERANCE}")


if __name__ == "__main__":
    main()
