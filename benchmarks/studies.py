"""Time whole `hwsim run` processes, each with empty kernel caches, and take their peak memory.

python benchmarks/studies.py digits            # examples/digits.toml as it stands
python benchmarks/studies.py digits 1000 10000 # the same with more chips
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def measure(text: str, engine: str) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and the peak of resident megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.toml").write_text(text, encoding="utf-8")
        # Matplotlib's list of fonts is as cold as the kernels.
        cold = os.environ | dict.fromkeys(["XDG_CACHE_HOME", "POCL_CACHE_DIR"], folder)
        command = [sys.executable, "-m", "hwsim", "run", "study.toml", "--engine", engine]
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=cold, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        raise SystemExit("the run failed")
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("example", choices=["digits", "laser"])
    parser.add_argument("chips", type=int, nargs="*", default=[200])
    parser.add_argument("--engine", default="opencl")
    options = parser.parse_args()
    text = (EXAMPLES / f"{options.example}.toml").read_text(encoding="utf-8")
    for chips in options.chips:
        sized = re.sub(r"(?m)^chips = \d+", f"chips = {chips}", text)
        seconds, cpu, megabytes = measure(sized, options.engine)
        print(f"{chips:>6} chips: {seconds:6.1f} s ({cpu:.1f} s of CPU), {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
