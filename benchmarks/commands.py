"""Whole commands, beside q2-sample-classifier's."""

from statistics import median

import numpy as np
import qiime2

from benchmarks.actions import Inputs, inputs_of
from benchmarks.processes import execute
from benchmarks.report import Row, Target, at_most, seconds
from benchmarks.run import time_once

PEERS = {
    "classify-samples-ncv": {"cv": 10},
    "classify-samples": {"optimize_feature_selection": True},
}
JOBS = {
    "discover": ("classify-samples-ncv", Target(2.5, 4)),
    "evaluate": ("classify-samples-ncv", Target(1.5, 3)),
    "train": ("classify-samples", Target(15, 25)),
}
NEW_SAMPLES = 10_000


def commands(run):
    """Whole commands

    Default settings on the command line, QIIME 2's start included. The work differs: we select
    features in each of ten folds. q2-sample-classifier's `classify-samples-ncv` fits a forest in
    ten folds and selects none; `classify-samples` selects by recursive elimination.
    """
    installed = "sample-classifier" in qiime2.sdk.PluginManager().plugins
    for table in run.tables("agp-diet"):
        inputs = inputs_of(run, table)
        for action, (peer, target) in JOBS.items():
            _seconds(inputs.command(action, folds=2))  # This compiles whatever it must.
            ours = _seconds(inputs.command(action))
            beside, figure = "not run: q2-sample-classifier is not installed", None
            if installed:
                theirs = run.once(peer, lambda peer=peer, inputs=inputs: _peer(inputs, peer))
                beside, figure = f"`{peer}` {seconds(theirs)}", theirs / ours
            run.add(Row(f"`{action}`", str(table), seconds(ours), beside, figure, target))
        _predict(run, table, inputs.model)


def _peer(inputs, action):
    given = {"table": inputs.table, "metadata": inputs.metadata, **PEERS[action]}
    return _seconds(inputs.command(action, "sample-classifier", **given))


def _predict(run, table, model):
    rows = np.arange(500 if run.smoke else NEW_SAMPLES) % len(table.labels)
    new = Inputs(table.subset(rows), run.folder)
    new.model = model
    times = [
        (
            _seconds(new.command("predict")),
            _seconds(new.command("relative-frequency", "feature-table", table=new.table)),
        )
        for _ in range(1 if run.smoke else 3)
    ]
    ours, theirs = map(median, zip(*times, strict=True))
    cells = seconds(ours), f"`feature-table relative-frequency` {seconds(theirs)}"
    run.add(Row("`predict`", str(new.source), *cells, ours - theirs, at_most(1, " s more")))


def _seconds(command_and_output):
    return time_once(execute, command_and_output[0]).seconds
