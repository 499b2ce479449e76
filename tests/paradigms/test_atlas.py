import runpy
from pathlib import Path

import pandas as pd
import pytest

from hwsim.paradigms import Hopfield
from hwsim.substrate import presets

ATLAS = Path(__file__).parents[2] / "examples" / "atlas.py"


def test_a_cell_is_the_share_of_the_float_networks_skill():
    atlas = runpy.run_path(str(ATLAS))
    table = pd.DataFrame(atlas["rows_of"]("hopfield", 2, "1 day"))
    task = Hopfield.task()
    network = Hopfield().fit(task.patterns)
    float_overlap, pcm_overlap, cue_overlap = (
        (states * task.answers).mean()
        for states in (
            network.predict(task.cues),
            network.deploy("pcm", 2).advance("1 day").predict(task.cues),
            task.cues,
        )
    )
    kept = table.set_index("preset")["kept"]
    assert kept["float64"] == 1
    assert kept["pcm"] == pytest.approx((pcm_overlap - cue_overlap) / (float_overlap - cue_overlap))
    assert len(atlas["draw"](table, "title").axes[0].texts) == len(presets())
