"""The log of a single-fault campaign, and what it adds up to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hwsim.arrays import Floats, Ints
from hwsim.errors import InputError, unknown
from hwsim.faults import Sites
from hwsim.study.faults import sampling
from hwsim.study.faults.injector import OUTCOMES, Injector, Outcomes
from hwsim.study.keys import Campaigns
from hwsim.substrate import Hardware, hardware
from hwsim.substrate.checks import whole

GROUPS = {
    "network": [],
    "layer": ["layer"],
    "neuron": ["layer", "column"],
    "cell": ["layer", "row", "column"],
    "bit": ["bit", "field"],
    "field": ["field"],
}
"""What criticality can be mapped by, with the columns of the log that tell its groups apart."""


@dataclass(frozen=True, eq=False, repr=False)
class Injections:
    """One fault, tried at one site after another."""

    fault: str
    sites: Mapping[str, Sites]
    """By layer."""
    tried: Mapping[str, Ints]
    """The flat indices of those that were tried."""
    outcomes: Outcomes
    baseline: float
    """The metric without an extra fault."""
    injector: Injector | None = None

    @property
    def site_count(self) -> int:
        return sum(map(len, self.sites.values()))

    @property
    def exhaustive(self) -> bool:
        return len(self.outcomes.outcome) == self.site_count

    @cached_property
    def log(self) -> pd.DataFrame:
        """A row for each injection. Its `layer`, `fault` and place make it a defect map too."""
        parts = [
            pd.DataFrame({"layer": layer, "site": flat, **self.sites[layer].places(flat)})
            for layer, flat in self.tried.items()
        ]
        log = pd.concat(parts, ignore_index=True)
        log.insert(0, "fault", self.fault)
        outcome, changed, value = self.outcomes
        return log.assign(outcome=np.array(OUTCOMES, object)[outcome], changed=changed, value=value)

    def can_map(self, by: str) -> bool:
        return set(GROUPS[by]) <= set(self.log.columns)

    def criticality(self, by: str = "layer") -> pd.DataFrame:
        """A row for each network, layer, neuron, cell, bit or field that was tried.

        `critical` is the share of its injections that were wrong or non-finite, between
        `critical_low` and `critical_high`. `changed` and `value` are means over all of them.
        """
        if by not in GROUPS:
            raise unknown("grouping", by, GROUPS)
        if not self.can_map(by):
            raise InputError(f"the sites of {self.fault} do not belong to a {by}")
        log = self.log
        flags = {name.replace("-", "_"): log["outcome"] == name for name in OUTCOMES}
        groups = log.assign(injections=1, **flags).groupby(
            GROUPS[by] or ["fault"], sort=by not in ("layer", "field")
        )
        table = groups[["injections", *flags]].sum()
        critical = table["wrong"] + table["non_finite"]
        pairs = list(zip(critical.tolist(), table["injections"].tolist(), strict=True))
        bounds = {pair: sampling.share_bounds(*pair, self.exhaustive) for pair in set(pairs)}
        table["critical"] = critical / table["injections"]
        table[["critical_low", "critical_high"]] = [bounds[pair] for pair in pairs]
        table["changed"] = groups["changed"].mean()
        # The mean of pandas would skip what is not a number.
        sums = np.bincount(groups.ngroup().dropna().astype(int), log["value"][groups.ngroup() >= 0])
        table["value"] = sums / table["injections"]
        found: pd.DataFrame = table.reset_index(drop=by == "network")
        return found

    def replay(self, row: int) -> Any:
        """The network with the fault of one row of the log, on a population of one chip."""
        if self.injector is None:
            raise InputError("replay a study's injection with hwsim.study.faults.replay")
        if whole(row, "row") >= len(self.log):
            raise InputError(f"row: the log has only rows 0 to {len(self.log) - 1}")
        layer, site = self.log.loc[row, ["layer", "site"]]
        return self.injector.network(self.fault, str(layer), np.array([site]))

    def __repr__(self) -> str:
        counts = np.bincount(self.outcomes.outcome, minlength=len(OUTCOMES)).tolist()
        told = ", ".join(f"{n:,} {name}" for n, name in zip(counts, OUTCOMES, strict=True))
        return f"<{self.fault} at {sum(counts):,} of {self.site_count:,} sites: {told}>"


def inject(
    network: Any,
    design: Any,
    fault: str,
    X: Any,
    y: Any = None,
    *,
    layers: Sequence[str] | None = None,
    bits: Sequence[int | str] | None = None,
    margin: float = 0.01,
    tolerance: float = 0.001,
    chip: int = 0,
    age: float | str = 0.0,
    seed: int = 0,
    engine: str = "auto",
    calibration: Any = None,
) -> Injections:
    """Try one fault at each site of a fitted network, or at a sample of them.

    Parameters
    ----------
    network, design, seed, engine, calibration
        As in `network.deploy(design, ...)`.
    fault
        Its name, such as `"flipped"` or `"dead_column"`.
    X, y
        What to `predict` or `recall` from. With `y`, the log's `value` is `network.score(X, y)`.
        Without it, an imported network with no `classes` and no final softmax answers in numbers.
    layers, bits
        Try only these.
    margin, tolerance, chip
        As in a study's `[faults]`.
    age
        The age of the chip when it is read.
    """
    keys = Campaigns.parse({"margin": margin, "tolerance": tolerance, "chip": chip})
    given = hardware(design)
    limits = {key: one for key, one in (("layers", layers), ("bits", bits)) if one is not None}
    limited = with_fault(given, fault, limits)
    ranges = None if calibration is None else network.ranges(calibration)

    def place(injected: Hardware, chips: range) -> Any:
        return network.deploy(injected, chips, seed, engine, ranges, memory=2.0**60).advance(age)

    def measure(model: Any) -> Floats:
        if y is not None:
            return np.asarray(model.score(X, y), np.float64)
        _recall(model)(X)
        return np.full(model.chips if isinstance(model.chips, int) else len(model.chips), np.nan)

    injector = Injector(place, given, measure, keys.chip, keys.tolerance, network, limited)
    sites = injector.sites(fault)
    tried = sampling.choose(sites, keys.margin, seed)
    outcomes = Outcomes.join([injector.outcomes(fault, *pair) for pair in tried.items()])
    return Injections(fault, sites, tried, outcomes, injector.baseline(), injector)


def _recall(model: Any) -> Any:
    """What gives the answers, where there are no targets to say what they are."""
    head = getattr(model, "head_", None)
    if head is not None and head.classes is None and not head.squashed:
        return model.decision_function  # bare outputs may be a regression's, whose order is nothing
    names = (name for name in ("choices", "predict", "recall") if hasattr(model, name))
    return getattr(model, next(names, "predict"))


def with_fault(design: Hardware, name: str, keys: Mapping[str, Any]) -> Hardware:
    """`design` with these keys of a fault, on every layer whose hardware has it."""

    def table(one: Hardware) -> dict[str, Any]:
        fresh = {} if name in one.faults else {"rate": 0}
        return {"faults": {name: {**fresh, **keys}}}

    own = {layer: design.for_layer(layer) for layer in design.layers}
    layers = {layer: table(one) for layer, one in own.items() if name in one.fault_sites}
    changes = table(design) if name in design.fault_sites or not layers else {}
    return hardware(design, **changes, **({"layers": layers} if layers else {}))
