"""Runs of learning steps, one input at a time: the delta rule, competition and resonance.

Each is defined by its `step`, which calls the core. Where the core is `bare` float64 arithmetic,
`shortcuts` finds the same weights, to rounding, in far fewer NumPy calls. A wrapper is never bare,
so faults and recorders see every step.
"""

from collections.abc import Callable

import numpy as np

from hwsim.arrays import Floats, Ints
from hwsim.engines import shortcuts
from hwsim.engines.shortcuts import Learn, Merit, Pull
from hwsim.substrate.core import Core
from hwsim.substrate.periphery import winner

__all__ = ["Learn", "Merit", "Pull", "compete", "delta_rule", "resonate", "search"]

_LEAST_STEPS = 8  # of a run that is worth a shortcut


def delta_rule(core: Core, x: Floats, targets: Floats, rate: float) -> Floats:
    """For each row in turn: `y = xW + b`, then `W += rate x⊗(t − y)`, and `b` likewise.

    `x` and `targets` are (1, steps, n). Returns each `y`, (chips or 1, steps, outputs).
    """
    biased = core.read_bias() is not None
    outputs = []

    def step(t: int) -> None:
        outputs.append(core.forward(row := x[:, t, None]))
        error = targets[:, t, None] - outputs[-1]
        core.update(row, error, rate)
        if biased:
            core.update_bias(error, rate)

    def rest(weights: Floats) -> int:
        bias = core.read_bias()
        errors = shortcuts.delta_rule(weights, bias, x[0, 1:], targets[0, 1:], rate)
        outputs.append(targets[:, 1:] - errors)
        if bias is not None:
            core.write_bias(bias)
        return len(errors)

    _run(core, x.shape[1], step, rest)
    return _joined(outputs)


def compete(core: Core, x: Floats, order: Ints, squares: Floats, pull: Pull) -> Floats:
    """For each row of `x` in `order`: find the nearest column J, then `w_j += g_j (x − w_j)`.

    At step t, `g` is `pull(t, J)`, with a last axis of columns. `squares` holds each `‖w_j‖²`,
    (chips or 1, 1, columns). The new ones follow from the sums that were read, and are returned.
    """

    def step(t: int) -> None:
        nonlocal squares
        sums = core.forward(row := x[:, order[t], None])
        gains = pull(t, winner(core, sums - squares / 2, inputs=row))
        core.update(row, gains, 1.0, gains)
        kept = 1 - gains
        moved = kept * (kept * squares + 2 * gains * sums) + gains**2 * np.vdot(row, row)
        squares = core.hold(moved)

    def rest(weights: Floats) -> int:
        nonlocal squares
        squares = shortcuts.compete(weights, x[0], order, squares[0, 0], pull, 1)[None, None]
        return len(order) - 1

    _run(core, len(order), step, rest)
    return squares


def search(core: Core, x: Floats, sizes: Floats, merit: Merit) -> tuple[Ints, Floats]:
    """The committed column of most `merit` for each row, or -1, and the sums that were read."""
    sums = core.forward(x)
    merits = merit(sums, x, sizes)
    core.count("comparisons", merits.shape[1] * merits.shape[2])
    return winner(core, merits, (merits == -np.inf) | (sizes == 0)), sums


def resonate(
    core: Core,
    x: Floats,
    u: Floats,
    sizes: Floats,
    merit: Merit,
    learn: Learn,
    binary: tuple[Floats, float] | None = None,
) -> tuple[Ints, Floats]:
    """For each row in turn: `search`, or else take a free column, and write there what it learns.

    `u` is what the array is given for the inputs `x`. `sizes`, (chips or 1, 1, columns), holds the
    sum of each column, and 0 for a free one. Returns each row's column, which is -1 if none was
    free or the sums were not finite, and the new sizes.

    If the rule is that of `shortcuts.intersect`, `binary` may give its `least` and `offset`.
    """
    columns = np.arange(core.slot.columns)
    labels = []

    def step(t: int) -> None:
        nonlocal sizes
        chosen, sums = search(core, row := u[:, t, None], sizes, merit)
        fresh, free = chosen < 0, sizes == 0
        usable = free.any(axis=2) & np.isfinite(sums).all(axis=2)
        labels.append(np.where(fresh & usable, free.argmax(axis=2), chosen))
        cells = labels[-1][..., None] == columns
        old = core.backward(cells.astype(np.float64))
        template = learn(x[:, t, None], row, old, fresh[..., None])
        core.write(template.swapaxes(1, 2), cells)
        sizes = np.where(cells, template.sum(axis=2, keepdims=True), sizes)

    def rest(weights: Floats) -> int:
        nonlocal sizes
        if labels[0] < 0:
            return 0
        sizes = sizes.astype(np.float64)
        if binary is None:
            found = shortcuts.resonate(weights, x[0, 1:], u[0, 1:], sizes[0, 0], merit, learn)
        else:
            least, offset = binary[0][0, 1:, 0], binary[1]
            found = shortcuts.intersect(weights, u[0, 1:], sizes[0, 0], merit, least, offset)
        labels.append(found[None])
        return len(found)

    _run(core, x.shape[1], step, rest)
    return _joined(labels), sizes


def _run(
    core: Core, steps: int, step: Callable[[int], None], rest: Callable[[Floats], int]
) -> None:
    """Take all the steps. `rest(weights)` takes as many as it can after the first, in place."""
    before = dict(core.counts)
    step(0)
    done = 1
    if steps >= _LEAST_STEPS and core.slot.engine.name != "opencl" and (matrix := core.bare()):
        # Every step does the same work, so the first shows what each one counts.
        each = {event: n - before.get(event, 0) for event, n in core.counts.items()}
        weights = matrix.host
        done += rest(weights[0])
        matrix.replace(weights)
        core.counts = {event: before.get(event, 0) + done * n for event, n in each.items()}
    for t in range(done, steps):
        step(t)


def _joined(parts: list[Floats]) -> Floats:
    chips = max(map(len, parts))
    return np.concatenate([p if len(p) == chips else p.repeat(chips, 0) for p in parts], axis=1)
