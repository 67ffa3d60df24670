"""The random forest and LEfSe, beside the programs that they follow."""

import shutil
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.peers import Answer, NotRunError
from benchmarks.processes import execute
from benchmarks.report import Check
from benchmarks.run import time_once, time_warm
from q2_featsel import ForestSelector, LefseSelector
from q2_featsel.study.tables import relative_abundance


def comparators(run):
    """Comparators

    Default settings. LEfSe's own program is timed without its start-up. Both methods are random,
    so the check asks only that half of the features are the same.
    """
    for table in run.tables("t2d-qin2012"):
        values = relative_abundance(table.values).toarray()
        jobs = [
            ("random-forest", ForestSelector, partial(_forest, values, table.labels, run.seed)),
            ("lefse", LefseSelector, partial(_lefse, values, table.labels, run.folder)),
        ]
        for job, selector_class, peer in jobs:
            selector = selector_class(depth_correction="none", random_state=run.seed)
            ours = time_warm(selector.fit, table.values, table.labels)
            run.compare(job, table, ours, peer, None, _mostly_the_same)


def _forest(values, labels, seed):
    ours = ForestSelector()
    fit = time_once(
        RandomForestClassifier(ours.n_estimators, random_state=seed).fit, values, labels
    )
    picks = np.argsort(-fit.result.feature_importances_)[: ours.n_features]
    return Answer("scikit-learn", fit.seconds, picks)


def _lefse(values, labels, folder):
    if not shutil.which("lefse_run.py"):
        raise NotRunError("lefse is not installed")
    frame = pd.DataFrame(values.T, [f"f{index}" for index in range(values.shape[1])])
    header = pd.DataFrame([labels, range(len(labels))], ["class", "subject"])
    pd.concat([header, frame]).to_csv(folder / "lefse.tsv", sep="\t", header=False)
    execute(["lefse_format_input.py", "lefse.tsv", "lefse.in", "-u", "2", "-o", "1e6"], cwd=folder)
    start_up = time_warm(execute, ["lefse_run.py", "--help"])
    whole = time_once(execute, ["lefse_run.py", "lefse.in", "lefse.out"], cwd=folder)
    effects = pd.read_csv(folder / "lefse.out", sep="\t", header=None, index_col=0)[3]
    picks = [int(name[1:]) for name in effects.dropna().index]
    return Answer("lefse", whole.seconds - start_up.seconds, picks)


def _mostly_the_same(selector, answer):
    shared = len(set(selector.selected_) & set(answer.picks))
    sizes = len(selector.selected_), len(answer.picks)
    return Check(
        2 * shared >= max(sizes) > 0, f"{shared} shared, of our {sizes[0]} and its {sizes[1]}"
    )
