"""Keyed random numbers: a draw depends on the seed, chip, array, effect and site alone."""

from hashlib import blake2b
from math import prod
from typing import Any

import numpy as np

from hwsim.arrays import Floats, Ints
from hwsim.engines import random
from hwsim.engines.engine import Engine


class Keys:
    """The generator's keys for one array on every chip."""

    def __init__(
        self, seed: int, chips: range, name: str, engine: Engine, twin: int | None = None
    ) -> None:
        """With `twin`, every chip gets the draws of that one."""
        self.seed, self.chips, self.name, self.engine = seed, chips, name, engine
        self._twin = twin
        self._known: dict[tuple[str, bool], Ints] = {}

    @property
    def numbers(self) -> Ints:
        """The number that each chip draws by."""
        twins = None if self._twin is None else [self._twin] * len(self.chips)
        return np.array(twins or self.chips, np.uint64)

    def named(self, name: str) -> Keys:
        """The keys of another array on the same chips."""
        return Keys(self.seed, self.chips, name, self.engine, self._twin)

    def of(self, effect: str, whole_die: bool = False) -> Ints:
        """(chips, 2) uint32. With `whole_die`, every array of a chip gets the same key."""
        if (effect, whole_die) not in self._known:
            label = repr((self.seed, None if whole_die else self.name, effect)).encode()
            root = np.frombuffer(blake2b(label, digest_size=8).digest(), "<u4")[None]
            # The cipher is a bijection, so no two chips share a key.
            words = random.threefry(root, self.numbers[None])
            self._known[effect, whole_die] = np.stack([word[0] for word in words], axis=1)
        return self._known[effect, whole_die]

    def stream(self, effect: str) -> random.Stream:
        """Noise that is drawn afresh at every read."""
        return random.Stream(self.of(effect))


class Dice:
    """Draws for a block of sites. Each call returns (chips, *shape), the same every time.

    `writes` says how often each site has been written: an integer, or an array that broadcasts
    against the draws. A site gets new draws when that changes, and at no other time.
    """

    def __init__(
        self, keys: Keys, shape: tuple[int, ...], writes: Any = 0, prefix: str = ""
    ) -> None:
        self.keys, self.shape, self.writes, self.prefix = keys, shape, writes, prefix

    def normal(self, effect: str) -> Floats:
        """Standard normal, float32, drawn at each write."""
        return self._draw(self.keys.engine.normal, effect, self.writes)

    def uniform(self, effect: str) -> Floats:
        """Uniform in (0, 1), float64, drawn at each write."""
        return self._draw(random.uniform, effect, self.writes)

    def normal_at(self, effect: str, age_s: Floats | float) -> Floats:
        """Standard normal, float32, drawn at each write and again for each age."""
        # An odd multiplier spreads the write count over all 32 bits of the age's pattern.
        mixed = np.array(self.writes, np.uint64, ndmin=1) * 0x9E3779B1 & 0xFFFFFFFF
        epoch = np.array(age_s, np.float32, ndmin=1).view(np.uint32) ^ mixed
        return self._draw(self.keys.engine.normal, effect, epoch)

    def made(self) -> Dice:
        """Dice for what is fixed at manufacture, which no write changes."""
        return Dice(self.keys, self.shape, 0, self.prefix)

    def die(self, effect: str) -> Floats:
        """One standard normal per chip, shared by all its arrays: (chips, 1, ...)."""
        draws = random.normal(self.keys.of(effect, whole_die=True), np.zeros((1, 1), np.uint64), 1)
        return draws.reshape(-1, *[1] * len(self.shape))

    def _draw(self, generator: Any, effect: str, epoch: Any) -> Floats:
        start = np.array(epoch, np.uint64, ndmin=len(self.shape) + 1) << 32
        if start[0].size > 1:
            start = np.broadcast_to(start, (len(start), *self.shape))
        keys = self.keys.of(self.prefix + effect)
        draws: Floats = generator(keys, start.reshape(len(start), -1), prod(self.shape))
        return draws.reshape(len(keys), *self.shape)
