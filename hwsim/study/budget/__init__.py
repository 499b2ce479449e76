"""Error budgets: how much of a design's loss each effect and each layer causes."""

from hwsim.study.budget.runner import run

__all__ = ["run"]
