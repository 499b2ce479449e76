"""Networks saved by the first release open, whole, and give what they gave."""

from pathlib import Path

import numpy as np
import pytest

import hwsim

SAMPLES = Path(__file__).parent / "samples" / "format-1"


@pytest.mark.parametrize("file", sorted(SAMPLES.glob("*.network")), ids=lambda file: file.stem)
def test_a_network_of_format_1_answers_as_it_did(file):
    with np.load(SAMPLES / "answers.npz") as recorded:
        x, answers = recorded[f"{file.stem} inputs"], recorded[f"{file.stem} answers"]
    network = hwsim.load(file)
    np.testing.assert_allclose(network.predict(x), answers, atol=1e-5)
    if network.chips is None:
        assert network.deploy("int8", calibration=x).predict(x).shape == answers.shape


def test_the_samples_are_there():
    assert len(list(SAMPLES.glob("*.network"))) >= 6
