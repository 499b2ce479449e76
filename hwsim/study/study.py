"""A study, with its sweeps spread out and everything that it names loaded and checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hwsim.cost import Settings
from hwsim.network.task import Metric, Task
from hwsim.study.keys import StudyFile, Target
from hwsim.substrate import Hardware


@dataclass(frozen=True, eq=False)
class Recipe:
    """A network before it is trained. Designs with the same `[model]` keys share one."""

    paradigm: str
    task: Task
    """Recipes of one paradigm share it, and so are scored on the same test cases."""
    parameters: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Design:
    """One point of one `[hardware.NAME]` table. `dataclasses.replace` makes a variant of it."""

    name: str
    """The table's name, followed by the sweep point."""
    family: str
    """The table's name alone."""
    point: Mapping[str, Any]
    """The swept keys, with their values as tables and plots show them."""
    hardware: Hardware
    recipe: Recipe
    baseline: Recipe
    """The network that its loss is measured against, in float. It is `[model]` as written, so that
    a design cannot pass by being a poorer network, unless the design names another model."""
    training: str
    awareness: Mapping[str, Any]
    """The parameters `aware_*`, which only hardware-aware training takes."""
    retraining: tuple[int, float] | None = None
    """The epochs that each chip learns for once it is programmed, and the headroom that it has."""


@dataclass(frozen=True, eq=False)
class Study:
    """What `hwsim.study.load` makes of a study file."""

    source: str
    """The file, for messages."""
    title: str
    keys: StudyFile
    ages_s: tuple[float, ...]
    """In rising order."""
    metrics: tuple[Metric, ...]
    """The first is the one that the target judges and the report leads with."""
    designs: tuple[Design, ...]
    resolved: Mapping[str, Any]
    """The whole study as JSON, with presets spelt out and each file given by its digest."""

    @property
    def cost(self) -> Settings:
        return self.keys.cost or Settings()

    @property
    def target(self) -> Target | None:
        return self.keys.target

    @cached_property
    def swept(self) -> list[str]:
        """Every key that some design sweeps."""
        return list(dict.fromkeys(key for design in self.designs for key in design.point))
