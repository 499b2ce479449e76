"""Which designs of a sweep differ only in precision, and which of them is the finer."""

from collections.abc import Iterator, Sequence

import numpy as np

from hwsim.arrays import Floats
from hwsim.study.study import Design
from hwsim.substrate import effects


class Order:
    """One design is under another if it has no more bits, levels or light, and is else the same."""

    def __init__(self, designs: Sequence[Design], monotonic: bool = True) -> None:
        groups: dict[object, dict[Design, list[float]]] = {}
        for design in designs:
            point = sorted(design.point.items())
            ranks = {key: value for key, value in point if monotonic and _is_precision(design, key)}
            rest = tuple((key, None if key in ranks else value) for key, value in point)
            groups.setdefault((design.family, rest), {})[design] = list(ranks.values())
        tables = [(list(group), np.array(list(group.values()))) for group in groups.values()]
        self._places = {
            design: (members, ranks, row)
            for members, ranks in tables
            for row, design in enumerate(members)
        }

    def under(self, design: Design) -> list[Design]:
        members, ranks, row = self._place(design)
        return [members[k] for k in np.flatnonzero((ranks <= ranks[row]).all(axis=1)) if k != row]

    def lifts(self, design: Design) -> Iterator[Design]:
        """The finest design above it, and then for each key the finest that keeps that key's value.

        If one of those is hopeless, so is that value, whatever the other keys are.
        """
        members, ranks, row = self._place(design)
        above, height = (ranks >= ranks[row]).all(axis=1), _places(ranks).sum(axis=1)
        for kept in (above, *(above & same for same in (ranks == ranks[row]).T)):
            yield members[np.where(kept, height, -1).argmax()]

    def _place(self, design: Design) -> tuple[list[Design], Floats, int]:
        return self._places.get(design) or ([design], np.zeros((1, 0)), 0)


def _places(ranks: Floats) -> Floats:
    """Each value as its place among those of its key, so that photons do not outweigh bits."""
    places = np.zeros(ranks.shape)
    for key, values in enumerate(ranks.T):
        places[:, key] = np.unique(values, return_inverse=True)[1]
    return places


def _is_precision(design: Design, key: str) -> bool:
    hardware = design.hardware
    if isinstance(design.point[key], str) or key.startswith("model."):
        return False
    for layer in hardware.layers:
        if key.startswith(start := f"layers.{layer}."):
            return effects.is_precision(hardware.for_layer(layer), key.removeprefix(start))
    parts = map(hardware.for_layer, ["", *hardware.layers])
    return all(effects.is_precision(part, key) for part in parts)
