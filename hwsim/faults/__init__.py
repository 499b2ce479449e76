"""Find the faults that chips have. Campaigns are in `hwsim.study.faults`."""

from hwsim.faults.sites import Census, Sites, census, locate

__all__ = ["Census", "Sites", "census", "locate"]
