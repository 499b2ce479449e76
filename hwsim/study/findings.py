"""Say in words what a study found, and no more than its intervals allow."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hwsim.network import shortfall
from hwsim.study import judging, pareto, statistics
from hwsim.study.wording import count, estimate, interval, names, number, opening, percent, when

if TYPE_CHECKING:
    from hwsim.study.results import Results
    from hwsim.study.study import Study

Row = dict[Any, Any]
MOST_DESIGNS = 8
"""Past this, the best design of each `[hardware.NAME]` speaks for the others."""


@dataclass(frozen=True)
class Findings:
    answer: list[str]
    """The first sentence is the headline."""
    designs: dict[str, str]
    """A sentence on each design, by name."""
    cautions: list[str]

    def __str__(self) -> str:
        designs = [f"- {name}: {sentence}" for name, sentence in self.designs.items()]
        parts = [" ".join(self.answer), "\n".join(designs), *(f"Note: {c}" for c in self.cautions)]
        return "\n\n".join(parts)


def findings(results: Results) -> Findings:
    table = results.summary
    histories: dict[str, list[Row]] = {}
    for row in table[table["metric"] == results.study.metrics[0].name].to_dict("records"):
        histories.setdefault(row["design"], []).append(row)
    last = [rows[-1] for rows in histories.values()]
    answer = [*_on_target(results, last), *pareto.in_words(results, last)]
    answer += _on_winner(results, last)
    told = {name: _on_design(results, histories[name]) for name in leading(results)}
    if len(told) < len(histories):
        answer.append("The best design of each kind follows.")
    return Findings(answer, told, list(_cautions(results, histories)))


def ranking(results: Results) -> list[str]:
    """The designs, best first, by the mean of the first metric at the last age."""
    rows = _last_comparisons(results)
    return [rows[0]["best"], *(row["design"] for row in rows)] if rows else list(results.scores)


def leading(results: Results, most: int = MOST_DESIGNS) -> list[str]:
    """All the designs if they are few, or else the best of each `[hardware.NAME]`, in order."""
    families = {design.name: design.family for design in results.designs}
    if len(families) <= most:
        return list(families)
    best: dict[str, str] = {}
    for name in ranking(results):
        best.setdefault(families[name], name)
    chosen = list(best.values())[:most]
    return [name for name in families if name in chosen]


def requirement(results: Results) -> str:
    return target_phrase(results.study)


def target_phrase(study: Study) -> str:
    target, label = study.target, study.metrics[0].label
    assert target is not None
    if target.max_loss is not None:
        phrase = f"{label} within {target.max_loss:g} of float"
    elif target.min is not None:
        phrase = f"{label} of at least {target.min:g}"
    else:
        phrase = f"{label} of at most {target.max:g}"
    required = target.required_yield
    return phrase if required is None else f"{phrase}, on {100 * required:.10g}% of chips"


def _last_comparisons(results: Results) -> list[Row]:
    table, study = results.comparisons, results.study
    last = (table["age_s"] == study.ages_s[-1]) & (table["metric"] == study.metrics[0].name)
    return table[last].to_dict("records")


def _on_target(results: Results, last: list[Row]) -> Iterator[str]:
    study, target = results.study, results.study.target
    if target is None:
        return
    start, goal = opening(when(study.ages_s[-1])), f"the target ({requirement(results)})"
    if target.required_yield is None:
        every = [row["design"] for row in last if row["yield"] == 1]
        if every:
            yield f"{start}, all {count(study.keys.chips, 'chip')} of {names(every)} meet {goal}."
        else:
            yield f"{start}, no design meets {goal} on every chip."
        return
    met, failed, undecided = (
        [row["design"] for row in last if row["verdict"] == verdict]
        for verdict in ("met", "failed", "undecided")
    )
    if met:
        yield f"{start}, {names(met)} {'meets' if len(met) == 1 else 'meet'} {goal}."
    else:
        yield f"{start}, no design {'is shown to meet' if undecided else 'meets'} {goal}."
    if failed and (met or undecided):
        yield f"It is missed by {names(failed)}."
    if undecided:
        least = statistics.chips_to_show(target.required_yield)
        need = f": showing that yield takes {least:,} that all pass" * (study.keys.chips < least)
        yield f"For {names(undecided)} there are too few chips to tell{need}."


def _on_winner(results: Results, last: list[Row]) -> Iterator[str]:
    study, rows = results.study, _last_comparisons(results)
    label = study.metrics[0].label
    start = "" if study.target else f"{opening(when(study.ages_s[-1]))}, "
    if not rows:
        if not study.target:
            yield f"{start}the mean {label} of {last[0]['design']} is {number(last[0]['mean'])}."
    elif all(row["clear"] for row in rows):
        lead = rows[0]
        ends = interval(lead["behind_low"], lead["behind_high"], 2)
        yield opening(
            f"{start}the best {label} is that of {lead['best']}, ahead of {lead['design']} by "
            f"{number(lead['behind'], 2)}{f' ({ends})' * (' to ' in ends)}."
        )
    else:
        level = [row["design"] for row in rows if not row["clear"]]
        behind = [row["design"] for row in rows if row["clear"]]
        rest = (
            f", but {names(behind)} {'is' if len(behind) == 1 else 'are'} behind" if behind else ""
        )
        yield opening(
            f"{start}no design is clearly the best in {label}: "
            f"{rows[0]['best']} cannot be told apart from {names(level)}{rest}."
        )


def _on_design(results: Results, rows: list[Row]) -> str:
    row, label = rows[-1], results.study.metrics[0].label
    text = f"{label} {estimate(row['mean'], row['mean_low'], row['mean_high'])}"
    text += f" {when(row['age_s'])}" + ", extrapolated" * bool(row["extrapolated"]) + "."
    if not np.isnan(row["yield"]):
        bounds = f"{percent(row['yield_low'], 'down')} to {percent(row['yield_high'], 'up')}"
        text += f" The yield is {percent(row['yield'])} ({bounds})."
    verdicts = [one["verdict"] for one in rows]
    if len(rows) > 1 and verdicts[0] == "met":
        lasts = next((i for i, verdict in enumerate(verdicts) if verdict != "met"), None)
        if lasts is None:
            text += " It meets the target at every age."
        else:
            then = "misses it" if verdicts[lasts] == "failed" else "is undecided"
            text += (
                f" It meets the target {when(rows[lasts - 1]['age_s'])}, "
                f"and {then} {when(rows[lasts]['age_s'])}."
            )
    elif "failed" in verdicts[:-1]:
        text += f" It misses the target already {when(rows[verdicts.index('failed')]['age_s'])}."
    return text


def _cautions(results: Results, histories: dict[str, list[Row]]) -> Iterator[str]:
    study, metric = results.study, results.study.metrics[0]
    for cause in dict.fromkeys(failure.cause for failure in results.failures.values()):
        struck = [name for name, failure in results.failures.items() if failure.cause == cause]
        yield f"There are no results for {names(struck)}, which failed: {cause}"
    yield from _on_float(results, histories)
    failed = {name: max(row["failed_chips"] for row in rows) for name, rows in histories.items()}
    if any(failed.values()):
        which = names([f"{n:,} of {name}" for name, n in failed.items() if n])
        yield (
            f"Some chips diverged or ran out of categories: {which}. Each stays in the mean with "
            f"the worst {metric.label}, {number(metric.failed)}, and never passes."
        )
    beyond = [name for name, rows in histories.items() if any(r["extrapolated"] for r in rows)]
    if beyond:
        yield (
            f"Some results for {names(beyond)} are extrapolated: the cells were read at ages or "
            "conductances that their model has no measurements for."
        )
    yield from _on_surprises(results, histories)
    yield from _on_scaling(results)
    if study.keys.chips == 1:
        yield "One chip shows nothing of the spread among chips, so the means have no interval."
    own = any(design.training != "offline" for design in results.designs)
    if own and len(results.designs) > 1 and study.keys.repeats == 1:
        yield "Each network was trained once. Set repeats to tell a design from a lucky training."


def _on_scaling(results: Results) -> Iterator[str]:
    """Chips that learn cannot have their input ranges calibrated, and that alone can help them."""
    learning: dict[bool, list[str]] = {True: [], False: []}
    for design in results.designs:
        if design.hardware.learning_rescales:
            learning[design.training == "on-chip" or bool(design.retraining)].append(design.name)
    if all(learning.values()):
        yield (
            "Chips that learn scale each input vector by its own peak, where the others have one "
            f"calibrated range. So some of any gain of {names(learning[True])} may come from that, "
            "and not from learning. On analog or optical hardware, set dac.range to make all alike."
        )


def _on_surprises(results: Results, histories: dict[str, list[Row]]) -> Iterator[str]:
    """Results that are right, but that a reader would put down to the wrong cause."""
    cut = [
        name
        for name, scores in results.scores.items()
        if any(map(shortfall.cut_short, scores.events.values()))
    ]
    if cut:
        yield (
            f"On {names(cut)}, over a tenth of an array's updates were cut short by the length of "
            f"the pulse train, so the rule was not carried out in full. {shortfall.ADVICE}."
        )
    lucky = [
        design.name
        for design in results.designs
        if design.training == "offline" and design.retraining is None
        if design.recipe is design.baseline and histories[design.name][-1]["loss_high"] < 0
    ]
    if lucky:
        yield (
            f"The same weights do better on {names(lucky)} than in float. The errors happen to "
            "suit this network, so it could be tuned to do better in float too."
        )


def _on_float(results: Results, histories: dict[str, list[Row]]) -> Iterator[str]:
    study, metric = results.study, results.study.metrics[0]
    sign = 1 if metric.higher_is_better else -1
    recipes = {design.baseline: design for design in results.designs}
    notes: dict[str, list[str]] = {}
    for recipe, design in recipes.items():
        reference, value = results.references[design.name], histories[design.name][0]["float"]
        trivial, target = recipe.task.trivial(metric.name), study.target
        if reference.failed[:, :, 0].all(axis=2).any():
            note = f"The network fails even in float, {recipe.task.failure}"
        elif target and judging.passes(study, reference, reference).mean() < 0.5:
            note = f"Float itself misses the target, with {metric.label} {number(value)}"
        elif sign * value <= sign * trivial and reference.cases[0] > 1:
            note = f"Even in float, the network is no better than a trivial {number(trivial)}"
        else:
            continue
        notes.setdefault(note, []).extend(d.name for d in results.designs if d.baseline is recipe)
    for note, designs in list(notes.items())[:MOST_DESIGNS]:
        yield f"{note} ({names(designs)})." if len(recipes) > 1 else f"{note}."
    if len(recipes) > 1:
        yield "The designs hold different models. Each loss is against its own model in float."
    if any(design.recipe is not design.baseline for design in results.designs):
        yield (
            "Float means the network of [model]. Where a design changes its parameters, the loss "
            "comes from that change as well as from the hardware."
        )
