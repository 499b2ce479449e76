from pathlib import Path

import pytest

import hwsim
from hwsim.engines.engine import Engine


@pytest.fixture(scope="session")
def shared():
    """The folder of reference values and data that lies beside the checkout, if there is one."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "reference").is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def opencl():
    """Skips the test where no OpenCL device works."""
    try:
        Engine("opencl")
    except hwsim.InputError as error:
        pytest.skip(str(error))
    return "opencl"


@pytest.fixture(scope="session", params=["numpy", "opencl"])
def engine(request):
    """The name of each engine in turn."""
    return request.getfixturevalue("opencl") if request.param == "opencl" else "numpy"
