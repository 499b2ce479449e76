import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("graceful_degradation", "linear associator  with 30% dead neurons: 100%"),
        ("which_bits_matter", "A flip of bit 30 costs"),
        ("repair_yield", "SEC-DED                1.00"),
    ],
)
def test_the_example_draws_its_plot(name, says, tmp_path, monkeypatch, capsys):
    plt.switch_backend("agg")
    chips = ["4"] if name == "repair_yield" else []
    monkeypatch.setattr(sys, "argv", [name, str(tmp_path / "plot.svg"), *chips])
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    plt.close("all")
    assert says in capsys.readouterr().out
    assert "<svg" in (tmp_path / "plot.svg").read_text()
