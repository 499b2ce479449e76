"""What holds for the folder and the results of every command."""

import json
import shutil

import pytest

import hwsim
from hwsim.study import budget, faults, search
from hwsim.study.comparing import compare
from hwsim.study.export import export
from hwsim.study.report import page

NAME = r"=<i>$\oops$</i>"
STUDY = {
    "title": NAME,
    "chips": 2,
    "ages": [0, 1],
    "target": {"max_loss": 0.2},
    "model": {"paradigm": "perceptron", "epochs": 1},
    "hardware": {NAME: {"preset": "int8"}},
    "faults": {"sweep": "flipped", "rates": [0.001]},
    "search": {"budget_chips": 0},
}
COMMANDS = {"run": hwsim.run, "faults": faults.run, "search": search.run, "budget": budget.run}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    def only_drawn(plot):
        return render(plot) if "budget" in plot.name or "rate" in plot.name else (b"", b"")

    render = page.render
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(page, "render", only_drawn)
        return {n: run(STUDY, tmp_path_factory.mktemp(n), "numpy") for n, run in COMMANDS.items()}


@pytest.mark.parametrize("command", COMMANDS)
def test_names_stay_text_in_the_report_the_tables_and_a_notebook(done, command):
    results = done[command]
    for html in (results._repr_html_(), (results.folder / "report.html").read_text("utf-8")):
        assert "&lt;i&gt;" in html
        assert "<i>" not in html
    for table in results.folder.rglob("*.csv"):
        text = table.read_text("utf-8")
        assert text.count(NAME) == text.count(f"'{NAME}")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_folder_of_a_newer_format_is_refused(done, command, tmp_path):
    record = json.loads((done[command].folder / "run.json").read_bytes())
    (tmp_path / "run.json").write_text(json.dumps(record | {"format_version": 2}))
    with pytest.raises(hwsim.InputError, match=r"run\.json: format_version is 2.*Upgrade"):
        COMMANDS[command](STUDY, tmp_path, "numpy")


def test_test_vectors_of_a_newer_format_are_not_overwritten(tmp_path):
    (folder,) = export(STUDY, tmp_path, vectors=1, engine="numpy")
    assert export(STUDY, tmp_path, vectors=1, engine="numpy")[folder]["design"] == NAME
    (folder / "manifest.json").write_text('{"hwsim_export": 2}')
    with pytest.raises(hwsim.InputError, match=r"hwsim_export is 2.*Upgrade"):
        export(STUDY, tmp_path, vectors=1, engine="numpy")


@pytest.mark.parametrize("command", ["faults", "search", "budget"])
def test_only_runs_are_compared(done, command):
    with pytest.raises(hwsim.InputError, match=f"`hwsim {command}` wrote this"):
        compare([done["run"].folder, done[command].folder])


def test_a_comparison_keeps_names_and_refuses_a_summary_that_is_cut_short(done, tmp_path):
    folders = [done["run"].folder, shutil.copytree(done["run"].folder, tmp_path / "copy")]
    assert set(compare(folders).summary["design"]) == {NAME}
    whole = (tmp_path / "copy/summary.csv").read_bytes()
    for cut in (whole[:-3], b"".join(whole.splitlines(keepends=True)[:-1])):
        (tmp_path / "copy/summary.csv").write_bytes(cut)
        with pytest.raises(hwsim.InputError, match=r"summary\.csv: .*cut short"):
            compare(folders)
