"""What a study asks of a network: something to learn, and a way to be scored."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hwsim.arrays import Floats


@dataclass(frozen=True)
class Metric:
    """A figure of merit: the mean of a score over the test cases, passed through `finish`."""

    name: str
    """As study files and tables spell it, such as `accuracy`."""
    label: str
    """As a sentence or an axis would, such as `normalised mean squared error`."""
    higher_is_better: bool
    failed: float
    """What a chip scores if it diverged or ran out of categories: the worst value there is."""
    finish: Callable[[Floats], Floats] | None = None
    """A monotonic map, such as to decibels. It must be a module-level function."""
    most: float = math.inf
    """The highest value there is, such as 1 for a share. A target beyond it is refused."""


ACCURACY = Metric("accuracy", "accuracy", higher_is_better=True, failed=0.0, most=1.0)
NMSE = Metric("nmse", "normalised mean squared error", higher_is_better=False, failed=math.inf)


class _GoingOn:
    """A model whose `fit` is its `partial_fit`."""

    def __init__(self, model: Any) -> None:
        self._model, self.fit = model, model.partial_fit

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)


class Task(ABC):
    """Training data, test cases and metrics. A paradigm's `task(data, seed)` makes one.

    A task is small and picklable, and keeps nothing between calls.
    """

    title: str
    """One line for the report: what is learned, and what it is tested on."""
    credit: str = ""
    """Where the data come from."""
    metrics: Sequence[Metric]
    """All that `measure` offers. The first is the default."""
    ordered: bool = False
    """Whether the cases are steps of one time series, so that neighbours are not independent."""
    inference: str = "the answer to one test case"
    """What a cost per inference is the cost of."""
    failure: str = "as when its learning rate is too high"
    """Why the network would fail outright, even in float."""
    by_vector: bool = False
    """Whether inferences are counted as the vectors that `measure` reads, and not as its cases."""
    cases_read: int | None = None
    """How many cases `measure` runs, if it gives the scores of only some."""
    by_row: tuple[str, ...] = ()
    """The attributes with a row for each test case, if `measure` works on any choice of rows."""

    @abstractmethod
    def model(self, parameters: Mapping[str, Any]) -> Any:
        """An unfitted `Model`, with `parameters` laid over those that suit this task.

        Besides the paradigm's own, they may be `hardware`, `chips`, `seed`, `engine` and
        `random_state`. An unknown or impossible one raises `InputError`.
        """

    @abstractmethod
    def fit(self, model: Any) -> None:
        """Train `model`, wherever its `hardware` and `chips` say."""

    def fit_more(self, model: Any) -> None:
        """Give a trained `model` one more pass over what `fit` gave it."""
        self.fit(_GoingOn(model))

    def calibration(self) -> Any:
        """What to pass to `deploy` as `calibration`; `None` uses the ranges recorded in `fit`."""
        return None

    @abstractmethod
    def measure(self, model: Any, metrics: Sequence[str]) -> dict[str, Floats]:
        """For each metric, the score of every chip on every test case: (chips, cases) float64.

        The chip axis is there, of length 1, even if `model.chips` is `None`. A chip that has
        failed outright has NaN in its row.
        """

    @abstractmethod
    def trivial(self, metric: str) -> float:
        """What a trivial method scores, such as always giving the commonest class."""
