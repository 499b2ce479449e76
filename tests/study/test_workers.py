import os
import signal
import threading
import time

import pytest

import hwsim

TOP = 'chips = 150\nages = [60, "1 day"]\n[hardware.noisy]\npreset = "pcm"\noutput_noise = 0.5\n'
MOODY = '[hardware.moody]\nkind = "moody:Moody"\noutput_noise = 0.5\nmood = "{}"\n'
CLUSTER = {"host": "127.0.0.1", "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}


def waiting_worker(folder):
    """The process that is the first to reach the gate."""
    deadline = time.monotonic() + 120
    while not (waiting := list(folder.glob("gate.*"))) and time.monotonic() < deadline:
        time.sleep(0.02)
    return int(waiting[0].suffix[1:])


def rows(results):
    return (results.folder / "results.csv").read_bytes()


def test_the_number_of_workers_changes_no_byte(run):
    text = TOP + 'sweep = { "model.training" = ["offline", "hardware-aware"] }\n'
    assert rows(run(text, workers=2)) == rows(run(text))


@pytest.mark.long
def test_workers_on_opencl_change_no_byte(run, opencl):
    assert rows(run(TOP, engine=opencl, workers=2)) == rows(run(TOP, engine=opencl))


@pytest.mark.long
def test_a_design_that_kills_its_worker_takes_no_other_with_it(run):
    results = run(TOP.replace("[hardware", MOODY.format("dies") + "[hardware"), workers=2)
    assert list(results.failures) == ["moody"]
    assert "worker died" in results.failures["moody"].cause
    assert rows(results) == rows(run(TOP))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"workers": 0}, "at least 1"), ({"workers": 2, "scheduler": "unused"}, "either workers or")],
)
def test_impossible_workers_are_refused(run, options, message):
    with pytest.raises(hwsim.InputError, match=message):
        run(TOP, **options)


@pytest.mark.long
def test_a_run_that_loses_its_cluster_stops_and_can_be_continued(run, blobs, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.syspath_prepend(blobs)
    (gate := blobs / "gate").touch()
    text = TOP + MOODY.format("waits") + f"gate = '{gate}'\n"

    def close_midway():
        waiting_worker(blobs)
        cluster.sync(cluster.scheduler.close)
        gate.unlink()

    with distributed.LocalCluster(n_workers=1, **CLUSTER) as cluster:
        threading.Thread(target=close_midway, daemon=True).start()
        with pytest.raises(hwsim.study.RunError, match="the cluster is gone"):
            run(text, blobs / "out", scheduler=cluster.scheduler_address)
    assert rows(run(text, blobs / "out")) == rows(run(text))


@pytest.mark.long
def test_a_cluster_that_loses_a_worker_midway_gives_the_same_bytes(run, blobs, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.syspath_prepend(blobs)
    gate, killed = blobs / "gate", []
    text = TOP + MOODY.format("waits") + f"gate = '{gate}'\n"

    def kill_a_busy_worker():
        killed.append(waiting_worker(blobs))
        os.kill(killed[0], signal.SIGKILL)
        gate.unlink()

    gate.touch()
    with distributed.LocalCluster(n_workers=2, **CLUSTER) as cluster:
        workers = {nanny.pid for nanny in cluster.workers.values()}
        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        results = run(text, scheduler=cluster.scheduler_address)
    assert killed[0] in workers
    assert not results.failures
    assert rows(results) == rows(run(text))
