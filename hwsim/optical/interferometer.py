"""Meshes of Mach-Zehnder interferometers: where they sit, and what they do to a field.

Light meets the phase φ on the upper arm, a splitter of error α, the phase θ on the upper arm, and
a splitter of error β. Without errors, and with s = sin(θ/2) and c = cos(θ/2), that is

    T(θ, φ) = i exp(iθ/2) [[exp(iφ) s, c], [exp(iφ) c, -s]].

So θ = 0 is the cross state, θ = π is the bar state, and T(π, π) is the identity. A mesh is
`diag(exp(i output)) T_K ... T_1`, and acts on column vectors. Leading axes hold many meshes.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hwsim.arrays import Floats, Ints

type Fields = NDArray[Any]
"""complex64 or complex128."""

Pattern = Literal["clements", "reck"]

TURN = 2 * np.pi


@dataclass(frozen=True, eq=False)
class Layout:
    """The N(N-1)/2 interferometers of a mesh of N modes, column by column and top to bottom."""

    modes: int
    column: Ints
    mode: Ints
    """The upper of the two modes that each one joins."""

    @cached_property
    def columns(self) -> list[tuple[slice, int, int]]:
        """Each column's interferometers, and the modes that they span."""
        ends = np.cumsum(np.bincount(self.column)).tolist()
        runs = (slice(start, end) for start, end in zip([0, *ends], ends, strict=False))
        return [(run, int(self.mode[run][0]), int(self.mode[run][-1]) + 2) for run in runs]


@lru_cache(maxsize=64)
def layout(pattern: Pattern, modes: int) -> Layout:
    """The rectangle of Clements et al., Optica 3, 1460 (2016), or Reck's triangle."""
    column, mode = np.mgrid[: 2 * modes, : modes - 1]
    inside = column < modes if pattern == "clements" else mode <= column
    placed = inside & ((column + mode) % 2 == 0)
    if pattern == "reck":
        placed &= column + mode <= 2 * modes - 4
    return Layout(modes, column[placed], mode[placed])


def phasor(phase: Floats) -> Fields:
    """`exp(i phase)`, in the precision of `phase`."""
    out = np.empty(phase.shape, np.result_type(phase, np.complex64))
    out.real, out.imag = np.cos(phase), np.sin(phase)
    return out


def wrap(phase: Floats) -> Floats:
    """A phase from 0 up to 2π. One that rounding left just short of a whole turn becomes 0."""
    wrapped: Floats = np.maximum(phase - TURN * np.floor((phase + 1e-12) / TURN), 0)
    return wrapped


class Splitters:
    """The errors α and β of each interferometer's splitters, as the terms that they give."""

    def __init__(self, alpha: Floats, beta: Floats) -> None:
        self.sin_sum, self.cos_sum = np.sin(alpha + beta), np.cos(alpha + beta)
        self.sin_gap, self.cos_gap = np.sin(alpha - beta), np.cos(alpha - beta)

    def correct(self, theta: Floats, real: bool = False) -> tuple[Floats, Floats, Floats, Floats]:
        """The θ' that splits as θ would without errors, as nearly as these splitters allow.

        Also returns the phases e, a and b of `T'(θ', φ + e) = diag(exp(ia), exp(ib)) T(θ, φ)`.
        This is the local correction of Bandyopadhyay, Hamerly and Englund, Optica 8, 1247 (2021).

        Near the bar and cross states more light leaks than is wanted. That paper puts it in phase
        with the wanted light, for the least error. With `real`, the excess goes in quadrature
        instead, where a homodyne receiver does not see it if the matrix is real.
        """
        bar, cross = np.sin(theta / 2), np.cos(theta / 2)
        # In proportion to the squared sine and cosine of θ'/2, where they are not negative.
        room = bar * bar - self.sin_sum**2, cross * cross - self.sin_gap**2
        s, c = (np.sqrt(np.maximum(square, 0)) for square in room)
        corrected = 2 * np.arctan2(s, c)
        first = np.arctan2(c * self.sin_sum, s * self.cos_gap)
        second = np.arctan2(s * self.sin_gap, c * self.cos_sum)
        if real:
            for turn, wanted, leak, square in zip(
                (first, second), (bar, cross), (self.sin_sum, self.sin_gap), room, strict=True
            ):
                excess = np.sqrt(np.maximum(-square, 0))
                np.arctan2(wanted * np.sign(leak), excess, out=turn, where=square < 0)
        common = (corrected - theta) / 2
        return corrected, second - first, common + second, common - first


