"""Cut a study into blocks of chips, and get each one done once."""

import platform
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib import metadata
from typing import Any, NamedTuple

from hwsim.engines.engine import Engine
from hwsim.errors import InputError, at
from hwsim.study import evaluation
from hwsim.study.evaluation import Trained
from hwsim.study.folder import Folder, RunError
from hwsim.study.scores import Scores
from hwsim.study.study import Design, Recipe, Study
from hwsim.study.workers import Job, Workers

MOST_CHIPS_IN_A_BLOCK = 50
_BUDGET = {"macs": 1e10, "forward_reads": 2e6, "weight_writes": 2e6}
"""Of one block at one age. It keeps a block to seconds, and to a few hundred megabytes."""


class Failure(NamedTuple):
    """Why a design has no results."""

    cause: str
    bad_input: bool

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        bad_input = isinstance(error, InputError)
        return cls(str(error) if bad_input else f"{type(error).__name__}: {error}", bad_input)


def causes(failures: Mapping[str, Failure]) -> dict[str, str]:
    """Failures as a folder records them."""
    return {name: failure.cause for name, failure in failures.items()}


@cache
def setting(engine: str) -> dict[str, Any]:
    """What results depend on, besides the study."""
    libraries = ("hwsim", "numpy", "scipy", "scikit-learn", "pyopencl")
    versions = {name: metadata.version(name) for name in libraries}
    versions["python"] = platform.python_version()
    return {"engine": engine, "device": Engine(engine).device, "versions": versions}


