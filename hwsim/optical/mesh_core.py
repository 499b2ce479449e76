"""Fold interferometer meshes: decompose each tile once, then build every chip's imperfect copy."""

from typing import Any, NamedTuple

import numpy as np

from hwsim import cost
from hwsim.arrays import Count, Floats
from hwsim.errors import InputError
from hwsim.optical.circuit import Circuit
from hwsim.optical.core import Image
from hwsim.optical.decomposition import MOST_MODES
from hwsim.optical.detection import FieldCore
from hwsim.optical.interferometer import TURN, Phases
from hwsim.optical.lines import cut, join, neighbours
from hwsim.optical.mesh import Mesh
from hwsim.optical.parts import of_mesh
from hwsim.substrate import Array, Slot
from hwsim.substrate.dice import Dice
from hwsim.substrate.grid import Grid
from hwsim.substrate.wrapper import Wrapper

MOST_LOSS_DB = 200
_CHUNK = 1 << 17  # heaters at a time, so that their fields stay in cache


class Settings(NamedTuple):
    """What a mesh array's heaters are set to. Leading axes are (chips, tiles down, across).

    A tile computes `gain * Re(second @ diag(attenuators) @ first @ x)` for a column vector x. The
    attenuators join the top modes of the two meshes.
    """

    first: Phases
    attenuator_theta: Floats
    attenuator_phi: Floats
    second: Phases
    gain: Floats
    """(chips, down, across, outputs): the tile's largest singular value, in the caller's units."""


def phase_settings(array: Array) -> Settings:
    """The phases that the controller sends to a mesh array, after corrections and rounding."""
    core = getattr(array, "core", array)
    while isinstance(core, Wrapper):
        core = core.inner
    if not isinstance(core, MeshCore):
        raise InputError(f"only an array on mesh hardware has phases, and {array!r} is not one")
    return core.settings()