def transfer(theta: Floats, phi: Floats, splitters: Splitters | None = None) -> Fields:
    """T(θ, φ), (..., 2, 2)."""
    s, c = np.sin(theta / 2), np.cos(theta / 2)
    bar: Any = s
    cross: Any = c
    if splitters is not None:
        bar = s * splitters.cos_gap + 1j * (c * splitters.sin_sum)
        cross = c * splitters.cos_sum + 1j * (s * splitters.sin_gap)
    lower = 1j * c - s
    upper = lower * phasor(phi)
    entries = upper * bar, lower * cross, upper * cross.conj(), -lower * bar.conj()
    return np.stack(np.broadcast_arrays(*entries), axis=-1).reshape(*entries[0].shape, 2, 2)


def propagate(places: Layout, blocks: Fields, ports: int, reverse: bool = False) -> Fields:
    """The fields, (..., modes, ports), that light in each of the first `ports` modes turns into.

    With `reverse`, it enters from the far side, so the result is that of the transposed mesh.
    """
    lead = blocks.shape[:-3]
    fields = np.zeros((*lead, places.modes, ports), blocks.dtype)
    fields[..., np.arange(ports), np.arange(ports)] = 1
    blocks = blocks.swapaxes(-1, -2) if reverse else blocks
    for run, top, bottom in places.columns[:: -1 if reverse else 1]:
        pairs = fields[..., top:bottom, :].reshape(*lead, -1, 2, ports)
        pairs[...] = blocks[..., run, :, :] @ pairs
    return fields


def carry(places: Layout, upper: Floats, lower: Floats) -> tuple[Floats, Floats]:
    """Push the phases on each interferometer's two outputs through to the end of the mesh.

    Returns the phase by which each upper input then leads the lower, and that on each output.
    """
    phases = np.zeros((*upper.shape[:-1], places.modes), upper.dtype)
    lead = np.empty_like(upper)
    for run, top, bottom in places.columns:
        above, below = phases[..., top:bottom:2], phases[..., top + 1 : bottom : 2]
        np.subtract(above, below, out=lead[..., run])
        np.add(below, upper[..., run], out=above)
        below += lower[..., run]
    return lead, phases


@dataclass(frozen=True, eq=False)
class Phases:
    """The settings of a mesh, in radians."""

    layout: Layout
    theta: Floats
    """(..., interferometers): the inner phases."""
    phi: Floats
    """(..., interferometers): the phases on the upper inputs."""
    output: Floats
    """(..., modes): the phases after the last column."""

    def __getitem__(self, index: Any) -> Phases:
        """Some of the meshes, by an index into the leading axes."""
        return Phases(self.layout, self.theta[index], self.phi[index], self.output[index])

    def matrix(self, splitters: Splitters | None = None, loss_db: float = 0.0) -> Fields:
        """What the mesh multiplies a field by, with this loss in each interferometer."""
        blocks = transfer(self.theta, self.phi, splitters) * 10 ** (-loss_db / 20)
        return phasor(self.output)[..., None] * propagate(self.layout, blocks, self.layout.modes)

    def corrected(self, splitters: Splitters, real: bool = False) -> Phases:
        """The settings that undo these splitters' errors. See `Splitters.correct`."""
        theta, shift, upper, lower = splitters.correct(self.theta, real)
        lead, output = carry(self.layout, upper, lower)
        return Phases(self.layout, theta, wrap(self.phi + shift - lead), wrap(self.output - output))
