"""The tests that people use now. Each gives p and q for the features in a tenth of the samples."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.peers import PACKAGE_MISSING, PEERS, RSCRIPT
from validation.implants import are_counts, shares

FDR = 0.1
# The slow methods' results are kept here, under a digest of their input.
CACHE = Path(os.environ.get("FEATSEL_PEER_CACHE", PEERS / "markers"))


class NotInstalledError(Exception):
    pass


def adjusted(p_values):
    return stats.false_discovery_control(np.nan_to_num(p_values, nan=1))


def with_q_values(p_values):
    return np.column_stack([p_values, adjusted(p_values)])


def log_shares(relative):
    return np.log(relative + relative[relative > 0].min() / 2)


def wilcoxon(relative, labels):
    return with_q_values(stats.mannwhitneyu(relative[labels == 0], relative[labels == 1]).pvalue)


def linear_model(relative, labels):
    logs = log_shares(relative)
    return with_q_values(stats.ttest_ind(logs[labels == 0], logs[labels == 1]).pvalue)


def ancombc(_, files):
    try:
        from skbio.stats.composition import ancombc as fit
    except ImportError as error:
        raise NotInstalledError from error
    for file in files:
        rows = np.loadtxt(file)
        table, metadata = rows[:, 1:], pd.DataFrame({"label": rows[:, 0]})
        pseudocount = 1 if are_counts(table) else table[table > 0].min() / 2
        fitted = fit(pd.DataFrame(table + pseudocount), metadata, "label", p_adjust="bh")
        result = getattr(fitted, "result", fitted)
        np.savetxt(file.with_suffix(".pq"), result.xs("label", level=1)[["pvalue", "qvalue"]])


def in_r(method, files):
    if not shutil.which(RSCRIPT):
        raise NotInstalledError
    command = [RSCRIPT, Path(__file__).with_suffix(".R"), method, *files]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == PACKAGE_MISSING:
        raise NotInstalledError
    assert not done.returncode, done.stderr


QUICK = {"Wilcoxon": wilcoxon, "Linear model": linear_model}
SLOW = {"LinDA": in_r, "ANCOM-BC": ancombc, "ZicoSeq": in_r}


def cached(method, inputs):
    """A slow method reads each table from a file, and leaves its p- and q-values in the cache."""
    CACHE.mkdir(parents=True, exist_ok=True)
    files, missing = [], []
    try:
        for table, relative, labels in inputs:
            rows = np.column_stack([labels, table if are_counts(table) else relative])
            files.append(CACHE / f"{method}-{hashlib.sha256(rows.tobytes()).hexdigest()[:20]}")
            if not files[-1].with_suffix(".pq").exists():
                missing.append(files[-1])
                np.savetxt(files[-1], rows, "%.10g")
        if missing:
            SLOW[method](method, missing)
    finally:
        for file in missing:
            file.unlink(missing_ok=True)
    return [np.genfromtxt(file.with_suffix(".pq")) for file in files]


def results(method, trials):
    """For each trial of two classes: the columns that were tested, their p- and their q-values."""
    tested = [np.flatnonzero((trial.table > 0).mean(axis=0) >= 0.1) for trial in trials]
    inputs = (
        (trial.table[:, columns], shares(trial.table)[:, columns], trial.outcome)
        for trial, columns in zip(trials, tested, strict=True)
    )
    if method in QUICK:
        values = [QUICK[method](relative, labels) for _, relative, labels in inputs]
    else:
        values = cached(method, inputs)
    return [(columns, *each.T) for columns, each in zip(tested, values, strict=True)]


def select(method, trials, size=None):
    """For each trial, the columns that the method calls markers, or its best `size`."""
    return [
        columns[np.lexsort((q, p))[:size] if size else q <= FDR]
        for columns, p, q in results(method, trials)
    ]
