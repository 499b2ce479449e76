"""Give copies of one chip a fault each, and see what becomes of a network's answers."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hwsim.arrays import Bools, Floats, Ints
from hwsim.faults import Sites
from hwsim.network.estimators import Clusterer
from hwsim.study.faults.restart import Restart
from hwsim.study.faults.upstream import Upstream
from hwsim.study.threads import one_thread
from hwsim.substrate import Core, Hardware
from hwsim.substrate.faults import Injection
from hwsim.substrate.wrapper import Wrapper

OUTCOMES = ("masked", "wrong", "non-finite")
MASKED, WRONG, NON_FINITE = range(3)
_WEIGHTS_AT_ONCE = 2**20
_MOST_AT_ONCE = 256


class Outcomes(NamedTuple):
    """One entry for each injection."""

    outcome: Ints
    """An index into `OUTCOMES`."""
    changed: Floats
    """The share of the answers that differ from those without the fault."""
    value: Floats
    """The metric."""

    @classmethod
    def join(cls, parts: list[Outcomes]) -> Outcomes:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class _Watch(Wrapper):
    """Notes the chips on which a sum was not finite."""

    def __init__(self, inner: Core) -> None:
        super().__init__(inner)
        self.spoilt = np.zeros(len(self.slot.chips), bool)

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        y = self.inner.forward(x, where, delays)
        self.spoilt |= ~np.isfinite(y).all(axis=(1, 2))
        return y


def _watch(network: Any) -> list[list[_Watch]]:
    """For each block of chips, a watch on each of its arrays."""
    blocks = network._blocks or [network]
    for block in blocks:
        block.cores_ = {name: _Watch(core) for name, core in block.cores_.items()}
    return [list(block.cores_.values()) for block in blocks]


class Injector:
    """The first copy in each population has no extra fault, and the rest are compared with it.

    The copies share their mismatch and their noise, so a difference is the fault's alone.
    """

    def __init__(
        self,
        place: Callable[[Hardware, range], Any],
        hardware: Hardware,
        measure: Callable[[Any], Floats],
        chip: int,
        tolerance: float,
        trained: Any = None,
        limits: Hardware | None = None,
    ) -> None:
        """`place` puts the network on chips. `measure` recalls, and gives each chip's metric.

        `trained` is the network in float, if that is what `place` deploys. The sites keep to the
        `layers` and `bits` that `limits`, or else `hardware`, gives a fault.
        """
        self._place, self._hardware, self._measure = place, hardware, measure
        self._chip, self._tolerance, self._trained = chip, tolerance, trained
        self._limits = limits or hardware

    @cached_property
    def sound(self) -> Any:
        """The chip without an extra fault."""
        return self.network("", "", np.array([-1]))

    def sites(self, fault: str) -> dict[str, Sites]:
        self._limits.check_layers(self.sound.cores_)
        return Sites.of(self.sound.cores_, self._limits, fault)

    def network(self, fault: str, array: str, flat: Ints) -> Any:
        """The network on one copy of the chip for each of these sites."""
        injected = self._hardware.injected(Injection(self._chip, array, fault, flat))
        return self._place(injected, range(len(flat)))

    def outcomes(self, fault: str, array: str, flat: Ints, whole: bool = False) -> Outcomes:
        """What each fault does. With `whole`, every copy runs all of the network."""
        sites = self.sites(fault)[array]
        with one_thread(), np.errstate(all="ignore"):
            if not whole and self._trained is not None:
                restart = Restart.of(self.sound, self._trained, self._measure, array, sites)
                if restart is not None:
                    return Outcomes.join([self._judged(*run) for run in restart.run(fault, flat)])
            weights = sum(core.slot.rows * core.slot.columns for core in self.sound.cores_.values())
            step = min(max(_WEIGHTS_AT_ONCE // weights, 1), _MOST_AT_ONCE)
            upstream, parts = None, []
            graph = getattr(self.sound, "graph_", None) if hasattr(self.sound, "choices") else None
            if not whole and self._trained is not None and graph is not None:
                upstream = Upstream(graph, array, lambda: self.network("", "", np.array([-1])))
            for run in (flat[at : at + step] for at in range(0, len(flat), step)):
                network = self.network(fault, array, np.append(-1, run))
                if upstream is not None and not network._blocks:
                    upstream.serve(network, len(run) == step)
                parts.append(self._compared(network))
            return Outcomes.join(parts)

    def baseline(self) -> float:
        """The metric without an extra fault."""
        with one_thread(), np.errstate(all="ignore"):
            return float(self._measure(self.network("", "", np.array([-1])))[0])

    def _compared(self, network: Any) -> Outcomes:
        answers: list[Any] = []
        answer = network._answer

        def overheard(recall: Any) -> Any:
            found = answer(recall)
            # After the answer, a named tuple holds such things as the steps that it took.
            parts = found.values() if isinstance(found, dict) else [found]
            answers.extend(part[0] if isinstance(part, tuple) else part for part in parts)
            return found

        network._answer = overheard
        watches = _watch(network) if isinstance(network, Clusterer) else []
        values = self._measure(network)
        differs, broken = [], ~np.isfinite(values) & np.isfinite(values[0])
        for one in answers or [values]:
            cases = one.reshape(len(one), one.shape[1] if one.ndim > 1 else 1, -1)
            same, lost = cases == cases[:1], np.zeros(cases.shape, bool)
            if cases.dtype.kind == "f":
                size = np.sqrt(np.mean(np.square(np.nan_to_num(cases[0], posinf=0, neginf=0))))
                lost = ~np.isfinite(cases)
                same |= (np.abs(cases - cases[:1]) <= self._tolerance * size) | (lost & lost[:1])
            elif hasattr(network, "choices") and cases.dtype.kind == "i":
                lost = cases < 0
            elif watches:  # a row also has no cluster if it matches none, which is an answer
                spoilt = [np.any([one.spoilt for one in block], axis=0) for block in watches]
                lost = (cases < 0) & np.concatenate(spoilt)[:, None, None]
            differs.append(~same.all(axis=2))
            broken |= (lost & ~lost[:1]).any(axis=(1, 2))
        changed = np.concatenate(differs, axis=1).mean(axis=1)
        return self._judged(changed[1:], broken[1:], values[1:])

    @staticmethod
    def _judged(changed: Floats, broken: Any, values: Floats) -> Outcomes:
        outcome = np.where(broken, NON_FINITE, np.where(changed > 0, WRONG, MASKED))
        return Outcomes(outcome, changed, values)
