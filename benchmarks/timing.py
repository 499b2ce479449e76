"""What the benchmarks share: the clock, the line that they print, and their command line.

Each script takes the names of its jobs, and by default runs all. On a busy machine, pin the run to
one core and add `--cpu-time`.
"""

import os
import subprocess
import sys
import time
import warnings
from typing import NamedTuple

from hwsim.bench import REST_S

CLOCK = time.process_time if "--cpu-time" in sys.argv else time.perf_counter
RUN_S = 0.02


def best(*calls, seconds=0.06, turns=5):
    """The least seconds of each call, once warm. They take turns, so a busy spell slows all.

    Short calls are averaged over a run, since some pay now and then for those that follow.
    """
    for call in calls:
        call()
    least = [float("inf")] * len(calls)
    for _ in range(turns):
        for index, call in enumerate(calls):
            time.sleep(REST_S)
            end = CLOCK() + seconds
            while (begin := CLOCK()) < end:
                count = 0
                while not count or (taken := CLOCK() - begin) < RUN_S:
                    call()
                    count += 1
                least[index] = min(least[index], taken / count)
    return least


def show(job, ours, theirs, peer, note=""):
    """Print both times, and how many times as fast as the peer hwsim is."""
    times = f"{1e3 * ours:10.3f} ms {1e3 * theirs:10.3f} ms {theirs / ours:7.2f} x"
    print(f"{job:58} {times}  {peer}{note and f' ({note})'}", flush=True)


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of resident memory."""

    def __str__(self):
        return f"{self.seconds:7.2f} s {self.megabytes:6.0f} MB"


def process(*arguments, **options):
    """Run Python with these arguments, from its start to its end."""
    begin = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - begin
    if status:
        sys.exit(f"python {' '.join(arguments)} failed")
    if CLOCK is time.process_time:
        seconds = usage.ru_utime + usage.ru_stime
    return Usage(seconds, usage.ru_maxrss * 1024 / 1e6)


def main(jobs):
    """Run the jobs that the command line names. `jobs` gives each function its cases."""
    warnings.simplefilter("ignore")
    named = {function.__name__: function for function in jobs}
    wanted = [word for word in sys.argv[1:] if word != "--cpu-time"]
    if not set(wanted) <= set(named):
        sys.exit(f"The jobs are: {', '.join(named)}.")
    for name in wanted or named:
        for case in jobs[named[name]]:
            named[name](*case)
