"""Bundled data sets, and users' own tables and arrays."""

from hwsim.data.bundled import load
from hwsim.data.dataset import Dataset
from hwsim.data.users import read

__all__ = ["Dataset", "load", "read"]
