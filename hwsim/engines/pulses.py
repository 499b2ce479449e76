"""The stochastic pulse update of Gokmen and Vlasov (Front. Neurosci. 10, 333, 2016).

Every row and column fires a train of random bits, and each coincidence steps a device. The k
steps that one vector gives a device are taken at once, with one normal draw for all their noise.

Addresses, for L = rows + columns lines, rows first: bits 2t and 2t + 1 of line l's train for
vector v come from the two words of counter `(16 v + t) L + l`. The noise of rows 2i and 2i + 1 in
column j is the pair of normal draws of counter `(v ceil(rows / 2) + i) columns + j`.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hwsim.arrays import Floats, Ints
from hwsim.engines import random
from hwsim.engines.choice import pays
from hwsim.engines.engine import Engine
from hwsim.engines.matrix import Resident

LONGEST_TRAIN = 32
UP, DOWN, HIGH, LOW = range(4)
_WORTH_A_KERNEL = 2048  # devices times vectors


@dataclass(frozen=True, eq=False)
class Devices:
    """How each device responds to a pulse."""

    table: Floats
    """(chips, 4, rows, columns) float32: the steps `UP` and `DOWN`, the bounds `HIGH` and `LOW`."""
    soft: bool
    """A step is a share of the distance to the bound that it heads for, and not a constant."""
    noise: float
    """The relative standard deviation of each step."""
    resident: Resident = field(default_factory=Resident, init=False, repr=False)


class Trains(NamedTuple):
    """The pulse trains of a batch of vectors."""

    chances: Floats
    """(chips, vectors, rows + columns) float32: the chance of each bit, signed as its signal."""
    lengths: Ints
    """(chips, vectors) int32."""
    keys: Ints
    """(chips, 2, 2) uint32: the generator's keys for the bits and for the noise."""
    first: Ints
    """(chips,) uint64: the number of the first vector."""


def update(engine: Engine, weights: Floats, devices: Devices, trains: Trains) -> Ints:
    """Change float32 `weights` in place. Returns (chips, 2): the pulses, and the steps clipped."""
    runtime = engine.runtime(pays(weights.size * trains.lengths.shape[1], _WORTH_A_KERNEL))
    if runtime is not None:
        from hwsim.engines.opencl import pulses

        return pulses.update(runtime, weights, devices, trains)
    chips, rows, _ = weights.shape
    totals = np.zeros((chips, 2), np.int64)
    for v in range(trains.lengths.shape[1]):
        number, chances = trains.first + np.uint64(v), trains.chances[:, v]
        bits = _bits(trains.keys[:, 0], number, np.abs(chances), trains.lengths[:, v])
        coincidences = np.bitwise_count(bits[:, :rows, None] & bits[:, None, rows:])
        chip, row, column = at = np.nonzero(coincidences)
        signs = np.sign(chances[chip, row]) * np.sign(chances[chip, rows + column])
        totals += fire(weights, devices, at, signs * coincidences[at], trains.keys[:, 1], number)
    return totals


def fire(
    weights: Floats,
    devices: Devices,
    at: tuple[Ints, ...],
    pulses: Floats,
    keys: Ints,
    number: Ints,
) -> Ints:
    """Give the devices `at` these signed numbers of `pulses`, as each chip's vector `number`."""
    chips, rows, columns = weights.shape
    chip, row, column = at
    up, down, high, low = devices.table[chip, :, row, column].T
    rising, count, held = pulses > 0, np.abs(pulses), weights[at]
    step = np.where(rising, up, down)
    scatter: Floats | float = 0.0
    if devices.noise:
        place = (row // 2 * columns + column).astype(np.uint64)
        counters = number[chip] * np.uint64((rows + 1) // 2 * columns) + place
        pairs = random.normal(keys[chip], counters[:, None], 2)
        scatter = devices.noise * np.sqrt(count) * np.where(row & 1, pairs[:, 1], pairs[:, 0])
    if devices.soft:
        left = (1 - step) ** (count - 1)
        held = held + (np.where(rising, high, low) - held) * (
            1 - left + left * step * (1 + scatter)
        )
    else:
        held = held + np.where(rising, step, -step) * (count + scatter)
    weights[at] = held.clip(low, high)
    tallies = count * (step > 0), (held < low) | (held > high)
    return np.stack([np.bincount(chip, each, chips) for each in tallies], axis=1).astype(np.int64)


def _bits(keys: Ints, number: Ints, chances: Floats, lengths: Ints) -> Ints:
    """Each line's train as a word, (chips, lines) uint32."""
    chips, lines = chances.shape
    pairs = (int(lengths.max()) + 1) // 2
    start = number[:, None] * np.uint64(LONGEST_TRAIN // 2 * lines)
    words = np.stack(random.threefry(keys, start + np.arange(pairs * lines, dtype=np.uint64)), 1)
    draws = (words.reshape(chips, 2, pairs, lines) >> 9).astype(np.float32) + np.float32(0.5)
    place = np.arange(2 * pairs, dtype=np.uint32).reshape(pairs, 2, 1).swapaxes(0, 1)
    fired = (draws < chances[:, None, None] * np.float32(2**23)) & (
        place < lengths[:, None, None, None]
    )
    found: Ints = (fired.astype(np.uint32) << place).sum(axis=(1, 2), dtype=np.uint32)
    return found
