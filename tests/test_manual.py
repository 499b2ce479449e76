"""The manual's code runs, and so do the examples in docstrings."""

import doctest
import re
import runpy
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parent.parent
PAGES = {
    str(page.relative_to(ROOT)): page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
SAVED = r"Save this as `(\S+)`.*?```toml\n(.*?)```"
MODULES = [
    ".".join(["hwsim", *file.relative_to(ROOT).with_suffix("").parts]).replace("hwsim.", "", own)
    for own, folder in enumerate(["paradigms", "hwsim"])
    for file in sorted(ROOT.glob(f"{folder}/**/*.py"))
    if ">>> " in file.read_text(encoding="utf-8") and file.stem != "torch"
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if "```python\n" in text])
def test_the_code_of_a_page_runs(page):
    for name, text in re.findall(SAVED, PAGES[page], re.S):
        Path(name).write_text(text, encoding="utf-8")
    namespace = {"__name__": "manual"}
    for block in re.findall(r"^```python\n(.*?)^```", PAGES[page], re.S | re.M):
        exec(compile(block, page, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES)
def test_the_links_of_a_page_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[page], flags=re.S)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_in_docstrings_give_what_they_show(module):
    failed, attempted = doctest.testmod(import_module(module.removesuffix(".__init__")))
    assert attempted
    assert not failed


def test_the_generated_pages_are_current():
    for name, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]().items():
        assert PAGES[f"docs/{name}"] == text, "run python docs/generate.py"
