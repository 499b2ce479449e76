"""Emulate neural networks on digital, fixed-point, analog and optical hardware."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hwsim.errors import InputError

if TYPE_CHECKING:
    from hwsim.network.imported import ImportedNetwork, from_onnx, from_sklearn
    from hwsim.network.saving import load
    from hwsim.study import run
    from hwsim.substrate import Array, FilterBank, Hardware, Substrate, hardware

__all__ = [
    "Array",
    "FilterBank",
    "Hardware",
    "ImportedNetwork",
    "InputError",
    "Substrate",
    "from_onnx",
    "from_sklearn",
    "hardware",
    "load",
    "run",
]

# Loaded on first use, so that `hwsim --help` does not wait for pandas and scikit-learn.
_HOMES = {
    "Array": "hwsim.substrate",
    "FilterBank": "hwsim.substrate",
    "Hardware": "hwsim.substrate",
    "ImportedNetwork": "hwsim.network.imported",
    "Substrate": "hwsim.substrate",
    "from_onnx": "hwsim.network.imported",
    "from_sklearn": "hwsim.network.imported",
    "hardware": "hwsim.substrate",
    "load": "hwsim.network.saving",
    "run": "hwsim.study",
}
_PACKAGES = ("data", "fixed", "paradigms", "study")


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("hwsim")
    if name in _PACKAGES:
        return import_module(f"hwsim.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'hwsim' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_HOMES[name]), name)
    return value
