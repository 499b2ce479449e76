"""Run jobs here, in spawned processes or on a Dask cluster, all through one interface."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from hwsim.errors import InputError
from hwsim.study.folder import RunError
from hwsim.substrate import checks

MOST_WORKERS = 256


@dataclass(frozen=True, eq=False)
class Job:
    work: Callable[[], Any]
    """Runs on a worker, so it must pickle."""
    done: Callable[[Any], Iterable[Job] | None]
    """Takes the result, in this process. It may return further jobs, which go first."""
    failed: Callable[[BaseException], None]
    wanted: Callable[[], bool] = lambda: True
    """Asked just before the job starts."""


class Workers:
    """This process alone."""

    def width(self) -> int:
        """How many jobs to have under way."""
        return 1

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)
        return future

    def close(self) -> None:
        pass

    def complete(self, jobs: Iterable[Job]) -> None:
        """Run the jobs, and those that they lead to."""
        sources = [iter(jobs)]
        running: dict[Future[Any], Job] = {}
        # A process that dies takes the jobs of all with it. Those are run again, one at a time.
        suspects: deque[Job] = deque()
        alone = None
        while running or sources or suspects:
            if suspects and not running:
                alone = suspects.popleft()
                running[self.submit(alone.work)] = alone
            while sources and not (alone or suspects) and len(running) < self.width():
                if (job := next(sources[-1], None)) is None:
                    sources.pop()
                elif job.wanted():
                    running[self.submit(job.work)] = job
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, error = running.pop(future), future.exception()
                if error is None:
                    sources.append(iter(job.done(future.result()) or ()))
                elif not isinstance(error, BrokenExecutor):
                    job.failed(error)
                elif job is alone:
                    job.failed(RuntimeError("its worker died, perhaps for lack of memory"))
                elif job.wanted():
                    suspects.append(job)
            alone = None


class _Processes(Workers):
    """loky spawns its processes, as OpenCL needs, and asks for no `__main__` guard in scripts."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._start()

    def width(self) -> int:
        return 2 * self._count

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        try:
            future: Future[Any] = self._pool.submit(work)
        except BrokenExecutor:
            self._start()
            future = self._pool.submit(work)
        return future

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)

    def _start(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        self._pool = ProcessPoolExecutor(self._count, initializer=_follow, initargs=(os.getpid(),))


def _follow(parent: int) -> None:
    """End this worker when its parent is gone, which after SIGKILL nothing else would."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _Cluster(Workers):
    """Dask gives the jobs of a worker that is lost to another."""

    def __init__(self, address: str) -> None:
        try:
            connect = import_module("distributed").Client
        except ImportError:
            raise InputError('a scheduler needs Dask: pip install "hwsim[cluster]"') from None
        try:
            self._client = connect(address, set_as_default=False, timeout=10)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the Dask scheduler {address!r}: {error}") from None
        # Dask's own executor can leave a job waiting for ever when the scheduler is lost.
        self._waiters = ThreadPoolExecutor(2 * MOST_WORKERS)

    def width(self) -> int:
        with self._connected():
            return 2 * max(1, min(MOST_WORKERS, sum(self._client.nthreads().values())))

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        def remotely() -> Any:
            with self._connected():
                return self._client.submit(work, pure=False).result()

        return self._waiters.submit(remotely)

    def close(self) -> None:
        self._client.close()
        self._waiters.shutdown(wait=False)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """The loss of the cluster is no design's fault."""
        try:
            yield
        except Exception as error:
            if isinstance(error, CancelledError) or self._client.status != "running":
                raise RunError("the cluster is gone. The same command continues the run.") from None
            raise


@contextmanager
def start(count: int = 1, scheduler: str | None = None) -> Iterator[Workers]:
    if checks.whole(count, "workers", 1) > MOST_WORKERS:
        raise InputError(f"workers: {count} is more than the limit of {MOST_WORKERS}")
    if scheduler is not None and count > 1:
        raise InputError("give either workers or a scheduler, which has workers of its own")
    workers = _Cluster(scheduler) if scheduler else _Processes(count) if count > 1 else Workers()
    try:
        yield workers
    finally:
        workers.close()
