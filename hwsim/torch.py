"""Fine-tune a PyTorch module for hardware. This needs the extra `torch`.

A converted layer gives what the hardware gives, and has the gradient of the float layer. In
training mode every call reads a chip that has just been made. In evaluation mode it reads one chip.
"""

from collections.abc import Collection, Iterable
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import nn

from hwsim import substrate
from hwsim.errors import InputError, unknown
from hwsim.network.graph import INPUT, Cores, Graph
from hwsim.network.layers import Convolution, Dense, Layer, kernel_matrix
from hwsim.network.placement import Plan, Scales
from hwsim.network.windows import Windows
from hwsim.substrate import Hardware, Substrate, checks
from hwsim.substrate.quantities import quantity
from hwsim.substrate.recording import Recorder

_SWAPPED = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)
_OTHER_PRODUCTS = (
    *_SWAPPED,  # a subclass may do anything with its weights
    nn.Bilinear,
    nn.ConvTranspose1d,
    nn.ConvTranspose2d,
    nn.ConvTranspose3d,
    nn.MultiheadAttention,
    nn.RNNBase,
    nn.RNNCellBase,
)
_FIRST_TRAINING_CHIP = 1 << 40  # far from any chip that a network is tested on


def convert(
    module: nn.Module,
    hardware: Any,
    calibration: Any = None,
    seed: int = 0,
    engine: str = "auto",
    skip: Collection[str] = (),
) -> nn.Module:
    """A copy of `module` whose linear and convolution layers run on `hardware`.

    Its `state_dict` has the same keys, so the tuned weights load back into `module`.

    Parameters
    ----------
    calibration
        A batch of inputs, or several, to set ranges from. See `calibrate`.
    skip
        The names of submodules that stay in float. In `hardware.layers`, a name's dots are `_`.
    """
    design, copy = substrate.hardware(hardware), deepcopy(module)
    found = dict(copy.named_modules(remove_duplicate=False))
    skip = [skip] if isinstance(skip, str) else skip
    for name in set(skip) - set(found):
        raise unknown("submodule", name, found)
    swapped: dict[nn.Module, OnChip] = {}
    for name, layer in found.items():
        if any(f"{name}.".startswith(f"{kept}.") for kept in skip):
            continue
        if type(layer) in _SWAPPED:
            if layer._forward_hooks or layer._forward_pre_hooks:
                raise InputError(
                    f"{name!r} has hooks, as pruning and weight_norm add, and they would be lost. "
                    "Remove them (torch.nn.utils.prune.remove), or name it in skip"
                )
            label = name.replace(".", "_") or "layer"
            swapped.setdefault(layer, OnChip(layer, label, design, seed, engine))
            if name:
                parent, _, child = name.rpartition(".")
                setattr(found[parent], child, swapped[layer])
        elif isinstance(layer, _OTHER_PRODUCTS):
            raise InputError(
                f"{name!r} is a {type(layer).__name__}, which hwsim cannot run. "
                "To leave it in float, name it in skip"
            )
    if not swapped:
        raise InputError("the module has no linear or convolution layer to convert")
    design.check_layers(name for layer in swapped.values() for name in layer.node.arrays)
    converted = swapped.get(copy, copy)
    if calibration is not None:
        calibrate(converted, calibration)
    return converted


def calibrate(module: nn.Module, inputs: Any) -> None:
    """Set every layer's ranges from a float pass over a batch of `inputs`, or over several.

    Of a batch that is a pair of inputs and labels, as from a `DataLoader`, it takes the inputs.
    Call it again as the weights move, such as after each epoch.
    """
    layers, modes = _layers(module), {part: part.training for part in module.modules()}
    batches: Iterable[Any] = [inputs] if isinstance(inputs, torch.Tensor | np.ndarray) else inputs
    exact = substrate.hardware("float32").build(engine=layers[0].engine)
    try:
        for layer in layers:
            layer.watched = {name: Recorder(core) for name, core in layer.program(exact).items()}
        module.eval()
        with torch.no_grad():
            for batch in batches:
                x = batch[0] if isinstance(batch, list | tuple) else batch
                module(torch.from_numpy(x).to(layers[0].weight) if isinstance(x, np.ndarray) else x)
        for layer in layers:
            layer.cores = None
            for name, core in layer.watched.items():
                if (scales := Scales(None, *core.ranges())).forward:
                    layer.scales[name] = scales.anonymous(core.read())
    finally:
        for layer in layers:
            layer.watched = {}
        for part, training in modes.items():
            part.training = training


def clip(module: nn.Module, limit: float = 2.0) -> None:
    """Cut each layer's weights off at `limit` root mean squares. Call it after each step.

    The largest weight sets the size of every cell's error, which no gradient can see.
    """
    if checks.scalar(limit, "limit") <= 1:
        raise InputError(f"limit must be more than 1, not {limit}")
    with torch.no_grad():
        for layer in _layers(module):
            most = limit * layer.weight.square().mean().sqrt()
            layer.weight.clamp_(-most, most)


