"""Optical vector-matrix multipliers, and the tools to program a mesh of interferometers."""

from hwsim.optical.decomposition import decompose
from hwsim.optical.interferometer import Phases, Splitters
from hwsim.optical.mesh_core import phase_settings

__all__ = ["Phases", "Splitters", "decompose", "phase_settings"]
