from hwsim.cli import common


def command(
    study: common.StudyFile,
    out: common.Out = None,
    engine: common.Engine = "auto",
    device: common.Device = None,
    workers: common.Workers = 1,
    scheduler: common.Scheduler = None,
) -> None:
    """Find the cheapest of a study's designs that meets its target, and confirm it.

    It writes results/STUDY-search. If it is interrupted, the same command continues it.
    """
    from hwsim.study import search

    common.use_device(device, engine, scheduler)
    with common.stopping_cleanly():
        results = search.run(study, out, engine, workers, scheduler)
    common.conclude(results)
