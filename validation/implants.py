"""Real tables under random labels, with known markers implanted.

The scheme follows Wirbel et al. 2024, Genome Biology 25:247.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import stats

from q2_featsel.runtime import random_stream
from tests.shared_data import load

TABLES = (
    *("t2d-qin2012", "cirrhosis-qin2014", "obesity-lechatelier"),
    *("t2d-karlsson2013-mgc", "agp-diet"),
)
# Samples, fold change, and shift in prevalence.
STRENGTHS = ((50, 8, 0.5), (100, 4, 0.3), (200, 3, 0.2))
SHIFTED_TABLES = ("t2d-qin2012", "obesity-lechatelier", "cirrhosis-qin2014", "agp-diet")
# The most samples, the share of the common features, their fold change, and what is common.
SHIFTS = {
    "15% rise eightfold": (120, 0.15, 8, 0.3),
    "30% rise fourfold": (120, 0.3, 4, 0.3),
    "30% fall fivefold": (300, 0.3, 0.2, 0.1),
}
PANEL = {
    "T2D, Qin": ("t2d-qin2012", "t2d", None),
    "T2D, Karlsson": ("t2d-karlsson2013", "t2d", None),
    "T2D, Karlsson's clusters": ("t2d-karlsson2013-mgc", "t2d", None),
    "IBD, MetaHIT": ("metahit-species", "ibd", None),
    "CRC, Zeller": ("crc-5cohorts", "condition", "Zeller"),
    "CRC, Yu": ("crc-5cohorts", "condition", "Yu"),
    "CRC, Feng": ("crc-5cohorts", "condition", "Feng"),
    "Cirrhosis": ("cirrhosis-qin2014", "cirrhosis", None),
    "Obesity": ("obesity-lechatelier", "obesity", None),
    "Vaginosis": ("ravel-bv", "bv", None),
}


@dataclass
class Trial:
    """A dense table, its outcome, the other arguments of `fit`, and the true markers."""

    table: np.ndarray
    outcome: np.ndarray
    design: dict = field(default_factory=dict)
    markers: np.ndarray = field(default_factory=lambda: np.array([], int))

    def score(self, selected):
        """Recall, and the share of the selected features that are false."""
        true = np.isin(selected, self.markers).sum()
        return true / len(self.markers), (len(selected) - true) / max(1, len(selected))


def rows_of(table, rows):
    """Dense, without the features that these samples lack."""
    dense = table[rows].toarray()
    return dense[:, dense.any(axis=0)]


def real_study(name, column, cohort=None):
    data = load(name)
    usable = data.metadata[column].notna()
    if cohort:
        usable &= data.metadata["study"].str.contains(cohort)
    rows = np.flatnonzero(usable)
    return Trial(rows_of(data.table, rows), pd.factorize(data.metadata[column].iloc[rows])[0])


def other_studies():
    """Comparisons on which no constant was chosen."""

    def trial(name, labels):
        data = load(name)
        labels = labels(data.metadata).reindex(data.metadata.index)
        # LinDA stops at a sample with next to nothing in it.
        rows = np.flatnonzero(labels.notna() & ((data.table > 0).sum(axis=1) > 1))
        return Trial(rows_of(data.table, rows), pd.factorize(labels.iloc[rows])[0])

    return {
        "Diet, American Gut": trial("agp-diet", lambda m: m.groupby("diet").head(225)["diet"]),
        "CRC, Vogtmann": real_study("crc-5cohorts", "condition", "Vogtmann"),
        "IBD, HMP2": trial(
            "hmp2-ibd", lambda m: m.groupby("subject").head(1)["diagnosis"] == "nonIBD"
        ),
        "Obesity, MetaHIT": real_study("metahit-species", "obese"),
        "Acid soils": trial("soils88-ph", lambda m: m.groupby("site").head(1)["ph"] < 6),
        "Sex, Qin": real_study("t2d-qin2012", "sex"),
    }


def are_counts(table):
    return (table == np.round(table)).all()


def shares(table):
    return table / np.maximum(table.sum(axis=1, keepdims=True), 1e-300)


def candidates(table, share, rng):
    """This share of the features that are common, and too scarce to move the others' shares."""
    suitable = ((table > 0).mean(axis=0) >= 0.1) & (shares(table).mean(axis=0) < 0.01)
    return rng.permutation(np.flatnonzero(suitable))[: max(2, round(share * suitable.sum()))]


