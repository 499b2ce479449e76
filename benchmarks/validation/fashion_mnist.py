"""Train a small convolutional network on Fashion-MNIST, and write a study of it.

    python benchmarks/validation/fashion_mnist.py FOLDER
    hwsim run FOLDER/fashion.toml --out FOLDER/results

It needs PyTorch, and the Debian package dataset-fashion-mnist (Xiao, Rasul and Vollgraf, 2017).
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
import torch
from torch import nn

STUDY = """\
title = "A convolutional network on Fashion-MNIST"
chips = 20
ages = ["1 min", "1 year"]
target = { metric = "accuracy", max_loss = 0.02 }

[model]
onnx = "fashion.onnx"

[data]
file = "test.npz"
calibration = "calibration.npz"
"""
STUDY += "".join(
    f'\n[hardware.{name}]\npreset = "{name}"\n' for name in ("float32", "int8", "pcm", "free-space")
)


def read(folder, part):
    images, labels = (
        np.frombuffer(gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes()), np.uint8)
        for name in ("images-idx3", "labels-idx1")
    )
    return images[16:].reshape(-1, 1, 28, 28) / np.float32(255), labels[8:].astype(np.int64)


def train(X, y, epochs=3, batch=128):
    torch.manual_seed(0)
    blocks = [
        (nn.Conv2d(before, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU(), nn.MaxPool2d(2))
        for before, after in ((1, 16), (16, 32))
    ]
    head = nn.Flatten(), nn.Linear(32 * 7 * 7, 64), nn.ReLU(), nn.Linear(64, 10)
    network = nn.Sequential(*blocks[0], *blocks[1], *head)
    optimiser = torch.optim.AdamW(network.parameters())
    steps = epochs * -(-len(X) // batch)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.003, total_steps=steps)
    for _ in range(epochs):
        for rows in torch.randperm(len(X)).split(batch):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(X[rows]), y[rows]).backward()
            optimiser.step()
            schedule.step()
    return network.eval()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    given = parser.parse_args()
    (X, y), (X_test, y_test) = read(given.data, "train"), read(given.data, "t10k")
    network = train(torch.from_numpy(X), torch.from_numpy(y))
    with torch.no_grad():
        chosen = torch.cat([network(run) for run in torch.from_numpy(X_test).split(500)]).argmax(1)
    print(f"accuracy in PyTorch: {np.mean(chosen.numpy() == y_test):.4f}")

    given.folder.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(network, torch.from_numpy(X[:1]), given.folder / "fashion.onnx", dynamo=False)
    np.savez(given.folder / "test.npz", X=X_test, y=y_test)
    np.savez(given.folder / "calibration.npz", X=X[:1000], y=y[:1000])
    (given.folder / "fashion.toml").write_text(STUDY)


if __name__ == "__main__":
    main()
