"""The interface that networks are written against, and that back ends implement."""

from hwsim.substrate.array import Array
from hwsim.substrate.catalogue import hardware, presets
from hwsim.substrate.chips import Substrate
from hwsim.substrate.core import Core, Slot
from hwsim.substrate.filter_bank import FilterBank
from hwsim.substrate.kind import Hardware
from hwsim.substrate.ranges import Ranges

__all__ = [
    "Array",
    "Core",
    "FilterBank",
    "Hardware",
    "Ranges",
    "Slot",
    "Substrate",
    "hardware",
    "presets",
]