def implant(trial, markers, fold, shift, rng, rows=slice(None)):
    """Change a third of the markers in abundance, a third in prevalence, and the rest in both.

    They take turns among the classes, or between rising and falling with a number.
    """
    table, outcome = trial.table[rows], trial.outcome[rows]
    whole = are_counts(table)
    for index, marker in enumerate(markers):
        if outcome.dtype.kind == "f":
            exposure = stats.rankdata(outcome * (-1) ** index) / len(outcome)
        else:
            exposure = (outcome == (index + index // 3 * 2) % (outcome.max() + 1)).astype(float)
        values, high = table[:, marker], exposure > 0.5
        if index % 3 != 0:
            donors = rng.permutation(np.flatnonzero(~high & (values > 0)))
            takers = rng.permutation(np.flatnonzero(high & (values == 0)))
            moves = min(round(shift * high.sum() * (~high).mean()), len(donors), len(takers))
            values[takers[:moves]], values[donors[:moves]] = values[donors[:moves]], 0
        if index % 3 != 1:
            values *= fold**exposure
    trial.table[rows] = np.round(table) if whole else table
    trial.markers = np.union1d(trial.markers, markers)
    return trial


def bloom(trial, rng):
    """In one class the commonest taxon gains 0.5 to 2 times the total; reads are drawn anew."""
    table = shares(trial.table)
    depths = np.round(1 / np.where(table > 0, table, 1).min(axis=1)).astype(np.int64)
    commonest = table.mean(axis=0).argmax()
    table[:, commonest] += (trial.outcome == 1) * rng.uniform(0.5, 2, len(table))
    counts = rng.multinomial(depths, shares(table)).astype(float)
    return Trial(counts, trial.outcome, markers=np.union1d(trial.markers, commonest))


def shift_one_way(trial, share, fold, prevalence, rng):
    """Multiply a share of the common features, all by `fold`, in class 1 or along a number.

    No sample gains reads, so the other features lose what the markers win, and may drop out.
    """
    table, outcome = trial.table, trial.outcome
    common = np.flatnonzero((table > 0).mean(axis=0) > prevalence)
    markers = rng.permutation(common)[: round(share * len(common))]
    exposure = stats.rankdata(outcome) / len(outcome) if outcome.dtype.kind == "f" else outcome == 1
    factors = np.ones(table.shape)
    factors[:, markers] = fold ** exposure[:, None].astype(float)
    kept = np.minimum(1, table.sum(axis=1) / (table * factors).sum(axis=1))[:, None]
    if are_counts(table):
        raised = np.round(table * np.maximum(factors, 1)).astype(np.int64)
        shifted = rng.binomial(raised, kept * np.minimum(factors, 1)).astype(float)
        # As the table's own filter would.
        shifted[shifted < table[table > 0].min()] = 0
    else:
        shifted = table * factors * kept
        limits = np.where(table > 0, table, np.inf).min(axis=1, keepdims=True)
        shifted = shares(np.where(shifted < limits, 0, shifted))
    return Trial(shifted, outcome, trial.design, np.sort(markers))


def randomly_labelled(name, size, outcome, rng):
    source = load(name).table
    table = rows_of(source, np.sort(rng.permutation(source.shape[0])[:size]))
    order = rng.permutation(len(table))
    labels = {"two classes": order % 2, "three classes": order % 3, "a number": order / 7}
    return Trial(table, labels[outcome])


def shifted(condition, seed, outcome="two classes", tables=SHIFTED_TABLES):
    """Three trials for each table."""
    size, *shift = SHIFTS[condition]
    for name in tables:
        for draw in range(3):
            rng = random_stream(seed, name, condition, outcome, draw)
            yield shift_one_way(randomly_labelled(name, size, outcome, rng), *shift, rng)


def implanted(share, seed, outcome="two classes", blooming=False, tables=TABLES):
    """A trial for each table and strength."""
    for name in tables:
        for size, fold, shift in STRENGTHS:
            rng = random_stream(seed, name, size, outcome)
            trial = randomly_labelled(name, size, outcome, rng)
            implant(trial, candidates(trial.table, share, rng), fold, shift, rng)
            yield bloom(trial, rng) if blooming else trial


def split(trial, seed):
    """60% of each class to select on, and the rest to check on."""
    rng = random_stream(seed, "split")
    chosen = np.zeros(len(trial.outcome), bool)
    for label in (0, 1):
        rows = rng.permutation(np.flatnonzero(trial.outcome == label))
        chosen[rows[: round(0.6 * len(rows))]] = True
    return [Trial(trial.table[rows], trial.outcome[rows]) for rows in (chosen, ~chosen)]


def shuffled(trial, seed):
    return Trial(trial.table, random_stream(seed, "shuffled").permutation(trial.outcome))


def replicated(selected, first, second):
    """Markers whose difference in mean rank keeps its sign, less those where it flips."""

    def signs(trial):
        ranks = stats.rankdata(shares(trial.table)[:, selected], axis=0)
        return np.sign(np.round((trial.outcome - trial.outcome.mean()) @ ranks, 6))

    return (signs(first) * signs(second)).sum() if len(selected) else 0
