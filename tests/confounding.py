"""Studies with no real signal but one of the three usual causes of false markers.

Each takes a real or simulated table, and returns the arguments of a selector's `fit`.
"""

import numpy as np
import pandas as pd
from scipy import sparse


def label_per_subject(table, subjects, rng, time=None):
    codes, names = pd.factorize(np.asarray(subjects))
    labels = rng.permutation(np.arange(len(names)) % 2)[codes]
    return {"X": table, "y": labels, "groups": codes, "time": time}


def change_within_subjects(table, subjects, time, rng):
    """Half of the subjects change class at a time of their own."""
    fit = label_per_subject(table, subjects, rng, time)
    turns = rng.uniform(*np.quantile(time, [0.2, 0.7]), fit["groups"].max() + 1)
    return fit | {"y": fit["y"] * (time > turns[fit["groups"]])}


def label_from_cohort(table, cohorts, rng):
    codes, names = pd.factorize(np.asarray(cohorts))
    rates = rng.permutation(np.linspace(0.15, 0.85, len(names)))
    labels = (rng.random(len(codes)) < rates[codes]).astype(int)
    return {"X": table, "y": labels, "covariates": pd.DataFrame({"cohort": np.asarray(cohorts)})}


def label_from_gradient(table, gradient, rng):
    chance = 0.1 + 0.8 * pd.Series(gradient).rank(pct=True).to_numpy()
    return {"X": table, "y": (rng.random(len(chance)) < chance).astype(int), "covariates": gradient}


def thin_cases(fit, rng, share=0.25):
    table = sparse.csc_array(fit["X"], copy=True)
    shares = np.where(fit["y"] == 1, share, 1)[table.indices]
    table.data = rng.binomial(table.data.astype(int), shares).astype(float)
    return fit | {"X": table}


def random_labels(table, rng):
    return {"X": table, "y": rng.permutation(np.arange(table.shape[0]) % 2)}


def as_proportions(fit):
    totals = np.maximum(fit["X"].sum(axis=1), 1)
    return fit | {"X": sparse.csc_array(fit["X"] / totals[:, None])}


def plant(fit, rng, n_markers=5):
    """Put strong markers first: in 10% of controls and 80% of cases, at about 1% of the reads."""
    table, cases = sparse.csc_array(fit["X"]), fit["y"][:, None] == 1
    present = rng.random((table.shape[0], n_markers)) < np.where(cases, 0.8, 0.1)
    markers = present * rng.lognormal(-4.6, 0.5, present.shape) * table.sum(axis=1)[:, None]
    if (table.data == np.round(table.data)).all():
        markers = np.ceil(markers)
    return fit | {"X": sparse.hstack([sparse.csc_array(markers), table], format="csc")}
