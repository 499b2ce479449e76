"""Where and when faults strike."""

import numpy as np
import pytest
from scipy import stats

import hwsim
from hwsim.faults import locate
from hwsim.substrate.faults.draws import Upsets

RNG = np.random.default_rng(0)
W, X = RNG.uniform(-1, 1, (6, 6)), RNG.uniform(-1, 1, (6, 6))
PRESETS = ["float32", "int8", "pcm", "pulsed", "free-space", "mesh", "microring", "holographic"]
EVERY = [(preset, name) for preset in PRESETS for name in hwsim.hardware(preset).fault_sites]
WHEN = {
    "manufacture": {},
    "age": {"when": "age", "by_age": 10},
    "wear": {"when": "wear", "by_writes": 2},
    "read": {"when": "read"},
}
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def made(preset, name, fault, chips, weights=W, **keys):
    built = hwsim.hardware(preset, faults={name: fault}, **keys).build(chips, engine="numpy")
    return built, built.array(weights, bound=1.0)


def plausible(found, trials, rate):
    return stats.binomtest(int(found), int(trials), rate).pvalue > 1e-5


def life(chips, array):
    seen = [array.forward(X)]
    array.update(X, X, 0.01)
    chips.advance(20)
    return [*seen, array.forward(X, "tanh"), array.backward(X), array.settle(np.sign(X), 2).state]


@pytest.mark.parametrize(("preset", "name"), EVERY)
def test_rates_are_binomial_and_a_higher_one_only_adds_faults(preset, name):
    few, many = (locate(made(preset, name, rate, 40)[1], name) for rate in (0.05, 0.2))
    assert plausible(few.sum(), few.size, 0.05)
    assert plausible(many.sum(), many.size, 0.2)
    assert not (few & ~many).any()


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("fault", [0, {"count": 0}, {"rate": 0, "when": "read"}])
def test_a_rate_of_zero_is_bit_identical_to_no_faults(preset, fault):
    names = [name for name in hwsim.hardware(preset).fault_sites if name != "stuck_present"]
    designs = hwsim.hardware(preset), hwsim.hardware(preset, faults=dict.fromkeys(names, fault))
    built = [design.build(2, engine="numpy") for design in designs]
    sound, zero = (life(chips, chips.array(W, bound=1.0)) for chips in built)
    assert [one.tobytes() for one in sound] == [one.tobytes() for one in zero]


@pytest.mark.parametrize("when", WHEN)
@pytest.mark.parametrize(
    ("preset", "name"),
    [
        ("float16", "flipped"),
        ("int8", "stuck_high"),
        ("int8", "cut_connection"),
        ("reram", "open_cell"),
        ("pulsed", "stuck_high"),
        ("free-space", "dead_pixel"),
        ("microring", "stuck_ring"),
    ],
)
def test_chip_k_is_the_same_in_any_population_and_is_struck(preset, name, when):
    fault = {"rate": 0.2, **WHEN[when]}
    whole, alone = (life(*made(preset, name, fault, chips)) for chips in (6, range(4, 5)))
    sound = life(*made(preset, name, 0, 6))
    for step in range(3):
        np.testing.assert_allclose(whole[step][4], alone[step][0], rtol=1e-4, atol=1e-5)
    assert not any(np.allclose(whole[step], sound[step], atol=1e-4) for step in (1, 2))


@pytest.mark.parametrize(("preset", "name"), EVERY)
def test_no_read_skips_a_fault(preset, name):
    """Forward, backward, column and FIR reads all show it, and so does a sweep's launch."""
    weights = np.random.default_rng(1).uniform(-1, 1, (24, 24))
    x = np.random.default_rng(2).uniform(-1, 1, (1, 4, 24))

    def reads(rate):
        chips = hwsim.hardware(preset, faults={name: rate}).build(engine="numpy")
        array, bank = chips.array(weights / 2, 1.0), chips.fir(weights.reshape(3, 8, 24) / 2, 1.0)
        for layer in (array, bank):
            layer.core.write(weights[None])
        columns = np.concatenate([array.core.column(x, j) for j in range(0, 24, 2)], axis=2)
        return array.forward(x), array.backward(x), columns, bank.forward(x[0, :, :8])

    if preset == "mesh" and name not in ("stuck_phase", "dead_source", "cut_connection"):
        pytest.skip("slow, and they take the same path as these three")
    alike = [np.allclose(a, b, atol=1e-6) for a, b in zip(reads(0), reads(0.4), strict=True)]
    assert alike == [False, name == "saturated_neuron", False, False]


@pytest.mark.parametrize(
    "keys",
    [
        {"preset": "float32", "faults.output_stuck_high": {"rate": 0.3, "bits": "sign"}},
        {"preset": "int8", "faults.input_flipped": 0.1},
        {"kind": "analog", "adc.bits": 6, "faults.adc_stuck_high": 0.2},
        {"preset": "float32", "faults.flipped": {"rate": 0.2, "bits": "sign", "when": "read"}},
        {"preset": "float32", "faults.saturated_neuron": 0.2},
    ],
)
def test_settling_in_one_launch_skips_no_fault(keys, opencl):
    weights = np.sign(np.random.default_rng(3).normal(size=(32, 32)))
    start = np.sign(np.random.default_rng(4).normal(size=(3, 32)))
    arrays = [hwsim.hardware(keys).build(3, engine=e).array(weights) for e in ("numpy", "opencl")]
    by_columns, launched = (array.settle(start, 2).state for array in arrays)
    np.testing.assert_array_equal(by_columns, launched)


