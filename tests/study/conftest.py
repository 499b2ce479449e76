import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest

import hwsim
from hwsim.study import report

SAMPLES = Path(__file__).parent / "samples"
MODEL = """
[model]
paradigm = "backpropagation"
hidden = [4]
epochs = 20

[data]
file = "blobs.csv"
label = "class"
"""


@pytest.fixture
def blobs(tmp_path):
    """A folder with three classes of points that overlap a little, and with moody.py."""
    rng = np.random.default_rng(0)
    classes = np.arange(180) % 3
    rows = np.round(2.5 * np.eye(3)[classes] + rng.normal(size=(180, 3)), 4)
    lines = [f"{a},{b},{c},{'xyz'[k]}" for (a, b, c), k in zip(rows, classes, strict=True)]
    (tmp_path / "blobs.csv").write_text("a,b,c,class\n" + "\n".join(lines) + "\n")
    shutil.copy(SAMPLES / "moody.py", tmp_path)
    return tmp_path


@pytest.fixture
def study_file(blobs):
    """Writes a study of a small classifier, unless the text has a `[model]` of its own."""

    def write(text, name="study.toml"):
        (blobs / name).write_text(text if "[model]" in text else text + MODEL, encoding="utf-8")
        return blobs / name

    return write


@pytest.fixture
def run(study_file, blobs, monkeypatch):
    """Runs such a study on NumPy, in a new folder by default, and leaves out the slow report."""
    monkeypatch.setattr(report, "write", lambda results: None)
    folders = (blobs / f"out{n}" for n in itertools.count())

    def run(text, out=None, engine="numpy", **options):
        return hwsim.run(study_file(text), out or next(folders), engine, **options)

    return run
