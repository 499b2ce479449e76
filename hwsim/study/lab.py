"""Score designs that are chosen as the work goes on, and keep every block in the run's folder.

A tool that chooses by the scores alone makes the same choices when it is run again, and so
continues from the blocks that it finds.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from typing import Any

from hwsim.errors import at
from hwsim.network.task import Task
from hwsim.study import blocks, evaluation
from hwsim.study.blocks import Failure
from hwsim.study.evaluation import Trained
from hwsim.study.folder import Folder, RunError
from hwsim.study.runner import bar, claimed
from hwsim.study.scores import Scores
from hwsim.study.study import Design, Recipe, Study
from hwsim.study.workers import Job, Workers
from hwsim.substrate.faults import layer_of


@dataclass(frozen=True, eq=False)
class Cases:
    """What designs are scored on."""

    name: str
    study: Study
    """It gives the ages, the metrics and the repeats."""
    tasks: Mapping[Task, Task] = field(default_factory=dict)
    """What stands in for a design's own task, which still trains it."""

    def task(self, design: Design) -> Task:
        return self.tasks.get(design.recipe.task, design.recipe.task)

    def posed(self, design: Design) -> Design:
        recipe = replace(design.recipe, task=self.task(design))
        return replace(design, recipe=recipe, baseline=recipe)


class DesignError(Exception):
    """One design cannot be scored, and the others may go on."""

    def __init__(self, error: BaseException) -> None:
        self.failure = Failure.of(error)
        super().__init__(self.failure.cause)


class Lab:
    """Trains each network once, and scores each block once. A design is known by its name."""

    def __init__(
        self, folder: Folder, pool: Workers, setting: dict[str, Any], advance: Callable[[int], None]
    ) -> None:
        self.folder, self.setting, self._pool, self._advance = folder, setting, pool, advance
        self._trained: dict[tuple[object, int], Trained] = {}
        self._floats: dict[tuple[str, Recipe], Scores] = {}
        self._numbers: dict[Recipe, int] = {}

    def reference(self, cases: Cases, design: Design, recipe: Recipe | None = None) -> Scores:
        """What the design's baseline, or else `recipe`, scores in float."""
        plain = evaluation.in_float(design, recipe)
        if (key := (cases.name, plain.recipe)) not in self._floats:
            number, parts = self._numbers.setdefault(plain.recipe, len(self._numbers)), []
            for repeat in range(cases.study.keys.repeats):
                name = f"float{number}-{cases.name}-repeat{repeat}"
                if (scores := self.folder.load(name)) is None:
                    given = cases.posed(plain), self._network(cases, plain, repeat), repeat
                    scores = self._one(partial(_in_float, self._bench(cases), *given))
                    self.folder.save(name, scores)
                parts.append(scores)
            self._floats[key] = Scores.join(parts, 0)
        return self._floats[key]

    def layers(self, cases: Cases, design: Design) -> list[str]:
        """The names of the design's layers. It is a mistake for its hardware to name another."""
        names = list(self.reference(cases, design, design.recipe).events)
        with at(f"{cases.study.source}: hardware.{design.family}"):
            design.hardware.check_layers(names)
        return list(dict.fromkeys(n if n in design.hardware.layers else layer_of(n) for n in names))

    def score(
        self, cases: Cases, designs: Sequence[Design], chips: range, like: Design | None = None
    ) -> list[Scores | DesignError]:
        """Each design on these chips. With `like`, they all hold the network trained for that."""
        repeats = range(cases.study.keys.repeats)
        found: dict[str, Scores] = {}
        errors: dict[Design, DesignError] = {}
        names: dict[tuple[Design, int], list[str]] = {}

        def keep(name: str, count: int, scores: Scores) -> None:
            self.folder.save(name, scores)
            found[name] = scores
            self._advance(count)

        def fail(design: Design, error: BaseException) -> None:
            if isinstance(error, RunError):
                raise error
            errors.setdefault(design, DesignError(error))

        def jobs(design: Design, repeat: int) -> Iterator[Job]:
            digest = hashlib.sha256(design.name.encode()).hexdigest()[:16]
            for block in self._cut(cases, design, chips):
                name = f"design-{digest}-{cases.name}-repeat{repeat}-{block[0]}-{block[-1]}"
                names.setdefault((design, repeat), []).append(name)
                if (saved := self.folder.load(name)) is not None:
                    found[name] = saved
                    self._advance(len(block))
                    continue
                learns = design.training == "on-chip"
                network = None if learns else self._network(cases, like or design, repeat)
                work = partial(
                    self._bench(cases).evaluate, cases.posed(design), block, network, repeat
                )
                yield Job(work, partial(keep, name, len(block)), partial(fail, design))

        def every_job() -> Iterator[Job]:
            for design in designs:
                try:
                    yield from (job for repeat in repeats for job in jobs(design, repeat))
                except DesignError as error:
                    errors[design] = error

        def joined(design: Design) -> Scores:
            each = [Scores.join([found[name] for name in names[design, r]]) for r in repeats]
            return Scores.join(each, 0)

        self._pool.complete(every_job())
        return [errors.get(design) or joined(design) for design in designs]

    def scores(
        self, cases: Cases, designs: Sequence[Design], chips: range, like: Design | None = None
    ) -> list[Scores]:
        """As `score`, but a design that fails raises `DesignError`."""
        found = self.score(cases, designs, chips, like)
        for error in (one for one in found if isinstance(one, DesignError)):
            raise error
        return [one for one in found if isinstance(one, Scores)]

    def _cut(self, cases: Cases, design: Design, chips: range) -> list[range]:
        keys = cases.study.keys.model_copy(update={"chips": len(chips)})
        work = self.reference(cases, design, design.recipe)
        parts = blocks.cut(replace(cases.study, keys=keys), design, work)
        return [chips[part.start : part.stop] for part in parts]

    def _bench(self, cases: Cases) -> blocks.Bench:
        return blocks.Bench(replace(cases.study, designs=(), resolved={}), self.setting)

    def _network(self, cases: Cases, design: Design, repeat: int) -> Trained:
        key = design.name if design.training == "hardware-aware" else design.recipe, repeat
        if key not in self._trained:
            self._trained[key] = self._one(partial(self._bench(cases).train, design, repeat))
        return self._trained[key]

    def _one(self, work: Callable[[], Any]) -> Any:
        try:
            return self._pool.submit(work).result()
        except RunError:
            raise
        except Exception as error:
            raise DesignError(error) from error


def _in_float(bench: blocks.Bench, design: Design, trained: Trained, repeat: int) -> Scores:
    return evaluation.reference(bench.study, design, trained, repeat, bench.engine)


@contextmanager
def opened(
    study: Study,
    command: str,
    keys: Any,
    out: str | PathLike[str] | None,
    engine: str,
    workers: int,
    scheduler: str | None,
    progress: bool,
) -> Iterator[Lab]:
    """A lab in a folder that belongs to this study, this command and its `keys`."""
    with (
        claimed(study, out, engine, workers, scheduler, **{command: keys}) as parts,
        bar("Chips", None, progress) as advance,
    ):
        yield Lab(*parts, advance)
