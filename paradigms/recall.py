"""Feedback recall: step a state until it rests, and say how that ended."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwsim.arrays import Bools, Count, Floats, Ints
from hwsim.substrate import Core
from hwsim.substrate.wrapper import Wrapper

OUTCOMES = np.array(["settled", "cycled", "unfinished", "diverged"])
SETTLED, CYCLED, UNFINISHED, DIVERGED = range(4)

type Step = Callable[[Floats, Bools | None], Floats]
"""`step(state, where)` gives the next state, and reads only the chips that `where` names."""


class Recall(NamedTuple):
    """What a memory made of each cue."""

    state: Floats
    outcome: NDArray[np.str_]
    """`"settled"`, `"cycled"`, `"unfinished"` if it ran out of steps, or `"diverged"`."""
    steps: Ints


def ended(state: Floats, outcome: Any = SETTLED, steps: Any = 1) -> Recall:
    """The `Recall` of a `state`, (chips or 1, batch, n). The defaults describe a single pass."""
    outcome = np.where(np.isfinite(state).all(axis=2), outcome, DIVERGED)
    return Recall(state, OUTCOMES[outcome], np.broadcast_to(steps, outcome.shape).copy())


def iterate(
    step: Step,
    state: Floats,
    max_steps: int,
    tolerance: float = 0.0,
    cycles: bool = True,
    cores: Iterable[Core] = (),
) -> Recall:
    """Repeat `state = step(state, where)` until each vector rests or comes round again.

    A vector rests when no entry moves by more than `tolerance`, and it is then left as it is.
    `where` names the chips that still have work, so that no chip's noise or counts depend on
    another's. Cycles are found by Brent's method, within twice their length and lead-in.
    The `cores` that `step` uses are charged only for the vectors that are still moving.
    """
    outcome = np.full(state.shape[:2], UNFINISHED)
    steps = np.zeros(state.shape[:2], np.int64)
    mark, cores = state, [part for core in cores for part in _unwrapped(core)]
    for done in range(1, max_steps + 1):
        active = outcome == UNFINISHED
        working = active.any(axis=1)
        if not working.any():
            break
        if everyone := active.all():
            new = step(state, None)
        else:
            before = [dict(core.counts) for core in cores]
            new = step(state, None if working.all() else working)
            for core, counts in zip(cores, before, strict=True):
                _charge(core, counts, active)
        moved = np.abs(new - state).max(axis=2)
        now = np.where(moved > tolerance, UNFINISHED, SETTLED)
        if cycles:
            now[(now == UNFINISHED) & (new == mark).all(axis=2)] = CYCLED
        state = new if everyone else np.where(active[..., None], new, state)
        outcome, steps = np.where(active, now, outcome), steps + active
        if done & (done - 1) == 0:
            mark = state
    return ended(state, outcome, steps)


def _unwrapped(core: Core) -> Iterator[Core]:
    yield core
    if isinstance(core, Wrapper):
        yield from _unwrapped(core.inner)


def _charge(core: Core, before: dict[str, Count], active: Bools) -> None:
    """Cut what was counted since `before` down to each chip's share of `active` vectors."""
    moving = active.sum(axis=1) if len(active) > 1 else int(active.sum())
    for event, total in core.counts.items():
        earlier = before.get(event, 0)
        if total is not earlier:
            # Rounded up, so that a single clipped value still shows.
            core.counts[event] = earlier - (earlier - total) * moving // active.shape[1]
