"""Large tables: time and peak memory, each fit in a process of its own."""

import json

import numpy as np

from benchmarks.actions import NUMBA_SELECTORS, SELECTORS, Inputs
from benchmarks.processes import measure, save_for_fit
from benchmarks.report import Check, Row, at_most, rounded, seconds
from benchmarks.run import time_once
from benchmarks.tables import make_table

# The filters get a fixed amount of work, so that only the table grows.
FILTERS = {"mutual-info": {}, "npfs": {"picks": 15}}
AT_SCALE = ["mutual-info", "npfs", "lasso", "isis"]
MOST_SECONDS = 600


def scale(run):
    """A gene catalogue

    Default settings on two threads, with 8% of the values non-zero and 20 planted markers. The
    result is the peak memory, table included, over the table's own size. The command line holds
    several copies while it reads BIOM, so memory is what stops it.
    """
    _fit_all(run, "gene catalogue", AT_SCALE, at_most(2.5, "×"))
    table = make_table("many features", run.seed, run.smoke)
    words = Inputs(table, run.folder).command("npfs", n_jobs=2)[0][1:]
    done = time_once(measure, "command", *words)
    figure = done.result["peak"] / _gigabytes(table)
    ours = f"{seconds(done.seconds)}, {rounded(done.result['peak'])} GB"
    run.add(Row("`npfs`, command line", str(table), ours, "", figure))


def many_samples(run):
    """Many samples

    Default settings on two threads. Memory is the peak with the table, over the table's own size.
    """
    _fit_all(run, "many samples", NUMBA_SELECTORS, None)


def _fit_all(run, name, actions, target):
    table = make_table(name, run.seed, run.smoke)
    path, title, size, markers = (
        save_for_fit(table, run.folder),
        str(table),
        _gigabytes(table),
        table.markers,
    )
    del table
    for action in actions:
        fit = _fit(action, path, n_jobs=2)
        found, memory = np.isin(fit["picks"], markers).sum(), fit["peak"] - fit["idle"]
        ours = f"{seconds(fit['seconds'])}, {rounded(memory)} GB"
        job = f"`{action}`: {found} markers among {len(fit['picks'])}"
        check = Check(found > 0 and fit["seconds"] <= MOST_SECONDS, "finds markers in ten minutes")
        run.add(Row(job, title, ours, "", memory / size, target, check))


def _gigabytes(table):
    values = table.values
    return (values.data.nbytes + values.indices.nbytes + values.indptr.nbytes) / 1e9


def growth(run):
    """Growth with ten times the samples or features

    Memory is the peak above that of the idle process, table included.
    """
    usual = None
    for name in ("usual", "10 × samples", "10 × features"):
        table = make_table(name, run.seed, run.smoke)
        path = save_for_fit(table, run.folder)
        costs = {}
        for action in NUMBA_SELECTORS:
            fit = _fit(action, path, **FILTERS.get(action, {}))
            costs[action, "memory", "MB"] = max(1000 * (fit["peak"] - fit["idle"]), 1)
            if action in FILTERS:
                costs[action, "time", "s"] = fit["seconds"]
        if usual is None:
            usual, shape = costs, "{:,} × {:,}".format(*table.values.shape)
            continue
        for key, cost in costs.items():
            action, what, unit = key
            ours, beside = f"{rounded(cost)} {unit}", f"{shape}: {rounded(usual[key])} {unit}"
            figure = cost / usual[key]
            run.add(Row(f"{action}, {what}", str(table), ours, beside, figure, at_most(12, "×")))


def _fit(action, path, **settings):
    return measure("fit", SELECTORS[action], json.dumps(settings), path)
