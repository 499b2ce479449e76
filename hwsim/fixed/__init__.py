"""Fixed-point VLSI, true to the bit."""

from hwsim.fixed.bounds import SafeBits, safe_integer_bits
from hwsim.fixed.codes import Codes, multiply, trace
from hwsim.fixed.design import Fixed
from hwsim.fixed.formats import Format
from hwsim.fixed.vectors import export

__all__ = [
    "Codes",
    "Fixed",
    "Format",
    "SafeBits",
    "export",
    "multiply",
    "safe_integer_bits",
    "trace",
]
