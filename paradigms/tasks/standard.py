"""What the standard tasks share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwsim.network.model import Model
from hwsim.network.task import Task


class Standard(Task):
    """A task for one paradigm, with the parameters that suit it."""

    def __init__(self, paradigm: type[Model], defaults: Mapping[str, Any] | None = None) -> None:
        self.paradigm, self.defaults = paradigm, dict(defaults or {})

    def model(self, parameters: Mapping[str, Any]) -> Any:
        return self.paradigm.create(self.defaults | dict(parameters))


def per_chip(model: Model, values: Any) -> NDArray[Any]:
    """What `model` returned, with a chip axis even if it is a single chip."""
    return np.asarray(values)[None] if model.chips is None else np.asarray(values)
