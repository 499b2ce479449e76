"""Studies: one network on many designs and chips, with statistics and a report.

`run` does it all. Tools that choose their own designs `load` a study, `train` its network once,
`evaluate` each design on a range of chips, and judge the `Scores` with `statistics`.
"""

from hwsim.study.evaluation import Trained, evaluate, place, reference, train
from hwsim.study.folder import RunError
from hwsim.study.loading import load
from hwsim.study.runner import run
from hwsim.study.scores import Scores
from hwsim.study.study import Design, Study

__all__ = [
    "Design",
    "RunError",
    "Scores",
    "Study",
    "Trained",
    "evaluate",
    "load",
    "place",
    "reference",
    "run",
    "train",
]
