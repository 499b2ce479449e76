"""What the controller writes, when, and with which scales."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import hwsim

BUSY = {
    "tile": [5, 4],
    "faults": {"stuck_low": 0.05, "stuck_high": 0.05},
    "mismatch": {"cell": 0.05, "amplifier_gain": 0.02, "amplifier_offset": 0.02},
    "die_spread": {"g_max": 0.05, "gain": 0.05},
}
DESIGNS = {
    "plain": {},
    "busy": BUSY | {"cell": {"drift_spread": 0.1}},
    "verified": BUSY | {"verify": {"tolerance": 0.03}},
    "referenced": BUSY | {"mapping": "offset", "reference": "column", "wires": {"word": 50}},
    "sliced": {"weight_slicing": {"slices": 2, "bits": 3}, "update": {"every": 2}},
}


def history(keys, numbers, engine="numpy", forget=False):
    """Read, update, write and age the chips `numbers` of 12, each in its own way."""
    rng = np.random.default_rng(0)
    chips = hwsim.hardware("pcm", adc=None, dac=None, **keys).build(numbers, engine=engine)
    array = chips.array(rng.normal(size=(12, 12)), bound=4)
    mine, seen = slice(numbers.start, numbers.stop), []
    for step, density in enumerate([0.1, 0.9, 0.2, 1, 0.5, 0.5, 0.1, 0.7]):
        x, d = (rng.normal(size=(12, 1, 12)) * (rng.random((12, 1, 12)) < density) for _ in "xd")
        array.update(x[mine], d[mine], 0.1, where=(rng.random(12) < 0.8 + step % 2)[mine])
        if step % 3 == 1:
            array.write(rng.normal(size=12), column=rng.integers(12, size=12)[mine])
        if step in (2, 5):
            chips.advance("3 days")
        if forget:
            chips.release()
        seen += [array.read(), array.forward(np.eye(12)), array.backward(np.eye(12))]
    return np.stack(seen, axis=1), array.events()


@pytest.mark.parametrize("name", DESIGNS)
def test_working_out_only_the_written_cells_changes_nothing(name):
    kept, afresh = (history(DESIGNS[name], range(12), forget=f)[0] for f in (False, True))
    assert_array_equal(kept, afresh)


@pytest.mark.parametrize("name", DESIGNS)
def test_a_chip_is_the_same_alone_and_on_either_engine(name, engine):
    together, counts = history(DESIGNS[name], range(12))
    for chip in (3, 7):
        alone, own = history(DESIGNS[name], range(chip, chip + 1), engine)
        assert_allclose(alone[0], together[chip], atol=2e-4)
        assert {k: v[0] for k, v in own.items() if v[0]} == {
            k: v[chip] for k, v in counts.items() if v[chip]
        }


@pytest.mark.parametrize("scale", ["array", "tile", "column"])
def test_a_partial_write_leaves_the_other_cells_alone(scale):
    weights = np.random.default_rng(1).uniform(-1, 1, (6, 6))
    weights[0, 2] = 2
    array = hwsim.hardware(kind="analog", cell="pcm", scale=scale).build(2).array(weights)
    before = array.read()
    array.write(np.full(6, 0.1), column=2)
    assert_array_equal(np.delete(array.read(), 2, axis=2), np.delete(before, 2, axis=2))
    assert_array_equal(array.events()["weight_writes"], 36 + 6)


@pytest.mark.parametrize(("step", "written"), [(-0.5, 1), (0.5, 2)])
def test_an_update_reprograms_a_column_only_if_it_outgrows_the_scale(step, written):
    weights = np.array([[1, 0.5], [0.3, 0.2], [0.1, 0.1]])
    array = hwsim.hardware(kind="analog", scale="column").build().array(weights, bound=2)
    array.update([1, 0, 0], [1, 0], step)
    weights[0, 0] += step
    assert_allclose(array.read(), weights)
    assert array.events()["weight_writes"] == 6 + written


def test_a_lone_weight_that_grows_moves_only_the_scale_and_is_read_right():
    array = hwsim.hardware(kind="analog", scale="column").build().array([[1.0]], bound=4)
    array.read()
    array.update([1], [1], 1.0)
    assert_allclose(array.forward([1.0]), [2])


@pytest.mark.parametrize("scale", ["array", "tile", "column"])
def test_ranges_for_the_expected_weights_hold_on_the_way_there(scale):
    from hwsim.substrate import Ranges

    rng = np.random.default_rng(2)
    patterns = rng.choice([-1.0, 1.0], (9, 64))
    expected = patterns.T @ patterns
    array = hwsim.hardware(kind="analog", scale=scale, adc={"bits": 12}).build()
    array = array.array(np.zeros((64, 64)), bound=20)
    ranges = Ranges.measure(patterns[None], expected[None])
    array.core.calibrate(ranges, ranges, expected[None])
    weights = np.zeros((64, 64))
    for pattern in patterns:
        array.update(pattern, pattern, 1.0)
        weights += np.outer(pattern, pattern)
        assert_allclose(array.forward(pattern), pattern @ weights, atol=0.05)
        assert_allclose(array.backward(pattern), weights @ pattern, atol=0.05)
    assert array.events()["clipped_outputs"] == 0


def test_updates_wait_in_the_register():
    array = hwsim.hardware(kind="analog", update={"every": 3}).build().array([[0.0]], bound=1)
    seen = []
    for _ in range(4):
        array.update([1], [1], 0.1)
        seen.append(array.read().item())
    assert_allclose(seen, [0, 0, 0.3, 0.3])


def test_a_change_of_less_than_a_level_writes_nothing_and_is_not_lost():
    array = hwsim.hardware(kind="analog", cell={"levels": 5}).build().array([[0.0]], bound=1)
    for _ in range(10):
        array.update([1], [1], 0.05)
    assert array.read().item() == pytest.approx(0.5)
    assert array.events()["weight_writes"] == 1 + 2


def verified(tolerance, attempts, **keys):
    verify = {"tolerance": tolerance, "attempts": attempts}
    design = hwsim.hardware(kind="analog", mapping="unsigned", verify=verify, **keys)
    chips = design.build()
    return chips, chips.array(np.full((150, 150), 0.5), bound=1)


def test_verifying_truncates_the_error_at_a_geometric_cost():
    cell = {"model": "floating-gate", "tolerance": 0.2}
    _, array = verified(0.05, 60, cell=cell)
    errors = array.read().ravel() - 0.5
    assert stats.kstest(errors, stats.uniform(-0.05, 0.1).cdf).pvalue > 1e-3
    assert array.events()["programming_pulses"] / errors.size == pytest.approx(4, rel=0.02)


def test_a_cell_that_never_passes_uses_up_its_attempts():
    _, array = verified(0.05, 7, faults={"stuck_low": 0.2})
    stuck = (array.read() == 0).sum()
    assert array.events()["programming_pulses"] == 150 * 150 + 6 * stuck


def test_verifying_cancels_mismatch():
    _, array = verified(0.01, 3, mismatch={"cell": 0.1}, die_spread={"g_max": 0.1})
    assert np.abs(array.read() - 0.5).max() <= 0.01


def test_verifying_cannot_stop_relaxation():
    chips, array = verified(0.01, 100, cell="reram")
    assert array.read().std() < 0.006
    chips.advance("1 day")
    # The fits at half scale: 2.023 uS after a second and 3.909 uS after a day.
    assert array.read().std() == pytest.approx(np.sqrt(3.909**2 - 2.023**2) / 40, rel=0.02)


def test_cells_and_their_writes_are_counted_by_the_device():
    design = hwsim.hardware(
        kind="analog",
        mapping="offset",
        reference="column",
        tile=[4, 2],
        weight_slicing={"slices": 3, "bits": 2},
    )
    array = design.build().array(np.ones((6, 5)))
    assert array.sites() == {"cell": (3, 6, 8), "row": (3, 3, 6), "column": (3, 2, 8)}
    array.write(np.zeros(6), column=0)
    array.forward(np.ones(6))
    events = array.events()
    assert events["cell_writes"] == events["programming_pulses"] == 3 * (6 * 8 + 6)
    assert (events["row_drives"], events["conversions"]) == (3 * 3 * 6, 3 * 2 * 8)
