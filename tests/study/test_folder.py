"""Nothing is lost: runs are really killed, and disks really fill."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import hwsim
from hwsim.study import evaluation, load
from hwsim.study.comparing import compare
from hwsim.study.scores import Scores

SAMPLES = Path(__file__).parent / "samples"
TOP = 'chips = 150\nages = [60, "1 day"]\ntarget = { max_loss = 0.05, yield = 0.9 }\n'
NOISY = '[hardware.noisy]\npreset = "pcm"\noutput_noise = 0.5\n'
TABLES = ("results.csv", "summary.csv", "comparisons.csv", "events.csv")
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def tables(folder):
    return {name: (folder / name).read_bytes() for name in TABLES}


def command(study, out, *options):
    run = [sys.executable, "-m", "hwsim", "run", study, "--out", out, "--engine", "numpy"]
    return [*map(str, run), *options]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def alive(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] != "Z"


@pytest.fixture
def gated(blobs):
    """A study whose second design waits at chip 50 while the file `gate` exists."""
    moody = '[hardware.moody]\nkind = "moody:Moody"\noutput_noise = 0.5\nmood = "waits"\n'
    return f"{TOP}{NOISY}{moody}gate = '{blobs / 'gate'}'\n"


@pytest.fixture
def evaluated(monkeypatch):
    """The blocks that this process evaluates, as (design, first chip)."""
    calls, evaluate = [], evaluation.evaluate

    def counted(study, design, chips, *rest):
        if len(chips) > 2:
            calls.append((design.name, chips[0]))
        return evaluate(study, design, chips, *rest)

    monkeypatch.setattr(evaluation, "evaluate", counted)
    return calls


@posix
@pytest.mark.parametrize(
    ("workers", "stop"),
    [
        (1, "SIGKILL"),
        pytest.param(2, "SIGKILL", marks=pytest.mark.long),
        pytest.param(1, "SIGINT", marks=pytest.mark.long),
        pytest.param(2, "SIGINT", marks=pytest.mark.long),
    ],
)
def test_a_killed_run_continues_to_the_same_bytes(
    run, study_file, blobs, gated, evaluated, workers, stop
):
    out = blobs / "killed"
    (blobs / "gate").touch()
    with subprocess.Popen(
        command(study_file(gated), out, f"--workers={workers}"),
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            until(lambda: any(blobs.glob("gate.*")) and len(list(out.glob("blocks/design*"))) == 4)
            with pytest.raises(hwsim.InputError, match="another run is using this folder"):
                run(gated, out)
        finally:
            process.send_signal(getattr(signal, stop))
        said = process.communicate(timeout=60)[1].decode()
    if stop == "SIGINT":
        assert (process.returncode, "Traceback" in said) == (130, False)
    until(lambda: not any(alive(file.suffix[1:]) for file in blobs.glob("gate.*")), 10)
    (blobs / "gate").unlink()
    assert not (out / "results.csv").exists()
    run(gated, out)
    assert evaluated == [("moody", 50), ("moody", 100)]
    assert tables(out) == tables(run(gated).folder)


@posix
@pytest.mark.long
def test_kills_at_random_moments_with_any_number_of_workers_change_no_byte(study_file, blobs):
    study = study_file(
        TOP.replace("150", "1500\nrepeats = 2") + NOISY + "sweep.adc.bits = [3, 6]\n"
    )
    subprocess.run(command(study, blobs / "whole"), check=True, capture_output=True)
    out, dice = blobs / "broken", random.Random(0)
    for workers in (1, 3, 2, 1, 1):
        before = len(list(out.rglob("*")))
        with subprocess.Popen(command(study, out, f"--workers={workers}")) as process:
            goal = before + dice.randint(1, 25)
            until(lambda goal=goal: len(list(out.rglob("*"))) >= goal or process.poll() is not None)
            process.kill()
    with subprocess.Popen(command(study, out)) as process:  # and once while it writes its report
        until((out / "results.csv").exists)
        process.kill()
    subprocess.run(command(study, out), check=True, capture_output=True)
    assert tables(out) == tables(blobs / "whole")
    assert (out / "report.html").read_bytes() == (blobs / "whole/report.html").read_bytes()
    assert not list(out.rglob("*.partial"))


@posix
def test_a_file_that_cannot_be_written_whole_is_not_written_at_all(run, blobs, evaluated):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, limits[1]))
    try:
        with pytest.raises(hwsim.study.RunError, match=r"cannot write .*results\.csv"):
            run(TOP + NOISY, blobs / "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {file.name for file in (blobs / "out").iterdir()} <= {".lock", "blocks", "run.json"}
    evaluated.clear()
    continued = run(TOP + NOISY, blobs / "out")
    assert evaluated == []
    assert tables(continued.folder) == tables(run(TOP + NOISY).folder)


@pytest.mark.long
def test_a_run_that_fills_its_disk_continues_once_there_is_room(run, study_file, blobs):
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = 'mount -t tmpfs -o size=120k tmpfs "$0"'
    (disk := blobs / "disk").mkdir()
    if not shutil.which("unshare") or subprocess.run([*private, mount, disk]).returncode:
        pytest.skip("needs a small file system of its own")
    text = TOP.replace("150", "1500") + NOISY
    script = f'{mount} && "$@"; status=$?; cp -r "$0/out" "$0-copy"; exit $status'
    arguments = [*private, script, disk, *command(study_file(text), disk / "out")]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "No space left on device" in done.stderr
    assert 0 < len(list(blobs.glob("disk-copy/blocks/design*"))) < 30
    assert tables(run(text, blobs / "disk-copy").folder) == tables(run(text).folder)


def test_a_damaged_block_is_done_again(run, evaluated):
    first = run(TOP + NOISY)
    whole, block = tables(first.folder), first.folder / "blocks/design0-repeat0-50-99.npz"
    block.write_bytes(block.read_bytes()[:500])
    evaluated.clear()
    assert tables(run(TOP + NOISY, first.folder).folder) == whole
    assert evaluated == [("noisy", 50)]


def test_a_folder_refuses_a_changed_study_and_keeps_its_results(run, blobs):
    out = run(TOP + NOISY).folder
    before = tables(out)
    with pytest.raises(hwsim.InputError, match=r"noisy\.hardware\.output_noise \(0\.5 to 0\.4\)"):
        run(TOP + NOISY.replace("0.5", "0.4"), out)
    with pytest.raises(hwsim.InputError, match=r"the engine \(numpy to auto\)"):
        run(TOP + NOISY, out, engine="auto")
    run("# A comment changes nothing.\n" + TOP + NOISY, out)
    with (blobs / "blobs.csv").open("a") as data:
        data.write("1,2,3,x\n")
    with pytest.raises(hwsim.InputError, match=r"changes data\.file"):
        run(TOP + NOISY, out)
    assert tables(out) == before


@pytest.mark.parametrize("name", ["results.csv", "notes.txt", "run.json"])
def test_a_folder_with_other_content_is_left_alone(run, blobs, name):
    (out := blobs / "mine").mkdir()
    (out / name).write_text('{"mine": 1}')
    with pytest.raises(hwsim.InputError, match=name):
        run(TOP + NOISY, out)
    assert [(file.name, file.read_text()) for file in out.iterdir()] == [(name, '{"mine": 1}')]


def test_the_files_of_format_1_can_still_be_read(tmp_path):
    study = load(SAMPLES / "format-1/study.toml")
    record = json.loads((SAMPLES / "format-1/run/run.json").read_text(encoding="utf-8"))
    assert [design.name for design in study.designs] == list(record["study"]["designs"])
    rows = pd.read_csv(SAMPLES / "format-1/run/results.csv")
    block = Scores.load(SAMPLES / "format-1/run/blocks/design1-repeat0-0-2.npz")
    assert block.values.ravel() == pytest.approx(rows["value"][6:12].tolist())
    copy = shutil.copytree(SAMPLES / "format-1/run", tmp_path / "copy")
    assert len(compare([SAMPLES / "format-1/run", copy]).summary) == 2 * 3 * 2


def test_the_results_of_a_newer_format_are_refused(run):
    out = run(TOP + NOISY).folder
    (out / "run.json").write_text('{"format_version": 2}')
    with pytest.raises(hwsim.InputError, match=r"run\.json: format_version is 2.*Upgrade"):
        run(TOP + NOISY, out)
