"""Run a study from its file to its report."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hwsim.errors import InputError
from hwsim.study import workers as pools
from hwsim.study.blocks import Campaign, Failure, causes, setting
from hwsim.study.folder import Folder, RunError
from hwsim.study.loading import Source, load
from hwsim.study.study import Study

if TYPE_CHECKING:
    from hwsim.study.results import Results

_LOG = logging.getLogger("hwsim")


def run(
    study: Source,
    out: str | PathLike[str] | None = None,
    engine: str = "auto",
    workers: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
) -> Results:
    """Run a study, write its tables, plots and report, and return the tables.

    A run that was interrupted continues from its finished blocks. A design that fails is logged
    and listed in the result's `failures`, and the others finish.

    Parameters
    ----------
    study
        The path of a study file, or a table of the same keys.
    out
        A new or empty folder, or one that holds this study. By default, `results/` and the name
        of the study's file.
    engine
        `"numpy"`, `"opencl"`, or `"auto"` to choose call by call. It runs the chips; offline
        training is on NumPy, so that every engine gets the same network.
    workers
        How many processes share the blocks. No result depends on it.
    scheduler
        The address of a Dask scheduler, whose workers then run the blocks.
    progress
        Whether to show a bar, in a terminal or a notebook.
    """
    study = load(study)
    with claimed(study, out, engine, workers, scheduler) as (folder, pool, shared):
        chips = len(study.designs) * study.keys.repeats * study.keys.chips
        with bar("Chips", chips, progress) as advance:
            campaign = Campaign(study, folder, shared, advance)
            campaign.complete(pool)
        return _finish(study, campaign, folder, shared)


@contextmanager
def claimed(
    study: Study,
    out: str | PathLike[str] | None,
    engine: str,
    workers: int,
    scheduler: str | None,
    **command: Any,
) -> Iterator[tuple[Folder, pools.Workers, dict[str, Any]]]:
    """A locked folder, the workers, and the setting that they share.

    Any command but `run` gives its name and its own keys, which the folder then belongs to.
    """
    usual = "-".join([Path(study.source).stem, *command])
    path = Path("results", usual) if out is None else Path(out)
    identity = {**study.resolved, **command}
    with pools.start(workers, scheduler) as pool:
        shared = pool.submit(partial(setting, engine)).result()
        folder = Folder(path, {"title": study.title, **shared, "study": identity})
        with folder.claimed():
            yield folder, pool, shared


def give_up(folder: Folder, study: Study, failures: Mapping[str, Failure]) -> Exception:
    """What to raise when no design could be scored."""
    folder.record("failed", failures=causes(failures))
    name, first = next(iter(failures.items()))
    others = " (No other design finished either.)" if len(failures) > 1 else ""
    kind = InputError if first.bad_input else RunError
    return kind(f"{study.source}: the design {name!r} failed: {first.cause}{others}")


def _finish(study: Study, campaign: Campaign, folder: Folder, shared: dict[str, str]) -> Results:
    from hwsim.study import report, tables
    from hwsim.study.results import Results

    failures = {
        d.name: campaign.failures[d.name] for d in study.designs if d.name in campaign.failures
    }
    if len(failures) == len(study.designs):
        raise give_up(folder, study, failures)
    results = Results(
        study, campaign.scores(), campaign.references(), failures, shared, folder.path
    )
    tables.write(results)
    report.write(results)
    folder.record("finished", failures=causes(failures))
    for name, failure in failures.items():
        _LOG.error("%s: the design %r failed: %s", study.source, name, failure.cause)
    return results


@contextmanager
def bar(label: str, total: int | None, wanted: bool) -> Iterator[Callable[[int], None]]:
    """A progress bar, as the function that moves it on."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    shown = wanted and (console.is_terminal or console.is_jupyter)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not shown) as progress:
        yield partial(progress.advance, progress.add_task(label, total=total))
