import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import hwsim

TWO_DEVICES = """device,target (uS),time (s),conductance (uS)
a,0,1,0
a,0,100,0
a,10,1,11
a,10,100,7
b,10,1,9
b,10,100,8.5
"""


@pytest.fixture
def design(tmp_path):
    def make(text, **keys):
        (tmp_path / "cells.csv").write_text(text, encoding="utf-8")
        cell = {"model": "measured", "file": tmp_path / "cells.csv", **keys}
        return hwsim.hardware(kind="analog", mapping="unsigned", cell=cell)

    return make


def history(design, target_us, ages_s, chips=None, size=40):
    """The conductances, in microsiemens, of cells with one target at each age."""
    substrate, cell = design.build(chips), design.cell
    level = (target_us * 1e-6 - cell.g_min) / (cell.g_max - cell.g_min)
    array, seen = substrate.array(np.full((size, size), level), bound=1), []
    for age_s in ages_s:
        substrate.advance(age_s - substrate.age_s)
        seen.append(array.core.conductances().reshape(-1, size * size) * 1e6)
    return np.stack(seen, axis=-1).astype(float), array


def paths(seen):
    return set(map(tuple, seen.reshape(-1, seen.shape[-1]).round(3)))


def test_a_cell_keeps_one_devices_history_interpolated_in_log_time(design):
    seen, _ = history(design(TWO_DEVICES), 10, [0, 1, 10, 100, 1e6])
    assert paths(seen) == {(11, 11, 9, 7, 7), (9, 9, 8.75, 8.5, 8.5)}
    assert stats.binomtest(int((seen[..., 0] > 10).sum()), 1600).pvalue > 1e-3


def test_a_target_between_two_takes_the_error_of_either(design):
    seen, _ = history(design(TWO_DEVICES), 7.5, [1])
    assert paths(seen) == {(6.5,), (7.5,), (8.5,)}
    assert np.mean(seen.round(3) == 7.5) == pytest.approx(0.25, abs=0.035)


def test_sparse_targets_add_no_spread_of_their_own(design):
    text = TWO_DEVICES.replace("1,11", "1,10").replace("1,9", "1,10").replace("8.5", "7")
    assert paths(history(design(text), 4, [1, 100])[0]) == {(4, 2.8)}


def test_units_order_and_separators_make_no_difference(design):
    other = "Lot 7\n\nTime [min];Conductance [nS];Device;Target [mS]\n" + "".join(
        f"{float(t) / 60!r};{float(g) * 1000};{d};{float(u) / 1000}\n".replace(".", ",")
        for d, u, t, g in (line.split(",") for line in TWO_DEVICES.split("\n")[-2:0:-1])
    )
    clean = history(design(TWO_DEVICES), 6, [1, 30])[0]
    assert_allclose(history(design(other), 6, [1, 30])[0], clean, atol=1e-5)
    assert_array_equal(history(design(TWO_DEVICES.upper()), 6, [1, 30])[0], clean)
    suffixed = TWO_DEVICES.replace(" (", "_").replace(")", "")
    assert_array_equal(history(design(suffixed), 6, [1, 30])[0], clean)


def test_without_devices_a_cell_keeps_its_rank(design):
    text = "target (uS),time (s),conductance (uS)\n" + "".join(
        line[2:] + "\n" for line in TWO_DEVICES.split("\n")[3:-1]
    )
    assert paths(history(design(text, g_min=0), 10, [1, 100])[0]) == {(11, 8.5), (9, 7)}


def test_each_chip_is_one_die(design):
    text = "die,device,target (uS),time (s),conductance (uS)\n" + "".join(
        f"{die},{device},{target},1,{target + die + device / 10}\n"
        for die in range(3)
        for device in range(2)
        for target in (1, 10)
    )
    seen, _ = history(design(text), 4, [1], chips=300, size=6)
    dies = np.floor(seen[..., 0] + 1e-3) - 4
    assert_array_equal(dies.min(axis=1), dies.max(axis=1))
    assert stats.chisquare(np.bincount(dies[:, 0].astype(int), minlength=3)).pvalue > 1e-3


