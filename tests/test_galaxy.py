"""The tools that q2galaxy makes. It comes with QIIME 2's conda releases, and is skipped without."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pandas as pd
import pytest
import qiime2

from q2_featsel.datasets.example import MOUSE_DIET
from q2_featsel.plugin_setup import plugin

pytest.importorskip("q2galaxy")

PUBLIC = [name for name in plugin.actions if not name.startswith("_")]
COLUMNS = {"metadata": "diet", "groups": "mouse", "time": "day"}


def q2galaxy(folder, *words):
    # It lists the environment's conda packages, and a venv has none.
    (folder / "conda-meta").mkdir(exist_ok=True)
    environment = os.environ | {"CONDA_PREFIX": str(folder)}
    subprocess.run(
        [sys.executable, "-m", "q2galaxy", *words], cwd=folder, env=environment, check=True
    )


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("galaxy")
    q2galaxy(folder, "template", "plugin", "featsel", ".")
    roots = [ElementTree.parse(path).getroot() for path in folder.glob("*/*.xml")]
    return {root.findtext("command").split()[3]: root for root in roots}


def untouched(form):
    """What Galaxy sends for a form that nobody has changed."""
    values = {}
    for control in form:
        if control.tag == "section":
            value = untouched(control)
        elif control.tag == "repeat":
            value = []
        elif control.tag == "conditional":
            ((name, choice),) = untouched(control.findall("param")).items()
            value = {name: choice, **untouched(control.find(f"when[@value='{choice}']"))}
        else:
            value = starting_value(control)
        values[control.get("name")] = value
    return values


def starting_value(control):
    kind, text = control.get("type"), control.get("value")
    if kind == "select":
        return [*control.findall("option[@selected]"), control.find("option")][0].get("value")
    if kind == "boolean":
        return control.get("checked") == "true"
    if kind in ("integer", "float") and text:
        return {"integer": int, "float": float}[kind](text)
    return text or None


@pytest.mark.parametrize("name", PUBLIC)
def test_each_action_is_a_tool_that_needs_only_files_and_a_column(tools, name):
    tool, signature = tools[name], plugin.actions[name].signature
    form = tool.find("inputs")
    assert "NOT YET IMPLEMENTED" not in ElementTree.tostring(form, "unicode")
    arguments = {*signature.inputs, *signature.parameters} - {"n_jobs"}  # q2galaxy hides threads.
    assert arguments <= {control.get("name") for control in form.iter()}
    required = [control for control in form if control.tag != "section"]
    assert all(
        control.get("type") == "data" or control.get("name") == "metadata" for control in required
    )
    assert [output.get("name") for output in tool.find("outputs")] == list(signature.outputs)
    assert tool.findall("tests/test")


@pytest.mark.parametrize("name", ["npfs", "discover"])
def test_a_filled_form_runs_and_selects_what_the_api_does(tools, tmp_path, name):
    table = qiime2.Artifact.import_data("FeatureTable[Frequency]", str(MOUSE_DIET / "table.biom"))
    metadata = qiime2.Metadata.load(str(MOUSE_DIET / "metadata.tsv"))
    form = untouched(tools[name].find("inputs"))
    options = form[tools[name].find("inputs/section").get("name")]
    form["table"] = {"source_path": table.save(str(tmp_path / "table.qza"))}
    for role, column in COLUMNS.items():
        (form if role in form else options)[role] = {
            "type": "tsv",
            "source": {"source_path": str(MOUSE_DIET / "metadata.tsv")},
            "column": [str(list(metadata.columns).index(column) + 2)],
        }
    (tmp_path / "form.json").write_text(json.dumps(form))
    q2galaxy(tmp_path, "run", "featsel", name, "form.json")

    for output in tools[name].find("outputs"):
        qiime2.sdk.Result.load(str(tmp_path / output.get("from_work_dir"))).validate()
    columns = {role: metadata.get_column(column) for role, column in COLUMNS.items()}
    expected = plugin.actions["npfs"](table, **columns).importance.view(pd.DataFrame)
    importance = qiime2.Artifact.load(str(tmp_path / "importance.qza")).view(pd.DataFrame)
    assert expected["importance"].max() > 0
    pd.testing.assert_frame_equal(importance, expected)
