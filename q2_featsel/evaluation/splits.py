"""Training and held-out samples: a fold of one study, or a second cohort."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from q2_featsel.errors import InputError, quote_some
from q2_featsel.preprocessing.counts import as_counts
from q2_featsel.preprocessing.depth import SIGNIFICANCE, association, thin
from q2_featsel.study.columns import Column, casefold
from q2_featsel.study.covariates import varies_within
from q2_featsel.study.study import Study
from q2_featsel.study.tables import as_columns, sample_totals, take


@dataclass(frozen=True)
class Split:
    """No model sees `observed`, the held-out outcome, or `strata`: they are for scoring."""

    train: Study
    # The training features first, in their order.
    table: sparse.csc_array
    observed: np.ndarray
    sample_ids: np.ndarray
    units: np.ndarray
    strata: np.ndarray
    # The covariates' terms, coded alike on both sides.
    train_terms: np.ndarray
    terms: np.ndarray


def hold_out(study: Study, held_out: np.ndarray, train: np.ndarray | None = None) -> Split:
    """Both are masks. By default all other samples train."""
    train, design = ~held_out if train is None else train, study.design
    return Split(
        study.subset(train),
        take(study.table, np.flatnonzero(held_out)),
        study.outcome.values[held_out],
        study.sample_ids[held_out],
        design.units[held_out],
        design.cells[held_out],
        design.covariates[train],
        design.covariates[held_out],
    )


def thinned_blindly(
    table: sparse.csc_array, matched: sparse.csc_array, rng: np.random.Generator
) -> sparse.csc_array:
    """Held-out samples cut to the median depth of the matched ones, whatever their labels.

    Otherwise a signature that is merely seen more often in deep samples would still tell them.
    """
    counts, matched_counts = as_counts(table), as_counts(matched)
    if counts is None or matched_counts is None:
        return table
    depth = np.median(sample_totals(matched_counts))
    return thin(counts, np.minimum(1, depth / np.maximum(sample_totals(counts), 1)), rng)


def read_holdout(study: Study, holdout: Any) -> tuple[Study, np.ndarray, list[str]]:
    """The samples that have a value, the fold of each, and the folds' names."""
    column = Column.read(holdout, "holdout")
    if len(column.codes) <= study.rows.max():
        raise InputError(
            f"`holdout` has {len(column.codes):,} values. Give one for each row of the table."
        )
    missing = column.missing[study.rows]
    if missing.any() and not missing.all():
        left_out = {f"No value for '{column.name}'": list(map(str, study.sample_ids[missing]))}
        study = replace(study.subset(~missing), left_out=study.left_out | left_out)
    column = column.subset(study.rows)
    if missing.all() or not column.categories()[0].any():
        raise InputError(
            f"Column {column.name!r} has fewer than two values among the usable samples, so none "
            "can be held out. Choose the column of studies or cohorts, or drop `holdout`."
        )
    folds = column.categories()[0]
    if varies_within(folds, study.design.units):
        raise InputError(
            f"Some groups in {study.design.names['groups']!r} have samples under several values of "
            f"{column.name!r}, so they would be both trained and tested on. Hold out a column that "
            "is constant within groups; if different groups share a name, rename them."
        )
    first = np.unique(folds, return_index=True)[1]
    return study, folds, [column.spellings[code] for code in column.codes[first]]


def transfer(study: Study, test: Study) -> tuple[Split, dict[str, Any]]:
    """Train on all of `study` and test on another cohort; and a report of how well they match."""
    _check_apart(study, test)
    observed = _in_training_codes(study, test)
    left_out = dict(test.left_out)
    if study.outcome.classes and (unknown := observed < 0).any():
        left_out["Not in the training classes"] = list(map(str, test.sample_ids[unknown]))
        test, observed = test.subset(~unknown), observed[~unknown]

    places = pd.Index(test.feature_ids).get_indexer(study.feature_ids)
    seen = np.diff(study.table.indptr) > 0
    shared = seen & (places >= 0) & (np.diff(test.table.indptr)[places] > 0)
    if not shared.any():
        raise InputError(
            f"No feature is in both tables: one has {quote_some(study.feature_ids, 2)}, and the "
            f"test table {quote_some(test.feature_ids, 2)}. Make both with the same reference and "
            "kind of ids, or collapse both to one taxonomic rank."
        )
    # Place -1 is a column of zeros. The test's own features stay, for its samples' totals.
    n_test, n_own = test.table.shape
    padded = as_columns(sparse.hstack([test.table, sparse.csc_array((n_test, 1))], format="csc"))
    table = take(padded, columns=np.concatenate([places, np.setdiff1d(np.arange(n_own), places)]))
    report = {
        "samples": n_test,
        "left_out": left_out,
        "groups": test.design.names.get("groups"),
        "features": int(seen.sum()),
        "features_matched": int(shared.sum()),
        "abundance_matched": float(
            abs(test.table[:, places[shared]]).sum() / abs(test.table).sum()
        ),
        "depth_suspect": _depth_tells_outcome(test),
        "unmatched": study.feature_ids[seen & ~shared].tolist(),
    }
    no_terms = np.empty((len(study.rows), 0)), np.empty((n_test, 0))
    strata = np.zeros(n_test, np.int64)
    return Split(
        study, table, observed, test.sample_ids, test.design.units, strata, *no_terms
    ), report


def _depth_tells_outcome(test: Study) -> bool:
    """Only to warn: held-out labels never decide what is done to held-out samples."""
    counts = as_counts(test.table)
    if counts is None:
        return False
    return association(sample_totals(counts), test.outcome, test.design.cells) < SIGNIFICANCE


def _check_apart(study: Study, test: Study) -> None:
    if study.feature_ids.dtype != object and study.table.shape[1] != test.table.shape[1]:
        raise InputError("The two tables differ in their features. Give `feature_ids` for both.")
    if study.sample_ids.dtype == object and (both := set(study.sample_ids) & set(test.sample_ids)):
        raise InputError(
            f"{len(both):,} sample(s) are in both the table and the test table: "
            f"{quote_some(sorted(both))}. A test on training samples overstates. Remove them from "
            "one table or, if different samples share an id, rename them."
        )


def _in_training_codes(study: Study, test: Study) -> np.ndarray:
    """The test outcome; -1 for a class that the training samples lack."""
    ours, theirs = study.outcome.classes, test.outcome.classes
    if not ours and not theirs:
        return test.outcome.values
    if not ours or not theirs:
        raise InputError("One cohort's outcome is a number and the other's classes. Set `outcome`.")
    folded = {casefold(name): code for code, name in enumerate(ours)}
    codes = np.array([ours.index(n) if n in ours else folded.get(casefold(n), -1) for n in theirs])
    if np.count_nonzero(codes >= 0) < 2:
        raise InputError(
            f"The test samples have the classes {quote_some(theirs)}, and the training samples "
            f"{quote_some(ours)}. Relabel them so that at least two are the same."
        )
    return codes[test.outcome.values]
