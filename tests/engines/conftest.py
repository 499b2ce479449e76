import os
import subprocess
import sys

import pytest

import hwsim
from hwsim.engines.engine import Engine


@pytest.fixture
def python(tmp_path):
    """Run code in a new interpreter, with more variables and perhaps under a launcher."""

    def run(code, *launcher, timeout=120, **variables):
        script = tmp_path / "script.py"
        script.write_text(code)
        done = subprocess.run(
            [*launcher, sys.executable, script],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def engine_on(opencl):
    """The OpenCL engine on a named device. It skips the test where there is none."""

    def make(device):
        try:
            return Engine("opencl", device)
        except hwsim.InputError as error:
            if "no OpenCL device matches" not in str(error):
                raise
            pytest.skip(str(error))

    return make
