"""Say what a search found, why the other designs lost, and what is not known."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from hwsim.study import judging, statistics
from hwsim.study.budget.results import each, extrapolated, limits
from hwsim.study.findings import MOST_DESIGNS, Findings, target_phrase
from hwsim.study.search.standing import Standing
from hwsim.study.study import Design, Study
from hwsim.study.wording import amount, count, estimate, names, number, percent, when

if TYPE_CHECKING:
    from hwsim.study.search.results import SearchResults

_OUTCOMES = {"met": "is confirmed", "failed": "fails confirmation", "undecided": "is undecided"}


def findings(results: SearchResults) -> Findings:
    answer = _on_winner(results) if results.winner else _on_nothing(results)
    families = list(dict.fromkeys(results.designs["hardware"]))[:MOST_DESIGNS]
    told = dict(_on_tests(results))
    told |= {family: " ".join(_on_family(results, family)) for family in families}
    return Findings(list(answer), {k: v for k, v in told.items() if v}, list(_cautions(results)))


def goal(study: Study) -> str:
    """The whole requirement, as a phrase."""
    assert study.target is not None
    chips = "" if study.target.required_yield else f", on all {count(study.keys.chips, 'chip')}"
    ages = "at every age up to " + when(study.ages_s[-1]).removeprefix("after ")
    return f"{target_phrase(study)}{chips}, {ages if study.ages_s[1:] else when(study.ages_s[0])}"


def fate(results: SearchResults, design: Design) -> tuple[str, str]:
    """A design's status, and the reason for it."""
    walk, study = results.walk, results.study
    if design.name in walk.failures:
        return "error", walk.failures[design.name].cause
    if not walk.prices[design][walk.cost] > 0:
        return "unpriced", "its cost is not known, so it cannot be ranked"
    if walk.too_slow(design):
        taken = amount(walk.prices[design]["latency_s"], "latency_s")
        return "too slow", f"an inference takes {taken}, which cannot keep up with cost.rate"
    found = walk.standing(design) if design in walk.scores else None
    if found and walk.meets(design):
        roles = dict.fromkeys(results.ties, "tied")
        roles |= {one.design: "fallback" for one in results.confirmations}
        role = "winner" if design is results.winner else roles.get(design, "meets")
        return role, _measured(study, found)
    if found and not found.in_reach:
        return "misses" if found.verdict == "failed" else "undecided", _measured(study, found)
    if design in walk.skipped:
        return "skipped", f"it is no finer than {walk.skipped[design].name}, which is hopeless"
    if results.winner is None:  # dropped as hopeless, and then in reach again on more chips
        return "undecided", "it was dropped early"
    near = ", which is within the model's error" * walk.tied(results.winner, design)
    return "dearer", f"it costs {_times(results, design)} as much as the winner{near}"


def _measured(study: Study, found: Standing) -> str:
    loss = estimate(found.loss.mean, *found.loss.whole, 2)
    return (
        f"{found.passed:,.10g} of {count(found.chips, 'chip')} pass "
        f"{when(study.ages_s[found.age])}, with a mean loss of {loss}"
    )


def _price(results: SearchResults, design: Design) -> str:
    return amount(results.walk.prices[design][results.walk.cost], results.walk.cost)


def _times(results: SearchResults, design: Design) -> str:
    assert results.winner is not None
    own, least = (results.walk.prices[d][results.walk.cost] for d in (design, results.winner))
    return f"{float(f'{own / least:.3g}'):,g} times"


def _on_winner(results: SearchResults) -> Iterator[str]:
    noun, first = results.walk.keys.minimise, results.confirmations[0]
    winner = f"{first.design.name}, at {_price(results, first.design)}"
    if first.verdict == "met":
        yield f"The least {noun} that meets the target is that of {winner}. It is confirmed."
    elif results.confirmed:
        chosen = f"{results.confirmed.name}, at {_price(results, results.confirmed)}"
        yield f"The cheapest design found is not confirmed, but this fallback is: {chosen}."
    else:
        yield "No design is confirmed to meet the target."
    yield f"The target is {goal(results.study)}."
    if first.verdict != "met":
        yield f"On the validation cases, the least {noun} that meets it is that of {winner}."
    if results.confirmations[1:]:
        yield "A fallback is the next design that meets it there with more room to spare."
    elif first.verdict != "met":
        yield "No other design meets it there with room to spare."


def _on_tests(results: SearchResults) -> Iterator[tuple[str, str]]:
    for one in results.confirmations:
        cases = count(one.scores.cases[0], "test case")
        said = f"on {cases} and fresh chips it {_outcome(results.study, one.standing)}"
        if one.design is results.winner:
            yield f"The cheapest, {one.design.name}", said
        else:
            dearer = f"It costs {_times(results, one.design)} as much."
            yield f"A fallback, {one.design.name}", f"{said} {dearer}"
    if results.ties:
        tied = names([f"{d.name} at {_price(results, d)}" for d in results.ties], 200)
        why = "Each meets the target on validation, and is within the cost model's error."
        yield "Tied with the cheapest", f"{tied}. {why}"


