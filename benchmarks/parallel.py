"""Threads, and the cost of handing folds to QIIME 2."""

from functools import partial

import numpy as np
import pandas as pd

import q2_featsel
from benchmarks.actions import SELECTORS, find_action, inputs_of
from benchmarks.report import Check, Row, Target, at_most, seconds
from benchmarks.run import time_once
from q2_featsel.evaluation.experiment import evaluate
from q2_featsel.evaluation.plan import Plan
from q2_featsel.study.intake import take_in

RESAMPLING = [
    ("npfs", {}, ["agp-diet", "sparse"]),
    ("npfs", {"criterion": "mim"}, ["sparse"]),
    ("npfs", {"criterion": "jmi", "picks": 15}, ["agp-diet"]),
    ("stability", {}, ["agp-diet", "sparse"]),
    ("lasso", {}, ["agp-diet", "caporaso-full", "sparse", "dense"]),
]


def threads(run):
    """Two threads, and the fan-out of folds

    Default settings. One thread and two take three turns, or nine under a second, and the median
    ratio counts. The last row is the `evaluate` pipeline, run serially through the Artifact API
    with its page and its artifacts, against the same folds in a plain Python loop.
    """
    for action, settings, names in RESAMPLING:
        selector = partial(
            getattr(q2_featsel, SELECTORS[action]), random_state=run.seed, **settings
        )
        job = ", ".join([action, *(f"{name} {value}" for name, value in settings.items())])
        for table in run.tables(*names):
            one, two = _in_turns(run, partial(_fit, selector, table))
            same = np.array_equal(one.result.feature_importances_, two.result.feature_importances_)
            _add_speed_up(run, job, table, one, two, same)

    for table in run.tables("agp-diet"):
        study, plan = _study(table), Plan(random_state=run.seed)
        one, two = _in_turns(run, partial(evaluate, study, plan))
        _add_speed_up(run, "evaluate", table, one, two, one.result.folds.equals(two.result.folds))

        arguments = inputs_of(run, table).arguments("evaluate")
        pipeline = time_once(find_action("evaluate"), **arguments, random_state=run.seed)
        auc = pipeline.result.scores.view(pd.DataFrame)["auc"]
        check = Check(np.allclose(auc, one.result.folds["auc"]), "same scores")
        cells = seconds(pipeline.seconds), f"a plain loop: {seconds(one.seconds)}"
        figure = pipeline.seconds / one.seconds
        run.add(
            Row("evaluate, as a pipeline", str(table), *cells, figure, at_most(1.2, "×"), check)
        )


def _fit(selector, table, n_jobs):
    return selector(n_jobs=n_jobs).fit(table.values, table.labels)


def _in_turns(run, job):
    """The timings on one thread and on two, from the turn whose ratio is the median."""
    turns = [[time_once(job, n_jobs=1), time_once(job, n_jobs=2)]]
    more = 0 if run.smoke else 8 if turns[0][1].seconds < 1 else 2
    turns += [[time_once(job, n_jobs=1), time_once(job, n_jobs=2)] for _ in range(more)]
    return sorted(turns, key=lambda turn: turn[0].seconds / turn[1].seconds)[len(turns) // 2]


def _study(table):
    return take_in(
        table.values, table.labels, sample_ids=table.sample_ids, feature_ids=table.feature_ids
    )


def _add_speed_up(run, job, table, one, two, same):
    cells = seconds(two.seconds), f"one thread: {seconds(one.seconds)}"
    figure = one.seconds / two.seconds
    target = Target(1.7, 1.9) if one.seconds >= 1 else None
    run.add(Row(job, str(table), *cells, figure, target, Check(same, "same result")))
