"""Kanerva's sparse distributed memory."""

import numpy as np
from scipy.special import bdtr

from hwsim.arrays import Bools, Floats
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Facts
from hwsim.network.parameters import Natural, Size
from hwsim.network.task import Task
from hwsim.substrate import checks
from hwsim.substrate.periphery import sign

from .memory import Memory
from .recall import Recall, ended, iterate
from .tasks.cleaning import Cleaning

_SELECTED = 0.01


class SparseDistributedMemory(Memory):
    """Each word is spread over all the locations whose random address is near its own.

    Select, with a fixed bipolar address array A and Hamming radius H: `s = [xA >= n - 2H]`.
    Encode: `C += s⊗d`.
    Recall: `d = sign(sC)`. If every word was stored at its own address, d is fed back until it
    rests, and a tie leaves a bit as it was. Otherwise there is one pass, and a tie gives 0.

    P. Kanerva, *Sparse Distributed Memory*, MIT Press, 1988.

    >>> word = np.resize([1, 1, -1], 64)
    >>> cue = np.where(np.arange(64) < 5, -word, word)
    >>> bool((SparseDistributedMemory().fit(word).predict(cue) == word).all())
    True
    """

    locations: Size = 5000
    """How many locations there are."""
    radius: Natural | None = None
    """H. By default, the least that selects 1% of the locations."""
    max_steps: Size = 10
    """The most times that a word is fed back."""

    FACTS = Facts(
        "Sparse distributed memory",
        "Kanerva 1984",
        "unsupervised",
        "feedforward",
        "cleaning noisy words",
    )
    PATTERNS = CUES = "bipolar"
    PAIRS = True
    HEADROOM = 1.0

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        small = {"locations": 1000}
        return Cleaning(cls, data, seed, units=96, stored=20, flipped=0.1, defaults=small)

    def _start(self, keys: Floats, values: Floats) -> None:
        n = keys.shape[2]
        checks.size("locations", self.locations * (n + values.shape[2]))
        if self.radius is not None and self.radius >= n:
            raise InputError(f"radius {self.radius} selects every location: words have {n} bits")
        within = bdtr(np.arange(n + 1), n, 0.5)
        self.radius_ = int(within.searchsorted(_SELECTED)) if self.radius is None else self.radius
        if (selected := self.locations * within[self.radius_]) < 1:
            raise InputError(
                f"a word would select {selected:.2g} locations on average, and so be lost: "
                "raise radius or locations"
            )
        self.autoassociative_ = True
        # A stream of its own, or words drawn from the same seed would turn up among the addresses.
        addresses = self.rng_.spawn(1)[0].choice([-1.0, 1.0], (n, self.locations))
        self._array("addresses", addresses, learns=False)
        self._array("counters", np.zeros((self.locations, values.shape[2])))

    def _learn(self, keys: Floats, values: Floats) -> None:
        self.autoassociative_ &= np.array_equal(keys, values)
        self.cores_["counters"].update(self._select(keys, None), values, 1.0)

    def _select(self, x: Floats, where: Bools | None) -> Floats:
        core = self.cores_["addresses"]
        # Sums go in steps of 2, so the comparators sit 1 below the least that is selected.
        level = x.shape[2] - 2 * self.radius_ - 1
        return sign(core, core.forward(x, where) - level, tied=0.0, levels=(0.0, 1.0))

    def _recall(self, cues: Floats) -> Recall:
        core = self.cores_["counters"]
        if not self.autoassociative_:
            return ended(sign(core, core.forward(self._select(cues, None)), tied=0.0))

        def step(x: Floats, where: Bools | None) -> Floats:
            return core.hold(sign(core, core.forward(self._select(x, where), where), tied=x), 1.0)

        return iterate(step, cues, self.max_steps, cores=self.cores_.values())
