import numpy as np
import pytest

import hwsim
from hwsim import bench


def test_the_jobs_compute_what_their_baselines_do():
    for job in bench.jobs(quick=True):
        found = job.call()
        for baseline in job.baselines.values():
            wanted = baseline()[: len(found)]
            assert found.shape == wanted.shape
            assert np.corrcoef(found.ravel(), wanted.ravel())[0, 1] > 0.7, job.name


def test_the_plot_shows_each_job_under_the_roofline(opencl, tmp_path):
    rows = [bench.Row("a job", "2 × 2", 1e-3, "NumPy", 4e-3, 1e6, 1e5)]
    bench.plot(rows, tmp_path / "bench.svg")
    text = (tmp_path / "bench.svg").read_text(encoding="utf-8")
    assert all(words in text for words in ("a job", "0.25", "GB/s"))
    with pytest.raises(hwsim.InputError, match="cannot write the plot"):
        bench.plot(rows, tmp_path / "missing" / "bench.svg")
