"""Find the cheapest design that meets a study's target."""

from hwsim.study.search.runner import prepare, run

__all__ = ["prepare", "run"]
