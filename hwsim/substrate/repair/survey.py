"""The test of a new chip: write each pattern to every cell, and read the rows one at a time."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hwsim.arrays import Count, Floats
from hwsim.cost import Bill, Settings
from hwsim.errors import InputError
from hwsim.substrate.core import Clock, Core, Slot
from hwsim.substrate.dice import Keys
from hwsim.substrate.faults import Defects
from hwsim.substrate.kind import Hardware
from hwsim.substrate.ranges import Ranges
from hwsim.substrate.repair.added import Make, with_faults
from hwsim.substrate.wrapper import Wrapper

READS = 4
SIGMAS = 5.0
WORST = 1e4
"""The error, in full-scale weights, that stands for any larger one and for NaN."""
_ROUNDING = 1e-5
_SAMPLE = 256  # the fewest cells from which a sound chip's spread is judged


@dataclass(frozen=True, eq=False)
class Survey:
    """What the test found."""

    levels: Floats
    """The patterns, in rising order, as shares of full scale."""
    errors: Floats
    """(levels, chips, rows, columns): how far each weight read from each. Noise is set to 0."""


class Tested(Wrapper):
    """An array with its `survey`.

    The test runs on a second model of the same cells, with the same faults and mismatch. So it uses
    up none of the array's noise, and a chip that needs no repair gives just what it would without.
    """

    def __init__(
        self,
        make: Make,
        design: Hardware,
        slot: Slot,
        weights: Floats,
        bias: Floats | None,
        full: Floats,
    ) -> None:
        """`full`, (chips or 1, 1, 1), is the weight at full scale."""
        super().__init__(make(design, slot, weights, bias))
        self._make, self._design, self._biased = make, design, bias is not None
        self._full = full if slot.bound or not design.scales_weights else np.ones((1, 1, 1))
        # Hardware that scales would stretch a pattern of thirds to full scale.
        levels = np.array([-1, 0, 1] if design.scales_weights else [-1, -1 / 3, 0, 1 / 3, 1])
        self._levels = levels if design.signed_weights else levels[levels >= 0]
        self._twin: Core | None = None
        test = design.repair.test
        errors, noise = (self._known if test.knowledge == "perfect" else self._measured)(weights)
        errors = np.nan_to_num(errors, nan=WORST).clip(-WORST, WORST).astype(np.float32)
        errors[np.abs(errors) <= (noise if test.threshold is None else test.threshold)] = 0
        shape = len(self._levels), len(slot.chips), slot.rows, slot.columns
        self.survey: Survey | None = Survey(self._levels, np.broadcast_to(errors, shape))
        """It is dropped when nothing needs it any more."""
        flagged = errors.any(axis=0) & (True if slot.mask is None else slot.mask)
        self._found = np.count_nonzero(flagged, axis=(1, 2))

    def maxmin(self, x: Floats, transposed: bool = False) -> Floats:
        return self.inner.maxmin(x, transposed)

    def events(self) -> dict[str, Count]:
        events = super().events() | {"weights_found_faulty": self._found}
        done = {} if self._twin is None else self._twin.events()
        return events | {
            "test_reads": done.get("forward_reads", 0),
            "test_writes": done.get("weight_writes", 0),
        }

    def bill(self, settings: Settings) -> Bill:
        test = [] if self._twin is None else self._twin.bill(settings)
        once: dict[str, Any] = {"name": "test", "programming": True, "area": 0.0, "power": 0.0}
        return super().bill(settings) + [item._replace(**once) for item in test]

    def _again(self, design: Hardware, slot: Slot, weights: Floats) -> Core:
        """The cells of `slot` once more, with the faults of `design`."""
        defects = Defects(design, slot.name, slot.keys, slot.defects.injection)
        slot = replace(slot, defects=defects, clock=Clock(slot.clock.now_s), shared_scale=None)
        bias = np.zeros((1, slot.columns)) if self._biased else None
        core = self._make(design, slot, weights, bias)
        core.slot.defects.moment.under_test = True
        return core

    def _known(self, weights: Floats) -> tuple[Floats, float]:
        """The difference that the lasting faults of cells, lines and neurons make."""
        slot = self.slot
        sound = replace(slot, defects=Defects(self._design, slot.name, slot.keys))
        cores = (
            self._again(self._design, slot, weights),
            self._again(with_faults(self._design, {}), sound, weights),
        )
        dead, saturated = cores[0].neurons(0) or (False, False)
        errors = []
        for level in self._levels:
            for core in cores:
                core.write(level * self._full)
            with np.errstate(all="ignore"):
                held, wanted = (core.read() / self._full for core in cores)
                errors.append(np.where(dead, 0, np.where(saturated, slot.rows, held)) - wanted)
        return np.stack(np.broadcast_arrays(*errors)), _ROUNDING

    def _measured(self, weights: Floats) -> tuple[Floats, Floats]:
        """Readings are judged against those of a sound chip, which is the same for all."""
        slot, design = self.slot, with_faults(self._design, {})
        self._twin = self._again(self._design, slot, weights)
        readings = self._readings(self._twin)
        self._twin.release()
        self._twin.slot.defects.release()

        chips, columns = range(len(self._full)), max(slot.columns, -(-_SAMPLE // slot.rows))
        keys = Keys(slot.keys.seed, chips, "sound chip", slot.engine, twin=0)
        defects = Defects(design, slot.name, keys)
        sound = replace(slot, chips=chips, columns=columns, mask=None, keys=keys, defects=defects)
        usual = self._readings(self._again(design, sound, np.zeros((1, slot.rows, columns))))
        typical = np.median(usual, axis=(2, 3), keepdims=True)
        gain = typical[-1] - typical[self._levels == 0][0]
        if not np.abs(gain).all():
            raise InputError(
                f"repair.test: one weight of {slot.name!r} is too small for its converters or "
                'formats to show. Use knowledge = "perfect"'
            )
        spread = usual.std(axis=(2, 3), keepdims=True) / np.abs(gain)
        with np.errstate(all="ignore"):
            return (readings - typical) / gain, SIGMAS * spread + _ROUNDING

    def _readings(self, core: Core) -> Floats:
        """(levels, chips or 1, rows, columns): the mean reading of each weight."""
        rows, reads = core.slot.rows, self._design.repair.test.reads or READS
        # A bias may sit on faulty cells of its own, so a dark vector is read and subtracted.
        probes = np.eye(rows + self._biased, rows)[None]
        found: list[Floats] = []
        for level in self._levels[::-1]:
            core.write(level * self._full)
            if not found:
                ranges = Ranges.measure(
                    probes, np.broadcast_to(self._full, (len(self._full), rows, 1))
                )
                core.calibrate(ranges.widened(2.0), None)
            with np.errstate(all="ignore"):
                mean: Any = (
                    sum(core.forward(probes).astype(np.float64) for _ in range(reads)) / reads
                )
                found.append(mean[:, :rows] - mean[:, rows:] if self._biased else mean)
        return np.stack(np.broadcast_arrays(*found[::-1]))
