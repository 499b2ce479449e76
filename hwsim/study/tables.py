"""Turn scores into tables, and write them."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hwsim.study import costs, judging, statistics
from hwsim.study.folder import replacing
from hwsim.study.statistics import Interval
from hwsim.study.study import Design, Study

if TYPE_CHECKING:
    from hwsim.study.results import Results

Row = dict[str, Any]
_ROWS_AT_ONCE = 100_000
_FORMULA = re.compile(r"\s*[-+=@]")


def write(results: Results) -> None:
    save(results.folder / "results.csv", measurements(results))
    for name in ("summary", "comparisons", "events", "costs", "pareto"):
        save(results.folder / f"{name}.csv", [getattr(results, name)])


def save(path: Path, parts: Iterable[pd.DataFrame]) -> None:
    """Write a table from its parts. Text that a spreadsheet would run gets an apostrophe."""
    with replacing(path) as file:
        for number, part in enumerate(parts):
            safe = part.rename(columns=_inert)
            for name in safe.select_dtypes(exclude=["number", "bool"]):
                if any(_inert(cell) is not cell for cell in safe[name].unique()):
                    safe[name] = safe[name].map(_inert)
            file.write(safe.to_csv(header=number == 0, index=False, lineterminator="\n").encode())


def as_written(text: str) -> str:
    """A cell that `save` wrote, without the apostrophe that it may have added."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


def measurements(results: Results) -> Iterator[pd.DataFrame]:
    """The rows of `results.csv`, in parts that are small enough to hold."""
    study = results.study
    names, ages_s = np.array([metric.name for metric in study.metrics], object), study.ages_s
    shape = (study.keys.repeats, len(ages_s), study.keys.chips, len(names))
    for design in results.designs:
        scores = results.scores[design.name]
        for start in range(0, math.prod(shape), _ROWS_AT_ONCE):
            rows = np.arange(start, min(start + _ROWS_AT_ONCE, math.prod(shape)))
            repeat, age, chip, metric = np.unravel_index(rows, shape)
            labels = {
                name: pd.Series(np.full(len(rows), value, object), dtype=object)
                for name, value in _labels(study, design).items()
            }
            columns = {
                "repeat": repeat,
                "age_s": np.take(ages_s, age),
                "chip": chip,
                "metric": names[metric],
                "value": scores.values[repeat, age, metric, chip],
                "failed": scores.failed[repeat, age, metric, chip],
                "extrapolated": scores.extrapolated[repeat, age, chip],
            }
            yield pd.DataFrame({**labels, **columns})


def summary(results: Results) -> pd.DataFrame:
    study = results.study
    places = list(np.ndindex(len(study.ages_s), len(study.metrics)))
    table = pd.DataFrame(
        [_summarise(results, design, *place) for design in results.designs for place in places]
    )
    for key in study.swept:
        # Whole numbers stay whole, although the designs that do not sweep a key leave gaps.
        values = [design.point.get(key) for design in results.designs for _ in places]
        if {type(value) for value in values} <= {int, type(None)}:
            table[key] = pd.array(values, "Int64")
    return table


def comparisons(results: Results) -> pd.DataFrame:
    study, rows = results.study, []
    for age, index in np.ndindex(len(study.ages_s), len(study.metrics)):
        metric = study.metrics[index]
        samples = {d: results.scores[d.name].sample(age, index) for d in results.designs}
        sign = 1 if metric.higher_is_better else -1
        means = {d: sign * statistics.average(sample.values) for d, sample in samples.items()}
        best, *others = sorted(means, key=lambda d: math.inf if math.isnan(means[d]) else -means[d])
        for other in others:
            same_cases = best.recipe.task is other.recipe.task
            lead = statistics.shortfall(samples[best], samples[other], sign > 0, same_cases)
            pairing = (study.ages_s[age], metric.name, best.name, other.name)
            rows.append((*pairing, lead.mean, *lead.whole, lead.whole.low > 0))
    columns = ["age_s", "metric", "best", "design", "behind", "behind_low", "behind_high", "clear"]
    return pd.DataFrame(rows, columns=columns)


def events(results: Results) -> pd.DataFrame:
    stages = [("programming", 0.0), *(("test", age_s) for age_s in results.study.ages_s)]
    rows = [
        (name, *stage, layer, event, total / scores.population)
        for name, scores in results.scores.items()
        for layer, counts in scores.events.items()
        for event, totals in counts.items()
        for stage, total in zip(stages, totals.tolist(), strict=True)
        if total
    ]
    return pd.DataFrame(rows, columns=["design", "stage", "age_s", "layer", "event", "per_chip"])


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _labels(study: Study, design: Design) -> Row:
    swept = {key: design.point.get(key) for key in study.swept}
    return {"hardware": design.family, "design": design.name, **swept}


def _ends(name: str, interval: Interval) -> Row:
    return {f"{name}_low": interval.low, f"{name}_high": interval.high}


def _summarise(results: Results, design: Design, age: int, index: int) -> Row:
    study, metric = results.study, results.study.metrics[index]
    scores, reference = results.scores[design.name], results.references[design.name]
    sample, in_float = scores.sample(age, index), reference.sample(0, index)
    mean = statistics.estimate(sample)
    deviation, deviation_interval = statistics.spread(sample.values)
    loss = statistics.shortfall(in_float, sample, metric.higher_is_better)
    ordered = np.sort(sample.values, axis=None)
    return {
        **_labels(study, design),
        "age_s": study.ages_s[age],
        "metric": metric.name,
        "chips": study.keys.chips,
        "repeats": study.keys.repeats,
        "test_cases": sample.cases,
        "mean": mean.mean,
        **_ends("mean", mean.whole),
        **_ends("chips", mean.chips),
        **_ends("test_set", mean.test_set),
        **_ends("training", mean.training),
        "std": deviation,
        **_ends("std", deviation_interval),
        "min": ordered[0],
        "median": (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2,
        "max": ordered[-1],
        "float": statistics.average(in_float.values),
        "loss": loss.mean,
        **_ends("loss", loss.whole),
        **_yield(results, design, age, index),
        "failed_chips": int(scores.failed[:, age, index].any(axis=0).sum()),
        "extrapolated": bool(scores.extrapolated[:, age].any()),
        **costs.columns(study, design, scores, age),
    }


def _yield(results: Results, design: Design, age: int, index: int) -> Row:
    """A chip counts once, by the share of the repeats that it passes."""
    study, reference = results.study, results.references[design.name]
    target, chips = study.target, study.keys.chips
    passed, bounds, verdict = math.nan, statistics.UNKNOWN, None
    if target and index == 0 and not np.isnan(judging.limits(study, reference)).any():
        passing = judging.passes(study, results.scores[design.name], reference, age)
        passed = int(passing.sum()) / study.keys.repeats
        bounds = statistics.yield_bounds(passed, chips)
        if target.required_yield is not None:
            verdict = statistics.verdict(bounds, target.required_yield)
    return {"passed": passed, "yield": passed / chips, **_ends("yield", bounds), "verdict": verdict}
