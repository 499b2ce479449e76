import numpy as np
import pytest
from scipy import signal, stats

from hwsim.network.task import Metric
from hwsim.study import statistics
from hwsim.study.reducing import reduce
from hwsim.study.statistics import Sample, difference, estimate

ACCURACY = Metric("accuracy", "accuracy", True, 0.0)
ERROR = Metric("error", "error", False, np.inf)
DECIBELS = Metric("sqnr_db", "SQNR", True, -np.inf, lambda power: -10 * np.log10(power))


def sample(scores, metric=ACCURACY, ordered=False):
    found = reduce(np.asarray(scores, float), metric, len(scores), ordered)
    return Sample(found.values[None], found.influence / len(scores), found.cases, found.support)


def coverage(intervals, truth):
    return np.mean([low <= truth <= high for low, high in intervals])


@pytest.mark.parametrize(("passed", "chips"), [(0, 10), (7, 10), (10, 10), (190, 200), (1, 1)])
def test_yield_bounds_are_those_of_the_exact_binomial_test(passed, chips):
    low = stats.binomtest(passed, chips, alternative="greater").proportion_ci().low
    high = stats.binomtest(passed, chips, alternative="less").proportion_ci().high
    assert statistics.yield_bounds(passed, chips) == pytest.approx((low, high), abs=1e-9)


@pytest.mark.parametrize(
    ("passed", "chips", "verdict"),
    [(299, 299, "met"), (298, 298, "undecided"), (9, 10, "undecided"), (8, 10, "failed")],
)
def test_showing_99_percent_takes_299_chips(passed, chips, verdict):
    assert statistics.verdict(statistics.yield_bounds(passed, chips), 0.99) == verdict
    assert statistics.chips_to_show(0.99) == 299


def test_the_interval_from_chips_is_students():
    values = np.random.default_rng(0).uniform(-1, 1, (30, 1))
    expected = stats.ttest_1samp(values[:, 0], 0).confidence_interval()
    found = estimate(sample(values))
    assert found.chips == pytest.approx(tuple(expected))
    assert found.whole == pytest.approx(found.chips)
    assert np.isnan(found.test_set).all()


@pytest.mark.parametrize("right", [450, 500])
def test_identical_chips_leave_wilsons_interval_from_the_test_set(right):
    found = estimate(sample(np.tile(np.arange(500) < right, (20, 1))))
    wilson = stats.binomtest(right, 500).proportion_ci(method="wilson")
    assert found.chips == (right / 500, right / 500)
    assert found.test_set == pytest.approx(tuple(wilson), abs=2e-4)


def test_the_whole_interval_covers_the_truth_when_both_chips_and_cases_vary():
    rng = np.random.default_rng(1)
    truth, found = stats.norm.cdf(1.5 / np.sqrt(1 + 0.4**2 + 0.3**2)), []
    for _ in range(400):
        chips, cases = 0.4 * rng.normal(size=(25, 1)), rng.normal(size=200)
        found.append(estimate(sample(1.5 + chips + cases + 0.3 * rng.normal(size=(25, 200)) > 0)))
    assert 0.93 <= coverage([one.whole for one in found], truth) <= 0.995
    assert coverage([one.chips for one in found], truth) < 0.92


@pytest.mark.parametrize(("metric", "truth"), [(ERROR, 1.0), (DECIBELS, 0.0)])
def test_ordered_cases_are_counted_in_batches(metric, truth):
    noise = np.random.default_rng(2).normal(size=(300, 2200))
    series = signal.lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], noise)[:, 200:] ** 2
    covered = {
        ordered: coverage([estimate(sample([e], metric, ordered)).test_set for e in series], truth)
        for ordered in (True, False)
    }
    assert covered[True] >= 0.91
    assert covered[False] < 0.6


def test_equal_designs_are_told_apart_at_most_one_time_in_twenty():
    rng = np.random.default_rng(3)
    clear = []
    for _ in range(500):
        cases = 1 + rng.normal(size=300)
        a, b = (
            sample(cases + 0.3 * rng.normal(size=300) + 0.2 * rng.normal(size=(20, 1)) > 0)
            for _ in range(2)
        )
        clear.append(difference(a, b).whole.excludes_zero())
    assert 0.01 <= np.mean(clear) <= 0.05


@pytest.mark.parametrize(("disagreements", "clear"), [(0, False), (4, False), (7, True)])
def test_pairing_follows_mcnemars_test_where_separate_intervals_overlap(disagreements, clear):
    a, b = (sample(np.tile(np.arange(600) >= 30 + n, (5, 1))) for n in (0, disagreements))
    assert (stats.binomtest(0, max(disagreements, 1)).pvalue < 0.05) == clear
    assert difference(a, b).whole.excludes_zero() == clear
    assert estimate(a).whole.low < estimate(b).whole.high


def test_the_interval_of_a_share_stops_at_1_and_that_of_an_error_does_not():
    scores = np.tile([0.2, *[1] * 19], (3, 1))
    assert estimate(sample(scores)).whole.high == 1
    assert estimate(sample(scores, ERROR)).whole.high > 1


def test_a_failed_chip_stays_in_the_mean():
    scores = np.ones((4, 10))
    scores[0] = np.nan
    assert estimate(sample(scores)).mean == 0.75
    assert estimate(sample(scores, ERROR)).mean == np.inf
    assert estimate(sample(scores, DECIBELS)).mean == -np.inf


def test_one_chip_gives_no_interval_and_no_winner():
    a, b = sample([np.arange(100) > 1]), sample([np.arange(100) > 60])
    assert np.isnan(estimate(a).whole).all()
    assert not difference(a, b).whole.excludes_zero()


def test_repeats_add_the_luck_of_training():
    values = np.array([[0.1], [0.3], [0.8]]) + np.zeros(50)
    found = estimate(Sample(values, np.zeros(1), 1))
    expected = stats.ttest_1samp(values[:, 0], 0).confidence_interval()
    assert found.training == pytest.approx(tuple(expected))
    assert found.whole == pytest.approx(found.training)


@pytest.mark.parametrize("draw", ["standard_normal", "standard_exponential"])
def test_the_interval_of_the_spread_holds_for_skewed_chips_too(draw):
    populations = getattr(np.random.default_rng(4), draw)((400, 1, 200))
    assert 0.9 <= coverage([statistics.spread(one)[1] for one in populations], 1) <= 0.98
