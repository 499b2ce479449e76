"""A network that was trained elsewhere, before it is put on chips."""

from collections.abc import Mapping
from dataclasses import dataclass

from hwsim.arrays import Floats
from hwsim.network.graph import Graph, Shape


@dataclass(frozen=True, eq=False)
class Blueprint:
    graph: Graph
    input_shape: Shape
    """Of one sample."""
    dtype: str
    """The float type of the input."""
    arrays: Mapping[str, tuple[Floats, Floats | None]]
    """Each array's weights and bias."""
