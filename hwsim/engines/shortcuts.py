"""The runs of `hwsim.substrate.runs` in exact arithmetic, a block of steps at a time.

Each changes `weights`, (inputs, columns) float64, in place. Inputs are (rows, inputs).
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from hwsim.arrays import Bools, Floats, Ints

type Pull = Callable[[int, Any], Floats]
"""How far each column moves toward the input, from the step and one winner or an array of them."""
type Merit = Callable[[Floats, Floats, Floats], Floats]
"""Each column's claim on each input, or -inf for none, from the sums, inputs and sizes."""
type Learn = Callable[[Floats, Floats, Floats, Bools], Floats]
"""The new templates, from raw inputs, the array's inputs, old templates and which were free."""


def delta_rule(
    weights: Floats, bias: Floats | None, x: Floats, targets: Floats, rate: float
) -> Floats:
    """Returns the errors. `bias`, (1, columns), changes in place too.

    Within a block, `e_t = (t_t − x_t W) − rate Σ_{s<t} (x_t·x_s) e_s`, where W is the weights at
    its start. That is a triangular system (Benesty and Duhamel 1992).
    """
    from scipy.linalg.blas import dtrsm

    errors = np.empty(targets.shape)
    block = 64 if len(weights) < 128 else 16
    for begin in range(0, len(x), block):
        rows = x[begin : begin + block].astype(np.float64, copy=False)
        missed = targets[begin : begin + block] - rows @ weights
        coupling = rows @ (rate * rows.T)
        if bias is not None:
            missed -= bias
            coupling += rate
        found = errors[begin : begin + block] = dtrsm(1.0, coupling.T, missed, lower=1, diag=1)
        weights += rows.T @ (rate * found)
        if bias is not None:
            bias += rate * found.sum(axis=0)
    return errors


def compete(
    weights: Floats, x: Floats, order: Ints, squares: Floats, pull: Pull, first: int
) -> Floats:
    """Takes the steps from `first` on, and returns the new `squares`.

    Within a block only the distances `D_ij = ‖x_i − w_j‖²` are kept up. Step t makes them
    `(1 − g_j)(D_ij − g_j D_tj) + g_j ‖x_i − x_t‖²`. One more row, the origin, carries the squares.
    """
    from scipy.linalg import blas

    dgemm: Any = blas.dgemm  # its stubs lack the vectors and positional arguments that it takes

    inputs, columns = weights.shape
    block = 24
    for begin in range(first, len(order), block):
        picked = order[begin : begin + block]
        rows = np.zeros((len(picked) + 1, inputs))
        rows[:-1] = x[picked]
        products = rows @ rows.T
        lengths = products.diagonal()[:, None]
        apart = lengths + lengths.T - 2 * products
        distances = lengths + squares - 2 * (rows @ weights)
        gains, turned, every, one = [], distances.T, np.ones(len(rows)), np.ones(columns)
        for t, (own, others) in enumerate(zip(distances[:-1], apart, strict=False), begin):
            gains.append(g := pull(t, own.argmin()))
            # These add outer products to `turned` in place, faster than NumPy broadcasts them.
            # dger would start SciPy's threads, which then fight NumPy's.
            dgemm(-1.0, g * own, every, 1.0, turned, 0, 1, 1)
            distances *= one - g
            dgemm(1.0, g, others, 1.0, turned, 0, 1, 1)
        squares, shares = distances[-1], np.array(gains)
        kept = np.cumprod(1 - shares[::-1], axis=0)[::-1]
        shares[:-1] *= kept[1:]
        weights *= kept[0]
        weights += rows[:-1].T @ shares
    return squares


