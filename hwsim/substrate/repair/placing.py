"""Choose the line of cells that each row and column of weights goes on, for one chip.

The damage of a placing is its summed squared error. Given where the columns are, the best places
for the rows are a linear assignment, and the other way about. The two take turns, and neither can
add to the damage.
"""

from typing import NamedTuple

import numpy as np

from hwsim.arrays import Bools, Floats, Ints
from hwsim.substrate.repair.table import Repair

_ROUNDS = 3
_ANY_WEIGHT = 0.05
"""The share of the damage that is reckoned for any weight at all, since weights may change."""
_STAY = 1e-9  # a line moves only for a gain


class Placing(NamedTuple):
    """The physical line of each row and of each column. Spares are numbered after the rest."""

    rows: Ints
    columns: Ints


def place(
    repair: Repair, levels: Floats, errors: Floats, weights: Floats, mask: Bools | None
) -> Placing:
    """`errors` are (levels, all rows, all columns), and `weights` are shares of full scale."""
    needs, harms = _terms(levels, errors.astype(np.float64), weights)
    if mask is not None:
        needs = needs * mask
    rows, columns = (np.arange(n) for n in weights.shape)
    for _ in range(_ROUNDS if repair.moves_rows and repair.moves_columns else 1):
        before = rows, columns
        if repair.moves_rows:
            rows = _assign(needs, harms[:, :, columns], repair.permute in ("rows", "both"))
        if repair.moves_columns:
            columns = _assign(needs.mT, harms[:, rows].mT, repair.permute in ("columns", "both"))
        if all(map(np.array_equal, before, (rows, columns), strict=True)):
            break
    return Placing(rows, columns)


def _terms(levels: Floats, errors: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Factors of the weights and of the cells, whose products sum to the squared error.

    Between two patterns, a cell's error is taken to follow a straight line.
    """
    shares = np.stack([np.interp(weights, levels, one) for one in np.eye(len(levels))])
    needs = [shares**2 + _ANY_WEIGHT / len(levels), 2 * shares[1:] * shares[:-1]]
    return np.concatenate(needs), np.concatenate([errors**2, errors[1:] * errors[:-1]])


def _assign(needs: Floats, harms: Floats, freely: bool) -> Ints:
    """A line of `harms` for each line of `needs`: any at all, or else its own or a spare."""
    from scipy.optimize import linear_sum_assignment

    lines = np.arange(needs.shape[1])
    if freely:
        damage = np.tensordot(needs, harms, axes=((0, 2), (0, 2)))
        damage[lines, lines] -= _STAY * (1 + damage[lines, lines])
        chosen: Ints = linear_sum_assignment(damage)[1]
        return chosen
    own = np.einsum("kij,kij->i", needs, harms[:, : len(lines)])[:, None]
    gain = own * (1 - _STAY) - np.tensordot(needs, harms[:, len(lines) :], axes=((0, 2), (0, 2)))
    moved, spares = linear_sum_assignment(np.maximum(gain, 0), maximize=True)
    worth = gain[moved, spares] > 0
    lines[moved[worth]] = len(lines) + spares[worth]
    return lines
