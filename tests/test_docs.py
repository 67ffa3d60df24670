"""The manual's commands run, its links lead somewhere, and its reference is current."""

import doctest
import importlib
import re
import runpy
import shutil
from pathlib import Path

import pytest
import qiime2
import qiime2.plugin

import q2_featsel
from q2_featsel.datasets import copy_mouse_diet
from tests import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# CI runs these as its own steps.
SET_UP = ("make", "pip", "git")


def blocks(page):
    text = page.read_text(encoding="utf-8")
    return re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def example_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    copy_mouse_diet(folder)
    for kind, file in [
        ("FeatureTable[Frequency]", "table.biom"),
        ("FeatureData[Taxonomy]", "taxonomy.tsv"),
    ]:
        qiime2.Artifact.import_data(kind, str(folder / file)).save(str(folder / Path(file).stem))
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_commands_run(page, example_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_folder, tmp_path / "work"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    targets, names = (ROOT / "Makefile").read_text(), {"__name__": "manual"}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
            continue
        for words in cli.commands(code):
            if words[0] == "make":
                assert f"\n{words[1]}:" in targets
            if words[0] not in SET_UP:
                cli.run(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.skipif(not hasattr(qiime2.plugin, "Threads"), reason="this framework's types differ")
def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["render"](), "run scripts/write_reference.py"


@pytest.mark.parametrize("name", ["evaluate", *(n for n in q2_featsel.__all__ if "Selector" in n)])
def test_docstring_examples_run(name):
    module = importlib.import_module(getattr(q2_featsel, name).__module__)
    results = doctest.testmod(module)
    assert results.attempted
    assert not results.failed
