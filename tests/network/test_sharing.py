import numpy as np
import pytest

import hwsim
from hwsim.network.sharing import shared


@pytest.mark.parametrize("preset", ["float32", "int8", "pcm", "free-space"])
def test_more_blocks_take_no_more_room_and_read_as_before(preset, engine):
    weights, x = np.split(np.random.default_rng(0).normal(size=(203, 200)), [200])
    pool, sizes = {}, []
    for chip in range(3):
        block = hwsim.hardware(preset).build(range(chip, chip + 1), engine=engine)
        block.array(weights, name="layer").calibrate(x)
        block.release()
        copy = shared(block, pool)
        sizes.append(sum(map(len, pool.values())))
        expected = block.layers["layer"].forward(x)
        np.testing.assert_array_equal(copy.layers["layer"].forward(x), expected)
    assert sizes[0] == sizes[-1] >= weights.size
