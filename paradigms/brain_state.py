"""The brain-state-in-a-box."""

import numpy as np

from hwsim.arrays import Bools, Floats
from hwsim.data import Dataset
from hwsim.network.model import Facts
from hwsim.network.parameters import NonNegative, Positive, Size
from hwsim.network.task import Task
from hwsim.substrate.thresholds import Ramp

from .feedback import Dynamics, Feedback
from .foundations import quadratic_energy
from .tasks.cleaning import Cleaning


class BrainStateInABox(Feedback):
    """Positive feedback drives a weak cue into a stored corner of the box `[-1, 1]ⁿ`.

    Encode: `W += η a⊗(a - aW)` from zero, for each bipolar pattern in turn.
    Recall: `x <- clip(x + α xW, -1, 1)`, which descends `E = -½ x W xᵀ`.

    J. A. Anderson, J. W. Silverstein, S. A. Ritz and R. S. Jones, "Distinctive features,
    categorical perception, and probability learning", Psychological Review 84, 1977.

    >>> BrainStateInABox().fit([[1, 1, -1, -1]]).predict([0.3, -0.1, -0.2, 0.0]).tolist()
    [1.0, 1.0, -1.0, -1.0]
    """

    learning_rate: Positive | None = None
    """η. By default, 0.5 over the number of units."""
    epochs: Size = 50
    """How often each pattern is presented."""
    feedback: Positive = 0.3
    """α."""
    tolerance: NonNegative = 1e-6
    """Recall has settled when a step moves no unit by more than this."""

    FACTS = Facts(
        "Brain-state-in-a-box",
        "Anderson, Silverstein, Ritz and Jones 1977",
        "supervised",
        "feedback",
        "driving weak, noisy cues to stored corners",
    )
    PATTERNS, CUES = "bipolar", "boxed"

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        quick = {"epochs": 15, "max_steps": 40}
        task = Cleaning(cls, data, seed, units=64, stored=12, flipped=0.2, defaults=quick)
        task.cues = 0.3 * task.cues
        task.title += ", at 0.3 of full strength"
        return task

    def _start(self, keys: Floats, values: Floats) -> None:
        self._array("weights", np.zeros((keys.shape[2], keys.shape[2])))

    def _learn(self, keys: Floats, values: Floats) -> None:
        core, rate = self.cores_["weights"], self.learning_rate or 0.5 / keys.shape[2]
        for _ in range(self.epochs):
            for a in keys[0, :, None, None]:
                core.update(a, a - core.forward(a), rate)

    def _dynamics(self, cues: Floats) -> Dynamics:
        core, box = self.cores_["weights"], Ramp()

        def step(x: Floats, where: Bools | None) -> Floats:
            return core.hold(core.activate(box, x + self.feedback * core.forward(x, where)), 1.0)

        return Dynamics(cues, step, self.tolerance)

    def _energy(self, weights: Floats, state: Floats, cues: Floats) -> Floats:
        return quadratic_energy(state, weights)
