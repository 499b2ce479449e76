"""Single faults in a dense layer of a classifier, at the price of what they change.

Where a read has no noise and its columns are independent, a faulty bit changes one column. So a
batch of faults becomes the columns of one array, which is read once. The network then restarts
after that layer, for only those test cases whose value in that column has moved too far to be
certain of.
"""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from hwsim.arrays import Bools, Floats, Ints
from hwsim.faults import Sites
from hwsim.network.graph import Checkpoint
from hwsim.network.layers import Dense
from hwsim.network.periphery import Activation
from hwsim.study.faults.leeway import leeway
from hwsim.substrate.faults import Injection
from hwsim.substrate.wrapper import Wrapper

_IN_A_COLUMN = ("weight_bit", "accumulator_bit", "output_bit")
_SUMS_AT_ONCE = 2**18
_VALUES_AT_ONCE = 2**17  # in the widest signal of a restart, so that it stays in cache


class Restart:
    """`of` makes one where the method applies."""

    def __init__(
        self, network: Any, trained: Any, measure: Callable[[Any], Floats], array: str, sites: Sites
    ) -> None:
        self._network, self._measure, self._array, self._sites = network, measure, array, sites
        self._graph, self._cores = network.graph_, network.cores_
        plan, scales = trained._plans()[array], network._scales[array]
        bound = scales.bound or float(np.abs(plan.weights).max()) or None
        self._plan = replace(plan, scales=replace(scales, bound=bound))
        self._choices: Ints = np.empty(0, np.int64)

    @classmethod
    def of(
        cls, network: Any, trained: Any, measure: Callable[[Any], Floats], array: str, sites: Sites
    ) -> Restart | None:
        nodes = {node.name: node for node in getattr(getattr(network, "graph_", 0), "nodes", ())}
        if not (hasattr(network, "choices") and isinstance(nodes.get(array), Dense)):
            return None
        hardware = network.substrate_.hardware
        plain = all(
            hardware.for_layer(name).COLUMNS_APART
            and not (isinstance(core, Wrapper) or core.slot.defects.names)
            for name, core in network.cores_.items()
        )
        if not plain or sites.site not in _IN_A_COLUMN:
            return None
        restart = cls(network, trained, measure, array, sites)
        return restart if restart._prepare() else None

    def run(self, fault: str, flat: Ints) -> Iterator[tuple[Floats, Bools, Floats]]:
        """For runs of the sites: the share of answers changed, whether any is lost, the metric."""
        step = max(_SUMS_AT_ONCE // max(self._x.shape[1:]), 16)
        for begin in range(0, len(flat), step):
            places = list(np.unravel_index(flat[begin : begin + step], self._sites.shape))
            columns, n = places[-2], len(places[-2])
            places[-2] = np.arange(n)
            shape = (*self._sites.shape[:-2], n, self._sites.shape[-1])
            values = self._columns(columns, fault, np.ravel_multi_index(tuple(places), shape))
            change = values - self._sound.take(columns, axis=1)
            moved = np.flatnonzero(~(np.abs(change, out=change) <= self._leeway.take(columns, 1)))
            cases, faults = np.divmod(moved, n)
            chosen = self._restarted(cases, columns.take(faults), values.take(moved))
            wrong = np.flatnonzero(chosen != self._choices.take(cases))
            cases, faults, chosen = cases[wrong], faults[wrong], chosen[wrong]
            changed = np.bincount(faults, minlength=n)
            felt, rank = np.flatnonzero(changed), np.cumsum(changed > 0)
            choices = np.tile(self._choices, (1 + len(felt), 1))
            choices[rank[faults], cases] = chosen
            lost = np.bincount(faults[chosen < 0], minlength=n) > 0
            yield changed / len(self._choices), lost, self._scored(choices)[rank * (changed > 0)]

    def _prepare(self) -> bool:
        """Run the sound network, and make sure that the shortcut gives what it gives."""
        graph, cores, inputs, answers = self._graph, self._cores, [], []
        listener = copy(self._network)

        def run(cores: Any, x: Floats) -> Any:
            inputs.append(x)
            return graph.run(cores, x)

        def answer(recall: Any) -> Any:
            answers.append(type(listener)._answer(listener, recall))
            return answers[-1]

        listener.graph_, listener._answer = SimpleNamespace(run=run), answer
        self._measure(listener)
        if len(answers) != 1 or answers[0].dtype.kind != "i":
            return False
        x, self._choices = np.concatenate(inputs, axis=1), answers[0][0]
        at = [node.name for node in graph.nodes].index(self._array)
        (source,) = graph.nodes[at].inputs
        self._x = graph.until(cores, x, self._array).values[source]
        if self._x.ndim != 3:
            return False
        self._curves, self._name, rest = [], self._array, list(graph.nodes[at + 1 :])
        while rest and isinstance(rest[0], Activation) and rest[0].inputs == (self._name,):
            if any(self._name in node.inputs for node in rest[1:]):
                break
            self._curves.append(rest.pop(0))
            self._name = self._curves[-1].name
        self._start = rest[0].name if rest else None
        held = (
            graph.until(cores, x, rest[0].name).values
            if rest
            else {self._name: graph.run(cores, x)}
        )
        self._held = {name: np.ascontiguousarray(values[0]) for name, values in held.items()}
        self._sound = self._held[self._name]
        feeds = [self._name, *(node.name for node in rest)]
        self._leeway = np.zeros_like(self._sound)
        if [node.inputs for node in rest] == [(name,) for name in feeds[:-1]]:
            self._leeway = leeway(rest, cores, self._sound, self._scores)
        every, cases = np.arange(self._sound.shape[1]), np.arange(len(self._sound))
        again = self._restarted(cases, 0 * cases, self._sound[:, 0])
        return np.array_equal(self._columns(every, "", every[:0]), self._sound) and np.array_equal(
            again, self._choices
        )

    def _columns(self, columns: Ints, fault: str, flat: Ints) -> Floats:
        """(cases, columns): what these columns give, with faults at these sites among them."""
        plan, chips = self._plan, self._network.substrate_
        parts = {
            name: None if (values := getattr(plan, name)) is None else values[..., columns]
            for name in ("weights", "bias", "mask")
        }
        injection = Injection(0, self._array if fault else "", fault, flat[None])
        design = chips.hardware.for_layer(self._array).injected(injection)
        core = replace(plan, **parts).program(design.build(engine=chips.engine.name), self._array)
        values = core.forward(self._x)
        for curve in self._curves:
            values = curve.forward(self._cores, values)
        return np.asarray(values[0])

    def _restarted(self, cases: Ints, columns: Ints, values: Floats) -> Ints:
        """The choice for each of these cases, with one of its values replaced."""
        step = max(_VALUES_AT_ONCE // max(held[0].size for held in self._held.values()), 256)
        chosen = np.empty(len(cases), np.int64)
        for begin in range(0, len(cases), step):
            run = slice(begin, begin + step)
            held = {name: one.take(cases[run], axis=0)[None] for name, one in self._held.items()}
            outputs = held[self._name]
            outputs.put(np.arange(0, outputs.size, outputs.shape[2]) + columns[run], values[run])
            if self._start is not None:
                outputs = self._graph.resume(self._cores, Checkpoint(self._start, held))
            scores = self._scores(outputs)[0]
            # Zero times a score is NaN unless the score is finite.
            lost = np.isnan(scores @ np.zeros(scores.shape[1], scores.dtype))
            chosen[run] = np.where(lost, -1, scores.argmax(axis=1))
        return chosen

    def _scores(self, outputs: Floats) -> Floats:
        head = getattr(self._network, "head_", None)
        return np.asarray(outputs if head is None else head.scores(outputs))

    def _scored(self, choices: Ints) -> Floats:
        """The metric of chips that choose so."""
        stand_in = copy(self._network)
        stand_in.chips, stand_in._answer = len(choices), lambda recall: choices
        return self._measure(stand_in)
