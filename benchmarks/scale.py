"""Large tables: time and peak memory, each fit in a process of its own."""

import json

import numpy as np

from benchmarks.actions import NUMBA_SELECTORS, SELECTORS
from benchmarks.processes import measure, save_for_fit
from benchmarks.report import Check, Row, at_most, rounded, seconds
from benchmarks.tables import make_table

# The filters get a fixed amount of work, so that only the table grows.
FILTERS = {"mutual-info": {}, "npfs": {"picks": 15}}


def scale(run):
    """Scale

    Default settings, on two threads. The result is the process's peak memory, table included.
    """
    for name in ("many samples", "many features"):
        table = make_table(name, run.seed, run.smoke)
        path = save_for_fit(table, run.folder)
        for action in NUMBA_SELECTORS:
            fit = _fit(action, path, n_jobs=2)
            time, check = seconds(fit["seconds"]), _markers_found(fit, table)
            run.add(Row(action, str(table), time, "", fit["peak"], at_most(4, " GB"), check))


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


def _markers_found(fit, table):
    found = np.isin(fit["picks"], table.markers).sum()
    text = f"{len(fit['picks'])} selected, with {found} of the {len(table.markers)} markers"
    return Check(found > 0, text)
