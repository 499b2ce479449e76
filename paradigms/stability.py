"""Do the conditions of the stability theorems survive on the weights that a chip really holds?"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Bools, Floats
from hwsim.errors import InputError
from hwsim.network.placement import Scales
from hwsim.substrate import checks
from hwsim.substrate.settling import Visits

from .feedback import Feedback
from .foundations import quadratic_energy
from .hopfield import Hopfield
from .memory import Memory, TwoWay


class Stability(NamedTuple):
    """One value of each, or one for each chip."""

    asymmetry: Floats
    """`‖W - Wᵀ‖ / 2‖W‖`: 0 if W is symmetric, and 1 if it is antisymmetric."""
    symmetric: Bools
    energy_rise: Floats
    """The largest rise of the energy in one step, from any of the cues; 0 if it never rose."""
    descends: Bools


def asymmetry(weights: ArrayLike) -> Floats:
    """`‖W - Wᵀ‖ / 2‖W‖` in the Frobenius norm, for one square matrix or one for each chip."""
    held = np.asarray(weights, np.float64)
    if held.ndim < 2 or held.shape[-1] != held.shape[-2]:
        raise InputError(f"weights must be square, but their shape is {held.shape}")
    skew, size = (np.linalg.norm(w, axis=(-2, -1)) for w in (held - held.swapaxes(-2, -1), held))
    share: Floats = skew / np.where(size == 0, 1, 2 * size)
    return share


def check_stability(
    network: Memory, cues: ArrayLike, on_chips: bool = False, tolerance: float = 1e-9
) -> Stability:
    """Read each chip's weights, and follow the network's energy as it recalls from `cues`.

    By default the recall runs in float64 on the weights that were read, so it shows what they
    alone do, and the chips are untouched. With `on_chips` it runs on the chips, with their read
    noise and converters. A memory of two fields uses one array in both directions, so its
    asymmetry is 0. A rise counts if it exceeds `tolerance`, relative to an energy above 1.

    >>> net = Hopfield().fit([[1, 1, -1, -1], [1, -1, 1, -1]])
    >>> found = check_stability(net, [1, 1, 1, -1])
    >>> bool(found.symmetric), bool(found.descends)
    (True, True)
    """
    energy = getattr(type(network), "_energy", Feedback._energy)
    if energy is Feedback._energy and not isinstance(network, Hopfield):
        raise InputError(f"{type(network).__name__} has no energy function to follow")
    if checks.scalar(tolerance, "tolerance") < 0:
        raise InputError(f"tolerance must be at least 0, not {tolerance}")
    x = network._inputs(cues)

    def check(net: Memory) -> Stability:
        weights = net.cores_["weights"].read()
        skew = 0 * weights.sum(axis=(1, 2)) if isinstance(net, TwoWay) else asymmetry(weights)
        energies = _energies(net if on_chips else _exact_twin(net), weights, x)
        before, rise, descends = next(energies), np.zeros(1), np.ones(1, bool)
        for now in energies:
            allowed = tolerance * np.maximum(np.abs(before), 1)
            descends = descends & (now - before <= allowed).all(axis=1)
            rise, before = np.maximum(rise, (now - before).max(axis=1)), now
        return Stability(np.abs(skew), skew <= tolerance, rise, descends)

    return network._answer(check)


def _exact_twin(net: Memory) -> Memory:
    """A float64 network that has the weights which `net` holds."""
    twin = net._copy(hardware=None)
    # A chip that has diverged cannot be programmed; its energy is NaN from the weights read.
    twin._program(
        {
            name: replace(plan, weights=np.nan_to_num(plan.weights), scales=Scales())
            for name, plan in net._plans().items()
        }
    )
    return twin


def _energies(net: Memory, weights: Floats, cues: Floats) -> Iterator[Floats]:
    """The energy at the start and after each step, (chips or 1, batch)."""
    if isinstance(net, Feedback):
        for state in islice(net._dynamics(cues).path(), net.max_steps + 1):
            yield net._energy(weights, state, cues)
        return
    assert isinstance(net, Hopfield)
    orders, state = np.random.default_rng(net.entropy_), cues
    active = np.ones(cues.shape[:2], bool)
    yield quadratic_energy(state, weights)
    for _ in range(net.max_sweeps):
        before = state
        for unit in orders.permutation(cues.shape[2])[:, None]:
            state = net.cores_["weights"].sweep(state, Visits(unit, (-1.0, 1.0), None, active))
            yield quadratic_energy(state, weights)
        if not (active := active & (np.abs(state - before) > 0).any(axis=2)).any():
            return
