"""Run the layers before a faulty one once, on one copy of the chip, for all injections."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hwsim.arrays import Floats
from hwsim.network.graph import Checkpoint, Cores, Graph

_MOST_VALUES = 2**26  # that are kept from one population to the next


class Upstream:
    """Stands in for a network's graph, and resumes it at the node that holds `array`.

    Copies of a chip have the same noise, so one `twin` gives what each of them would.
    """

    def __init__(self, graph: Graph, array: str, twin: Callable[[], Any]) -> None:
        self._graph, self._twin = graph, twin
        self._start = next(node.name for node in graph.nodes if array in node.arrays)
        self._kept: list[tuple[Floats, Checkpoint]] = []
        self._cores: Cores | None = None
        self._calls = self._values = 0

    def serve(self, network: Any, same_size: bool) -> None:
        """Take over in a new population. One of the `same_size` as the last asks the same."""
        if not same_size or self._values > _MOST_VALUES:
            self._kept, self._cores, self._values = [], None, 0
        network.graph_, self._calls = self, 0

    def run(self, cores: Cores, x: Floats) -> Floats:
        if self._calls < len(self._kept) and np.array_equal(x, self._kept[self._calls][0]):
            checkpoint = self._kept[self._calls][1]
        else:
            self._cores = self._cores or self._twin().cores_
            checkpoint = self._graph.until(self._cores, x, self._start)
            self._values += sum(values.size for values in checkpoint.values.values())
            if self._values <= _MOST_VALUES:
                self._kept.append((x, checkpoint))
        self._calls += 1
        return self._graph.resume(cores, checkpoint)
