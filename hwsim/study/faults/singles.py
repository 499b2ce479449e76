"""A study's single-fault campaigns, cut into blocks that are each done once."""

import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hwsim.arrays import Floats, Ints
from hwsim.errors import InputError
from hwsim.faults import Sites
from hwsim.study import evaluation
from hwsim.study.blocks import Failure
from hwsim.study.evaluation import Trained
from hwsim.study.faults import sampling
from hwsim.study.faults.injector import Injector, Outcomes
from hwsim.study.faults.logs import Injections
from hwsim.study.faults.plan import Pair, Plan
from hwsim.study.folder import RunError, replacing
from hwsim.study.keys import Campaigns
from hwsim.study.reducing import reduce
from hwsim.study.study import Design, Study
from hwsim.study.workers import Job, Workers
from hwsim.substrate import Hardware

BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Survey:
    """What is known of a design before any fault is injected."""

    trained: Trained | None
    sites: dict[str, dict[str, Sites]]
    """By fault and by layer."""
    baseline: float


@dataclass(frozen=True, eq=False)
class Bench:
    """What a worker needs. Faults are tried on the first training, at the study's last age."""

    study: Study
    keys: Campaigns
    engine: str

    @classmethod
    def of(cls, plan: Plan, engine: str) -> Bench:
        return cls(replace(plan.study, designs=(), resolved={}), plan.keys, engine)

    def injector(self, design: Design, trained: Trained | None) -> Injector:
        study, task, metric = self.study, design.recipe.task, self.study.metrics[0]

        def place(hardware: Hardware, chips: range) -> Any:
            variant = replace(design, hardware=hardware)
            network = evaluation.place(study, variant, chips, trained, engine=self.engine)
            return network.advance(study.ages_s[-1])

        def measure(network: Any) -> Floats:
            scores = task.measure(network, [metric.name])[metric.name]
            chips = network.chips if isinstance(network.chips, int) else len(network.chips)
            return reduce(scores, metric, chips, task.ordered).values

        keys, model = self.keys, trained and trained.model
        return Injector(place, design.hardware, measure, keys.chip, keys.tolerance, model)

    def survey(self, design: Design, faults: list[str]) -> Survey:
        trained = None
        if design.training != "on-chip":
            trained = evaluation.train(self.study, design, engine=self.engine)
            if trained.diverged:
                raise InputError("the network diverges in float, before any fault")
        injector = self.injector(design, trained)
        return Survey(trained, {name: injector.sites(name) for name in faults}, injector.baseline())

    def outcomes(
        self, design: Design, trained: Trained | None, fault: str, layer: str, flat: Ints
    ) -> Outcomes:
        return self.injector(design, trained).outcomes(fault, layer, flat)

    def tried(self, survey: Survey, fault: str) -> dict[str, Ints]:
        return sampling.choose(survey.sites[fault], self.keys.margin, self.study.keys.seed)


class Singles:
    """Surveys every design, and then injects."""

    def __init__(self, plan: Plan, folder: Path, engine: str) -> None:
        self.surveys: dict[Design, Survey] = {}
        self.failures: dict[str, Failure] = {}
        self._plan, self._folder, self._bench = plan, folder, Bench.of(plan, engine)
        self._tried: dict[Pair, dict[str, Ints]] = {}

    def survey(self, workers: Workers) -> int:
        """Find the sites, and choose among them. Returns the number of injections."""

        def job(design: Design) -> Job:
            pairs = [*self._plan.sweeps, *self._plan.singles]
            work = partial(self._bench.survey, design, [f for d, f in pairs if d is design])
            return self._job(design, work, partial(self.surveys.__setitem__, design))

        workers.complete(map(job, self._plan.study.designs))
        for design, fault in self._sound():
            self._tried[design, fault] = self._bench.tried(self.surveys[design], fault)
        return sum(len(flat) for tried in self._tried.values() for flat in tried.values())

    def complete(self, workers: Workers, advance: Callable[[int], None]) -> None:
        def keep(file: Path, outcomes: Outcomes) -> None:
            with replacing(file) as opened:
                np.savez(opened, **outcomes._asdict())
            advance(len(outcomes.outcome))

        def jobs(design: Design, fault: str) -> Iterator[Job]:
            trained = self.surveys[design].trained
            for file, layer, flat in self._blocks(design, fault):
                if _load(file) is not None:
                    advance(len(flat))
                else:
                    work = partial(self._bench.outcomes, design, trained, fault, layer, flat)
                    yield self._job(design, work, partial(keep, file))

        workers.complete(job for pair in self._sound() for job in jobs(*pair))

    def results(self) -> dict[Pair, Injections]:
        """They come from the disk, as they would after a break."""

        def block(file: Path) -> Outcomes:
            if (outcomes := _load(file)) is None:
                raise RunError(f"the block {file} has gone")
            return outcomes

        return {
            (design, fault): Injections(
                fault,
                self.surveys[design].sites[fault],
                self._tried[design, fault],
                Outcomes.join([block(file) for file, _, _ in self._blocks(design, fault)]),
                self.surveys[design].baseline,
            )
            for design, fault in self._sound()
        }

    def _sound(self) -> list[Pair]:
        return [pair for pair in self._plan.singles if pair[0].name not in self.failures]

    def _blocks(self, design: Design, fault: str) -> Iterator[tuple[Path, str, Ints]]:
        stem = f"design{self._plan.study.designs.index(design)}-{fault}"
        for number, (layer, flat) in enumerate(self._tried[design, fault].items()):
            for at in range(0, len(flat), BLOCK):
                file = self._folder / "blocks" / f"{stem}-layer{number}-{at}.npz"
                yield file, layer, flat[at : at + BLOCK]

    def _job(self, design: Design, work: Callable[[], Any], done: Callable[[Any], None]) -> Job:
        def failed(error: BaseException) -> None:
            if isinstance(error, RunError):
                raise error
            self.failures.setdefault(design.name, Failure.of(error))

        return Job(work, done, failed, lambda: design.name not in self.failures)


def _load(file: Path) -> Outcomes | None:
    """A finished block. One that has been damaged since counts as not done."""
    try:
        with file.open("rb") as opened, np.load(opened, allow_pickle=False) as arrays:
            return Outcomes(*(arrays[name] for name in Outcomes._fields))
    except OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile:
        return None
