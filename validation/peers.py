"""The tests that people use now. Each gives q-values for the features in a tenth of the samples."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.peers import PACKAGE_MISSING, PEERS, RSCRIPT
from validation.implants import shares

FDR = 0.1
# R's results are kept under a digest of their input, since ZicoSeq takes seconds for each table.
CACHE = Path(os.environ.get("FEATSEL_PEER_CACHE", PEERS / "markers"))


class NotInstalledError(Exception):
    pass


def adjusted(p_values):
    return stats.false_discovery_control(np.nan_to_num(p_values, nan=1))


def log_shares(relative):
    return np.log(relative + relative[relative > 0].min() / 2)


def wilcoxon(table, relative, labels):
    return adjusted(stats.mannwhitneyu(relative[labels == 0], relative[labels == 1]).pvalue)


def linear_model(table, relative, labels):
    logs = log_shares(relative)
    return adjusted(stats.ttest_ind(logs[labels == 0], logs[labels == 1]).pvalue)


def ancombc(table, relative, labels):
    try:
        from skbio.stats.composition import ancombc as fit
    except ImportError as error:
        raise NotInstalledError from error
    pseudocount = 1 if (table == np.round(table)).all() else table[table > 0].min() / 2
    metadata = pd.DataFrame({"label": labels})
    result = fit(pd.DataFrame(table + pseudocount), metadata, "label", p_adjust="bh")
    return getattr(result, "result", result).xs("label", level=1)["qvalue"].to_numpy()


def in_r(method, inputs):
    CACHE.mkdir(parents=True, exist_ok=True)
    files, missing = [], []
    for table, relative, labels in inputs:
        rows = np.column_stack([labels, table if (table == np.round(table)).all() else relative])
        files.append(CACHE / f"{method}-{hashlib.sha256(rows.tobytes()).hexdigest()[:20]}")
        if not files[-1].with_suffix(".q").exists():
            missing.append((files[-1], rows))
    if missing:
        if not shutil.which(RSCRIPT):
            raise NotInstalledError
        for file, rows in missing:
            np.savetxt(file, rows, "%.10g")
        command = [RSCRIPT, Path(__file__).with_suffix(".R"), method, *dict(missing)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        for file, _ in missing:
            file.unlink(missing_ok=True)
        if done.returncode == PACKAGE_MISSING:
            raise NotInstalledError
        assert not done.returncode, done.stderr
    return [np.genfromtxt(file.with_suffix(".q"), filling_values=1) for file in files]


IN_PYTHON = {"Wilcoxon": wilcoxon, "Linear model": linear_model, "ANCOM-BC": ancombc}
NAMES = (*IN_PYTHON, "LinDA", "ZicoSeq")


def select(method, trials):
    """For each trial of two classes, the columns that the method calls markers."""
    tested = [np.flatnonzero((trial.table > 0).mean(axis=0) >= 0.1) for trial in trials]
    inputs = (
        (trial.table[:, columns], shares(trial.table)[:, columns], trial.outcome)
        for trial, columns in zip(trials, tested, strict=True)
    )
    if method in IN_PYTHON:
        q_values = [IN_PYTHON[method](*each) for each in inputs]
    else:
        q_values = in_r(method, inputs)
    return [columns[q <= FDR] for columns, q in zip(tested, q_values, strict=True)]
