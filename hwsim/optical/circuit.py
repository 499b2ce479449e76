"""A real matrix as a photonic circuit: a mesh, a column of attenuators, and another mesh.

This is the layer of Shen et al., Nat. Photon. 11, 441 (2017). An attenuator is the upper-to-upper
path of one interferometer. Leading axes hold many circuits.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.optical.decomposition import phases_of
from hwsim.optical.interferometer import (
    TURN,
    Fields,
    Pattern,
    Phases,
    Splitters,
    layout,
    phasor,
    propagate,
    transfer,
    wrap,
)
from hwsim.optical.lines import neighbours


@dataclass(frozen=True, eq=False)
class Circuit:
    """The plan of a circuit, and the order of its heaters.

    All its phases form one vector: every θ, every φ, and then the output phases of the two meshes.
    Interferometers go in the order that light meets them: first mesh, attenuators, second mesh.
    """

    pattern: Pattern
    inputs: int
    outputs: int

    @property
    def rank(self) -> int:
        return min(self.inputs, self.outputs)

    @cached_property
    def stages(self) -> tuple[slice, slice, slice]:
        """The interferometers of the first mesh, the attenuators, and those of the second."""
        first, second = (n * (n - 1) // 2 for n in (self.inputs, self.outputs))
        middle = first + self.rank
        return slice(0, first), slice(first, middle), slice(middle, middle + second)

    @property
    def interferometers(self) -> int:
        return int(self.stages[2].stop)

    @property
    def heaters(self) -> int:
        return 2 * self.interferometers + self.inputs + self.outputs

    @cached_property
    def joined(self) -> Bools:
        """Which heaters lie next to the following one, in one column of interferometers."""
        first, second = (layout(self.pattern, n).column for n in (self.inputs, self.outputs))
        column = np.concatenate([first, np.full(self.rank, -1), second])
        beside = np.append(np.diff(column) == 0, False)
        return np.concatenate([beside, beside, np.zeros(self.inputs + self.outputs - 1, bool)])

    def unpack(self, phases: Floats) -> tuple[Phases, tuple[Floats, Floats], Phases]:
        """The first mesh, the attenuators' θ and φ, and the second mesh."""
        n, (one, middle, two) = self.interferometers, self.stages
        theta, phi, outputs = phases[..., :n], phases[..., n : 2 * n], phases[..., 2 * n :]
        first, second = (
            Phases(layout(self.pattern, modes), theta[..., run], phi[..., run], outputs[..., ends])
            for modes, run, ends in (
                (self.inputs, one, slice(self.inputs)),
                (self.outputs, two, slice(self.inputs, None)),
            )
        )
        return first, (theta[..., middle], phi[..., middle]), second

    @staticmethod
    def pack(first: Phases, attenuators: tuple[Floats, Floats], second: Phases) -> Floats:
        thetas = first.theta, attenuators[0], second.theta
        phis = first.phi, attenuators[1], second.phi
        return np.concatenate([*thetas, *phis, first.output, second.output], axis=-1)

    def design(self, weights: Floats) -> tuple[Floats, Floats]:
        """The phases for `weights`, (..., inputs, outputs), and the gain that they leave out."""
        left, singular, right = np.linalg.svd(weights)
        gain = singular[..., 0]
        theta = 2 * np.arcsin(singular / np.where(gain > 0, gain, 1)[..., None])
        if self.inputs == self.outputs:
            both = phases_of(np.stack([left, right]).swapaxes(-1, -2), self.pattern)
            first, second = both[0], both[1]
        else:
            first, second = (phases_of(u.swapaxes(-1, -2), self.pattern) for u in (left, right))
        return self.pack(first, (theta, wrap(-(theta + np.pi) / 2)), second), gain

    def corrected(self, phases: Floats, errors: Floats) -> Floats:
        """The phases that undo splitter `errors`, (..., 2, interferometers)."""
        first, (theta, phi), second = self.unpack(phases)
        one, middle, two = (Splitters(errors[..., 0, s], errors[..., 1, s]) for s in self.stages)
        theta, shift, upper, _ = middle.correct(theta, real=True)
        attenuators = theta, wrap(phi + shift - upper)
        return self.pack(first.corrected(one, True), attenuators, second.corrected(two, True))

    def without_crosstalk(self, phases: Floats, share: float) -> Floats:
        """The drives at which each heater, warmed by its neighbours, reaches its phase.

        A heater cannot cool, so one that its neighbours already push too far goes a turn further.
        """
        drives, rounds = phases, int(np.log(np.finfo(phases.dtype).eps) / np.log(2 * share)) + 1
        while True:
            for _ in range(rounds):
                drives = phases - share * neighbours(drives, self.joined)
            if not (cold := drives < 0).any():
                return drives
            phases = phases + cold * phases.dtype.type(TURN)

    def matrix(self, phases: Floats, errors: Floats | None, loss_db: float) -> Fields:
        """The field on each output from each input, (..., inputs, outputs)."""
        n, (one, middle, two) = self.interferometers, self.stages
        splitters = None if errors is None else Splitters(errors[..., 0, :], errors[..., 1, :])
        blocks = transfer(phases[..., :n], phases[..., n : 2 * n], splitters)
        blocks *= 10 ** (-loss_db / 20)
        screens = phasor(phases[..., 2 * n :])
        # Only light that passes an attenuator matters, so both meshes are traced from there.
        gathered, spread = (
            propagate(layout(self.pattern, modes), blocks[..., run, :, :], self.rank, reverse)
            for modes, run, reverse in ((self.inputs, one, True), (self.outputs, two, False))
        )
        gathered *= (screens[..., : self.rank] * blocks[..., middle, 0, 0])[..., None, :]
        fields: Fields = gathered @ spread.swapaxes(-1, -2) * screens[..., None, self.inputs :]
        return fields
