"""The same work through the command line, the Artifact API and the Python classes."""

import hashlib
import tempfile
from pathlib import Path

import biom
import pandas as pd
import qiime2

import q2_featsel
from benchmarks.actions import ACTIONS, SELECTORS, find_action, inputs_of
from benchmarks.processes import execute
from benchmarks.report import Check, Row, rounded
from benchmarks.run import time_once, time_warm

WAYS = ("Python", "Artifact API", "command line")


def interfaces(run):
    """Every action

    Seconds with default settings on agp-diet, in Python / the Artifact API / the command line,
    which must agree. QIIME 2's own start is most of the last.
    """
    if missing := _registered() - set(ACTIONS):
        run.add(Row(", ".join(missing), "", check=Check(False, "missing from the benchmark")))
    for table in run.tables("agp-diet"):
        for action in ACTIONS:
            _time_action(run, table, action)


def _registered():
    actions = qiime2.sdk.PluginManager().plugins["featsel"].actions
    return {name.replace("_", "-") for name in actions if not name.startswith("_")}


def _time_action(run, table, action):
    inputs = inputs_of(run, table)
    times, answers = {}, []
    if action in SELECTORS:
        selector = getattr(q2_featsel, SELECTORS[action])()
        times["Python"] = time_warm(selector.fit, table.values, table.labels)
        answers.append(sorted(table.feature_ids[selector.selected_]))

    times["Artifact API"] = time_once(find_action(action), **inputs.arguments(action))
    results = times["Artifact API"].result
    answers.append(_answer(results[0]))

    command, output = inputs.command(action)
    times["command line"] = time_once(execute, command)
    (path,) = output.glob(f"{results._fields[0]}.qz?")
    answers.append(_answer(qiime2.sdk.Result.load(str(path))))

    ours = "/".join(rounded(times[way].seconds) if way in times else "–" for way in WAYS)
    same = all(answer == answers[0] for answer in answers)
    run.add(Row(action, "", ours, check=Check(same, f"same answer {len(answers)} ways")))


def _answer(result):
    if isinstance(result, qiime2.Visualization):
        with tempfile.TemporaryDirectory() as folder:
            result.export_data(folder)
            files = sorted(Path(folder).rglob("*.tsv"))
            assert files, "the page offers no data"
            return [hashlib.sha256(file.read_bytes()).digest() for file in files]
    if result.type.name == "FeatureTable":
        return result.view(biom.Table).to_tsv()
    if result.type.name == "SignatureModel":
        return result.view(str)
    frame = result.view(pd.DataFrame)
    if "importance" in frame:
        return sorted(frame.index[frame["importance"] > 0])
    return frame.loc[:, ~frame.columns.str.contains("seconds")].to_csv()
