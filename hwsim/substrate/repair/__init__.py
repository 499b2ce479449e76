"""Repairs: their keys, and the wrappers that `assembly` puts round an array."""

from hwsim.substrate.repair.table import Repair

__all__ = ["Repair"]
