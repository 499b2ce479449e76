"""The base of every paradigm: a scikit-learn estimator whose weights live on chips.

A paradigm declares its parameters as fields, and supplies

- `_start(*data)`, which makes its arrays with `_array`;
- `_learn(*data)`, its learning rule, on `cores_`;
- `_inputs(X)`, which checks what a user gives it to recall from;
- `_exercise(x)`, which recalls from such inputs, so that the signals' ranges can be recorded.

Its `fit` checks the data and calls `_train`, and what it recalls goes out through `_answer`.
Whatever else it learns goes in attributes that end in `_`. They are copied by `deploy` and saved
by `save`, so they hold plain data and never a `Core`; those that can differ from chip to chip
have a first axis of chips or 1.
"""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

from sklearn.utils.validation import check_is_fitted

from hwsim import substrate
from hwsim.arrays import Floats
from hwsim.cost import Cost, Settings
from hwsim.cost.totals import entries
from hwsim.data.dataset import Dataset
from hwsim.errors import InputError, unknown
from hwsim.network import parameters
from hwsim.network.learner import Learner
from hwsim.network.placement import Scales, blocks, finite
from hwsim.network.sharing import shared
from hwsim.network.task import Task
from hwsim.substrate import checks
from hwsim.substrate.chips import chip_numbers
from hwsim.substrate.quantities import quantity


class Facts(NamedTuple):
    """What `hwsim list` says of a paradigm."""

    title: str
    origin: str
    learning: Literal["unsupervised", "supervised"]
    recall: Literal["feedback", "feedforward"]
    task: str
    """Its standard task, in a few words."""


class Model(Learner):
    """A network. On a population, everything that it returns has a first axis of chips."""

    FACTS: ClassVar[Facts]
    CORRECTS_ERRORS: ClassVar[bool] = False
    """Whether `partial_fit` learns from the chips' own mistakes, and so can learn round faults."""

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        """The standard task, or the same on the user's `data`."""
        raise InputError(f"{cls.__name__} has no standard task, so a study cannot score it")

    @classmethod
    def create(cls, values: Mapping[str, Any]) -> Self:
        """The constructor, with the parameters checked at once."""
        known = [field.name for field in fields(cls)]
        for name in values:
            if name not in known:
                raise unknown("parameter", name, known)
        model = cls(**values)
        parameters.check(model)
        return model

    def deploy(
        self,
        hardware: Any,
        chips: int | range | None = None,
        seed: int = 0,
        engine: str | None = None,
        calibration: Any = None,
        headroom: float | None = None,
        memory: float | str = 512e6,
    ) -> Self:
        """A copy of this network, programmed on other chips. This one is untouched.

        Parameters
        ----------
        hardware, chips, seed, engine
            As in the constructor.
        calibration
            Inputs to set the converters' ranges from. By default, those recorded in `fit` serve.
        headroom
            For a copy that will go on learning: its full scale, over its largest weight. Its
            signals will change, so unless a key fixes their range, each vector sets its own.
        memory
            Bytes, or a size such as `"2 GB"`. A population whose cells need more is made in
            blocks, each afresh whenever it is read. No result depends on this.
        """
        check_is_fitted(self)
        if self.chips is not None:
            raise InputError("a population has no one set of weights: deploy a single network")
        design, plans = substrate.hardware(hardware), self._plans()
        if not finite(plans):
            raise InputError("this network has diverged: some of its weights are not finite")
        if headroom is not None and checks.scalar(headroom, "headroom") < 1:
            raise InputError(f"headroom must be at least 1, not {headroom}")
        ranges = self.ranges_ if calibration is None else self.ranges(calibration)
        for name, plan in plans.items():
            if design.for_layer(name).needs_ranges:
                if ranges is None:
                    raise InputError("calibration: only fit records ranges, so give sample inputs")
                plan = replace(plan, scales=replace(ranges[name], bound=plan.scales.bound))
                plans[name] = plan if headroom is None else plan.with_headroom(headroom)
        placed = self._copy(hardware=design, chips=chips, seed=seed, engine=engine or self.engine)
        runs = blocks(chip_numbers(chips), plans, quantity(memory, "byte"))
        if len(runs) > 1:
            placed._blocks = [placed._copy(chips=run) for run in runs]
        pool: dict[bytes, bytes] = {}
        for block in placed._blocks or [placed]:
            block._program(plans)
            block._programmed()
            if placed._blocks:
                block.substrate_.release()
                block.__dict__.update(vars(shared(block, pool)))
        return placed

    def ranges(self, calibration: Any) -> dict[str, Scales]:
        """What each array sees of these inputs, in float. `deploy` takes it in their place."""
        if isinstance(calibration, dict) and set(map(type, calibration.values())) == {Scales}:
            return calibration
        found = self._measure(self._inputs(calibration))
        first = next(iter(found.values()), Scales()).forward
        if first is not None and not first.rows.any():
            raise InputError("calibration: the inputs are all zeros, and show no range")
        return found

    def advance(self, time: float | str) -> Self:
        """Age the chips by a number of seconds, or by a time such as `"1 year"`."""
        check_is_fitted(self)
        for block in self._blocks or [self]:
            block.substrate_.advance(time)
        return self

    def weights(self) -> dict[str, Floats]:
        """What each array holds now, by name."""
        return self._answer(lambda net: {name: core.read() for name, core in net.cores_.items()})

    def events(self) -> dict[str, dict[str, Any]]:
        """Each array's counts of what has happened so far, clipped values included."""
        return self._answer(lambda net: {name: core.tally() for name, core in net.cores_.items()})

    def cost(self, settings: Any = None, inferences: float | None = None, **keys: Any) -> Cost:
        """The energy and latency of the work so far, and the area. See `Substrate.cost`."""
        given = Settings.of(settings, **keys)
        amounts = self._answer(
            lambda net: entries({name: core.bill(given) for name, core in net.cores_.items()})
        )
        chips = None if self.chips is None else len(chip_numbers(self.chips))
        return Cost(amounts, given, chips, inferences)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `hwsim.load`, which programs the same chips afresh from it."""
        from hwsim.network.saving import save

        check_is_fitted(self)
        save(self, path)
