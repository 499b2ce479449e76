"""A cell that holds exactly what it is told to."""

from hwsim.analog.cells.cell import Cell


class Ideal(Cell):
    """No programming error and no drift."""