class MeshCore(FieldCore):
    """All tiles are built at full size. A ragged one leaves its last ports dark."""

    design: Mesh

    def __init__(self, design: Mesh, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        grid = Grid.of(slot.rows, slot.columns, design.tile)
        self.circuit = Circuit(design.pattern, grid.block, grid.width)
        super().__init__(design, slot, weights, bias)
        if design.imperfect:
            self._check_size()

    def _check_size(self) -> None:
        block, width, design = self.grid.block, self.grid.width, self.design
        advice = f"{self.slot.name!r} has tiles of {block} x {width}; give a smaller tile"
        if max(block, width) > MOST_MODES:
            raise InputError(f"tile: a mesh has at most {MOST_MODES} modes, but {advice}")
        if (loss := design.loss_db * (block + width - 1)) > MOST_LOSS_DB:
            raise InputError(f"loss_db: a typical path would lose {loss:.0f} dB, since {advice}")

    def parts(self, settings: cost.Settings) -> list[cost.Part]:
        return of_mesh(self, settings)

    def sites(self) -> dict[str, tuple[int, ...]]:
        return {"phase_shifter": (*self.grid.shape, self.circuit.heaters), **self.port_sites(1)}

    def events(self) -> dict[str, Count]:
        events = super().events()
        return events | {"phase_writes": self.circuit.heaters * events["tile_programs"]}

    def settings(self) -> Settings:
        self._check_size()
        levels, chips = self.controller.levels, len(self.slot.chips)
        ideal, gain = self._decomposed(cut(levels, self.grid))
        drives = self._drives(ideal, self._splitter_errors()).astype(np.float64)
        first, attenuators, second = self.circuit.unpack(np.repeat(drives, chips // len(drives), 0))
        scale = self.controller.per_cell(self.controller.scale) * np.ones(
            (chips, *levels.shape[1:])
        )
        gain = gain[..., None] * cut(scale, self.grid)[..., 0, :]
        return Settings(first, *attenuators, second, gain)

    def expected_image(self, levels: Floats) -> Image:
        gain: Any = 1.0
        if self.design.lit:
            gain = np.linalg.matrix_norm(np.nan_to_num(cut(levels, self.grid)), ord=2)
        return Image(levels[:, None], levels[:, None], _throughput(gain))

    def image(self) -> Image:
        levels = self.controller.levels
        if not self.design.imperfect:
            ideal = self.expected_image(levels)
            return Image(self.live_ports(ideal.actual), ideal.planned, ideal.throughput)
        tiles = cut(levels, self.grid)
        phases, gain = self._decomposed(tiles)
        real, passed = self._built(phases)
        if self.design.loss_db:
            # A power meter shows what the tile loses overall, but not which paths lose more.
            gain = np.linalg.matrix_norm(tiles) / np.where(passed > 0, passed, 1)
        real = real * gain.astype(real.dtype)[..., None, None]
        actual = self.live_ports(join(real, self.grid)[:, None])
        return Image(actual, levels[:, None], _throughput(gain))

    def _decomposed(self, tiles: Floats) -> tuple[Floats, Floats]:
        """The ideal phases of each tile, and its gain, which is NaN on a chip that has diverged."""
        shape, precision = tiles.shape[:3], np.float32 if self.design.coarse else np.float64
        known, phases, gain = self.kept(
            f"{shape} decomposed",
            lambda: (
                np.full(tiles.shape, np.nan),
                np.zeros((*shape, self.circuit.heaters), precision),
                np.ones(shape),
            ),
        )
        finite = np.isfinite(tiles).all(axis=(3, 4))
        changed = finite & (tiles != known).any(axis=(3, 4))
        if changed.any():
            known[changed] = tiles[changed]
            phases[changed], gain[changed] = self.circuit.design(tiles[changed])
        return phases, np.where(finite, gain, np.nan)

    def _built(self, ideal: Floats) -> tuple[Floats, Floats]:
        """The real part of each tile's matrix on each chip, and the norm of all of it."""
        design, circuit = self.design, self.circuit
        errors, noise, stuck = self._splitter_errors(), self._phase_noise(), self._stuck_phases()
        parts = ideal, errors, noise, stuck
        chips = max(len(part) for part in parts if part is not None)
        step = max(_CHUNK // ideal[0].size, 1)
        real, norms = [], []
        for start in range(0, chips, step):
            phases, errors, noise, stuck = (_some(part, start, step) for part in parts)
            phases = self._drives(phases, errors)
            if design.thermal_crosstalk:
                phases = phases + design.thermal_crosstalk * neighbours(phases, circuit.joined)
            if noise is not None:
                phases = phases + noise
            if stuck is not None:
                phases = np.where(np.isnan(stuck), phases, stuck.astype(phases.dtype))
            fields = circuit.matrix(phases, errors, design.loss_db)
            real.append(fields.real)
            norms.append(np.linalg.matrix_norm(fields.astype(np.complex128)))
        return np.concatenate(real), np.concatenate(norms)

    def _drives(self, phases: Floats, errors: Floats | None) -> Floats:
        design = self.design
        if design.splitter_correction and errors is not None:
            phases = self.circuit.corrected(phases, errors)
        if design.crosstalk_correction and design.thermal_crosstalk:
            phases = self.circuit.without_crosstalk(phases, design.thermal_crosstalk)
        if design.phase_bits:
            step = TURN / 2**design.phase_bits
            phases = np.rint(phases / step) * step
        return phases

    def _splitter_errors(self) -> Floats | None:
        if not self.design.splitter_error:
            return None
        shape = (*self.grid.shape, 2, self.circuit.interferometers)
        errors = self.mismatch("splitters", self.design.splitter_error, shape)
        return errors if self.design.coarse else errors.astype(np.float64)

    def _phase_noise(self) -> Floats | None:
        if not self.design.phase_noise:
            return None
        # Any change to a tile moves all its phases.
        epochs = self.controller.log.epochs
        if np.ndim(epochs):
            cells = np.broadcast_to(epochs, (len(epochs), self.grid.rows, self.grid.columns))
            epochs = self.grid.reduce(cells, np.maximum)[..., None]
            if (epochs == epochs[:, :1, :1]).all():
                epochs = epochs[:, :1, :1]
        dice = Dice(self.slot.keys, (*self.grid.shape, self.circuit.heaters), epochs)
        return self.design.phase_noise * dice.normal("phase noise")

    def _stuck_phases(self) -> Floats | None:
        """The phase of each stuck shifter, and NaN for the others."""
        shape = (*self.grid.shape, self.circuit.heaters)
        return self.stuck_values("stuck_phase", shape, low=0.0, high=np.pi, span=TURN)


def _throughput(gain: Floats | float) -> Floats:
    # The floor is for a tile of zeros, whose digital gain is 0.
    factor: Floats = np.fmax(gain, 1e-6) ** -2
    return factor


def _some(values: Any, start: int, count: int) -> Any:
    return values if values is None or len(values) == 1 else values[start : start + count]