def cut(study: Study, design: Design, reference: Scores) -> list[range]:
    """The blocks of a design. They follow from the work that its network does in float."""

    def per_chip(event: str) -> float:
        counts = (layer[event].sum() for layer in reference.events.values() if event in layer)
        return float(sum(counts)) / reference.population

    work = {event: per_chip(event) for event in _BUDGET}
    if design.training == "on-chip" or design.retraining:
        work["macs"] += per_chip("training_macs")
    fits = min(MOST_CHIPS_IN_A_BLOCK, *(_BUDGET[e] // max(n, 1) for e, n in work.items()))
    chips = study.keys.chips
    count = -(-chips // max(1, int(fits)))
    return [range(chips * k // count, chips * (k + 1) // count) for k in range(count)]


@dataclass(frozen=True)
class Bench:
    """What a worker needs for any job."""

    study: Study
    setting: dict[str, Any]

    @property
    def engine(self) -> str:
        """The engine, once this worker is known to give the same bits as the others."""
        here = setting(self.setting["engine"])
        for what, mine, wanted in [
            ("device", here["device"], self.setting["device"]),
            *((n, here["versions"][n], self.setting["versions"][n]) for n in ("hwsim", "numpy")),
        ]:
            if mine != wanted:
                raise RunError(f"one worker's {what} is {mine}, and another's is {wanted}")
        return str(here["engine"])

    def reference(self, design: Design, repeat: int) -> tuple[Trained, Scores]:
        trained = self.train(design, repeat)
        return trained, evaluation.reference(self.study, design, trained, repeat, self.engine)

    def train(self, design: Design, repeat: int) -> Trained:
        return evaluation.train(self.study, design, repeat, self.engine)

    def evaluate(self, design: Design, chips: range, net: Trained | None, repeat: int) -> Scores:
        return evaluation.evaluate(self.study, design, chips, net, repeat, self.engine)


class Campaign:
    """First each network in float, which is the reference; then the designs, block by block."""

    def __init__(
        self, study: Study, folder: Folder, shared: dict[str, Any], advance: Callable[[int], None]
    ) -> None:
        self.failures: dict[str, Failure] = {}
        self._study, self._folder, self._advance = study, folder, advance
        self._bench = Bench(replace(study, designs=(), resolved={}), shared)
        self._repeats = range(study.keys.repeats)
        self._numbers = {design: number for number, design in enumerate(study.designs)}
        self._users: dict[Recipe, list[Design]] = {}
        for design in study.designs:
            for recipe in dict.fromkeys([design.baseline, design.recipe]):
                self._users.setdefault(recipe, []).append(design)
        self._floats: dict[tuple[Recipe, int], Scores] = {}
        self._trained: dict[tuple[Recipe, int], Trained] = {}

    def complete(self, workers: Workers) -> None:
        workers.complete(self._float_jobs())
        for design in self._sound():
            with at(f"{self._study.source}: hardware.{design.family}"):
                design.hardware.check_layers(self._floats[design.recipe, 0].events)
        workers.complete(job for design in self._sound() for job in self._design_jobs(design))
        self._trained.clear()

    def scores(self) -> dict[str, Scores]:
        """Of each design that finished. They come from the disk, as they would after a break."""

        def block(design: Design, repeat: int, chips: range) -> Scores:
            name = self._name(design, repeat, chips)
            if (scores := self._folder.load(name)) is None:
                raise RunError(f"the block {name} has gone from {self._folder.path}")
            return scores

        def whole(design: Design, repeat: int) -> Scores:
            return Scores.join([block(design, repeat, c) for c in self._cut(design, repeat)])

        return {d.name: Scores.join([whole(d, r) for r in self._repeats], 0) for d in self._sound()}

    def references(self) -> dict[str, Scores]:
        """What the baseline of each design that finished scores in float."""
        joined = {
            recipe: Scores.join([self._floats[recipe, repeat] for repeat in self._repeats], 0)
            for recipe in {design.baseline for design in self._sound()}
        }
        return {design.name: joined[design.baseline] for design in self._sound()}

    def _sound(self) -> list[Design]:
        return [design for design in self._study.designs if design.name not in self.failures]

    def _cut(self, design: Design, repeat: int) -> list[range]:
        return cut(self._study, design, self._floats[design.recipe, repeat])

    def _name(self, design: Design, repeat: int, chips: range) -> str:
        return f"design{self._numbers[design]}-repeat{repeat}-{chips[0]}-{chips[-1]}"

    def _missing(self, design: Design, repeat: int) -> list[range]:
        blocks = self._cut(design, repeat)
        return [c for c in blocks if self._folder.load(self._name(design, repeat, c)) is None]

    def _job(self, designs: list[Design], work: Callable[[], Any], done: Any) -> Job:
        def failed(error: BaseException) -> None:
            if isinstance(error, RunError):
                raise error
            for design in designs:
                self.failures.setdefault(design.name, Failure.of(error))

        return Job(work, done, failed, lambda: any(d.name not in self.failures for d in designs))

    def _float_jobs(self) -> Iterator[Job]:
        def keep(name: str, key: tuple[Recipe, int], result: tuple[Trained, Scores]) -> None:
            self._folder.save(name, result[1])
            self._trained[key], self._floats[key] = result

        for number, (recipe, designs) in enumerate(self._users.items()):
            deployed = [d for d in designs if d.recipe is recipe and d.training == "offline"]
            for repeat in self._repeats:
                name = f"float{number}-repeat{repeat}"
                if (saved := self._folder.load(name)) is not None:
                    self._floats[recipe, repeat] = saved
                    if not any(self._missing(design, repeat) for design in deployed):
                        continue
                plain = evaluation.in_float(designs[0], recipe)
                work = partial(self._bench.reference, plain, repeat)
                yield self._job(designs, work, partial(keep, name, (recipe, repeat)))

    def _design_jobs(self, design: Design) -> Iterator[Job]:
        for repeat in self._repeats:
            missing = self._missing(design, repeat)
            self._advance(self._study.keys.chips - sum(map(len, missing)))
            blocks = partial(self._block_jobs, design, repeat, missing)
            if missing and design.training == "hardware-aware":
                yield self._job([design], partial(self._bench.train, design, repeat), blocks)
            elif missing:
                offline = design.training == "offline"
                yield from blocks(self._trained.get((design.recipe, repeat)) if offline else None)

    def _block_jobs(
        self, design: Design, repeat: int, blocks: list[range], trained: Trained | None
    ) -> Iterator[Job]:
        def keep(chips: range, scores: Scores) -> None:
            self._folder.save(self._name(design, repeat, chips), scores)
            self._advance(len(chips))

        for chips in blocks:
            work = partial(self._bench.evaluate, design, chips, trained, repeat)
            yield self._job([design], work, partial(keep, chips))
