"""The package's descriptions agree with each other and with what the code imports."""

import ast
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import q2_featsel

ROOT = Path(__file__).resolve().parents[1]
SETUP = runpy.run_path(ROOT / "setup.py")
DISTRIBUTIONS = {"sklearn": "scikit-learn", "biom": "biom-format", "q2_types": "q2-types"}
ONLY_THE_PLUGIN_NEEDS = {"biom-format", "jinja2", "qiime2", "q2-types"}
# The first is optional, the second is part of numba, and the third of frameworks that use it.
UNLISTED = {"q2_sample_classifier", "llvmlite", "parsl"}


def by_name(requirements):
    return {item.name: item.specifier for item in map(Requirement, requirements)}


def recipe_requirements():
    section = re.search(
        r"^  run:\n((?:    .*\n)+)", (ROOT / "recipe/meta.yaml").read_text(), re.MULTILINE
    )
    return by_name(re.findall(r"^    - (.+)", section[1], re.MULTILINE))


def imported_packages():
    for path in (ROOT / "q2_featsel").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.split(".")[0]


def test_the_recipe_requires_what_setup_does_and_qiime():
    recipe = recipe_requirements()
    shared = {name: recipe[name] for name in recipe.keys() - ONLY_THE_PLUGIN_NEEDS}
    assert shared == by_name([f"python{SETUP['PYTHON']}", *SETUP["REQUIREMENTS"]])


def test_the_recipe_requires_exactly_what_the_code_imports():
    imported = set(imported_packages()) - sys.stdlib_module_names - UNLISTED - {"q2_featsel"}
    needed = {DISTRIBUTIONS.get(name, name) for name in imported}
    assert needed == recipe_requirements().keys() - {"python"}


def test_setup_reads_the_version_of_the_package():
    assert SETUP["VERSION"] == q2_featsel.__version__


@pytest.mark.parametrize("form", ["current", "oldest"])
def test_the_pinned_environments_meet_the_requirements(form):
    lines = (ROOT / f"scripts/environments/{form}.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    for name, allowed in by_name(SETUP["REQUIREMENTS"] + SETUP["EXTRAS"]["test"]).items():
        assert pins[name] in allowed


def build_environment(folder, **options):
    command = ["/bin/bash", ROOT / "scripts/qiime2-env", folder, "current"]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_the_environment_script_never_replaces_a_folder_that_is_not_its_own(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    assert build_environment(tmp_path).returncode == 1
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_the_environment_script_says_what_to_do_without_apt(tmp_path):
    (tmp_path / "cat").symlink_to("/bin/cat")
    done = build_environment(tmp_path / "venv", env={"PATH": str(tmp_path)})
    assert done.returncode == 1
    assert "apt-get is missing" in done.stderr
    assert "install QIIME 2 with conda" in done.stderr
