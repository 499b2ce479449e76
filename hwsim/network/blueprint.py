"""A network that was trained elsewhere, before it is put on chips."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hwsim.arrays import Floats
from hwsim.errors import InputError
from hwsim.network.graph import Graph, Shape
from hwsim.network.layers import Layer


@dataclass(frozen=True, eq=False)
class Blueprint:
    graph: Graph
    input_shape: Shape
    """Of one sample."""
    dtype: str
    """The float type of the input."""
    arrays: dict[str, tuple[Floats, Floats | None]]
    """Each array's weights and bias."""

    @classmethod
    def of(
        cls,
        graph: Graph,
        shape: Shape,
        dtype: str,
        weights: Mapping[str, Floats],
        biases: Mapping[str, Floats],
    ) -> "Blueprint":
        """From each layer's weights, (rows, units), in which its groups lie side by side."""
        arrays: dict[str, tuple[Floats, Floats | None]] = {}
        for layer in graph.nodes:
            if not isinstance(layer, Layer):
                continue
            matrix, bias = weights[layer.name], biases.get(layer.name)
            if not (np.isfinite(matrix).all() and (bias is None or np.isfinite(bias).all())):
                raise InputError(f"the layer {layer.name!r} has weights that are not finite")
            width = layer.units // len(layer.arrays)
            for group, name in enumerate(layer.arrays):
                own = slice(group * width, (group + 1) * width)
                arrays[name] = matrix[:, own], None if bias is None else bias[own]
        return cls(graph, shape, dtype, arrays)
