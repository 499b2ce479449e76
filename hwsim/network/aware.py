"""Hardware-aware training: every forward pass runs on a chip that has just been made.

The weights stay in float, and errors pass straight through them. Since no chip is used twice, the
network cannot fit one chip's mismatch or faults, and learns to bear them all.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from hwsim.network.graph import Cores
from hwsim.network.placement import Plan, Scales
from hwsim.substrate import Hardware

_RECALIBRATE = 50  # updates between measurements of the signals' ranges


@dataclass
class FreshChips:
    """Each call programs the weights of `cores` on a new chip of this `design`."""

    cores: Cores
    design: Hardware
    engine: str
    age_s: float
    clip: float | None
    """Where weights are cut off, in root mean squares of their array."""
    measure: Callable[[], dict[str, Scales]]
    rng: np.random.Generator
    _made: int = 0
    _limits: dict[str, float] = field(default_factory=dict)
    _scales: dict[str, Scales] = field(default_factory=dict)

    def __call__(self) -> Cores:
        self.limit()
        weights = {name: core.read() for name, core in self.cores.items()}
        if not all(np.isfinite(values).all() for values in weights.values()):
            return self.cores
        if self._made % _RECALIBRATE == 0:
            self._scales = self.measure()
        self._made += 1
        # A seed of its own keeps each of these chips apart from any that the network is tested on.
        chip = self.design.build(seed=int(self.rng.integers(2**62)), engine=self.engine)
        made = {}
        for name, core in self.cores.items():
            scales = replace(self._scales[name], bound=core.slot.bound)
            plan = Plan(weights[name], core.read_bias(), core.slot.mask, scales)
            made[name] = plan.program(chip, name)
        chip.advance(self.age_s)
        return made

    def limit(self) -> None:
        """The largest weight sets the size of every cell's error, which no gradient can see."""
        if self.clip is None:
            return
        for name, core in self.cores.items():
            weights = core.read()
            # Set once and from the weights that exist, or a sparse array would shrink at each step.
            if name not in self._limits:
                rms = np.sqrt(np.square(weights).sum() / max(np.count_nonzero(weights), 1))
                self._limits[name] = self.clip * rms or np.inf
            core.write(weights.clip(-self._limits[name], self._limits[name]))
