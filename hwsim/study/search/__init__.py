"""Find the cheapest design that meets a study's target."""

from hwsim.study.search.runner import run

__all__ = ["run"]
