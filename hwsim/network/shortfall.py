"""Say when hardware delivered less than a learning rule asked for."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from hwsim.substrate import Core

ADVICE = (
    "Lower the learning rate or, for a rule that stores each pattern at once, learn with "
    'pulses.rule = "mixed-precision" or deploy the network'
)


class UpdatesCutShortWarning(RuntimeWarning):
    """Many updates asked for more than one pulse train can give."""


def cut_short(events: Mapping[str, Any]) -> bool:
    """Whether one array's counts show this of over a tenth of its update vectors."""
    cut = events.get("clipped_updates")
    return cut is not None and bool(np.mean(cut) > 0.1 * np.mean(events.get("update_vectors", 0)))


def warn_if_cut_short(cores: Mapping[str, Core]) -> None:
    for name, core in cores.items():
        if cut_short(core.events()):
            message = (
                f"over a tenth of the updates of {name!r} were cut short by the length of the "
                f"pulse train: see clipped_updates in events(). {ADVICE}"
            )
            warnings.warn(message, UpdatesCutShortWarning, stacklevel=2)
