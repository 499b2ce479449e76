"""Time every back end and paradigm, and show how time and memory grow with the job.

    python benchmarks/growth.py [back_ends | paradigms | learning]

Memory is the peak of what Python and NumPy allocate during the job.
"""

import tracemalloc
from functools import partial

import numpy as np
from timing import CLOCK, best, main

import hwsim
from hwsim import plugins
from hwsim.network.model import Model
from hwsim.paradigms import BackpropagationClassifier
from hwsim.substrate import presets

rng = np.random.default_rng(0)


def grow(name, job_of, **sizes):
    """Run the job at these sizes, and then with each of them ten times as large."""
    larger = [sizes | {key: 10 * size} for key, size in sizes.items()]
    jobs = [job_of(**one) for one in (sizes, *larger)]
    (seconds, *times), (peak, *peaks) = best(*jobs, seconds=0.02, turns=2), map(memory, jobs)
    growth = (
        f"{key} {time / seconds:4.1f} x, {more / peak:4.1f} x"
        for key, time, more in zip(sizes, times, peaks, strict=True)
    )
    print(
        f"{name:14} {1e3 * seconds:7.1f} ms {peak / 1e6:5.1f} MB; {'; '.join(growth)}", flush=True
    )


def memory(job):
    tracemalloc.start()
    job()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def back_ends(preset):
    """Program an array of 64 outputs, calibrate it, age it by a day and read it."""

    def job_of(chips, samples, weights):
        w, x = rng.normal(size=(weights // 64, 64)), rng.random((samples, weights // 64))

        def job():
            population = design.build(chips)
            array = population.array(w)
            array.calibrate(x[:100])
            population.advance("1 day")
            array.forward(x)

        return job

    design = hwsim.hardware(preset)
    grow(preset, job_of, chips=10, samples=500, weights=128 * 64)


def learning(preset):
    """One epoch of backpropagation on the chips, with 32 hidden units."""

    def job_of(chips, samples, weights):
        x, y = rng.random((samples, weights // 32)), rng.integers(10, size=samples)
        settings = {"hidden": 32, "epochs": 1, "batch_size": 16, "hardware": preset, "chips": chips}
        return partial(BackpropagationClassifier(**settings).fit, x, y)

    grow(preset, job_of, chips=4, samples=160, weights=64 * 32)


def paradigms():
    """Each standard task: learn and recall in float, then recall on 10 and on 100 pcm chips."""
    for name in sorted(set(plugins.registered("hwsim.paradigms")) - {"fir-filter", "imported"}):
        task = plugins.load("hwsim.paradigms", name, "paradigm", Model).task()
        metrics, marks = [task.metrics[0].name], [CLOCK()]
        task.fit(model := task.model({}))
        marks.append(CLOCK())
        for chips in (None, 10, 100):
            where = chips and model.deploy("pcm", chips, calibration=task.calibration())
            task.measure(where or model, metrics)
            marks.append(CLOCK())
        steps = zip(("fit", "predict", "10 chips", "100 chips"), np.diff(marks), strict=True)
        print(f"{name:34}", *(f"{step} {seconds:6.3f} s" for step, seconds in steps), flush=True)


JOBS = {
    back_ends: [(preset,) for preset in presets()],
    learning: [(preset,) for preset in ("float32", "int16", "pcm", "pulsed", "free-space")],
    paradigms: [()],
}

if __name__ == "__main__":
    main(JOBS)
