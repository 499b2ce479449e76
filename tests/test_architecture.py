import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BACK_ENDS = {"analog", "digital", "fixed", "optical"}
BASICS = {"arrays", "errors", "plugins"}
# Tables of keys and their units need only the basics, so any part may extend them.
KEYS = ("hwsim.substrate.description.", "hwsim.substrate.quantities.")

# A part may import those of a lower rank.
RANKS = {
    **dict.fromkeys(BASICS, 0),
    **dict.fromkeys(["kernels", "presets", "data"], 1),
    **dict.fromkeys(["engines", "cost"], 2),
    "substrate": 3,
    **dict.fromkeys([*BACK_ENDS, "faults"], 4),
    "network": 5,
    **dict.fromkeys(["paradigms", "torch", "bench"], 6),
    "study": 7,
    "cli": 8,
    "__main__": 9,
}


def imports():
    for file in sorted([*ROOT.glob("hwsim/**/*.py"), *ROOT.glob("paradigms/**/*.py")]):
        path = file.relative_to(ROOT).with_suffix("").parts
        part = path[1] if path[0] == "hwsim" else path[0]
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom | ast.Import):
                base = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (base + alias.name for alias in node.names):
                    if name.startswith(KEYS):
                        continue
                    package, other, *_ = [*name.split("."), None]
                    if package == "hwsim" and other in RANKS and part not in (other, "__init__"):
                        yield "/".join(path), part, other


@pytest.fixture(scope="module")
def edges():
    return set(imports())


def test_imports_run_one_way(edges):
    assert {e for e in edges if RANKS[e[2]] >= RANKS[e[1]] and e[2] not in BASICS} == set()


def test_networks_name_no_back_end_and_paradigms_no_engine(edges):
    assert {e for e in edges if e[1] in ("network", "paradigms") and e[2] in BACK_ENDS} == set()
    assert {e for e in edges if e[1:] == ("paradigms", "engines")} == set()


def test_kernels_use_no_variadic_macros_which_opencl_1_2_forbids():
    sources = list((Path(__file__).parents[1] / "kernels").glob("*.cl"))
    assert sources
    assert not [file.name for file in sources if "__VA_ARGS__" in file.read_text("utf-8")]