@pytest.mark.parametrize("cluster", [None, 2])
def test_a_count_is_exact_and_keeps_to_its_bits(cluster):
    fault = {"count": 7, "bits": ["exponent", 0], "cluster": cluster}
    found = locate(made("float32", "flipped", fault, 30)[1], "flipped")
    assert (found.sum(axis=(1, 2, 3)) == 7).all()
    assert set(np.nonzero(found)[3]) == {0, *range(23, 31)}


def test_clusters_keep_the_rate_of_every_site_and_gather_neighbours():
    def struck(**keys):
        array = made("float32", "cut_connection", {"rate": 0.1, **keys}, 1500, np.ones((12, 12)))[1]
        return locate(array, "cut_connection")

    found, apart = struck(cluster=2), struck()
    assert all(plausible(n, 1500, 0.1) for n in found.sum(axis=0).ravel())
    edge = stats.norm.ppf(0.1)
    both = stats.multivariate_normal(cov=[[1, np.exp(-1 / 8)], [np.exp(-1 / 8), 1]]).cdf([edge] * 2)
    assert plausible((found[:, 5, 5] & found[:, 5, 6]).sum(), 1500, both)
    assert plausible((apart[:, 5, 5] & apart[:, 5, 6]).sum(), 1500, 0.01)


def test_faults_arrive_with_age_by_a_weibull_law_and_stay():
    fault = {"rate": 0.2, "when": "age", "by_age": "10 s", "weibull": 2}
    chips, array = made(None, "open_cell", fault, 100, kind="analog")
    before = locate(array, "open_cell")
    assert not before.any()
    for age in (5, 10, 15):
        chips.advance(5)
        now = locate(array, "open_cell")
        assert plausible(now.sum(), now.size, 1 - 0.8 ** ((age / 10) ** 2))
        assert not (before & ~now).any()
        np.testing.assert_array_equal(array.read() == 0, np.where(W > 0, now[:, 0], now[:, 1]))
        before = now


@pytest.mark.parametrize(("preset", "name"), [("int8", "stuck_high"), ("reram", "stuck_high")])
def test_only_the_cells_that_are_written_wear(preset, name):
    array = made(preset, name, {"rate": 0.3, "when": "wear", "by_writes": 10}, 100)[1]
    for step in range(9):
        array.write(X[step % 6], column=2)
    found = np.moveaxis(locate(array, name), 2 if preset == "int8" else 3, 0)
    assert plausible(found[2].sum(), found[2].size, 0.3)
    assert plausible(found[3].sum(), found[3].size, 1 - 0.7**0.1)


def test_a_count_arrives_all_at_once():
    chips, array = made("int8", "dead_neuron", {"count": 2, "when": "age", "by_age": 10}, 5)
    for dead in (0, 2):
        chips.advance(6)
        assert ((array.forward(X) == 0).all(axis=1).sum(axis=1) == dead).all()


@pytest.mark.parametrize("name", ["flipped", "input_flipped", "output_flipped"])
def test_transient_faults_are_fresh_for_each_vector_and_leave_no_trace(name):
    def signs(rate, cuts):
        fault = {"rate": rate, "bits": "sign", "when": "read"}
        array = made("float32", name, fault, 6, np.eye(6))[1]
        runs = [array.forward(run) for run in np.split(np.ones((120, 6)), cuts)]
        np.testing.assert_array_equal(array.read()[0], np.eye(6))
        return np.concatenate(runs, axis=1) < 0

    found = signs(0.2, 1)
    assert plausible(found.sum(), found.size, 0.2)
    assert plausible((found[:, ::2] & found[:, 1::2]).sum(), found.size // 2, 0.04)
    np.testing.assert_array_equal(found, signs(0.2, 3))
    assert not (found & ~signs(0.4, 1)).any()


def test_an_exact_count_of_upsets_is_uniform_over_different_sites():
    picked = Upsets(np.array([[1, 2]], np.uint32), 0, 4000, 5).exactly(3)[1].reshape(-1, 3)
    sets, counts = np.unique(np.sort(picked, axis=1), axis=0, return_counts=True)
    assert len(sets) == 10
    assert (np.diff(sets, axis=1) > 0).all()
    assert stats.chisquare(counts).pvalue > 1e-4


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"preset": "mesh", "faults.dead_row": 0.1}, "Known: .*stuck_phase"),
        ({"preset": "int8", "faults.flipped": {"rate": 0.1, "count": 1}}, "exactly one of"),
        ({"preset": "int8", "faults.flipped": {"rate": 0.1, "bits": "exponent"}}, "only a float"),
        ({"preset": "int8", "faults.flipped": {"rate": 0.1, "bits": "exponant"}}, "'exponent'"),
        ({"preset": "int8", "faults.output_flipped": {"rate": 0.1, "bits": 8}}, "bits 0 to 7"),
        ({"preset": "int8", "faults.flipped": {"count": 289}}, "only 288"),
        ({"preset": "int8", "faults.flipped": {"rate": 0.1, "when": "age"}}, "by_age"),
        ({"preset": "int8", "faults.flipped": {"rate": 0.1, "weibull": 2}}, "weibull needs"),
        ({"preset": "pcm", "faults.dead_row": {"rate": 0.1, **WHEN["wear"]}}, "never written"),
        ({"kind": "analog", "faults.adc_flipped": 0.1}, "needs adc.bits"),
        ({"preset": "pcm", "faults.open_cell": {"rate": 0.1, "symmetric": True}}, "cut_connection"),
    ],
)
def test_what_cannot_be_honoured_is_refused(keys, message):
    with pytest.raises(hwsim.InputError, match=message):
        hwsim.hardware(keys).build().array(W)
