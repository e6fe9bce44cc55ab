"""The examples, the notebooks and the ``python`` blocks of the docs run, with no warning."""

import json
import re
import runpy
import sys
from pathlib import Path
from textwrap import dedent

import matplotlib.pyplot as plt
import pytest
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NOTEBOOKS = sorted((ROOT / "examples").glob("*.ipynb"))
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    # On a busy machine, BLAS's threads make scikit-learn's small fits many times slower.
    with threadpool_limits(1):
        yield
    plt.close("all")


def run_script(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def run_in_order(sources, path):
    """Run pieces of code in one namespace, as a reader would."""
    namespace = {"__name__": "__main__"}
    for source in sources:
        exec(compile(source, path, "exec"), namespace)


def blocks(text):
    """Give a page's blocks, each padded so that a traceback has the page's line numbers."""
    for block in BLOCK.finditer(text):
        yield "\n" * text.count("\n", 0, block.start(2)) + dedent(block[2])


def code_cells(path):
    cells = json.loads(path.read_text("utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


def test_quickstart_shows_a_gain(monkeypatch, capsys):
    run_script("quickstart.py", monkeypatch)
    plain, chosen = map(float, re.findall(r"the selector +([\d.]+)", capsys.readouterr().out))
    assert chosen < plain


def test_gallery_draws_the_images_of_the_docs(monkeypatch, tmp_path):
    run_script("gallery.py", monkeypatch, str(tmp_path))
    stored = {path.name for path in (ROOT / "docs" / "images").glob("*.png")}
    assert {path.name for path in tmp_path.iterdir()} == stored


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_notebook_runs(path):
    run_in_order(("".join(cell["source"]) for cell in code_cells(path)), path.name)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_notebook_is_stored_after_one_clean_run(path):
    cells = code_cells(path)
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell["outputs"]]
    assert not [o for o in outputs if o["output_type"] == "error" or o.get("name") == "stderr"]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_page_runs(path):
    text = path.read_text("utf-8")
    sources = list(blocks(text))
    assert len(sources) == len(re.findall(r"^ *```python", text, re.MULTILINE))
    run_in_order(sources, path)
