"""Analog crossbars: weights as conductances, sums as currents."""

from hwsim.analog.cells.cell import Cell, Evidence
from hwsim.analog.design import Analog

__all__ = ["Analog", "Cell", "Evidence"]
