"""Time whole processes, and take their peak memory.

python benchmarks/commands.py [start | digits | commands | tables]
"""

import os
import re
import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from timing import best, main, process, show

EXAMPLES = Path(__file__).parents[1] / "examples"
STARTS = {
    "import hwsim": ("-c", "import hwsim"),
    "hwsim --help": ("-m", "hwsim", "--help"),
    "import hwsim, and make pcm chips": ("-c", "import hwsim; hwsim.hardware('pcm').build()"),
}
COMMANDS = [
    "list",
    "schema",
    "devices",
    "init new.toml",
    "check digits.toml",
    "run digits.toml --out digits",
    "run laser.toml --out laser",
    "run digits.toml --out numpy --engine numpy",
    "compare digits numpy --out compared",
    "budget digits.toml --out budget",
    "search search.toml --out search",
    "faults faults.toml --out faults",
    "export rtl/study.toml --out vectors",
    "kernels export digits.toml --out fpga",
    "bench --quick",
]


def start():
    bare = "import numpy, scipy.linalg"
    runs = [[process(*one).seconds for one in (("-c", bare), *STARTS.values())] for _ in range(5)]
    theirs, *times = np.min(runs, axis=0)
    for job, ours in zip(STARTS, times, strict=True):
        show(job, ours, theirs, bare)


def digits(chips):
    """examples/digits.toml, with no compiled kernel and no list of fonts in any cache."""
    text = (EXAMPLES / "digits.toml").read_text(encoding="utf-8")
    with TemporaryDirectory() as folder:
        sized = re.sub(r"(?m)^chips = \d+", f"chips = {chips}", text)
        Path(folder, "study.toml").write_text(sized, encoding="utf-8")
        cold = os.environ | dict.fromkeys(["XDG_CACHE_HOME", "POCL_CACHE_DIR"], folder)
        command = "-m", "hwsim", "run", "study.toml", "--engine", "opencl"
        print(f"digits, {chips:>6} chips: {process(*command, cwd=folder, env=cold)}", flush=True)


def commands():
    """Each command once, on the examples, with the caches as they are."""
    with TemporaryDirectory() as folder:
        shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
        for command in COMMANDS:
            usage = process("-m", "hwsim", *command.split(), cwd=folder)
            print(f"hwsim {command:40} {usage}", flush=True)


def tables(rows, columns):
    import pandas as pd

    from hwsim.data.tables import read_table

    values = np.random.default_rng(0).standard_normal((rows, columns))
    with TemporaryDirectory() as folder:
        file = Path(folder, "table.csv")
        np.savetxt(file, values, "%.6g", ",", header=",".join(f"x{i}" for i in range(columns)))
        times = best(lambda: read_table(file).numbers(range(columns)), partial(pd.read_csv, file))
    show(f"a CSV file of {rows} x {columns}", *times, "pandas")


JOBS = {
    start: [()],
    digits: [(200,), (1000,), (10_000,)],
    commands: [()],
    tables: [(200_000, 10), (5000, 785), (1001, 33)],
}

if __name__ == "__main__":
    main(JOBS)
