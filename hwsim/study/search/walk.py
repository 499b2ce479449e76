"""Go through the designs from the cheapest up, and spend few chips on those that cannot win.

Cost needs one chip and a few rows, so every design is priced first. The first design that then
meets the target is the cheapest that does.
"""

import math
from bisect import insort
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from hwsim.study import costs, judging
from hwsim.study.blocks import Failure
from hwsim.study.keys import Search
from hwsim.study.lab import DesignError, Lab
from hwsim.study.scores import Scores
from hwsim.study.search.cases import Division
from hwsim.study.search.order import Order
from hwsim.study.search.standing import Standing, judge
from hwsim.study.study import Design

COSTS = {"energy": "energy_j", "latency": "latency_s", "area": "area_m2"}
FIRST_CHIPS = 4
_GROWTH = 4
_ROOMS = 0.5, 2  # in standard errors: a near fallback, and then a safe one
_WORTH_A_PROBE = 3  # designs that it might settle


class Walk:
    """All that a search has learned. It sees the validation cases alone."""

    def __init__(self, lab: Lab, division: Division, keys: Search) -> None:
        self.study, self.keys, self.cost = division.validation.study, keys, COSTS[keys.minimise]
        self.prices: dict[Design, dict[str, float]] = {}
        self.scores: dict[Design, Scores] = {}
        self.skipped: dict[Design, Design] = {}
        """Each with the hopeless design that it is under."""
        self.failures: dict[str, Failure] = {}
        self.designs = {design.name: design for design in self.study.designs}
        self.queue: list[Design] = []
        """Those that could win, from the cheapest up."""
        self._lab, self._cases, self._pricing = lab, division.validation, division.pricing
        self._order = Order(self.study.designs, keys.monotonic)
        self._price(self.study.designs)

    def add(self, design: Design) -> Design | None:
        """Take in a design that the study does not list, and give it back if it has a price."""
        if design.name not in self.designs:
            self.designs[design.name] = design
            self._price([design])
        known = self.designs[design.name]
        return known if known in self.prices and self.prices[known][self.cost] > 0 else None

    def leaders(self) -> list[Design]:
        """The winner, and then the cheapest of each other sweep that meets the target and ties."""
        found: dict[str, Design] = {}
        for design in self.queue:
            wanted = not found or self.tied(next(iter(found.values())), design)
            if wanted and design.family not in found and self.qualifies(design):
                found[design.family] = design
        return list(found.values())

    def siblings(self, winner: Design) -> list[Design]:
        """Of the next few designs in the winner's sweep, those that meet the target and tie."""
        later = self.queue[self.queue.index(winner) + 1 :]
        near = [d for d in later if d.family == winner.family and self.tied(winner, d)]
        tried = [design for design in near if design not in self.skipped][: self.keys.ties]
        return [design for design in tried if self.qualifies(design)]

    def candidates(self, winner: Design) -> Iterator[Design]:
        """The winner, and then fallbacks: the next designs that meet the target with more room."""
        yield winner
        later = iter(self.queue[self.queue.index(winner) + 1 :])
        for room in _ROOMS:
            yield from islice((design for design in later if self.qualifies(design, room)), 1)

    def nearest(self) -> list[Design]:
        """Of each sweep in which nothing meets the target, the one that came closest, in order."""
        meeting = {design.family for design in self.scores if self.meets(design)}
        missing: dict[str, list[Design]] = {}
        for design in self.queue:
            scored = design in self.scores and design.family not in meeting
            if scored and not self.standing(design).in_reach:
                missing.setdefault(design.family, []).append(design)
        found = [d for own in missing.values() for d in self._closest(own, FIRST_CHIPS * _GROWTH)]
        if not meeting:
            self._closest(found, self.study.keys.chips)
        return sorted((design for design in found if design in self.scores), key=self._distance)

    def qualifies(self, design: Design, room: float = 0) -> bool:
        """Score it until it is shown to meet the target, or cannot be."""
        if design in self.skipped:
            return False
        for chips in self._stages():
            if not self.score(design, chips):
                return False
            if not self.standing(design, room).in_reach:
                if self._settle(design):
                    self._probe_above(design)
                return False
        return True

    def score(self, design: Design, chips: int) -> bool:
        """Go on to this many chips, and say whether the design ran."""
        more = range(self._chips(design), min(chips, self.study.keys.chips))
        if more and design.name not in self.failures:
            [found] = self._lab.score(self._cases, [design], more)
            earlier = [self.scores.pop(design)] if design in self.scores else []
            if isinstance(found, DesignError):
                self.failures[design.name] = found.failure
            else:
                self.scores[design] = Scores.join([*earlier, found])
        return design in self.scores

    def standing(self, design: Design, room: float = 0) -> Standing:
        return judge(self.study, self.scores[design], self.reference(design), room)

    def reference(self, design: Design) -> Scores:
        return self._lab.reference(self._cases, design)

    def meets(self, design: Design) -> bool:
        whole = self._chips(design) == self.study.keys.chips
        return whole and self.standing(design).verdict == "met"

    def tied(self, one: Design, other: Design) -> bool:
        return costs.tied(self.study, one, other, [self.prices[d][self.cost] for d in (one, other)])

    def rivals(self, design: Design, winner: Design) -> bool:
        return self._rank(design) < self._rank(winner) or self.tied(design, winner)

    def layers(self, design: Design) -> list[str]:
        return self._lab.layers(self._cases, design)

    def too_slow(self, design: Design) -> bool:
        rate = self.study.cost.rate
        return rate is not None and self.prices[design]["latency_s"] * rate > 1

    def _price(self, designs: Sequence[Design]) -> None:
        """An inference costs much the same however the weights were learned, so all go offline."""
        sound = []
        for design in designs:
            try:
                self.layers(design)
                if np.isnan(judging.limits(self.study, self.reference(design))).any():
                    cause = f"the network fails even in float, {design.baseline.task.failure}"
                    self.failures[design.name] = Failure(cause, True)
                else:
                    sound.append(design)
            except DesignError as error:
                self.failures[design.name] = error.failure
        plain = [replace(design, training="offline", retraining=None) for design in sound]
        priced = self._lab.score(self._pricing, plain, range(1))
        for design, found in zip(sound, priced, strict=True):
            if isinstance(found, DesignError):
                self.failures[design.name] = found.failure
            else:
                self.prices[design] = costs.figures(found)
                if self.prices[design][self.cost] > 0 and not self.too_slow(design):
                    insort(self.queue, design, key=self._rank)

    def _rank(self, design: Design) -> list[float]:
        """Costs that differ by rounding are equal, and the other costs then decide."""
        return [float(f"{self.prices[design][c]:.9g}") for c in (self.cost, *COSTS.values())]

    def _closest(self, designs: list[Design], chips: int) -> list[Design]:
        """The closest, if any runs. None may lead by the luck of fewer chips than these."""
        distances = {design: self._distance(design) for design in designs}
        while distances:
            best = min(distances, key=distances.__getitem__)
            if self._chips(best) >= min(chips, self.study.keys.chips):
                return [best]
            if self.score(best, chips):
                distances[best] = self._distance(best)
            else:
                del distances[best]
        return []

    def _distance(self, design: Design) -> tuple[float, float]:
        found = self.standing(design)
        excess = found.loss.mean - found.allowed
        return -found.passed / found.chips, math.inf if math.isnan(excess) else excess

    def _settle(self, design: Design) -> bool:
        """If it is hopeless, so are those under it."""
        if hopeless := self.standing(design).hopeless:
            self.skipped |= dict.fromkeys(self._open_under(design), design)
        return hopeless

    def _probe_above(self, design: Design) -> None:
        for probe in self._order.lifts(design):
            new = probe not in self.scores and probe not in self.skipped
            worth = new and probe in self.prices and len(self._open_under(probe)) >= _WORTH_A_PROBE
            if worth and self.score(probe, FIRST_CHIPS):
                self._settle(probe)

    def _open_under(self, design: Design) -> list[Design]:
        return [d for d in self._order.under(design) if not (d in self.scores or d in self.skipped)]

    def _stages(self) -> Iterator[int]:
        chips = FIRST_CHIPS
        while chips < self.study.keys.chips:
            yield chips
            chips *= _GROWTH
        yield self.study.keys.chips

    def _chips(self, design: Design) -> int:
        return self.scores[design].values.shape[-1] if design in self.scores else 0
