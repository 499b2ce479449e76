"""The travelling salesman's problem, as Hopfield and Tank put it to a network.

Unit `city * n + position` is on if the tour visits that city at that position.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Floats, Ints
from hwsim.data import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Model
from hwsim.network.task import Metric
from hwsim.substrate import checks

from .pairs import diverged
from .standard import Standard, per_chip

LENGTH = Metric("tour_length", "tour length", higher_is_better=False, failed=np.inf)
VALID = Metric(
    "valid_tours", "share of runs that give a tour", higher_is_better=True, failed=0.0, most=1.0
)
MOST_CITIES = 40
"""The weights grow as the fourth power of the cities."""


class Tour:
    """The weights for a set of cities, (cities, coordinates), and the reading of an answer.

    The default strengths suit about ten cities in the unit square.
    """

    def __init__(self, cities: ArrayLike) -> None:
        at = checks.numbers(cities, "cities").astype(np.float64)
        if at.ndim != 2 or not 3 <= len(at) <= MOST_CITIES:
            raise InputError(
                f"cities has the shape {at.shape}; expected a row of coordinates for each of "
                f"3 to {MOST_CITIES} cities"
            )
        self.distances: Floats = np.linalg.norm(at[:, None] - at, axis=2)

    def weights(
        self, A: float = 500, B: float = 500, C: float = 0, D: float = 500, own: float = 500
    ) -> Floats:
        """`-A[same city] - B[same position] - C - D distance [adjacent] - own [same unit]`."""
        same = np.eye(len(self.distances))
        adjacent = np.roll(same, 1, axis=0) + np.roll(same, -1, axis=0)
        rules = A * np.kron(same, 1 - same) + B * np.kron(1 - same, same) + C
        weights: Floats = -rules - D * np.kron(self.distances, adjacent) - own * np.kron(same, same)
        return weights

    def starts(self, count: int, seed: int = 0) -> Floats:
        """Outputs of about 1 / cities, with the small random differences that pick a tour."""
        n = len(self.distances)
        jitter = np.random.default_rng(seed).uniform(-0.1, 0.1, (count, n * n))
        outputs: Floats = (1 + np.tanh(np.arctanh(2 / n - 1) + jitter)) / 2
        return outputs

    def order(self, outputs: ArrayLike) -> Ints:
        """The city at each position; all -1 unless the outputs above ½ are a permutation."""
        n, found = len(self.distances), np.asarray(outputs)
        if found.shape[-1:] != (n * n,):
            raise InputError(f"outputs has the shape {found.shape}; expected (..., {n * n})")
        on = found.reshape(*found.shape[:-1], n, n) > 0.5
        valid = ((on.sum(axis=-1) == 1) & (on.sum(axis=-2) == 1)).all(axis=-1, keepdims=True)
        return np.where(valid, on.argmax(axis=-2), -1)

    def length(self, outputs: ArrayLike) -> Floats:
        """The length of each closed tour, or NaN where the outputs are not one."""
        order = self.order(outputs)
        legs = self.distances[order, np.roll(order, 1, axis=-1)]
        return np.where(order[..., 0] < 0, np.nan, legs.sum(axis=-1))


class Tours(Standard):
    """Ten random cities, or the user's rows. Lengths are in the cities' own units.

    The trivial method visits them in random order, and a run that gives no tour scores as that.
    """

    inference = "one tour, settled from a random start"
    metrics = (LENGTH, VALID)

    def __init__(self, paradigm: type[Model], data: Dataset | None, seed: int) -> None:
        cities = np.random.default_rng(seed).random((10, 2)) if data is None else data.X
        self.tour, n = Tour(cities), len(cities)
        super().__init__(paradigm, {"dt": min(1e-4 / n, 2e-5), "max_steps": 1000})
        self.random_length = float(self.tour.distances.sum() / (n - 1))
        if not self.random_length:
            raise InputError("the cities are all in one place")
        self.cues = self.tour.starts(12, seed)
        self.credit = "" if data is None else data.credit
        self.title = f"a closed tour of {n} cities, from {len(self.cues)} random starts"

    def fit(self, model: Any) -> None:
        # A mean leg then costs the same whatever the cities' units.
        mean_leg = self.random_length / len(self.tour.distances)
        model.wire(self.tour.weights(D=150 / mean_leg), 750, self.cues[:2])

    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        outputs = per_chip(model, model.predict(self.cues))
        lengths = self.tour.length(outputs)
        lost = np.where(diverged(outputs), np.nan, 0)
        return {
            "tour_length": np.nan_to_num(lengths, nan=self.random_length) + lost,
            "valid_tours": np.isfinite(lengths) + lost,
        }

    def trivial(self, metric: str) -> float:
        # The starting outputs, handed back unchanged, are never a tour.
        return {"tour_length": self.random_length, "valid_tours": 0.0}[metric]
