"""Time the classic paradigms beside other libraries, and populations beside loops.

    python benchmarks/paradigms.py [art1 | art2 | kohonen | lms | hopfield | population]

Each side starts from arrays and ends with a trained network, on one float64 chip. `fit` also
records signal ranges for `deploy`; `partial_fit` and `adapt`, like the other libraries, only learn.
The end of each line shows that all did the same work.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from timing import CLOCK, best, main, show

from hwsim import plugins
from hwsim.data import load
from hwsim.network.model import Model
from hwsim.paradigms import ART1, ART2, ART2A, Adaline, Hopfield, SelfOrganisingMap

DIGITS = load("digits").X / 16
CHIPS, LOOPED = 100, 2
rng = np.random.default_rng(0)


def race(job: str, note: Callable[..., str], peers: int = 1, **sides: Callable[[], Any]) -> None:
    """Compare each of hwsim's sides with the fastest of the `peers`, which come last."""
    said = note(*(run() for run in sides.values()))
    times = list(zip(best(*sides.values(), seconds=0.05), sides, strict=True))
    for seconds, side in times[:-peers]:
        show(f"{job}, {side}", seconds, *min(times[-peers:]), said)


def categories(*nets: Any) -> str:
    found = (net.categories_used() if isinstance(net, Model) else net.n_clusters for net in nets)
    return "Categories: " + ", ".join(map(str, found))


def art1(rows: int, vigilance: float, room: int) -> None:
    from artlib.elementary.ART1 import ART1 as Plain
    from artlib.optimized.backends.cpp.ART1 import ART1 as Compiled

    bits = np.hstack([DIGITS[:rows] >= 0.5, DIGITS[:rows] < 0.5]).astype(np.int16)
    race(
        f"ART1, {rows} x 128, vigilance {vigilance}",
        categories,
        peers=2,
        fit=lambda: ART1(vigilance=vigilance, categories=room).fit(bits),
        partial_fit=lambda: ART1(vigilance=vigilance, categories=room).partial_fit(bits),
        # artlib measures a match against all the inputs, of which exactly half are ones.
        artlib=lambda: Plain(rho=vigilance / 2, L=2.0).fit(bits),
        artlib_cpp=lambda: Compiled(rho=vigilance / 2, L=2.0).fit(bits),
    )


def art2(rows: int, cosine: float, vigilance: float, room: int) -> None:
    """artlib has only ART 2-A. The full ART2, with 35 rounds of its field a row, is timed too."""
    from artlib.elementary.ART2 import ART2A as Peer

    x = DIGITS[:rows] / np.linalg.norm(DIGITS[:rows], axis=1, keepdims=True)
    net = {"vigilance": cosine, "noise_floor": 0, "categories": room}
    with warnings.catch_warnings(action="ignore"):
        race(
            f"ART 2-A, {rows} x 64, vigilance {cosine}",
            categories,
            fit=lambda: ART2A(**net).fit(x),
            partial_fit=lambda: ART2A(**net).partial_fit(x),
            full_art2=lambda: ART2(vigilance=vigilance, categories=room).fit(x),
            artlib=lambda: Peer(rho=cosine, alpha=0.0, beta=0.1).fit(x),
        )


def kohonen(side: int, x: Any, steps: int) -> None:
    from minisom import MiniSom

    def peer() -> Any:
        net = MiniSom(side, side, x.shape[1], side / 2, 0.5, random_seed=0)
        net.random_weights_init(x)
        net.train(x, steps, random_order=True)
        return net

    def errors(ours: Any, theirs: Any) -> str:
        apart = np.linalg.norm(x - ours.prototypes()[ours.labels_], axis=1).mean()
        return f"Mean distances: {apart:.2f}, {theirs.quantization_error(x):.2f}"

    race(
        f"map, {side} x {side} x {x.shape[1]}, {steps} steps",
        errors,
        fit=lambda: SelfOrganisingMap(grid=(side, side), steps=steps).fit(x),
        minisom=peer,
    )


def lms(rows: int, taps: int) -> None:
    from padasip.filters import FilterLMS

    x, rate = rng.standard_normal((rows, taps)), 0.1 / taps
    y = x @ rng.standard_normal(taps) + 0.1 * rng.standard_normal(rows)
    net = {"learning_rate": rate, "fit_intercept": False, "epochs": 1, "shuffle": False}

    race(
        f"LMS, {rows} x {taps}",
        lambda _, ours, theirs: f"Outputs differ by {np.abs(ours - theirs[0]).max():.0e}",
        fit=lambda: Adaline(**net).fit(x, y),
        adapt=lambda: Adaline(**net).adapt(x, y),
        padasip=lambda: FilterLMS(taps, mu=rate, w="zeros").run(y, x),
    )


def hopfield(units: int, stored: int, cues: int) -> None:
    from hopfieldnetwork import HopfieldNetwork

    patterns = rng.choice([-1, 1], (stored, units))
    answers = patterns[np.arange(cues) % stored]
    noisy = np.where(rng.random(answers.shape) < 0.1, -answers, answers)

    def peer() -> Any:
        net, found = HopfieldNetwork(units), []
        net.train_pattern(patterns.T.astype(float))
        for cue in noisy:
            net.set_initial_neurons_state(cue.copy())
            net.update_neurons(0, "async", run_max=True)
            found.append(net.S)
        return np.array(found)

    race(
        f"Hopfield, {units} units, {cues} cues",
        lambda *both: "Overlaps: " + ", ".join(f"{(one * answers).mean():.3f}" for one in both),
        fit_and_predict=lambda: Hopfield().fit(patterns).predict(noisy),
        hopfieldnetwork=peer,
    )


def population() -> None:
    """Each standard task, learned on 100 pcm chips at once and on one chip at a time.

    Cells are only modelled when they are first read, so both sides then recall the test cases.
    """
    ratios = []
    for name in sorted(set(plugins.registered("hwsim.paradigms")) - {"fir-filter", "imported"}):
        task = plugins.load("hwsim.paradigms", name, "paradigm", Model).task()
        times = []
        for chips in [*(range(chip, chip + 1) for chip in range(LOOPED)), CHIPS]:
            begin = CLOCK()
            task.fit(model := task.model({"hardware": "pcm", "chips": chips}))
            task.measure(model, [task.metrics[0].name])
            times.append(CLOCK() - begin)
        loop = CHIPS * min(times[:-1])
        ratios.append(loop / times[-1])
        show(f"{name}, {CHIPS} chips", times[-1], loop, "a loop")
    print(f"median {np.median(ratios):.1f} x, least {min(ratios):.1f} x")


JOBS = {
    art1: [(200, 0.7, 64), (1797, 0.5, 128), (1797, 0.8, 512)],
    art2: [(200, 0.85, 0.95, 64), (1797, 0.8, 0.92, 64), (1797, 0.9, 0.97, 320)],
    kohonen: [
        (5, rng.random((500, 3)), 2000),
        (10, DIGITS, 5000),
        (20, rng.random((1000, 256)), 1000),
    ],
    lms: [(1000, 4), (20_000, 32), (10_000, 256)],
    hopfield: [(100, 8, 1), (100, 8, 40), (1000, 50, 20)],
    population: [()],
}

if __name__ == "__main__":
    main(JOBS)
