"""Try a study on a few chips, to find its remaining mistakes and to estimate what it will take."""

import pickle
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from hwsim.errors import at
from hwsim.study import blocks, evaluation, statistics
from hwsim.study.evaluation import Trained
from hwsim.study.scores import Scores
from hwsim.study.study import Design, Recipe, Study

_IDLE_BYTES = 400e6  # Python, the libraries and an OpenCL runtime, which tracing does not see
_BYTES_PER_MEASUREMENT = 30
_REPORT_S = 3.0
_TRIAL_S = 1.0
_TRIAL_AGES = 3


class Forecast(NamedTuple):
    seconds: float
    """With one worker, on this machine."""
    memory_bytes: float


def forecast(study: Study, engine: str = "auto") -> Forecast:
    """The first and last designs of each `[hardware.NAME]` are tried, and stand for the rest."""
    blocks.setting(engine)
    floats: dict[Recipe, tuple[Trained, Scores, float]] = {}
    seconds = memory = 0.0
    for family in dict.fromkeys(design.family for design in study.designs):
        designs = [design for design in study.designs if design.family == family]
        tried = list(dict.fromkeys([designs[0], designs[-1]]))
        for design in tried:
            with at(f"{study.source}: hardware.{family}"):
                if design.recipe not in floats:
                    floats[design.recipe] = _in_float(study, design, engine)
                taken, peak = _try(study, design, *floats[design.recipe][:2], engine)
            seconds += taken * len(designs) / len(tried)
            memory = max(memory, peak + len(pickle.dumps(design.recipe.task)))
    recipes = {design.recipe for design in study.designs}
    seconds += sum(taken for *_, taken in floats.values()) * len(recipes) / len(floats)
    rows = len(study.designs) * len(study.ages_s) * len(study.metrics) * study.keys.chips
    memory += _IDLE_BYTES + _BYTES_PER_MEASUREMENT * rows * study.keys.repeats
    return Forecast(_REPORT_S + seconds * study.keys.repeats, memory)


def warnings(study: Study) -> Iterator[str]:
    """What is valid, but will not give the answer that is asked for."""
    required = study.target and study.target.required_yield
    if required and study.keys.chips < (least := statistics.chips_to_show(required)):
        yield (
            f"{study.keys.chips:,} chips cannot show a yield of {100 * required:.10g}%, "
            f"which takes {least:,} that all pass."
        )


def _timed[T](work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _in_float(study: Study, design: Design, engine: str) -> tuple[Trained, Scores, float]:
    plain = evaluation.in_float(design, design.recipe)
    trained, training = _timed(partial(evaluation.train, study, plain, 0, engine))
    scores, scoring = _timed(partial(evaluation.reference, study, plain, trained, 0, engine))
    return trained, scores, training + scoring


def _try(
    study: Study, design: Design, trained: Trained, reference: Scores, engine: str
) -> tuple[float, float]:
    """The seconds that one repeat of a design takes, and the bytes that one block needs."""
    design.hardware.check_layers(reference.events)
    training = 0.0
    if design.training == "hardware-aware":
        trained, training = _timed(partial(evaluation.train, study, design, 0, engine))
    cut = blocks.cut(study, design, reference)
    brief = replace(study, ages_s=study.ages_s[-_TRIAL_AGES:])

    def block(chips: int) -> Scores:
        return evaluation.evaluate(brief, design, range(chips), trained, 0, engine)

    block(1)  # builds the kernels
    size, one = len(cut[0]), _timed(partial(block, 1))[1]
    chips = min(size, max(2, int(_TRIAL_S / one)))
    some = _timed(partial(block, chips))[1]
    tracemalloc.start()
    try:
        block(chips)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    whole = some + (size - chips) * max(some - one, 0) / max(chips - 1, 1)
    learns = design.training == "on-chip" or design.retraining
    ages = 1 if learns else len(study.ages_s) / len(brief.ages_s)
    return training + whole * len(cut) * ages, peak * size / chips
