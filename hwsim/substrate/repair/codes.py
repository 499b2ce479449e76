"""Error-correcting codes for words of up to 64 bits, held as uint64."""

from abc import ABC, abstractmethod
from itertools import combinations, count
from typing import NamedTuple

import numpy as np

from hwsim.arrays import Bools, Ints


class Decoded(NamedTuple):
    """What the decoder makes of each word."""

    data: Ints
    corrected: Bools
    """It saw an error that it takes for a single one, and put that right."""
    uncorrectable: Bools


class Code(ABC):
    """Keeps further words, of these `widths`, beside each word of data."""

    widths: tuple[int, ...]
    gates: int
    """The two-input gates of its decoder."""

    @abstractmethod
    def encode(self, data: Ints) -> list[Ints]:
        """The further words."""

    @abstractmethod
    def decode(self, data: Ints, checks: list[Ints]) -> Decoded:
        """The data, from words that may all have errors."""


class Hsiao(Code):
    """SEC-DED with the fewest check bits: Hsiao, IBM J. Res. Dev. 14, 395 (1970).

    Each bit has its own syndrome, of odd weight. Two errors give one of even weight, never 0.
    """

    def __init__(self, width: int) -> None:
        checks = next(r for r in count(3) if 2 ** (r - 1) - r >= width)
        odd = (bits for n in range(3, checks + 1, 2) for bits in combinations(range(checks), n))
        syndromes = [sum(1 << bit for bit in next(odd)) for _ in range(width)]
        self.widths = (checks,)
        self.gates = sum(s.bit_count() for s in syndromes) + width * checks
        self._parities = [
            np.uint64(sum(1 << bit for bit, s in enumerate(syndromes) if s >> check & 1))
            for check in range(checks)
        ]
        self._culprit = np.zeros(2**checks, np.uint64)
        self._culprit[syndromes] = np.uint64(1) << np.arange(width, dtype=np.uint64)
        self._single = self._culprit != 0
        self._single[1 << np.arange(checks)] = True

    def encode(self, data: Ints) -> list[Ints]:
        checks = np.zeros_like(data)
        for bit, covered in enumerate(self._parities):
            checks |= (np.bitwise_count(data & covered) & 1).astype(np.uint64) << np.uint64(bit)
        return [checks]

    def decode(self, data: Ints, checks: list[Ints]) -> Decoded:
        syndrome = (self.encode(data)[0] ^ checks[0]).astype(np.intp)
        single = self._single[syndrome]
        return Decoded(data ^ self._culprit[syndrome], single, (syndrome != 0) & ~single)


class Repetition(Code):
    """Three copies, and the majority of each bit. It cannot tell when it is outvoted."""

    def __init__(self, width: int) -> None:
        self.widths, self.gates = (width, width), 4 * width

    def encode(self, data: Ints) -> list[Ints]:
        return [data, data]

    def decode(self, data: Ints, checks: list[Ints]) -> Decoded:
        second, third = checks
        voted = data & second | (data | second) & third
        return Decoded(voted, (data != second) | (data != third), np.zeros(data.shape, bool))
