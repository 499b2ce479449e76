"""Record what fixed-point layers read, and write it to a folder as test vectors for RTL."""

import json
import re
from collections.abc import Callable, Iterable, MutableMapping
from copy import copy
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.errors import InputError
from hwsim.fixed.codes import fixed_core
from hwsim.fixed.core import FixedCore
from hwsim.fixed.design import Fixed
from hwsim.fixed.listing import FILES, listing
from hwsim.substrate import Array, Core, FilterBank, checks
from hwsim.substrate.thresholds import Curve
from hwsim.substrate.wrapper import Wrapper

MANIFEST = "manifest.json"
VERSION = 1
_STAMP = re.compile(rb'\s*\{\s*"hwsim_export": *(\d{1,9})')


class _Tap(Wrapper):
    """Stands in for a core, and keeps the first vectors that it reads forward."""

    def __init__(self, inner: Core, most: int) -> None:
        super().__init__(inner)
        self.room, self.delays = most, 1
        self.runs: list[Floats] = []
        self.curve: Curve | None = None

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        self._keep(x, delays)
        return self.inner.forward(x, where, delays)

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        self._keep(x, 1)
        return self.inner.column(x, index, where)

    def sweep(self, state: Floats, visits: Any) -> Floats:
        self._keep(state, 1)
        return self.inner.sweep(state, visits)

    def activate(self, curve: Curve, u: Floats) -> Floats:
        self.curve = self.curve or curve
        return self.inner.activate(curve, u)

    def _keep(self, x: Floats, delays: int) -> None:
        # A delay line starts each signal from zeros, so a file can hold only one.
        if self.room and x.shape[1] and (not self.runs or delays == self.delays == 1):
            self.runs.append(x[:, : self.room].astype(np.float64))
            self.room, self.delays = self.room - self.runs[-1].shape[1], delays


def export(
    source: Any, x: Any, out: str | PathLike[str], vectors: int = 1000, activation: Any = None
) -> dict[str, Any]:
    """Write the codes of one chip's forward reads of `x` to the folder `out`.

    Parameters
    ----------
    source
        An array, a filter bank, or a network that has `predict` or `transform`.
    vectors
        The most input vectors to write for each layer.
    activation
        For an array or a filter bank, the threshold function that follows it.

    Returns the manifest.
    """
    if isinstance(source, Array | FilterBank):
        cores: dict[str, Core] = {source.name: fixed_core(source)}

        def read() -> None:
            tapped = copy(source)
            tapped.core = cores[source.name]
            tapped.forward(x, activation)

        return record(cores, read, out, vectors)
    recall = getattr(source, "predict", None) or getattr(source, "transform", None)
    if recall is None or not getattr(source, "cores_", None):
        raise InputError(f"expected an array, a filter bank or a fitted network, not {source!r}")
    if activation is not None:
        raise InputError("activation: a network has its own threshold functions")
    names = fixed_layers(source)
    return record(source.cores_, lambda: recall(x), out, vectors, names)


def fixed_layers(network: Any) -> list[str]:
    """The names of a fitted network's arrays that are on fixed-point hardware."""
    design = network.substrate_.hardware
    return [name for name in network.cores_ if isinstance(design.for_layer(name), Fixed)]


def record(
    cores: MutableMapping[str, Core],
    run: Callable[[], Any],
    out: str | PathLike[str],
    vectors: int,
    names: Iterable[str] | None = None,
    **about: Any,
) -> dict[str, Any]:
    """Call `run`, and write what the `cores` with these `names` read meanwhile."""
    folder, most = Path(out), checks.whole(vectors, "vectors", 1)
    chosen = {name: _checked(cores[name]) for name in (cores if names is None else names)}
    if not chosen:
        raise InputError("there is nothing to export: no layer is on fixed-point hardware")
    check_folder(folder)
    taps = {name: _Tap(core, most) for name, core in chosen.items()}
    try:
        cores.update(taps)
        run()
    finally:
        cores.update(chosen)

    files: dict[str, str] = {}
    layers = []
    for index, (name, tap) in enumerate(taps.items()):
        place = folder_name(index, name)
        x = np.concatenate(tap.runs or [np.zeros((1, 0, tap.slot.rows))], axis=1)
        layer, contents = listing(chosen[name], x, tap.delays, tap.curve)
        layers.append({"name": name, "folder": place, **layer})
        files |= {f"{place}/{file}": text for file, text in contents.items()}
    manifest = {"hwsim_export": VERSION, **about, "layers": layers}
    manifest["not_fixed_point"] = [name for name in cores if name not in chosen]
    try:
        # The manifest goes first, so that a folder that was left half written can be used again.
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MANIFEST).write_text(json.dumps({"hwsim_export": VERSION, "unfinished": True}))
        for stale in [path for file in FILES for path in folder.glob(f"[0-9]*/{file}")]:
            stale.unlink()
        for file, text in (files | {MANIFEST: json.dumps(manifest, indent=2) + "\n"}).items():
            (folder / file).parent.mkdir(exist_ok=True)
            (folder / file).write_text(text, "ascii", newline="\n")
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror or error}") from None
    return manifest


def folder_name(index: int, name: str) -> str:
    """A name that is safe as a folder's, and that no other index gives."""
    return f"{index}_{re.sub(r'[^A-Za-z0-9]+', '_', name).strip('_')[:60]}"


def check_folder(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier export."""
    manifest = folder / MANIFEST
    if manifest.is_file() and (found := _STAMP.match(manifest.read_bytes())):
        if (version := int(found[1])) > VERSION:
            raise InputError(
                f"{manifest}: hwsim_export is {version}, but this hwsim writes only {VERSION}. "
                "Upgrade hwsim, or choose another folder."
            )
        return
    if folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise InputError(f"{folder} holds other files. Choose a new or empty folder.")


def _checked(layer: Core) -> FixedCore:
    core, name = fixed_core(layer), layer.slot.name
    if len(core.slot.chips) > 1:
        raise InputError("test vectors are for one chip: use chips=None, or chips=range(k, k + 1)")
    if core.scaling().input_gain is None:
        raise InputError(
            f"{name!r} scales each vector by its own peak, so it has no fixed formats to export: "
            "calibrate it, or deploy a trained network, or give exact formats"
        )
    bias = core.read_bias()
    if core.memory.lost is not None or (bias is not None and not np.isfinite(bias).all()):
        raise InputError(f"{name!r} has diverged: its weights are not numbers")
    return core
