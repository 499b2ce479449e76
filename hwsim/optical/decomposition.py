"""Find the phases at which a mesh of interferometers equals a unitary matrix.

Both patterns null the matrix with 2 x 2 unitaries of whatever form is quickest to find. Each is
then written as an interferometer followed by two phases, which are pushed to the mesh's end.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Bools, Ints
from hwsim.errors import InputError, unknown
from hwsim.optical.interferometer import (
    Fields,
    Layout,
    Pattern,
    Phases,
    carry,
    layout,
    phasor,
    wrap,
)

MOST_MODES = 512
NEGLIGIBLE = 1e-14
"""An entry this small is already null, so its interferometer stays in the bar state."""


def decompose(unitary: ArrayLike, pattern: Pattern = "clements") -> Phases:
    """The settings of a mesh that multiplies by `unitary`, (N, N), or by each of a stack of them.

    >>> phases = decompose(np.eye(3)[::-1])
    >>> bool(np.allclose(phases.matrix(), np.eye(3)[::-1]))
    True
    """
    if pattern not in ("clements", "reck"):
        raise unknown("pattern", pattern, ("clements", "reck"))
    try:
        given = np.asarray(unitary)
        given = given.astype(np.result_type(given, np.float64), casting="safe")
    except TypeError, ValueError:
        raise InputError("unitary must be an array of numbers") from None
    if given.dtype.kind not in "fc" or given.ndim < 2 or given.shape[-2] != given.shape[-1]:
        raise InputError(f"unitary must be a square matrix of numbers, not of shape {given.shape}")
    if not given.size or given.shape[-1] > MOST_MODES:
        raise InputError(f"a mesh has from 1 to {MOST_MODES} modes; unitary is {given.shape}")
    missed = np.abs(given.conj().swapaxes(-1, -2) @ given - np.eye(given.shape[-1])).max()
    if not missed < 1e-6:
        raise InputError(f"unitary is not unitary: U^H U is {missed:.2g} from the identity")
    return phases_of(given, pattern)


def phases_of(unitary: Fields, pattern: Pattern) -> Phases:
    """`decompose`, without its checks. A real matrix is nulled in real arithmetic."""
    places = layout(pattern, unitary.shape[-1])
    blocks, diagonal = _clements(unitary) if pattern == "clements" else _reck(unitary, places)
    a, b, c, d = (blocks[..., row, column] for row in (0, 1) for column in (0, 1))
    bar, cross = np.abs(a), np.abs(b)
    theta = 2 * np.arctan2(bar, cross)
    # In the bar and cross states any φ will do.
    turned = np.where(bar * cross > 0, _sign(a * b.conj() - c * d.conj()), -1)
    back = (1j * cross - bar).conj()
    upper = np.angle(back * (a * turned.conj() * bar + b * cross))
    lower = np.angle(back * (c * turned.conj() * cross - d * bar))
    lead, output = carry(places, upper, lower)
    return Phases(places, theta, wrap(np.angle(turned) + lead), wrap(output + np.angle(diagonal)))


def _sign(values: Fields) -> Fields:
    return phasor(np.angle(values)) if np.iscomplexobj(values) else np.copysign(1.0, values)


def _clements(unitary: Fields) -> tuple[Fields, Fields]:
    """The 2 x 2 blocks in the layout's order, and the diagonal that follows them.

    Below the diagonals already nulled, the last rows form a Hessenberg matrix. Its Householder
    reflections have two entries each, so one QR factorisation nulls a whole diagonal. Mirroring
    the matrix between diagonals makes them act on its columns and on its rows in turn.
    """
    n, lead = unitary.shape[-1], unitary.shape[:-2]
    work = unitary.copy()
    tails, scales = np.empty((2, *lead, n * (n - 1) // 2), work.dtype)
    keep = np.triu(np.ones((n, n)))
    for i in range(n - 1):
        work = work[..., ::-1, ::-1].swapaxes(-1, -2)
        rows, found = work[..., n - 2 - i :, :], slice(i * (i + 1) // 2, (i + 1) * (i + 2) // 2)
        packed, tau = np.linalg.qr(rows * (np.abs(rows) > NEGLIGIBLE), mode="raw")
        tails[..., found], scales[..., found] = (
            packed.diagonal(1, -2, -1)[..., : i + 1],
            tau[..., :-1],
        )
        np.multiply(packed.swapaxes(-1, -2), keep[: i + 2], out=rows)
        if work.dtype.kind == "c":
            # LAPACK ends by turning the phase of the last row, which no interferometer does here.
            rows[..., -1, :] *= 1 - tau[..., -1:]
    diagonal = work.diagonal(0, -2, -1)[..., :: -1 if n % 2 == 0 else 1]

    order, late = _clements_order(n)
    v, tau, mode = tails[..., order], scales[..., order], layout("clements", n).mode
    top, bottom = 1 - tau, 1 - tau * v * v.conj()
    # Reflections of rows come after the diagonal, which is moved past them.
    twist = np.where(late, diagonal[..., mode].conj() * diagonal[..., mode + 1], 1)
    entries = (
        np.where(late, top, bottom),
        -tau * v.conj() * twist,
        -tau * v * twist.conj(),
        np.where(late, bottom, top),
    )
    return np.stack(entries, axis=-1).reshape(*v.shape, 2, 2), diagonal


@lru_cache(maxsize=64)
def _clements_order(n: int) -> tuple[Ints, Bools]:
    """Which reflection each interferometer of the layout is, and whether it acted on rows."""
    i, j = np.tril_indices(n - 1)
    late = i % 2 == 1
    order = np.lexsort((np.where(late, n - 2 - i + j, i - j), np.where(late, n - 1 - j, j)))
    return order, late[order]


def _reck(unitary: Fields, places: Layout) -> tuple[Fields, Fields]:
    """As `_clements`. Each column of the mesh nulls one entry in each of several rows."""
    n, lead = places.modes, unitary.shape[:-2]
    work = unitary.swapaxes(-1, -2).copy()
    blocks = np.empty((*lead, len(places.mode), 2, 2), work.dtype)
    nulled = n - 1 - (places.column - places.mode) // 2
    for run, top, bottom in places.columns:
        mode, row = places.mode[run], nulled[run]
        a, b = work[..., mode, row], work[..., mode + 1, row]
        done = np.abs(a) <= NEGLIGIBLE
        a, b = np.where(done, 0, a), np.where(done, 1, b)
        block = np.stack([b.conj(), -a.conj(), a, b], axis=-1)
        block /= np.hypot(np.abs(a), np.abs(b))[..., None]
        blocks[..., run, :, :] = block = block.reshape(*a.shape, 2, 2)
        pairs = work[..., top:bottom, :].reshape(*lead, -1, 2, n)
        pairs[...] = block.conj() @ pairs
    return blocks, work.diagonal(0, -2, -1)
