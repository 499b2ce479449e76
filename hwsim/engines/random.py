"""The counter-based generator that both engines share: Threefry-2x32 with 13 rounds.

Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3", SC 2011.
A draw is a pure function of a 64-bit key and a 64-bit counter, whose low half is the first word.
One counter gives one uniform number, or two normal ones by the Box-Muller transform.
"""

from collections.abc import Iterator

import numpy as np

from hwsim.arrays import Count, Floats, Ints

ROUNDS = 13
_ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
_PARITY = np.uint32(0x1BD11BDA)
_CHUNK = 1 << 15  # counters at a time, so that the rounds run in cache
_AHEAD = 1 << 15  # normal draws that a stream makes in advance for small reads

LANE_SHIFT = 56
"""The top byte of a stream's counter names a lane: an independent sequence under the same key."""


def threefry(keys: Ints, counters: Ints, rounds: int = ROUNDS) -> tuple[Ints, Ints]:
    """Two uint32 words per counter. `keys`: (chips, 2) uint32; `counters`: (chips or 1, n)."""
    first, second = keys[:, :1], keys[:, 1:]
    schedule = (first, second, first ^ second ^ _PARITY)
    a = counters.astype(np.uint32) + first
    b = (counters >> 32).astype(np.uint32) + second
    high = np.empty_like(b)
    for index in range(rounds):
        rotation = _ROTATIONS[index % 8]
        a += b
        np.left_shift(b, rotation, out=high)
        b >>= 32 - rotation
        b |= high
        b ^= a
        if index % 4 == 3:
            injection = index // 4 + 1
            a += schedule[injection % 3]
            b += schedule[(injection + 1) % 3] + np.uint32(injection)
    return a, b


def _pieces(chips: int, n: int) -> Iterator[tuple[slice, int, int]]:
    step = max(1, _CHUNK // max(n, 1))
    for chip in range(0, chips, step):
        for begin in range(0, n, _CHUNK):
            yield slice(chip, chip + step), begin, min(n, begin + _CHUNK)


def _of(values: Ints, chips: slice) -> Ints:
    return values if len(values) == 1 else values[chips]


def _polar(a: Ints, b: Ints) -> tuple[Floats, Floats]:
    # All 32 bits reach the logarithm where they matter, near 0, so the tails run to 6.7 sigma.
    uniform = (a.astype(np.float32) + np.float32(0.5)) * np.float32(2.0**-32)
    radius = np.sqrt(np.float32(-2) * np.log(uniform))
    return radius, b.view(np.int32).astype(np.float32) * np.float32(np.pi * 2.0**-31)


def normal(keys: Ints, start: Ints, n: int) -> Floats:
    """Standard normal draws, (chips, n) float32.

    Draw j comes from the counter `start + j // 2`: its cosine branch if j is even, and otherwise
    its sine branch. `start` is uint64: (chips or 1, 1), or (chips or 1, n) for one per draw.
    """
    if start.shape[1] > 1:
        return _scattered_normal(keys, start)
    pairs = (n + 1) // 2
    out = np.empty((len(keys), pairs, 2), np.float32)
    for chips, begin, end in _pieces(len(keys), pairs):
        counters = _of(start, chips) + np.arange(begin, end, dtype=np.uint64)
        radius, angle = _polar(*threefry(keys[chips], counters))
        np.multiply(radius, np.cos(angle), out=out[chips, begin:end, 0])
        np.multiply(radius, np.sin(angle), out=out[chips, begin:end, 1])
    return out.reshape(len(keys), 2 * pairs)[:, :n]


def _scattered_normal(keys: Ints, start: Ints) -> Floats:
    out = np.empty((len(keys), start.shape[1]), np.float32)
    for chips, begin, end in _pieces(*out.shape):
        index = np.arange(begin, end, dtype=np.uint64)
        counters = _of(start, chips)[:, begin:end] + (index >> 1)
        radius, angle = _polar(*threefry(keys[chips], counters))
        out[chips, begin:end] = radius * np.where(index & 1, np.sin(angle), np.cos(angle))
    return out


def uniform(keys: Ints, start: Ints, n: int) -> Floats:
    """Uniform draws in (0, 1), (chips, n) float64, of 52 bits. Draw j uses `start + j`."""
    out = np.empty((len(keys), n))
    for chips, begin, end in _pieces(len(keys), n):
        first = _of(start, chips)
        first = first if first.shape[1] == 1 else first[:, begin:end]
        a, b = threefry(keys[chips], first + np.arange(begin, end, dtype=np.uint64))
        out[chips, begin:end] = a * 2.0**-32 + ((b >> 12) + 0.5) * 2.0**-52
    return out


class Stream:
    """The per-read noise of one array on each chip, addressed by vector number.

    A vector that needs `width` normal draws owns `ceil(width / 2)` counters in each lane, so
    vector v starts at `(lane << LANE_SHIFT) + v * ceil(width / 2)`. A lane keeps one width.
    """

    def __init__(self, keys: Ints) -> None:
        self.keys = keys
        self._ahead: dict[int, tuple[Count, Floats]] = {}

    def normal(self, lane: int, first: Count, vectors: int, width: int) -> Floats:
        """Read-only draws for `vectors` vectors from number `first` on: (chips, vectors, width)."""
        if lane in self._ahead:
            base, block = self._ahead[lane]
            offset, last = first - base, block.shape[1] - vectors
            if isinstance(offset, int):
                if 0 <= offset <= last:
                    return block[:, offset : offset + vectors]
            elif offset.min() >= 0 and offset.max() <= last:
                wanted: Ints = offset[:, None] + np.arange(vectors)
                return block[np.arange(len(block))[:, None], wanted]
        # A stream that is read only once or twice should not pay for a whole block.
        most = _AHEAD // (len(self.keys) * width)
        ahead = min(most, 8 * self._ahead[lane][1].shape[1] if lane in self._ahead else 8)
        if 2 * vectors > most:
            return self._draw(lane, first, vectors, width)
        self._ahead[lane] = first, self._draw(lane, first, max(ahead, vectors), width)
        return self._ahead[lane][1][:, :vectors]

    def _draw(self, lane: int, first: Count, vectors: int, width: int) -> Floats:
        pairs = (width + 1) // 2
        start = np.asarray(first, np.uint64).reshape(-1, 1) * pairs + np.uint64(lane << LANE_SHIFT)
        draws = normal(self.keys, start, vectors * pairs * 2)
        draws.flags.writeable = False
        return draws.reshape(len(self.keys), vectors, 2 * pairs)[..., :width]
