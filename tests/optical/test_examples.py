import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.long
@pytest.mark.parametrize("name", ["optical_photons", "optical_hopfield", "mesh_error"])
def test_the_example_draws_its_plot(name, tmp_path, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(sys, "argv", [name, str(tmp_path / "plot.svg")])
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    plt.close("all")
    assert "<svg" in (tmp_path / "plot.svg").read_text()
