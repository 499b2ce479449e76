import numpy as np
import pytest

import hwsim
from hwsim.engines import pieces


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "LEAST_VALUES", 1)
    monkeypatch.setattr(pieces, "_PIECE", 50)


def test_pieces_broadcast_as_the_whole_does(small_pieces):
    full = np.random.default_rng(0).random((5, 5, 5))
    others = full[:1], full[:, :1, :1], full[0], np.array(2.0)
    found = pieces.in_pieces(lambda out, *rest: np.copyto(out, sum(rest, out)))(
        full.copy(), *others
    )
    np.testing.assert_array_equal(found, sum(others, full))


def test_pieces_keep_the_callers_handling_of_float_errors(small_pieces):
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        pieces.in_pieces(np.log)(np.zeros((5, 50)))


def test_pcm_cells_age_to_the_same_bits_in_pieces(request):
    def aged():
        chips = hwsim.hardware("pcm").build(5, engine="numpy")
        array = chips.array(np.random.default_rng(0).normal(size=(5, 5)))
        chips.advance("1 hour")
        array.write(np.ones(5), column=[0, 1, 2, 3, 4])
        chips.advance("1 day")
        return array.read()

    whole = aged()
    request.getfixturevalue("small_pieces")
    np.testing.assert_array_equal(aged(), whole)
