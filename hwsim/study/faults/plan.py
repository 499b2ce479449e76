"""Which faults a study tries on which designs."""

from dataclasses import dataclass, replace

from hwsim.errors import InputError, at, unknown
from hwsim.study.faults.logs import with_fault
from hwsim.study.keys import MOST_DESIGNS, MOST_MEASUREMENTS, Campaigns
from hwsim.study.study import Design, Study
from hwsim.substrate import Hardware

Pair = tuple[Design, str]


@dataclass(frozen=True, eq=False)
class Plan:
    """A study's `[faults]`, spread over its designs."""

    study: Study
    keys: Campaigns
    sweeps: dict[Pair, list[Design]]
    """For each design and fault, the design at a rate of 0 and at each of the rates."""
    singles: list[Pair]

    @classmethod
    def of(cls, study: Study) -> Plan:
        keys = study.keys.faults or Campaigns()
        with at(f"{study.source}: faults"):
            swept, singles = (_pairs(study, keys, key) for key in ("sweep", "inject"))
            if not (swept or singles):
                raise InputError("sweep and inject are both empty, so there is nothing to do")
            if not swept and "rates" in keys.model_fields_set:
                raise InputError("rates: this has no effect without a fault to sweep")
            idle = sorted({"margin", "tolerance", "chip"} & keys.model_fields_set)
            if idle and not singles:
                raise InputError(f"{idle[0]}: this has no effect without a fault to inject")
            rates = sorted({0.0, *keys.rates})
            points, each = len(swept) * len(rates), study.keys.chips * study.keys.repeats
            each *= len(study.ages_s) * len(study.metrics)
            if points > MOST_DESIGNS or points * each > MOST_MEASUREMENTS:
                raise InputError(
                    f"designs × faults × rates is {points:,}. The limit is {MOST_DESIGNS:,}, "
                    f"and {MOST_MEASUREMENTS:,} measurements in all"
                )
            sweeps = {pair: [_at_rate(*pair, rate) for rate in rates] for pair in swept}
        return cls(study, keys, sweeps, singles)

    @property
    def swept(self) -> Study:
        """The study whose designs are the points of the sweeps."""
        return replace(self.study, designs=tuple(d for ds in self.sweeps.values() for d in ds))


def _parts(design: Design) -> list[Hardware]:
    return [design.hardware, *map(design.hardware.for_layer, design.hardware.layers)]


def _pairs(study: Study, keys: Campaigns, key: str) -> list[Pair]:
    has = {d: {name for one in _parts(d) for name in one.fault_sites} for d in study.designs}
    if (names := getattr(keys, key)) is None:
        other = keys.inject if key == "sweep" else keys.sweep
        return [] if other else [(d, name) for d in study.designs for name in _usual(d)]
    known = set().union(*has.values())
    for name in names:
        if name not in known:
            raise InputError(f"{key}: {unknown('fault', name, known)}")
    for design, own in has.items():
        if names and own.isdisjoint(names):
            raise InputError(
                f"{key}: the design {design.name!r} has none of these faults. "
                f"It has {', '.join(sorted(own))}"
            )
    return [(d, name) for d in study.designs for name in dict.fromkeys(names) if name in has[d]]


def _usual(design: Design) -> list[str]:
    named = dict.fromkeys(name for one in _parts(design) for name in one.faults)
    return list(named) or ["flipped" if "flipped" in design.hardware.fault_sites else "stuck_high"]


def _at_rate(design: Design, name: str, rate: float) -> Design:
    with at(f"{design.name}, with {name} at a rate of {rate:g}"):
        hardware = with_fault(design.hardware, name, {"rate": rate, "count": None, "file": None})
    return replace(
        design,
        name=f"{design.name} ({name} = {rate:g})",
        point={**design.point, "fault": name, "rate": rate},
        hardware=hardware,
    )