def resonate(
    weights: Floats, x: Floats, u: Floats, sizes: Floats, merit: Merit, learn: Learn
) -> Ints:
    """Returns the column of each row that it got to. `sizes`, (columns,), changes in place too.

    A block of rows is searched and learned as if each came first. That holds up to the first row
    whose choice an earlier row's learning could have changed, and the next block starts there.
    """
    labels = np.empty(len(x), np.int64)
    templates = weights.T.copy()
    done, block, used = 0, 8, int(np.count_nonzero(sizes))
    earlier = np.tri(256, k=-1, dtype=bool)
    while done < len(x) and used and sizes[:used].all():
        rows = u[done : done + block].astype(np.float64, copy=False)
        merits = merit(rows @ templates[:used].T, rows, sizes[:used])
        chosen = merits.argmax(axis=1)
        best = merits[np.arange(len(rows)), chosen][:, None]
        fresh = best == -np.inf
        chosen = np.where(fresh[:, 0], used - 1 + fresh.cumsum(), chosen)
        old = templates.take(chosen, axis=0, mode="clip")
        new = learn(x[None, done : done + block], rows[None], old[None], fresh[None])[0]
        grown, changed = new.sum(axis=1), (new != old).any(axis=1) | fresh[:, 0]
        rivals = merit(rows @ new.T, rows, grown)
        upset = ((rivals >= best) & (rivals > -np.inf)) | (chosen == chosen[:, None])
        unsure = (upset & changed & earlier[: len(rows), : len(rows)]).any(axis=1)
        # Whatever is out of the ordinary is left to the plain steps.
        unsure |= (chosen >= len(sizes)) | np.isnan(best[:, 0])
        if unsure[0]:
            break
        sure = int(unsure.argmax()) or len(rows)
        moved = np.flatnonzero(changed[:sure])
        templates[chosen[moved]], sizes[chosen[moved]] = new[moved], grown[moved]
        labels[done : done + sure] = chosen[:sure]
        done, used = done + sure, used + int(np.count_nonzero(fresh[:sure]))
        block = min((block + 2 * sure) // 2 + 2, len(earlier))
    weights[...] = templates.T
    return labels[:done]


def intersect(
    weights: Floats, u: Floats, sizes: Floats, merit: Merit, least: Floats, offset: float
) -> Ints:
    """`resonate` for binary templates that learn `u∧t`, with the merit `|u∧t| / (offset + |t|)`.

    Row i needs `|u∧t| ≥ least[i]`. A block of rows meets all the templates in one product. The few
    that change within the block are then followed as Python integers, one bit for each input.
    """
    used = int(np.count_nonzero(sizes))
    if not (sizes[:used].all() and ((weights == 0) | (weights == 1)).all()):
        return np.empty(0, np.int64)
    templates, u = weights.T.astype(np.float32, order="C"), u.astype(np.float32)
    held, patterns, needs = _words(templates[:used]), _words(u), least.tolist()
    labels: list[int] = []
    for begin in range(0, len(u), 32):
        rows = u[begin : begin + 32]
        changed: dict[int, tuple[int, float]] = {}  # each one's bits, and its merit's divisor
        merits = merit(rows @ templates[: len(held)].T, rows, sizes[: len(held)])
        for t, row in enumerate(merits, begin):
            x, need, best = patterns[t], needs[t], row.item(chosen := int(row.argmax()))
            for j, (bits, divisor) in changed.items():
                if (shared := (x & bits).bit_count()) >= need and (
                    (value := shared / divisor) > best or (value == best and j < chosen)
                ):
                    best, chosen = value, j
            if best >= 0:
                bits = x & held[chosen]
            elif (chosen := len(held)) < len(sizes):
                held.append(0)
                bits = x
            else:
                break
            if bits != held[chosen]:
                held[chosen], changed[chosen] = bits, (bits, offset + bits.bit_count())
                merits[:, chosen : chosen + 1] = -np.inf
            labels.append(chosen)
        moved = list(changed)
        templates[moved] = _bits([held[j] for j in moved], len(weights))
        sizes[moved] = [held[j].bit_count() for j in moved]
        if len(labels) < begin + len(rows):
            break
    weights[...] = templates.T
    return np.array(labels, np.int64)


def _words(rows: Floats) -> list[int]:
    packed = np.ascontiguousarray(np.packbits(rows != 0, axis=1))
    return list(map(int.from_bytes, packed.view(f"V{packed.shape[1]}").ravel().tolist()))


def _bits(words: list[int], width: int) -> Ints:
    length = -(-width // 8)
    packed = np.frombuffer(b"".join([word.to_bytes(length) for word in words]), np.uint8)
    return np.unpackbits(packed.reshape(-1, length), axis=1, count=width)
