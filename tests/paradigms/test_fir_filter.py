import numpy as np
import pandas as pd
import pytest
from scipy import signal

import hwsim
from hwsim.data import Dataset
from hwsim.paradigms import FIRFilter

TAPS = signal.remez(47, [0, 0.15, 0.21, 0.5], [1, 0])
BANDS = {"passband": [0, 0.3], "stopband": [0.42, 1]}
METRICS = ["sqnr_db", "ripple_db", "stopband_db"]
TASK = FIRFilter.task()


def measure(design, task=TASK, chips=None, metrics=METRICS, **keys):
    task.fit(model := task.model({"taps": TAPS} | keys))
    scores = task.measure(model.deploy(design, chips), metrics)
    means = {name: values.mean(axis=1) for name, values in scores.items()}
    return [(m.finish or np.asarray)(means[m.name]) for m in task.metrics if m.name in metrics]


def by_scipy(taps, passbands=((0, 0.3),), stopbands=((0.42, 1),)):
    passed, stopped = (
        np.abs(signal.freqz(taps, 1, np.linspace(*np.transpose(bands), 5000).ravel(), fs=2)[1])
        for bands in (passbands, stopbands)
    )
    return 20 * np.log10([passed.max() / passed.min(), passed.mean() / stopped.max()])


def test_in_float_the_figures_are_scipys():
    sqnr, *figures = measure("float64", **BANDS)
    assert sqnr > 250
    np.testing.assert_allclose(np.ravel(figures), by_scipy(TAPS), rtol=1e-3)


def test_edges_can_be_given_in_hertz():
    hertz = measure("float64", sample_rate=8000.0, passband=[[0, 1200]], stopband=[1680, 4000])
    np.testing.assert_allclose(hertz, measure("float64", **BANDS))


@pytest.mark.parametrize(
    ("edges", "gains"),
    [
        ([0, 0.3, 0.42, 1], [1, 0]),
        ([0, 0.5, 0.6, 1], [0, 1]),
        ([0, 0.2, 0.3, 0.6, 0.7, 1], [0, 1, 0]),
    ],
)
def test_bands_found_from_equiripple_taps_give_the_designed_figures(edges, gains):
    taps, bands = signal.remez(47, edges, gains, fs=2), np.reshape(edges, (-1, 2))
    expected = by_scipy(taps, bands[np.equal(gains, 1)], bands[np.equal(gains, 0)])
    np.testing.assert_allclose(np.ravel(measure("float64", taps=taps)[1:]), expected, rtol=0.03)


def test_rounded_taps_have_the_response_of_those_taps_despite_rounded_signals():
    formats = {"input": "ap_fixed<10,1,AP_RND,AP_SAT>", "weight": "ap_fixed<8,1,AP_RND,AP_SAT>"}
    design = hwsim.hardware(kind="fixed", output="ap_fixed<10,2,AP_RND,AP_SAT>", **formats)
    expected = by_scipy(np.round(TAPS * 128) / 128)
    assert expected[1] < by_scipy(TAPS)[1] - 10
    np.testing.assert_allclose(np.ravel(measure(design, **BANDS)[1:]), expected, rtol=0.01)


def test_sqnr_is_that_of_a_quantisers_step():
    wide = "ap_fixed<32,4>"
    design = hwsim.hardware(kind="fixed", input=wide, weight=wide, output="ap_fixed<12,2,AP_RND>")
    power, noise = 0.9**2 / 3 * np.square(TAPS).sum(), 2.0**-20 / 12
    assert measure(design)[0] == pytest.approx(10 * np.log10(power / noise), abs=0.4)


@pytest.mark.parametrize("preset", ["int16", "pcm", "free-space"])
def test_no_input_within_full_scale_overflows(preset):
    deployed = FIRFilter(taps=TAPS, amplitude=3.0).fit().deploy(preset)
    deployed.predict(np.random.default_rng(0).choice([-3.0, 3.0], 5000))
    events = deployed.events()["filter"]
    assert events["clipped_inputs"] == events["clipped_outputs"] == 0


@pytest.mark.parametrize("preset", ["bfloat16", "int8", "pcm", "free-space", "microring", "mesh"])
def test_every_kind_of_hardware_filters_at_a_loss(preset):
    taps = signal.firwin(15, 0.3, window=("kaiser", 7))
    sqnr, ripple, stopband = measure(preset, chips=2, taps=taps)
    assert ((sqnr > 6) & (sqnr < 60)).all()
    assert np.isfinite(ripple).all()
    assert ((stopband > 6) & (stopband < measure("float64", taps=taps)[2])).all()


def test_the_response_of_each_chip_is_that_of_its_own_cells():
    faulty = hwsim.hardware(kind="analog", faults={"stuck_low": 0.3})
    deployed = FIRFilter(taps=TAPS).fit().deploy(faulty, chips=3)
    response = TASK.response(deployed)
    for gain_db, taps in zip(response.gain_db, deployed.weights()["filter"], strict=True):
        expected = np.abs(signal.freqz(taps[:, 0], 1, response.frequency, fs=2)[1])
        np.testing.assert_allclose(10 ** (gain_db / 20), expected, atol=1e-10)
    assert np.ptp(response.gain_db, axis=0).max() > 10


def test_a_users_signal_sets_the_scale():
    quiet, loud = (
        FIRFilter.task(Dataset("tone", gain * np.sin(0.2 * np.arange(900.0))[:, None]))
        for gain in (1, 1024)
    )
    np.testing.assert_allclose(measure("int8", quiet), measure("int8", loud))


def test_a_study_reads_the_taps_and_reports_all_three_figures(tmp_path):
    pd.Series(TAPS, name="tap").to_csv(tmp_path / "taps.csv")
    np.testing.assert_allclose(FIRFilter(taps=tmp_path / "taps.csv").fit().taps_, TAPS)
    (tmp_path / "study.toml").write_text(
        f"chips = 2\nmetrics = {METRICS}\n[model]\ntaps = 'taps.csv'\n"
        "[hardware.digits]\npreset = 'int8'\n"
    )
    hwsim.run(tmp_path / "study.toml", out=tmp_path / "out")
    found = pd.read_csv(tmp_path / "out" / "results.csv").groupby("metric")["value"].mean()
    np.testing.assert_allclose(found[METRICS], np.ravel(measure("int8")), rtol=1e-5)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"taps": None}, "taps: this is required"),
        ({"taps": np.ones((2, 3))}, "one column or one row"),
        ({"taps": [0, 0]}, "every tap is zero"),
        ({"taps": [1, np.nan]}, "NaN"),
        ({"taps": np.ones(4097)}, "limit of 4,096"),
        ({"passband": [0, 1200]}, "passband: .* half of sample_rate"),
        ({"taps": [1.0, 1.0]}, "stopband: these taps show none"),
        ({"amplitude": -1}, "amplitude"),
    ],
)
def test_bad_input_is_named(keys, message):
    with pytest.raises(hwsim.InputError, match=message):
        measure("float64", **keys)
