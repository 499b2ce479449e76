from hwsim.cli import common


def command(
    study: common.StudyFile,
    out: common.Out = None,
    engine: common.Engine = "auto",
    device: common.Device = None,
    workers: common.Workers = 1,
    scheduler: common.Scheduler = None,
) -> None:
    """Run a study, and write its tables, plots and report.

    If it is interrupted, the same command continues it.
    """
    from hwsim.study import run

    common.use_device(device, engine, scheduler)
    with common.stopping_cleanly():
        results = run(study, out, engine, workers, scheduler)
    common.conclude(results)
