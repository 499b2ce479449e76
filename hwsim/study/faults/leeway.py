"""How far a value inside a classifier can move, with no chance of changing its choice.

A change is bounded through the layers that follow, by the sizes of their weights, the steepest
slope of their threshold functions, and the most that their rounding can add.
"""

from collections.abc import Callable, Sequence

import numpy as np

from hwsim.arrays import Floats
from hwsim.network.graph import Cores, Node
from hwsim.network.layers import Dense
from hwsim.network.periphery import Activation, Softmax
from hwsim.substrate.thresholds import Linear, Logistic, Ramp, Rectifier, Tanh

_STEEPEST_BESIDE_ZERO = (Linear, Logistic, Ramp, Rectifier, Tanh)
_FLOAT_ROUNDING = 1e-5  # of threshold functions and softmax, in float32 at worst


def leeway(
    nodes: Sequence[Node], cores: Cores, values: Floats, scores: Callable[[Floats], Floats]
) -> Floats:
    """For `values`, (cases, units), that feed this chain of `nodes`; 0 where none is known."""
    none, x = np.zeros_like(values), values[None]
    if nodes and isinstance(last := nodes[-1], Softmax) and last.axes == (-1,):
        nodes = nodes[:-1]
    gain: Floats | None = None  # from each unit to each value; None stands for the identity
    slope, slack = 1.0, np.zeros(values.shape)
    for node in nodes:
        if isinstance(node, Dense) and (grain := cores[node.name].grain()) is not None:
            weights, bias = np.abs(cores[node.name].read()[0]), cores[node.name].read_bias()
            size = np.abs(x[0]) @ weights + (0 if bias is None else np.abs(bias))
            slack = (slack + grain.inputs) @ weights + grain.outputs + grain.relative * size
            gain = weights if gain is None else gain @ weights
            slope, slack = slope * (1 + grain.relative), slack * (1 + grain.relative)
            x = node.forward(cores, x)
        elif isinstance(node, Activation) and isinstance(node.curve, _STEEPEST_BESIDE_ZERO):
            if (grain := cores[node.beside or next(iter(cores))].grain()) is None:
                return none
            steepest = float(np.abs(node.curve.derivative(np.array([-1e-9, 1e-9]))).max())
            before, x = x, node.forward(cores, x)
            rounding = (grain.relative + _FLOAT_ROUNDING) * (1 + np.abs(before[0]) + np.abs(x[0]))
            slope, slack = slope * steepest * (1 + grain.relative), slack * steepest + rounding
        else:
            return none
    ranked = np.sort(scores(x)[0].astype(np.float64), axis=1)
    spare = (ranked[:, -1] - ranked[:, -2]) / 2 - slack.max(axis=1)
    spare -= _FLOAT_ROUNDING * (1 + np.abs(ranked).max(axis=1))
    reach = slope * (1.0 if gain is None else gain.max(axis=1))
    # The cap keeps a value that feeds nothing from growing until it overflows unseen.
    found = np.minimum(spare[:, None] / np.maximum(reach, 1e-30), 1 + np.abs(values).max())
    return np.where(found > 0, 0.99 * found, none).astype(values.dtype)
