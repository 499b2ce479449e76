"""The atlas: every paradigm on every preset, as one heat map.

Each paradigm learns its standard task in float, and is deployed on chips of each preset. A cell is
(score - trivial) / (float score - trivial): 1 keeps all of the skill, and 0 none of it.

    python examples/atlas.py --out atlas
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import typer
from joblib import Parallel, delayed
from scipy import stats

from hwsim import plugins
from hwsim.substrate import presets

KINDS = ("digital", "fixed", "analog")
NEED_A_FILE = ("fir-filter", "imported")


def row_of(name, chips, age):
    """One paradigm on every preset."""
    paradigm = plugins.registered("hwsim.paradigms")[name].load()
    task = paradigm.task()
    metric, trivial = task.metrics[0], task.trivial(task.metrics[0].name)
    task.fit(network := task.model({}))

    def scores(model):
        means = task.measure(model, [metric.name])[metric.name].mean(axis=1)
        return np.where(np.isnan(means), metric.failed, (metric.finish or np.asarray)(means))

    in_float = scores(network)[0]
    for preset, file in presets().items():
        deployed = network.deploy(preset, chips, calibration=task.calibration()).advance(age)
        kept = (scores(deployed) - trivial) / (in_float - trivial)
        counts = deployed.events().values()
        yield {
            "paradigm": name,
            "family": f"{paradigm.FACTS.learning}, {paradigm.FACTS.recall}",
            "preset": preset,
            "kind": file["keys"]["kind"],
            "metric": metric.name,
            "trivial": trivial,
            "float": in_float,
            "kept": kept.mean(),
            "interval": stats.t.ppf(0.975, chips - 1) * kept.std(ddof=1) / np.sqrt(chips),
            "extrapolated": any(np.any(layer.get("extrapolated_reads", 0)) for layer in counts),
        }


def rows_of(*arguments):
    return list(row_of(*arguments))


def draw(table, title):
    technology = table["kind"].map(lambda kind: (*KINDS, kind).index(kind))
    columns = table.assign(technology=technology).sort_values(["technology", "preset"])["preset"]
    rows = table.sort_values(["family", "paradigm"], ascending=[False, True])
    grid = {"index": rows["paradigm"].unique(), "columns": columns.unique()}
    kept, beyond = (
        table.pivot(index="paradigm", columns="preset", values=values).reindex(**grid)
        for values in ("kept", "extrapolated")
    )
    figure, axes = plt.subplots(figsize=(11, 11), layout="constrained")
    image = axes.imshow(kept.clip(0, 1), cmap="cividis", vmin=0, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(kept.to_numpy()):
        text = ("<0" if value < 0 else f"{value:.2f}") + "*" * int(beyond.iat[row, column])
        colour = "black" if value > 0.55 else "white"
        axes.text(column, row, text, ha="center", va="center", size=7.5, color=colour)
    axes.set_xticks(range(kept.shape[1]), kept.columns, rotation=40, ha="left")
    axes.set_yticks(range(len(kept)), kept.index)
    axes.xaxis.tick_top()
    axes.set_title(title, pad=12)
    if beyond.any(axis=None):
        axes.set_xlabel("* beyond the ages or conductances at which the cell was measured")
    figure.colorbar(image, shrink=0.4, label="(score − trivial) / (float score − trivial)")
    return figure


def main(out: Path = Path("atlas"), chips: int = 8, age: str = "1 day", workers: int = -1):
    if chips < 2:
        raise typer.BadParameter("an interval needs at least 2 chips")
    names = [name for name in plugins.registered("hwsim.paradigms") if name not in NEED_A_FILE]
    found = Parallel(workers)(delayed(rows_of)(name, chips, age) for name in names)
    table = pd.DataFrame([row for rows in found for row in rows])
    out.mkdir(parents=True, exist_ok=True)
    table.to_csv(out / "atlas.csv", index=False)
    title = f"Share of its skill that each paradigm keeps: mean of {chips} chips after {age}"
    draw(table, title).savefig(out / "atlas.png", dpi=90)
    print(f"Wrote atlas.png and atlas.csv, with 95% intervals, in {out}")


if __name__ == "__main__":
    typer.run(main)
