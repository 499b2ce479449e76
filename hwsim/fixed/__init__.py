"""Fixed-point VLSI, true to the bit."""

from hwsim.fixed.design import Fixed
from hwsim.fixed.formats import Format

__all__ = ["Fixed", "Format"]
