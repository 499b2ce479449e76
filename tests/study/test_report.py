import base64
import dataclasses
import re
import shutil
import xml.etree.ElementTree as ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import hwsim
from hwsim.study import report
from hwsim.study.comparing import compare
from hwsim.study.report import plots

TITLE = "<script>alert(1)</script> & {{ 7 * 7 }}"
NAME = r"=_<b>$\oops$</b>, 光"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A study with every kind of plot, whose title and names look like markup and formulas."""
    study = {
        "title": TITLE,
        "chips": 12,
        "ages": [60, "100 years"],
        "target": {"max_loss": 0.05, "yield": 0.7},
        "model": {"paradigm": "backpropagation", "hidden": [8], "epochs": 3},
        "hardware": {
            NAME: {"preset": "int8"},
            "memory": {"preset": "pcm", "adc": {"range": 0.5}, "sweep": {"dac.bits": [2, 8]}},
        },
    }
    return hwsim.run(study, tmp_path_factory.mktemp("report"), "numpy")


@pytest.fixture(scope="module")
def page(results):
    return (results.folder / "report.html").read_text(encoding="utf-8")


def test_the_page_opens_with_the_answer_and_reports_clipping(results, page):
    headline = re.search(r'class="headline">(.*?)<', page)
    assert headline[1].startswith("After 100 years, ")
    assert headline.start() < min(page.index("<img"), page.index("<table"))
    clipped = results.events.query("event == 'clipped_outputs' and age_s > 60")["per_chip"].max()
    assert f">{clipped:,.0f}<" in page[page.index("Clipped values") :]
    assert "Alpaydin" in page


def test_each_plot_comes_as_svg_and_pdf_with_its_data(results, page):
    folder = results.folder / "plots"
    stems = {file.stem for file in folder.iterdir()}
    assert stems >= {
        "accuracy-by-age",
        "accuracy-by-dac-bits-on-memory",
        "accuracy-over-chips",
        "yield",
    }
    for stem in stems:
        assert base64.b64encode((folder / f"{stem}.svg").read_bytes()).decode() in page
        assert (folder / f"{stem}.pdf").read_bytes().startswith(b"%PDF")
        assert "extrapolated" in (folder / f"{stem}.svg").read_text(encoding="utf-8")
    drawn = pd.read_csv(folder / "accuracy-by-age.csv")
    np.testing.assert_allclose(drawn[["mean", "mean_low"]], results.summary[["mean", "mean_low"]])


def test_users_text_stays_text_in_the_page_the_plots_and_the_spreadsheets(results, page):
    assert "<script" not in page
    assert "<b>$" not in page
    assert "{{ 7 * 7 }}" in page
    picture = ElementTree.parse(results.folder / "plots/accuracy-by-age.svg")
    assert NAME in "".join(picture.getroot().itertext())
    for file in results.folder.rglob("*.csv"):
        cells = pd.read_csv(file, dtype=str, header=None).stack().dropna()
        assert not cells.str.startswith("=").any()
    assert results.summary["design"][0] == NAME


def test_a_report_takes_further_sections(results, monkeypatch, tmp_path):
    table = report.Table(["part", "energy"], [["<ADC>", "3 pJ\n2 to 4"]])
    monkeypatch.setattr(
        report.sections, "SECTIONS", [lambda _: report.Section("Cost", tables=[table])]
    )
    report.write(dataclasses.replace(results, folder=tmp_path))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<h2>Cost</h2>" in page
    assert "&lt;ADC&gt;" in page


def test_a_measured_cell_is_drawn_once_over_its_data(run, blobs):
    rows = [f"{g},{t},{g + k / 10}" for g in (1, 10, 25) for t in (1, 100) for k in range(4)]
    (blobs / "cells.csv").write_text("\n".join(["target (uS),time (s),conductance (uS)", *rows]))
    keys = 'chips = 2\n[hardware.mine]\nkind = "analog"\nsweep.adc.bits = [4, 8]\n'
    results = run(keys + 'cell = { model = "measured", file = "cells.csv" }\n')
    (drawing,) = report.sections.devices(results).plots
    assert "cells.csv" in drawing.caption
    assert "Conductance" in drawing.figure().axes[0].get_ylabel()


# Machado, Oliveira and Fernandes, IEEE TVCG 15, 2009: full protanopia, deuteranopia and tritanopia.
@pytest.mark.parametrize(
    "eye",
    [
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ],
)
def test_colour_blind_readers_can_tell_the_series_apart(eye):
    def closest(colours):
        light = (np.array([list(bytes.fromhex(colour[1:])) for colour in colours]) / 255) ** 2.2
        seen = (light @ np.transpose(eye)).clip(0, 1)
        to_xyz = [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]
        x, y, z = np.cbrt(seen @ np.transpose(to_xyz)).T
        return pdist(np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])).min()

    assert closest(plots.COLOURS) > 10  # in CIELAB, where 2.3 is just noticeable
    assert len(set(plots.MARKERS)) == len(plots.COLOURS)


def test_runs_are_set_side_by_side_with_what_changed(run, tmp_path):
    keys = 'chips = 5\n[hardware.NA]\nkind = "analog"\noutput_noise = {}\n'
    runs = [run(keys.format(noise)) for noise in (0.1, 2)]
    found = compare([one.folder for one in runs], tmp_path / "both")
    assert found.summary["mean"].tolist() == pytest.approx([one.summary["mean"][0] for one in runs])
    ((design, _, quiet, loud),) = found.side_by_side["accuracy"].rows
    assert design == "NA"
    assert float(quiet.split()[0]) > float(loud.split()[0])
    assert "output_noise (0.1 to 2.0)" in found.notes[0]
    assert (tmp_path / "both/plots/accuracy.pdf").exists()
    with pytest.raises(hwsim.InputError, match="not a new or empty folder"):
        compare([one.folder for one in runs], runs[0].folder)


def test_a_browser_shows_the_page_wide_narrow_and_in_print_with_no_network(results):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    address, trouble, requests = (results.folder / "report.html").as_uri(), [], []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        tab = browser.new_context(offline=True).new_page()
        for event in ("console", "pageerror", "dialog", "requestfailed"):
            tab.on(event, lambda what: trouble.append(what))
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(address)
        assert tab.inner_text("h1") == TITLE
        tab.eval_on_selector_all("details", "all => all.forEach(one => one.open = true)")
        for width, media in [(1280, "screen"), (360, "screen"), (700, "print")]:
            tab.set_viewport_size({"width": width, "height": 800})
            tab.emulate_media(media=media)
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            scales = tab.eval_on_selector_all(
                "img", "all => all.map(i => i.width / i.naturalWidth)"
            )
            assert len(scales) == 11
            assert 0.7 < min(scales) <= max(scales) < 1.3
        browser.close()
    assert trouble == []
    assert [url for url in requests if not url.startswith("data:")] == [address]
