"""What a run of fault campaigns returns."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from hwsim.faults import Sites
from hwsim.study import statistics
from hwsim.study.blocks import Failure
from hwsim.study.display import Displayed
from hwsim.study.faults.logs import GROUPS, Injections
from hwsim.study.faults.plan import Pair, Plan
from hwsim.study.findings import Findings, Row, requirement
from hwsim.study.results import Results
from hwsim.study.study import Design
from hwsim.study.wording import count, names, number, percent, when
from hwsim.substrate import Hardware
from hwsim.substrate.faults.table import rival_of

_PLACES = ("copy", "plane", "tile", "down", "across", "shifter", "row", "column", "bit")


@dataclass(frozen=True, eq=False, repr=False)
class FaultResults(Displayed):
    """The tables of the campaigns. Each is also in `folder`, as a CSV file of the same name."""

    plan: Plan
    points: Results
    """The sweeps as an ordinary study, with a design for each rate."""
    sites: Mapping[Design, Mapping[str, Mapping[str, Sites]]]
    singles: Mapping[Pair, Injections]
    failures: Mapping[str, Failure]

    @property
    def folder(self) -> Path:
        return self.points.folder

    @cached_property
    def rates(self) -> pd.DataFrame:
        """A row for each design, fault, rate, age and metric, with the columns of a summary.

        `sites` is on one chip. `faults_per_chip` is how many of them are struck at that age on
        average, or in each read. It is NaN for wear, which depends on what each chip has learned.
        """
        if not self.points.scores:
            return pd.DataFrame()
        table = self.points.summary.copy()
        bases = {p.name: pair for pair, points in self.plan.sweeps.items() for p in points}
        points = {point.name: point for points in self.plan.sweeps.values() for point in points}
        pairs = [bases[name] for name in table["design"]]
        struck = [
            _struck(points[name].hardware, fault, self.sites.get(design, {}).get(fault, {}), age_s)
            for name, age_s, (design, fault) in zip(
                table["design"], table["age_s"], pairs, strict=True
            )
        ]
        table["design"] = [design.name for design, _ in pairs]
        sites = [sum(map(len, self.sites.get(d, {}).get(f, {}).values())) for d, f in pairs]
        after = list(table.columns).index("rate") + 1
        table.insert(after, "sites", sites)
        table.insert(after + 1, "faults_per_chip", struck)
        return table

    @cached_property
    def tolerated(self) -> pd.DataFrame:
        """A row for each design, fault and age, if the target names a yield.

        `tolerated_rate` is the highest rate up to which every rate meets it. Rates are tested in
        rising order until one does not, so the 95% confidence holds for the claim as a whole.
        `failing_rate` is the lowest that is shown to fail. Either is NaN if there is none.
        """
        target = self.plan.study.target
        if target is None or target.required_yield is None or not self.points.scores:
            return pd.DataFrame()
        rows = []
        for (design, fault, age_s), found in self.lead.groupby(
            ["design", "fault", "age_s"], sort=False
        ):
            verdicts = dict(zip(found["rate"], found["verdict"], strict=True))
            met = math.nan
            for rate in sorted({0.0, *self.plan.keys.rates}):
                if verdicts.get(rate) != "met":
                    break
                met = rate
            failed = min((r for r, v in verdicts.items() if v == "failed"), default=math.nan)
            sites = found["sites"].iloc[0]
            struck = dict(zip(found["rate"], found["faults_per_chip"], strict=True))
            limits = met, failed, sites, struck.get(met, math.nan)
            rows.append((design, fault, age_s, target.required_yield, *limits))
        columns = ["design", "fault", "age_s", "required_yield", "tolerated_rate", "failing_rate"]
        return pd.DataFrame(rows, columns=[*columns, "sites", "faults_per_chip"])

    @cached_property
    def lead(self) -> pd.DataFrame:
        """The rows of `rates` for the metric that is judged."""
        rates = self.rates
        return rates[rates["metric"] == self.plan.study.metrics[0].name] if len(rates) else rates

    @cached_property
    def injections(self) -> pd.DataFrame:
        """A row for each single fault. `hwsim faults --replay` takes its `injection` number."""
        table = _stacked([one.log.assign(design=d.name) for (d, _), one in self.singles.items()])
        if len(table):
            table.insert(0, "injection", range(len(table)))
        return table

    @cached_property
    def criticality(self) -> pd.DataFrame:
        """`Injections.criticality` for each design and fault, `by` each grouping."""
        parts = [
            one.criticality(by).assign(design=design.name, fault=fault, by=by)
            for (design, fault), one in self.singles.items()
            for by in GROUPS
            if one.can_map(by)
        ]
        return _stacked(parts)

    @cached_property
    def findings(self) -> Findings:
        """The answer in words."""
        told: dict[str, list[str]] = {}
        for name, sentence in (*self._on_rates(), *self._on_singles()):
            told.setdefault(name, []).append(sentence)
        designs = {name: " ".join(sentences) for name, sentences in told.items()}
        return Findings(self._headline(), designs, list(self._cautions()))

    def _headline(self) -> list[str]:
        study = self.plan.study
        age = when(study.ages_s[-1])
        if len(self.tolerated):
            return [f"The fault rates that keep {requirement(self.points)}, {age}."]
        return [f"What faults do to {study.metrics[0].label}, {age}."]

    def _on_rates(self) -> Iterator[tuple[str, str]]:
        study = self.plan.study
        for row in _last(self.tolerated, study.ages_s[-1]):
            met, failed = row["tolerated_rate"], row["failing_rate"]
            if met > 0:
                sentence = f"{row['fault']} is tolerated up to a rate of {met:g}"
                if not math.isnan(struck := row["faults_per_chip"]):
                    about = f"{struck:,.0f}" if struck >= 100 else number(struck, 2)
                    sentence += f", which strikes {about} of its {row['sites']:,} sites"
            elif met == 0:
                sentence = f"no rate of {row['fault']} that was tried is shown to be tolerated"
            else:
                sentence = f"the yield is not shown even without {row['fault']}"
            end = (
                "; no rate is shown to fail."
                if math.isnan(failed)
                else f"; it fails at {failed:g}."
            )
            yield row["design"], sentence + end
        if len(self.lead) and not len(self.tolerated):
            last = self.lead[self.lead["age_s"] == study.ages_s[-1]]
            for (design, fault), found in last.groupby(["design", "fault"], sort=False):
                first, worst = found.iloc[0], found.iloc[-1]
                yield (
                    str(design),
                    f"{study.metrics[0].label} goes from {number(first['mean'])} to "
                    f"{number(worst['mean'])} as the rate of {fault} rises to {worst['rate']:g}.",
                )

    def _on_singles(self) -> Iterator[tuple[str, str]]:
        for (design, fault), one in self.singles.items():
            row = one.criticality("network").iloc[0]
            low, high = percent(row["critical_low"], "down"), percent(row["critical_high"], "up")
            bounds = "" if one.exhaustive else f" ({low} to {high})"
            lost = row["non_finite"] / row["injections"]
            yield (
                design.name,
                f"One fault alone ({fault}) changes an answer at "
                f"{percent(row['critical'])}{bounds} of sites"
                + (f", and makes one non-finite at {percent(lost)}." if lost else "."),
            )

    def _cautions(self) -> Iterator[str]:
        study, target = self.plan.study, self.plan.study.target
        for name, failure in self.failures.items():
            yield f"The design {name!r} failed: {failure.cause}"
        if not len(self.lead):
            return
        if target is None or target.required_yield is None:
            yield "Give a target with a yield to find the highest rate that is tolerated."
        elif study.keys.chips < (least := statistics.chips_to_show(target.required_yield)):
            yield f"{count(study.keys.chips, 'chip')} cannot show this yield. It takes {least:,}."
        if beyond := list(dict.fromkeys(self.lead.loc[self.lead["extrapolated"], "design"])):
            yield f"The cell model of {names(beyond)} was read outside what was measured."


def _struck(design: Hardware, name: str, sites: Mapping[str, Sites], age_s: float) -> float:
    total = 0.0
    for array, own in sites.items():
        faults = design.for_layer(array).faults
        total += len(own) * faults[name].share_by(age_s, faults.get(rival_of(name)))
    return total


def _last(table: pd.DataFrame, age_s: float) -> list[Row]:
    return [row for row in table.to_dict("records") if row["age_s"] == age_s]


def _stacked(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """One table, with what says where first. Places stay whole although some rows lack them."""
    if not parts:
        return pd.DataFrame()
    table = pd.concat(parts, ignore_index=True)
    first = [n for n in ("design", "fault", "by", "layer", "site", *_PLACES, "field") if n in table]
    table = table[[*first, *(name for name in table if name not in first)]]
    return table.astype({name: "Int64" for name in _PLACES if name in table})
