"""Write test vectors for RTL from the fixed-point designs of a study."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from hwsim.errors import InputError, at, unknown
from hwsim.fixed import Fixed
from hwsim.fixed.vectors import check_folder, fixed_layers, folder_name, record
from hwsim.study.evaluation import Trained, place, train
from hwsim.study.loading import Source, load
from hwsim.study.study import Design, Study
from hwsim.study.threads import one_thread
from hwsim.substrate import checks


def export(
    study: Source,
    out: str | PathLike[str] | None = None,
    design: str | None = None,
    chip: int = 0,
    vectors: int = 1000,
    engine: str = "auto",
) -> dict[Path, dict[str, Any]]:
    """Train a study's network, and write each fixed-point layer's codes as it reads the test cases.

    Parameters
    ----------
    study
        The path of a study file, or a table of the same keys.
    out
        Gets a folder for each design. By default, `vectors/` and the name of the study's file.
    design
        One design, or the name of one `[hardware.NAME]` table. By default, all in fixed point.
    chip
        Which chip of the study. Chips differ only by their faults and their stochastic rounding.
    vectors
        The most input vectors to write for each layer.

    Returns each design's manifest, by its folder.
    """
    loaded, number = load(study), checks.whole(chip, "chip")
    checks.whole(vectors, "vectors", 1)
    root = Path("vectors", Path(loaded.source).stem) if out is None else Path(out)
    folders = {root / folder_name(i, one.name): one for i, one in _chosen(loaded, design)}
    for folder in folders:
        check_folder(folder)
    manifests = {}
    trained: dict[Any, Trained] = {}
    for folder, one in folders.items():
        with at(f"{loaded.source}: design {one.name}"):
            network = _network(loaded, one, range(number, number + 1), engine, trained)
            metrics = [metric.name for metric in loaded.metrics]
            about = {"study": loaded.title, "design": one.name, "chip": number}
            run, names = partial(one.recipe.task.measure, network, metrics), fixed_layers(network)
            with one_thread():
                manifests[folder] = record(network.cores_, run, folder, vectors, names, **about)
    return manifests


def _chosen(study: Study, name: str | None) -> list[tuple[int, Design]]:
    named = [(i, d) for i, d in enumerate(study.designs) if name in (None, d.name, d.family)]
    if not named:
        raise unknown("design", name, {n for d in study.designs for n in (d.name, d.family)})
    chosen = [(index, design) for index, design in named if _has_fixed_point(design)]
    if not chosen:
        which = "no design is" if name is None else f"the design {name!r} is not"
        raise InputError(f"{study.source}: {which} on fixed-point hardware, so it has no codes")
    return chosen


def _has_fixed_point(design: Design) -> bool:
    hardware = design.hardware
    return any(isinstance(hardware.for_layer(name), Fixed) for name in ["", *hardware.layers])


def _network(
    study: Study, design: Design, chips: range, engine: str, trained: dict[Any, Trained]
) -> Any:
    """The network that the study scores on these chips. Designs share `trained` where they can."""
    if design.training == "on-chip":
        return place(study, design, chips, None, engine=engine)
    key = design.recipe if design.training == "offline" else design
    if key not in trained:
        trained[key] = train(study, design, 0, engine)
    if trained[key].diverged:
        raise InputError("training diverged, so there are no weights to export")
    return place(study, design, chips, trained[key], engine=engine)
