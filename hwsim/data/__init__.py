"""Bundled data sets, and users' own tables and arrays."""

from hwsim.data.bundled import load
from hwsim.data.dataset import Dataset

__all__ = ["Dataset", "load"]