def select(module: nn.Module, chip: int = 0, age: float | str = 0.0) -> None:
    """Choose the chip that evaluation reads, and the age at which any chip is read."""
    if (age_s := quantity(age, "s")) < 0:
        raise InputError(f"age must not be negative, not {age!r}")
    for layer in _layers(module):
        layer.chip, layer.age_s, layer.cores = checks.whole(chip, "chip"), age_s, None


def _layers(module: nn.Module) -> list[OnChip]:
    if not (layers := [part for part in module.modules() if isinstance(part, OnChip)]):
        raise InputError("this module has no hwsim layers: pass what convert returned")
    return layers


class OnChip(nn.Module):  # type: ignore[misc, unused-ignore]
    """A linear or convolution layer whose products run on hwsim arrays. `convert` makes them."""

    def __init__(self, layer: Any, name: str, design: Hardware, seed: int, engine: str) -> None:
        super().__init__()
        self.weight, self.bias, self.training = layer.weight, layer.bias, layer.training
        self.design, self.seed, self.engine = design, seed, engine
        self.chip, self.age_s, self.chips_made = 0, 0.0, 0
        self.scales: dict[str, Scales] = {}
        self.watched: dict[str, Recorder] = {}
        self.cores: Cores | None = None
        self._programmed: list[torch.Tensor] = []
        self.node: Layer = Dense(name, (INPUT,), len(layer.weight))
        if not isinstance(layer, nn.Linear):
            none = (0,) * len(layer.kernel_size)
            windows = Windows(layer.kernel_size, layer.stride, layer.dilation, none, none)
            self.node = Convolution(name, (INPUT,), len(layer.weight), windows, layer.groups)
            self.pads = _pads(layer)
            self.padding_mode = "constant" if layer.padding_mode == "zeros" else layer.padding_mode

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        x, axes = input, self.weight.ndim - 1
        if isinstance(self.node, Convolution):
            x = nn.functional.pad(x, self.pads, self.padding_mode)
        if x.ndim < axes or x.shape[-axes] != self.weight.shape[1] * len(self.node.arrays):
            raise InputError(f"{self.node.name!r} cannot take inputs of {tuple(input.shape)}")
        samples = _numpy(x).reshape(1, -1, *x.shape[-axes:])
        read = Graph((self.node,)).run(self.watched or self._cores(), samples)[0]
        shaped = np.ascontiguousarray(read).reshape(*x.shape[:-axes], *read.shape[1:])
        y = torch.from_numpy(shaped).to(x)
        if not torch.is_grad_enabled():
            return y
        exact = self._exact(x)
        return y + (exact - exact.detach())

    def program(self, chip: Substrate) -> Cores:
        """The present weights, on that chip."""
        name, bias = self.node.name, None if self.bias is None else _numpy(self.bias)
        cores = {}
        for array, held in self.node.split(kernel_matrix(_numpy(self.weight)), bias).items():
            if chip.hardware.for_layer(array).needs_ranges and array not in self.scales:
                raise InputError(f"calibration: {name!r} has no ranges yet, so give sample inputs")
            cores[array] = Plan(*held, None, self.scales.get(array, Scales())).program(chip, array)
        return cores

    def _cores(self) -> Cores:
        if self.training:
            self.chips_made += 1
            return self._made(_FIRST_TRAINING_CHIP + self.chips_made)
        # Values are compared because a change through `.data` leaves no other trace.
        now = [values.detach() for values in self.parameters()]
        if self.cores is None or not all(map(torch.equal, now, self._programmed, strict=True)):
            self.cores, self._programmed = self._made(self.chip), [v.clone() for v in now]
        return self.cores

    def _made(self, number: int) -> Cores:
        chip = self.design.build(range(number, number + 1), self.seed, self.engine)
        cores = self.program(chip)
        chip.advance(self.age_s)
        return cores

    def _exact(self, x: torch.Tensor) -> torch.Tensor:
        if not isinstance(self.node, Convolution):
            return nn.functional.linear(x, self.weight, self.bias)
        windows = self.node.windows
        convolve = getattr(nn.functional, f"conv{len(windows.size)}d")
        return convolve(
            x, self.weight, self.bias, windows.stride, 0, windows.dilation, self.node.groups
        )

    def extra_repr(self) -> str:
        return f"{self.node.name!r}, weight={tuple(self.weight.shape)}"


def _pads(layer: Any) -> list[int]:
    """The padding before and after each axis, the last axis first."""
    pads = []
    for axis in reversed(range(len(layer.kernel_size))):
        if isinstance(layer.padding, str):
            total = layer.dilation[axis] * (layer.kernel_size[axis] - 1) * (layer.padding == "same")
            pads += [total // 2, total - total // 2]
        else:
            pads += [layer.padding[axis]] * 2
    return pads


def _numpy(values: torch.Tensor) -> Any:
    wide = values.dtype == torch.float64
    return values.detach().to("cpu", torch.float64 if wide else torch.float32).numpy()
