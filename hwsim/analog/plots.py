"""A measured cell's model, drawn over its data."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from hwsim.analog.cells.measured import Measured
from hwsim.analog.design import Analog
from hwsim.arrays import Floats

_BAND = (5, 50, 95)
_LEVELS = 5
_MOST_TRACES = 25
_MOST_POINTS = 1500
_MICRO = 1e6


def model_over_data(cell: Measured) -> Figure:
    """Conductance against time for a few targets, and the error against the target."""
    data = cell.data
    figure = Figure(figsize=(10, 4), layout="constrained")
    by_time, by_target = figure.subplots(1, 2)
    measured = np.unique(data.pool_targets)
    shown = np.unique(measured[np.linspace(0, len(measured) - 1, _LEVELS).round().astype(int)])
    sweep = np.linspace(data.targets.min(), data.targets.max(), 25)
    # One decade past the data shows what the model does there.
    beyond = data.ages_s[-1:] * 10 if data.ages_s[-1] > 0 else np.ones(1)
    ages_s = np.concatenate([data.ages_s, beyond])
    bands = _simulate(cell, np.concatenate([shown, sweep]), ages_s) * _MICRO

    pools = np.repeat(data.pool_targets, np.diff(data.starts))
    colours = colormaps["viridis"](np.linspace(0, 0.85, len(shown)))
    for index, (target, colour) in enumerate(zip(shown, colours, strict=True)):
        traces = _some(np.flatnonzero(pools == target), _MOST_TRACES)
        values = (data.errors[traces] + data.targets[traces, None]).T * _MICRO
        by_time.plot(data.ages_s, values, ".-", color="0.45", lw=0.4, ms=2, alpha=0.6)
        low, median, high = bands[:, :, index].T
        by_time.fill_between(ages_s, low, high, color=colour, alpha=0.3, lw=0)
        by_time.plot(ages_s, median, color=colour, label=f"{target * _MICRO:.3g} µS")
    by_time.axvspan(data.oldest_s, ages_s[-1], color="0.9", zorder=0, label="extrapolated")
    by_time.set_xscale("symlog", linthresh=ages_s[ages_s > 0].min())
    by_time.set(xlabel="Time since the write (s)", ylabel="Conductance (µS)")
    by_time.set_xlim(ages_s[0], ages_s[-1])
    by_time.legend(title="Target", fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))

    points = _some(np.arange(len(data.targets)), _MOST_POINTS)
    last = int(np.searchsorted(data.ages_s, data.oldest_s, "right")) - 1
    for age, colour in {last: "C1", 0: "C0"}.items():
        errors = data.errors[points, age] * _MICRO
        by_target.plot(data.targets[points] * _MICRO, errors, ".", color=colour, ms=2, alpha=0.5)
        low, median, high = bands[age, :, len(shown) :] - sweep * _MICRO
        by_target.fill_between(sweep * _MICRO, low, high, color=colour, alpha=0.25, lw=0)
        by_target.plot(sweep * _MICRO, median, color=colour, label=f"{ages_s[age]:.3g} s")
    by_target.set(xlabel="Target (µS)", ylabel="Conductance less target (µS)")
    by_target.legend(title="Age", fontsize="small")
    figure.suptitle("Measurements (dots), and the model's median and 5% to 95% band")
    return figure


def _some(indices: Floats, most: int) -> Floats:
    return indices[:: -(-len(indices) // most)]


def _simulate(cell: Measured, targets: Floats, ages_s: Floats) -> Floats:
    """Percentiles of real simulated cells, (ages, band, targets)."""
    window = Measured(file=cell.file, g_min=0.0, g_max=float(targets.max()))
    chips = Analog(cell=window, mapping="unsigned").build(200, engine="numpy")
    array = chips.array(np.tile(targets, (5, 1)))
    bands = []
    for age_s in ages_s:
        chips.advance(max(age_s - chips.age_s, 0))
        bands.append(np.percentile(array.read(), _BAND, axis=(0, 1)))
    return np.array(bands)
