"""The base of every network that is a graph, and learns by gradient descent."""

from math import ceil
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from hwsim import substrate
from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.network.aware import FreshChips
from hwsim.network.graph import Graph, joined
from hwsim.network.model import Model
from hwsim.network.parameters import Flag, NonNegative, Positive, Real, Size
from hwsim.network.placement import Scales
from hwsim.network.trainer import Loss, Schedule, Trainer
from hwsim.substrate.quantities import quantity
from hwsim.substrate.recording import Recorder

Momentum = Annotated[Real, Field(ge=0, lt=1)]
Clip = Annotated[Real, Field(gt=1)]

_CALIBRATION_SAMPLES = 256


class Descent(Model):
    """A subclass builds `graph_` and its arrays in `_start`, and says in `_lesson` what to learn.

    `fit` runs all the epochs. `partial_fit` runs one, at the full rate, on the chips that the
    network is on: on a deployed copy, that is retraining with the chip in the loop.
    """

    epochs: Size | None = None
    """Passes over the data in `fit`. By default, as many as make about 2,000 updates."""
    batch_size: Size = 16
    """Samples in one update."""
    learning_rate: Positive | None = None
    """η, applied to the mean gradient of a batch. By default each layer has its own, in inverse
    proportion to its number of inputs, so that a wide layer is as stable as a narrow one."""
    momentum: Momentum = 0.0
    """The share of the last step that the next one keeps. It is held beside the array."""
    weight_decay: NonNegative = 0.0
    """λ: each update also takes `η λ W` away."""
    anneal: Flag = True
    """Whether η falls in a straight line to zero during `fit`."""
    aware_of: Any = None
    """Hardware to train for. After learning in float, `fit` goes on with every forward pass on a
    new chip of this design, at a falling rate."""
    aware_epochs: Size | None = None
    """Passes over the data with `aware_of`. By default, half of `epochs`."""
    aware_age: float | str = 0.0
    """The age at which those chips are read: seconds, or a time such as `"1 year"`."""
    aware_clip: Clip | None = 2.0
    """With `aware_of`, weights are cut off at this many root mean squares of their array."""

    CORRECTS_ERRORS: ClassVar[bool] = True
    UPDATES: ClassVar[int] = 2000
    """What the default `epochs` aims at."""
    PRETRAINED: ClassVar[bool] = False
    """Whether the weights start trained, so that all the epochs can be hardware-aware."""

    def _lesson(self, *data: Any) -> tuple[Graph, Loss, Floats, Floats]:
        """The graph to train, its loss, and its samples and their targets, (batch, ...) each."""
        raise NotImplementedError

    def _pace(self, name: str) -> float:
        """The default η of an array, times its number of inputs."""
        raise NotImplementedError

    def _prepare(self) -> None:
        super()._prepare()
        self.velocity_: dict[str, tuple[Floats, Floats]] = {}
        self.error_curve_: Floats = np.zeros((1, 0))
        if self.aware_of is None:
            for name in ("aware_epochs", "aware_age", "aware_clip"):
                if getattr(self, name) != getattr(type(self), name):
                    raise InputError(f"{name}: this has no effect without aware_of")
        elif self.hardware is not None or self.chips is not None:
            raise InputError(
                "aware_of: hardware-aware training runs in float, so it cannot go with hardware or "
                "chips. Deploy the trained network instead"
            )

    def _learn(self, *data: Any) -> None:
        graph, loss, x, target = self._lesson(*data)
        epochs = self.epochs or max(round(self.UPDATES / ceil(len(x) / self.batch_size)), 5)
        fresh = self._fresh_chips(graph, x)
        if fresh is None or not self.PRETRAINED:
            schedule = self._schedule(epochs, self.anneal)
            self._descend(Trainer(graph, loss, schedule), x, target, None)
            epochs = ceil(epochs / 2)
        if fresh is not None:
            schedule = self._schedule(self.aware_epochs or epochs, anneal=True)
            self._descend(Trainer(graph, loss, schedule), x, target, fresh)

    def _learn_more(self, *data: Any) -> None:
        graph, loss, x, target = self._lesson(*data)
        trainer = Trainer(graph, loss, self._schedule(1, anneal=False))
        trainer.velocity = self.velocity_
        in_float = self.hardware is None and self.chips is None
        if not self._errors_ranged:
            self._range_errors(graph, loss, x, target)
        self._descend(trainer, x, target, self._fresh_chips(graph, x) if in_float else None)

    def _manufacture(self) -> None:
        super()._manufacture()
        self._errors_ranged = False

    def _range_errors(self, graph: Graph, loss: Loss, x: Floats, target: Floats) -> None:
        """Set the ranges of the backward reads, which a deployment has no labels to measure."""
        self._errors_ranged, design = True, self.substrate_.hardware
        names = [name for name, scales in self._scales.items() if scales.backward is None]
        if not (names := [name for name in names if design.for_layer(name).needs_ranges]):
            return
        twin = self._copy(hardware=None)
        twin._program(self._plans(intended=True))
        watched = {name: Recorder(core) for name, core in twin.cores_.items()}
        rows = self._recall_rng().permutation(len(x))[:_CALIBRATION_SAMPLES]
        tape = graph.trace(watched, x[None, rows])
        graph.errors(watched, tape, {graph.output: loss(tape[graph.output], target[None, rows])})
        for name in names:
            if (backward := watched[name].ranges()[1]) is not None:
                self.cores_[name].calibrate(None, backward, watched[name].read())

    def _schedule(self, epochs: int, anneal: bool) -> Schedule:
        damping = 1 - self.momentum
        rates = {
            name: self.learning_rate or damping * self._pace(name) / (core.slot.rows + 1)
            for name, core in self.cores_.items()
        }
        return Schedule(epochs, self.batch_size, rates, self.momentum, self.weight_decay, anneal)

    def _descend(
        self, trainer: Trainer, x: Floats, target: Floats, fresh: FreshChips | None
    ) -> None:
        curve = trainer.train(self.cores_, x, target, self.rng_, fresh)
        if fresh is not None:
            fresh.limit()
        self.error_curve_ = joined([self.error_curve_, curve], axis=1)
        # On hardware, diverging is a result. In float it can only be a mistake.
        most = np.inf if curve.shape[1] == 1 else 100 * max(float(np.nanmean(target**2)), 1)
        if self.hardware is None and not (curve[:, -1] < most).all():
            highest = max(trainer.schedule.rates.values())
            raise InputError(f"learning_rate: learning diverged at {highest:.2g}, so lower it")

    def _fresh_chips(self, graph: Graph, x: Floats) -> FreshChips | None:
        if self.aware_of is None:
            return None
        design = substrate.hardware(self.aware_of)
        design.check_layers(self.cores_)
        if (age_s := quantity(self.aware_age, "s")) < 0:
            raise InputError(f"aware_age must not be negative, not {self.aware_age!r}")
        # A generator of its own leaves the float stage as it is without `aware_of`.
        rng = self._generator(2 + self.error_curve_.shape[1])

        def measure() -> dict[str, Scales]:
            watched = {name: Recorder(core) for name, core in self.cores_.items()}
            graph.run(watched, x[None, rng.permutation(len(x))[:_CALIBRATION_SAMPLES]])
            return {name: Scales(None, *core.ranges()) for name, core in watched.items()}

        return FreshChips(self.cores_, design, self.engine, age_s, self.aware_clip, measure, rng)
