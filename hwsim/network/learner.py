"""Make a network's arrays on chips, and learn and recall on them. `Model` builds on this."""

from collections.abc import Callable, Mapping
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from hwsim import substrate
from hwsim.errors import InputError
from hwsim.network import parameters
from hwsim.network.conventions import Declared
from hwsim.network.parameters import Natural, Positive
from hwsim.network.placement import Plan, Scales, finite, join
from hwsim.network.shortfall import warn_if_cut_short
from hwsim.substrate import Core, Hardware
from hwsim.substrate.recording import Recorder


class Learner(Declared):
    """The side of `Model` that faces a paradigm."""

    hardware: Any = None
    """What it learns on: a `Hardware`, a preset's name or a table of keys. By default, float64."""
    chips: Any = None
    """How many chips, or a range of chip numbers. `None` is one chip, with no chip axis."""
    seed: Natural = 0
    """Seeds the hardware."""
    engine: str = "auto"
    """`"numpy"`, `"opencl"`, or `"auto"` to choose call by call."""
    random_state: Natural | None = 0
    """Seeds the algorithm, alike on every chip."""
    bound: Positive | None = None
    """The weight at full scale in the arrays that learn. By default, hardware that scales its
    weights takes this, and its converters' ranges, from a rehearsal of `fit` in float."""

    HEADROOM: ClassVar[float] = 1.5
    """The default `bound` over the largest weight of the rehearsal."""

    @property
    def age_s(self) -> float:
        """The time since the chips were made."""
        return (self._blocks or [self])[0].substrate_.age_s

    # What a paradigm supplies

    def _start(self, *data: Any) -> None:
        raise NotImplementedError

    def _learn(self, *data: Any) -> None:
        raise NotImplementedError

    def _inputs(self, X: Any) -> Any:
        raise NotImplementedError

    def _exercise(self, x: Any) -> Any:
        raise NotImplementedError

    def _learn_more(self, *data: Any) -> None:
        """What `partial_fit` does."""
        self._learn(*data)

    def _programmed(self) -> None:
        """Called on a deployed copy, for periphery that must be set from the new chips."""

    # What a paradigm uses

    def _array(
        self,
        name: str,
        weights: ArrayLike,
        bias: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        bound: float | None = None,
        learns: bool = True,
        delays: int = 1,
    ) -> Core:
        """Make an array. Give a `bound` only if the learning rule itself has that limit.

        An array that a delay line feeds has its taps stacked, (delays * inputs, outputs).
        """
        self._stated[name] = bound = (self.bound if learns else None) or bound
        scales = Scales(bound)
        if self.substrate_.hardware.for_layer(name).needs_ranges:
            if name in self._rehearsed:
                found = self._rehearsed[name]
                scales = replace(found, bound=bound or found.bound)
                scales = scales if learns else replace(scales, bound=bound, expected=None)
            elif learns and bound is None:
                raise InputError(
                    "bound: partial_fit cannot see how large the weights will grow on this "
                    "hardware. Give bound, or call fit first"
                )
        given: list[Any] = [None if part is None else np.asarray(part) for part in (bias, mask)]
        plan = Plan(np.asarray(weights), given[0], given[1], scales, delays)
        core = plan.program(self.substrate_, name)
        # A rehearsal's ranges hold training rows, which a fitted network must not keep.
        self._scales[name] = scales.anonymous(np.array(weights, ndmin=3))
        self.cores_[name] = Recorder(core) if self._recording else core
        return self.cores_[name]

    def _train(self, *data: Any) -> Self:
        """`fit`, on checked data whose first item is what `_inputs` returns."""
        self._prepare()
        design = self._design()
        scaled = any(design.for_layer(name).needs_ranges for name in ["", *design.layers])
        self._begin(data, self._rehearse(data) if scaled else {})
        with np.errstate(all="ignore"):  # a chip that diverges shows it in its results
            self._learn(*data)
            for core in self.cores_.values():
                core.finish()
        warn_if_cut_short(self.cores_)
        if self.chips is None:
            found = self._measure(data[0]).items()
            self.ranges_: dict[str, Scales] | None = {
                name: one.anonymous(self.cores_[name].read()) for name, one in found
            }
        return self

    def _train_more(self, *data: Any) -> Self:
        """`partial_fit`, on checked data."""
        if self.__sklearn_is_fitted__():
            self._need_one_block("trained further")
            parameters.check(self)
        else:
            self._prepare()
            self._begin(data, {})
        self.ranges_, self._written_s = None, self.age_s
        with np.errstate(all="ignore"):
            self._learn_more(*data)
        warn_if_cut_short(self.cores_)
        return self

    def _recall_rng(self) -> np.random.Generator:
        """Randomness for recall, the same at each call. Learning draws from `rng_`."""
        return self._generator(1)

    def _answer[T](self, recall: Callable[[Self], T]) -> T:
        """`recall(network)` as the user sees it: for every chip, or with no chip axis.

        It returns an array with a first axis of chips or 1, or a named tuple or dict of them.
        """
        check_is_fitted(self)
        parts = []
        for block in self._blocks or [self]:
            with np.errstate(all="ignore"):
                parts.append((recall(block), len(block.substrate_.chips)))
            if self._blocks:
                block.substrate_.release()
        answer: T = join(parts, self.chips is not None)
        return answer

    def __sklearn_is_fitted__(self) -> bool:
        return bool(vars(self).get("cores_") or vars(self).get("_blocks"))

    # Placing arrays

    def _design(self) -> Hardware:
        return substrate.hardware("float64" if self.hardware is None else self.hardware)

    def _prepare(self) -> None:
        parameters.check(self)
        self.entropy_: int = np.random.SeedSequence(self.random_state).entropy  # type: ignore[assignment]
        self.rng_ = self._generator(0)
        self.ranges_ = None
        self._stated: dict[str, float | None] = {}

    def _generator(self, purpose: int) -> np.random.Generator:
        # Spawned, so that it repeats no data that a user drew from the same seed.
        return np.random.default_rng(np.random.SeedSequence(self.entropy_, spawn_key=(purpose,)))

    def _manufacture(self) -> None:
        self._rehearsed: dict[str, Scales] = {}
        self._recording = False
        self.substrate_ = self._design().build(self.chips, self.seed, self.engine)
        self.cores_: dict[str, Core] = {}
        self._scales: dict[str, Scales] = {}
        self._blocks: list[Self] = []
        self._written_s = 0.0

    def _begin(
        self, data: tuple[Any, ...], rehearsed: dict[str, Scales], recording: bool = False
    ) -> None:
        self._manufacture()
        self._rehearsed, self._recording = rehearsed, recording
        self._start(*data)
        self._rehearsed = {}
        self.substrate_.hardware.check_layers(self.cores_)

    def _program(self, plans: Mapping[str, Plan]) -> None:
        self._manufacture()
        self.substrate_.hardware.check_layers(plans)
        for name, plan in plans.items():
            self.cores_[name], self._scales[name] = plan.program(self.substrate_, name), plan.scales

    def _plans(self, intended: bool = False) -> dict[str, Plan]:
        return {
            name: Plan(
                core.intended() if intended else core.read(),
                core.read_bias(),
                core.slot.mask,
                Scales(self._stated[name]),
                core.slot.delays,
            )
            for name, core in self.cores_.items()
        }

    def _learned(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name.endswith("_") and name not in ("cores_", "substrate_")
        }

    def _copy(self, **changes: Any) -> Self:
        """This network with other parameters, and with no chips yet."""
        other = copy(self)
        for name in ("cores_", "substrate_"):
            other.__dict__.pop(name, None)
        # Frozen parts, such as ranges, are shared; whatever learning may change in place is not.
        for name, value in self._learned().items():
            if name != "ranges_" and isinstance(
                value, np.ndarray | np.random.Generator | list | dict
            ):
                setattr(other, name, deepcopy(value))
        other.__dict__.update(changes, _blocks=[], _stated=dict(self._stated))
        return other

    def _measure(self, x: Any) -> dict[str, Scales]:
        plans = self._plans()
        if not finite(plans):
            return {}
        twin = self._copy(hardware=None, chips=None)
        twin._program(plans)
        twin.cores_.update(recorders := {n: Recorder(core) for n, core in twin.cores_.items()})
        with np.errstate(all="ignore"):
            twin._exercise(x)
        return {name: Scales(None, *recorder.ranges()) for name, recorder in recorders.items()}

    def _rehearse(self, data: tuple[Any, ...]) -> dict[str, Scales]:
        pilot = self._copy(hardware=None, chips=None)
        pilot._begin(data, {}, recording=True)
        with np.errstate(all="ignore"):
            pilot._learn(*data)
            pilot._exercise(data[0])
        found = {}
        for name, core in pilot.cores_.items():
            assert isinstance(core, Recorder)
            if not np.isfinite(weights := core.read()).all():
                raise InputError(
                    f"learning diverges in float, so {name!r} has no range: lower the learning rate"
                )
            found[name] = Scales(self.HEADROOM * (core.peak or 1.0), *core.ranges(), weights)
        return found

    def _need_one_block(self, done: str) -> None:
        if self._blocks:
            raise InputError(
                f"this population is made in blocks and cannot be {done}: deploy at most "
                f"{len(self._blocks[0].substrate_.chips)} chips, or give deploy more memory"
            )
