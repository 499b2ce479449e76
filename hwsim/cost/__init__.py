"""Energy, latency and area: counts of events times constants.

A core lists its `Part`s, which it builds from the circuits in `library`. `price` multiplies them
by its events, and `Cost` adds up the bills of all the layers. Nothing here names a back end.
"""

from hwsim.cost.parts import Bill, Part, Unpriced, price
from hwsim.cost.settings import Settings
from hwsim.cost.totals import Cost, Figures

__all__ = ["Bill", "Cost", "Figures", "Part", "Settings", "Unpriced", "price"]
