"""Fault campaigns: yield against fault rate, and the outcome of single faults."""

from hwsim.study.faults.logs import Injections, inject
from hwsim.study.faults.plan import Plan
from hwsim.study.faults.runner import replay, run

__all__ = ["Injections", "Plan", "inject", "replay", "run"]