def _outcome(study: Study, found: Standing) -> str:
    low, high = statistics.yield_bounds(found.passed, found.chips)
    bounds = f"The yield is {percent(low, 'down')} to {percent(high, 'up')}."
    return f"{_OUTCOMES[found.verdict]}: {_measured(study, found)}. {bounds}"


def _on_nothing(results: SearchResults) -> Iterator[str]:
    shown = (results.designs["status"] == "undecided").any()
    yield f"No design {'is shown to meet' if shown else 'meets'} the target."
    yield f"The target is {goal(results.study)}."
    for design in results.nearest[:1]:
        yield f"The closest is {design.name}, at {_price(results, design)}:"
        yield f"{fate(results, design)[1]}."
        yield from _limits(results, design)


def _limits(results: SearchResults, design: Design) -> Iterator[str]:
    if len(results.budget):
        budgets = each(results.study, results.budget)
        yield from (limits(rows) for name, rows in budgets if name == design.name)


def _on_family(results: SearchResults, family: str) -> Iterator[str]:
    walk, table = results.walk, results.designs
    rows = table[table["hardware"] == family]
    meeting = [d for d in walk.queue if d.family == family and d in walk.scores and walk.meets(d)]
    nearest = [design for design in results.nearest if design.family == family]
    if meeting:
        yield f"its cheapest to meet the target on validation costs {_price(results, meeting[0])}."
        before = rows["design"].tolist().index(meeting[0].name)
        if before:
            yield f"Its {count(before, 'cheaper design')} fell short or went unscored as hopeless."
    elif nearest and (results.winner or nearest[0] is not results.nearest[0]):
        if len(rows) > 1:
            some = "none that is cheap enough" if "dearer" in set(rows["status"]) else "none"
            yield f"{some} meets the target. The closest is {nearest[0].name}:"
        yield f"{fate(results, nearest[0])[1]}."
        yield from _limits(results, nearest[0])
    elif not nearest:
        first = rows.iloc[0]
        yield f"{'at best, ' * (len(rows) > 1)}{first['reason'].rstrip('.')}."


def _cautions(results: SearchResults) -> Iterator[str]:
    study, walk, table = results.study, results.walk, results.designs
    for cause in dict.fromkeys(failure.cause for failure in results.failures.values()):
        struck = [name for name, failure in results.failures.items() if failure.cause == cause]
        yield f"There are no results for {names(struck)}, which failed: {cause}"
    if len(unpriced := table["design"][table["status"] == "unpriced"]):
        yield f"No cost is known for {names(unpriced.tolist())}, so they took no part."
    cheaper = table[: walk.queue.index(results.winner) if results.winner else None]
    if len(unsure := cheaper["design"][cheaper["status"] == "undecided"]):
        yield (
            f"Too few chips pass to show the yield of {names(unsure.tolist())}, and too many to "
            "rule it out. With more chips, one of these might win."
        )
    for one in results.confirmations:
        found = one.standing
        if one.verdict == "met" and found.loss.whole.high > found.allowed:
            yield (
                f"The verdict holds for these {count(one.scores.cases[0], 'test case')}. On others "
                f"the mean loss could be up to {number(found.loss.whole.high, 2)}, and the target "
                f"allows {number(found.allowed, 2)}. More data would tell."
            )
    if results.confirmed and (tested := len(results.confirmations)) > 1:
        yield (
            f"It took {tested} designs to confirm one, so the chance that a design below the "
            f"required yield got through is up to {tested} times the usual 5%."
        )
        passed_over = walk.queue[: walk.queue.index(results.confirmed)]
        untested = walk.scores.keys() - {one.design for one in results.confirmations}
        hopeful = [d.name for d in passed_over if d in untested and walk.standing(d).in_reach]
        if hopeful:
            yield (
                f"Cheaper than the fallback, and not ruled out: {names(hopeful)}. They have too "
                "little room on the validation cases to be tested. More data might confirm one."
            )
    floats = [
        ("validation", walk.reference(d)) for d in {d.baseline: d for d in walk.scores}.values()
    ]
    floats += [("test", one.reference) for one in results.confirmations]
    for cases in dict.fromkeys(n for n, r in floats if judging.passes(study, r, r).mean() < 0.5):
        yield f"Float itself misses the target on the {cases} cases."
    if any(reference.cases[0] == 1 for _, reference in floats):
        yield "The metric is one figure for each chip, so confirmation has only fresh chips."
    beyond = [one.design for one in results.confirmations if one.scores.extrapolated.any()]
    beyond += [d for d in [*results.ties, *results.nearest] if walk.scores[d].extrapolated.any()]
    if beyond:
        yield extrapolated([design.name for design in dict.fromkeys(beyond)])
