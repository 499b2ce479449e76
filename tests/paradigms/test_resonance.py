"""ART1, ART2 and ART 2-A."""

import numpy as np
import pytest

import hwsim
from hwsim.data import Dataset, load
from hwsim.paradigms import ART1, ART2, ART2A
from hwsim.paradigms.resonance import ChipsFailedWarning

GREY = load("digits").X[:200] / 16
BINARY = GREY >= 0.5


def test_art1_measures_a_match_against_the_input():
    rows = [[1, 1, 1, 1, 0, 0], [1, 1, 0, 0, 0, 0], [1, 1, 1, 1, 0, 0]]
    assert ART1(vigilance=0.6).fit(rows).labels_.tolist() == [0, 0, 1]


@pytest.mark.parametrize(("vigilance", "found"), [(0.3, 32), (0.5, 64), (0.7, 104), (0.9, 181)])
def test_art1_finds_more_categories_with_more_vigilance_and_settles(vigilance, found):
    net = ART1(vigilance=vigilance).fit(BINARY)
    for _ in range(9):
        before, after = net.templates(), net.partial_fit(BINARY).templates()
        assert (after[: len(before)] <= before).all()
    np.testing.assert_array_equal(after, before)
    assert net.categories_used() == pytest.approx(found, rel=0.1)


def test_art1_at_full_vigilance_keeps_every_pattern():
    assert ART1(vigilance=1, epochs=10).fit(BINARY).categories_used() == 200


def test_art1_ends_where_a_search_with_resets_does():
    templates, labels = [], []
    for x in BINARY:
        choices = [3 * (x & t).sum() / (2 + t.sum()) for t in templates]
        tried = sorted(range(len(templates)), key=lambda j: -choices[j])
        j = next((j for j in tried if 10 * (x & templates[j]).sum() >= 6 * x.sum()), len(tried))
        templates[j : j + 1] = [x & templates[j] if j < len(tried) else x]
        labels.append(j)
    net = ART1(vigilance=0.6, choice=3, threshold=0.5).fit(GREY)
    assert net.labels_.tolist() == labels
    np.testing.assert_array_equal(net.templates(), templates)


def test_art1_accepts_a_match_that_equals_its_vigilance():
    net = ART1(vigilance=0.55).fit([np.arange(100) < 55])
    assert net.predict([np.ones(100), np.arange(100) > 0]).tolist() == [0, -1]


@pytest.mark.parametrize("paradigm", [ART2, ART2A])
@pytest.mark.parametrize("scale", [1, 0.01, 100])
def test_art2_finds_four_noisy_blocks_at_any_scale(paradigm, scale):
    blocks = np.arange(40) % 4
    x = np.eye(4).repeat(4, axis=1)[blocks] + np.random.default_rng(0).uniform(0, 0.1, (40, 16))
    net = paradigm().fit(scale * x)
    np.testing.assert_array_equal(net.labels_, blocks)
    np.testing.assert_array_equal(net.predict(x), blocks)
    length = 10 if paradigm is ART2 else 1
    np.testing.assert_allclose(np.linalg.norm(net.templates(), axis=1), [length] * 4)


def test_art2_finds_more_categories_with_more_vigilance():
    nets = [ART2(vigilance=rho, epochs=3).fit(GREY[:100]) for rho in (0.9, 0.95, 0.98)]
    assert [net.categories_used() for net in nets] == [6, 22, 59]


def test_art2a_moves_a_template_only_within_what_they_share():
    net = ART2A(learning_rate=0.5, vigilance=0.5).fit([[3, 4, 0], [4, 3, 3]])
    np.testing.assert_allclose(net.templates(), [[0.5**0.5, 0.5**0.5, 0]])


@pytest.mark.parametrize(
    ("model", "x", "cause"),
    [
        (ART1(), [[1, 0], [1, 0.5]], "0 or 1, but row 1, column 1 is 0.5"),
        (ART1(), [[1, 0], [0, 0]], "all zeros, as row 1 is"),
        (ART1(threshold=3), [[1, 2]], "all zeros, as row 0 is"),
        (ART1(choice=1), [[1, 0]], "choice"),
        (ART2(), [[1, -2]], "at least 0, but row 0, column 1 is -2"),
        (ART2(), [[0, 0]], "all zeros"),
        (ART2(noise_floor=0.6), [[1, 1, 1, 1]], "noise_floor can be at most 1/√n = 0.5"),
        (ART2(c=0.2), [[1, 1]], "can be at most 1, or learning"),
    ],
)
def test_what_is_outside_the_domain_is_refused_with_the_cause(model, x, cause):
    with pytest.raises(hwsim.InputError, match=cause):
        model.fit(x)


@pytest.mark.parametrize("paradigm", [ART1, ART2])
@pytest.mark.parametrize("hardware", ["float64", "pcm"])
def test_one_chip_says_when_it_runs_out_of_categories_and_keeps_what_it_had(paradigm, hardware):
    net = paradigm(categories=9, hardware=hardware).fit(np.eye(12)[:2])
    for learn, kept in ((net.fit, 2), (net.partial_fit, 9)):
        with pytest.raises(hwsim.InputError, match="ran out of its 9 categories at row 9"):
            learn(np.eye(12))
        assert net.predict(np.eye(12)).tolist() == [*range(kept), *[-1] * (12 - kept)]


def test_in_a_population_the_chips_that_run_out_fail_and_the_others_go_on():
    task = ART1.task(Dataset("few", BINARY[:60] * 1.0, np.arange(60) % 10))
    noisy = {"hardware": hwsim.hardware("pcm", output_noise=0.3), "chips": 6, "engine": "numpy"}
    task.fit(roomy := task.model(noisy | {"categories": 40}))
    with pytest.warns(ChipsFailedWarning, match=r"ran out of its \d+ categories"):
        net = task.model(
            noisy | {"categories": np.median(roomy.categories_used()).astype(int)}
        ).fit(task.X)
    assert 0 < net.failed().sum() < 6
    scores = task.measure(net, ["accuracy", "distortion"])
    for rows in scores.values():
        np.testing.assert_array_equal(np.isnan(rows).any(axis=1), net.failed())
    assert (net.predict(task.X)[net.failed()] == -1).all()


@pytest.mark.parametrize(("paradigm", "x"), [(ART1, BINARY), (ART2, GREY)])
def test_a_deployed_copy_goes_on_learning(paradigm, x):
    net = paradigm().fit(x[:40])
    deployed = net.deploy("pcm", 2, headroom=1.3).partial_fit(x[40:80])
    used = net.partial_fit(x[40:80]).categories_used()
    np.testing.assert_allclose(deployed.categories_used(), used, rtol=0.25)
