"""Training and held-out samples: the folds of one study, and the inner folds that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from q2_featsel.errors import InputError
from q2_featsel.evaluation.records import HeldOut
from q2_featsel.model.families import family_of
from q2_featsel.stats.resampling import assign_folds
from q2_featsel.study.columns import Column
from q2_featsel.study.covariates import Covariate, varies_within
from q2_featsel.study.intake import NOT_IN_METADATA
from q2_featsel.study.study import Study
from q2_featsel.study.tables import take

MOST_BLOCKS, FEWEST_BLOCKS = 5, 4
OWN_INNER_FOLDS = 3


@dataclass(frozen=True)
class Split:
    train: Study
    # The held-out samples. The training table's features come first, in the same order.
    table: sparse.csc_array
    feature_ids: np.ndarray
    covariates: Sequence[Covariate]
    held_out: HeldOut


def hold_out(
    study: Study,
    held_out: np.ndarray,
    train: np.ndarray | None = None,
    used_by: np.ndarray | None = None,
) -> Split:
    """`held_out` and `train` are masks. By default all other samples train."""
    design, rows = study.design, np.flatnonzero(held_out)
    return Split(
        study.subset(~held_out if train is None else train),
        take(study.table, rows),
        study.feature_ids,
        [source.subset(rows) for source in design.sources],
        HeldOut(
            study.sample_ids[rows],
            design.units[rows],
            family_of(study.outcome.describe()).observed(study.outcome)[rows],
            design.strata[rows],
            np.zeros(len(rows), np.int64) if used_by is None else used_by[rows],
        ),
    )


def blocks_of(folds: np.ndarray) -> np.ndarray:
    return folds % MOST_BLOCKS


def inner_splits(
    study: Study, folds: np.ndarray, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each inner fit: its training samples, and the block that uses each prediction, or -1.

    The outer folds form blocks. A model trained without blocks A and B is an inner fold of both: A
    chooses by its predictions for B, and B by those for A. So ten fits do for any number of outer
    folds. With too few blocks for that, each cross-validates its own training samples.
    """
    blocks = blocks_of(folds)
    if blocks.max() + 1 >= FEWEST_BLOCKS:
        return [
            ((blocks != a) & (blocks != b), np.select([blocks == a, blocks == b], [b, a], -1))
            for a, b in combinations(range(blocks.max() + 1), 2)
        ]
    splits = []
    for block in range(blocks.max() + 1):
        inside, inner = blocks != block, np.full(len(blocks), -1)
        outcome = study.outcome.subset(inside)
        design = study.design.subset(inside, outcome)
        if design.n_units > 1:
            inner[inside] = assign_folds(design, outcome, OWN_INNER_FOLDS, rng)
        for fold in np.unique(inner[inner >= 0]):
            splits.append((inside & (inner != fold), np.where(inner == fold, block, -1)))
    return [(train, used_by) for train, used_by in splits if train.any()]


def read_holdout(study: Study, holdout: Any) -> tuple[Study, Covariate]:
    """The samples that have a value, and those values."""
    aligned = study.input_rows.align(holdout, "holdout")
    column = Column.read(aligned.values, "holdout")
    if len(column.subset(study.rows).categories()[1]) < 2:
        raise InputError(
            f"Column {column.name!r} has fewer than two values among the usable samples, so none "
            "can be held out. Choose the column of studies or cohorts, or drop `holdout`."
        )
    absent, blank = aligned.absent[study.rows], column.missing[study.rows]
    study = study.leave_out({NOT_IN_METADATA: absent, f"No value for '{column.name}'": blank})
    return study, Covariate.of_categories(column.subset(study.rows))


def folds_by_value(study: Study, column: Covariate) -> tuple[np.ndarray, list[str]]:
    """The fold of each sample, and the folds' names."""
    if varies_within(column.values, study.design.units):
        raise InputError(
            f"Some groups in {study.design.names['groups']!r} have samples under several values of "
            f"{column.name!r}, so they would be both trained and tested on. Hold out a column that "
            "is constant within groups; if different groups share a name, rename them."
        )
    present, folds = np.unique(column.values, return_inverse=True)
    return folds, [column.levels[code] for code in present]
