"""Describe faults, draw the sites that they strike, and keep them up to date."""

from hwsim.substrate.faults.defects import Defects, Injection
from hwsim.substrate.faults.table import (
    ANY_KIND,
    DATAPATH,
    SIGNAL_BITS,
    Fault,
    bit_faults,
    check_faults,
    layer_of,
)

__all__ = [
    "ANY_KIND",
    "DATAPATH",
    "SIGNAL_BITS",
    "Defects",
    "Fault",
    "Injection",
    "bit_faults",
    "check_faults",
    "layer_of",
]