def test_repeated_reads_become_read_noise_at_each_conductance(design):
    rows = pd.MultiIndex.from_product(
        [range(64), [2, 10], [1], range(20)], names=["device", "target (uS)", "time (s)", "read"]
    ).to_frame(index=False)
    target = rows["target (uS)"]
    rows["conductance (uS)"] = target * np.random.default_rng(0).normal(1, 0.05, len(rows))
    text = rows.to_csv(index=False)
    reads = design(text).build().array([[0, 8.0]]).forward(np.ones((4000, 1)))
    assert_allclose(reads.std(axis=0), [0.1, 0.5], rtol=0.15)
    quiet = design(text, read_noise=0).build().array([[0, 8.0]]).forward(np.ones((5, 1)))
    assert np.ptp(quiet, axis=0).max() == 0


def test_devices_with_targets_and_times_of_their_own_are_pooled(design):
    rng = np.random.default_rng(1)
    targets, exponents = rng.uniform(1, 20, 600), rng.normal(0.05, 0.01, 600)
    times = np.logspace(0, 4, 9) * rng.uniform(0.95, 1, (600, 9))
    rows = {
        "device": np.repeat(np.arange(600), 9),
        "target (uS)": np.repeat(targets, 9),
        "time (s)": times.ravel(),
        "conductance (uS)": (targets[:, None] * times ** -exponents[:, None]).ravel(),
    }
    seen, _ = history(design(pd.DataFrame(rows).to_csv(index=False)), 10, [1000])
    assert len(paths(seen)) > 15
    assert seen.mean() == pytest.approx(10 * 1000**-0.05, rel=0.04)


@pytest.mark.parametrize(
    ("target_us", "age_s", "extrapolated"), [(10, 100, 0), (10, 101, 1), (11, 1, 1), (5, 0, 0)]
)
def test_reads_beyond_the_file_are_counted(design, target_us, age_s, extrapolated):
    _, array = history(design(TWO_DEVICES, g_max="20 uS"), target_us, [age_s], size=2)
    array.forward(np.ones(2))
    assert array.events()["extrapolated_reads"] == extrapolated


def test_a_verified_cell_goes_on_along_the_trajectory_that_passed(design):
    text = TWO_DEVICES.replace("b,10,1,9", "b,10,1,9.9")
    verified = hwsim.hardware(design(text), verify={"tolerance": 0.02, "attempts": 30})
    assert paths(history(verified, 10, [1, 100])[0]) == {(9.9, 8.5)}


def test_a_design_survives_pickling_and_notices_a_changed_file(design):
    first = design(TWO_DEVICES)
    assert pickle.loads(pickle.dumps(first)) == first
    assert design(TWO_DEVICES.replace(",10,", ",12.5,")).cell.g_max == pytest.approx(12.5e-6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("target (uS)", "target", "state the unit"),
        ("time (s)", "time (V)", "does not convert"),
        ("conductance", "current", "conductance"),
        ("a,0,1,0", "a,0,-1,0", "line 2.*negative"),
        ("b,10,1,9", "a,10,1,9", "line 6.*already read"),
        ("b,10,1,9", "b,10,1,n/a", "line 6"),
        ("b,10,1,9\nb,10,100", "b,10,200,9\nb,10,300", "share no time"),
        ("device", "read", "needs a 'device'"),
        ("a,0,1,0\na,0,100,0\n", "", "below g_max"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(design, old, new, message):
    with pytest.raises(hwsim.InputError, match=message):
        design(TWO_DEVICES.replace(old, new))


def test_the_plot_shows_the_models_band_over_the_data(design, tmp_path):
    figure = design(TWO_DEVICES).cell.plot(tmp_path / "cell.svg")
    band = figure.axes[0].collections[-1].get_paths()[0].vertices
    assert_allclose(np.unique(band[band[:, 0] == 100, 1]), [7, 8.5], atol=1e-3)
    assert "extrapolated" in (tmp_path / "cell.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("units", [("S", "uS"), ("uS", "S"), ("uS", "nS"), ("S", "S")])
def test_a_heading_with_the_wrong_unit_is_refused(tmp_path, units):
    rows = [f"{g},1,{g + k / 10}" for g in (1, 20) for k in range(4)]
    file = tmp_path / "cells.csv"
    file.write_text("\n".join(["target ({}),time (s),conductance ({})".format(*units), *rows]))
    with pytest.raises(hwsim.InputError, match=r"cells\.csv: .*Check the units"):
        hwsim.hardware(kind="analog", cell={"model": "measured", "file": file})
