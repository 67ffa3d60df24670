"""The tools that q2galaxy makes. Skipped without it; docs/galaxy.md says how to get it."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import biom
import pandas as pd
import pytest
import qiime2

from q2_featsel.datasets.example import MOUSE_DIET
from q2_featsel.plugin_setup import plugin

pytest.importorskip("q2galaxy")

PUBLIC = [name for name in plugin.actions if not name.startswith("_")]
COLUMNS = {"metadata": "diet", "groups": "mouse", "time": "day"}
METADATA = qiime2.Metadata.load(str(MOUSE_DIET / "metadata.tsv"))
TABLE_FORMATS = {"MetaPhlAn", "KrakenMpa", "HUMAnN", "PICRUSt2", "LEfSe"}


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
    q2galaxy(folder, "template", "builtins", ".")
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


@pytest.fixture(scope="module")
def table():
    return qiime2.Artifact.import_data("FeatureTable[Frequency]", str(MOUSE_DIET / "table.biom"))


def columns(*roles):
    return {role: METADATA.get_column(COLUMNS[role]) for role in roles}


def as_sent(value, path):
    """Galaxy sends files by their paths, and a column by its number."""
    if isinstance(value, qiime2.Artifact):
        return {"source_path": value.save(str(path))}
    if isinstance(value, qiime2.MetadataColumn):
        return {
            "type": "tsv",
            "source": {"source_path": str(MOUSE_DIET / "metadata.tsv")},
            "column": [str(list(METADATA.columns).index(value.name) + 2)],
        }
    return value


def submit(tool, folder, **arguments):
    """Fill in these arguments, leave the rest of the form alone, run it, and load the outputs."""
    form = untouched(tool.find("inputs"))
    options = form[tool.find("inputs/section").get("name")]
    for control in tool.iterfind("inputs/section/param[@type='data']"):
        options[control.get("name")] = {"source_path": None}
    for name, value in arguments.items():
        (form if name in form else options)[name] = as_sent(value, folder / f"given-{name}.qza")
    (folder / "form.json").write_text(json.dumps(form))
    q2galaxy(folder, *tool.findtext("command").split()[1:4], "form.json")

    paths = {each.get("name"): folder / each.get("from_work_dir") for each in tool.find("outputs")}
    outputs = {name: qiime2.sdk.Result.load(str(path)) for name, path in paths.items()}
    for output in outputs.values():
        output.validate()
    return outputs


@pytest.mark.parametrize("name", ["npfs", "discover"])
def test_a_filled_form_runs_and_selects_what_the_api_does(tools, table, tmp_path, name):
    study = {"table": table, **columns("metadata", "groups", "time")}
    importance = submit(tools[name], tmp_path, **study)["importance"].view(pd.DataFrame)
    expected = plugin.actions["npfs"](**study).importance.view(pd.DataFrame)
    assert expected["importance"].max() > 0
    pd.testing.assert_frame_equal(importance, expected)


def test_forms_train_show_and_apply_the_model_that_the_api_does(tools, table, tmp_path):
    study = {"table": table, **columns("metadata", "groups"), "n_features": 10, "folds": 3}
    model = submit(tools["train"], tmp_path, **study)["model"]
    expected = plugin.actions["train"](**study).model
    assert model.view(str) == expected.view(str)

    submit(tools["show_model"], tmp_path, model=model)
    predictions = submit(tools["predict"], tmp_path, model=model, table=table)["predictions"]
    pd.testing.assert_frame_equal(
        predictions.view(pd.DataFrame),
        plugin.actions["predict"](expected, table).predictions.view(pd.DataFrame),
    )


def test_the_import_tool_takes_other_programs_tables(tools, tmp_path):
    kind = "FeatureTable__ob__Frequency__cb__"
    offered = tools["import"].iterfind(f".//when[@value='{kind}']/conditional/param/option")
    assert {f"{name}TSVFormat" for name in TABLE_FORMATS} <= {each.get("value") for each in offered}

    # Galaxy gives every file this ending.
    (tmp_path / "upload.dat").write_text("clade_name\tS1\tS2\nk__A\t100\t40\nk__B\t0\t60\n")
    form = {"type": kind, "format": "MetaPhlAnTSVFormat", "import": {"data": "upload.dat"}}
    (tmp_path / "form.json").write_text(json.dumps(form))
    q2galaxy(tmp_path, "run", "tools", "import", "form.json")
    imported = qiime2.Artifact.load(str(tmp_path / "imported_data.qza")).view(biom.Table)
    assert imported.data("S2").tolist() == [40, 60]
