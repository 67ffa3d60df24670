"""Training on one study and testing on another."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from q2_featsel.errors import InputError, quote_some
from q2_featsel.evaluation.records import HeldOut
from q2_featsel.evaluation.scores import TransferRecord
from q2_featsel.evaluation.splits import Split
from q2_featsel.model.families import family_of
from q2_featsel.model.reference import check_comparable
from q2_featsel.preprocessing.depth import goes_with_depth
from q2_featsel.study.alignment import match_features
from q2_featsel.study.columns import casefold, spell
from q2_featsel.study.copies import original_rows
from q2_featsel.study.study import Study
from q2_featsel.study.tables import as_columns


def transfer(study: Study, test: Study) -> tuple[Split, TransferRecord]:
    """Train on all of `study` and test on another; and how well the two match."""
    _check_apart(study, test)
    if study.outcome.kind != test.outcome.kind:
        raise InputError(
            "The two tables' outcomes are not both classes, both numbers or both ranks. Set "
            "`outcome` alike for both."
        )
    family, left_out = family_of(study.outcome.describe()), dict(test.left_out)
    observed = family.observed(test.outcome)
    if (unknown := family.is_foreign(observed)).any():
        left_out["Not in the training classes"] = list(map(str, test.sample_ids[unknown]))
        test, observed = test.subset(~unknown), observed[~unknown]

    # The test's own features stay, for its samples' totals.
    own = test.feature_ids[~pd.Index(test.feature_ids).isin(study.feature_ids)]
    feature_ids = np.concatenate([study.feature_ids, own])
    table = match_features(test.table, test.feature_ids, feature_ids)
    seen = np.diff(study.table.indptr) > 0
    shared = seen & (np.diff(table.indptr)[: len(seen)] > 0)
    if not shared.any():
        raise InputError(
            f"No feature is in both tables: one has {quote_some(study.feature_ids, 2)}, and the "
            f"test table {quote_some(test.feature_ids, 2)}. Make both with the same reference and "
            "kind of ids, or collapse both to one taxonomic rank."
        )
    check_comparable(study, test.table, test.feature_ids)
    nothing = np.zeros(len(observed), np.int64)
    held_out = HeldOut(test.sample_ids, test.design.units, observed, nothing, nothing)
    split = Split(study, table, feature_ids, (), held_out)
    _check_no_copies(split)
    record = TransferRecord(
        samples=len(observed),
        left_out=left_out,
        groups=test.design.names.get("groups"),
        features=int(seen.sum()),
        features_matched=int(shared.sum()),
        abundance_matched=float(abs(table[:, np.flatnonzero(shared)]).sum() / abs(table).sum()),
        # Only to warn: held-out labels never decide what is done to held-out samples.
        depth_suspect=goes_with_depth(test),
        unmatched=study.feature_ids[seen & ~shared].tolist(),
    )
    return replace(split, train=study.without_covariates()), record


def _check_apart(study: Study, test: Study) -> None:
    if study.feature_ids.dtype != object and study.table.shape[1] != test.table.shape[1]:
        raise InputError("The two tables differ in their features. Give `feature_ids` for both.")
    if study.sample_ids.dtype == object and (both := set(study.sample_ids) & set(test.sample_ids)):
        raise InputError(
            f"{len(both):,} sample(s) are in both the table and the test table: "
            f"{quote_some(sorted(both))}. A test on training samples overstates. Remove them from "
            "one table or, if different samples share an id, rename them."
        )
    ours, theirs = study.design.group_labels, test.design.group_labels
    if ours is not None and theirs is not None:
        check_groups_apart(study, theirs)


def check_groups_apart(study: Study, test_groups: np.ndarray) -> None:
    """Refuse test samples from the subjects that `study` trains on."""
    ours = {casefold(label) for label in np.asarray(study.design.group_labels)}
    if both := sorted({spell(label) for label in test_groups if casefold(label) in ours}):
        raise InputError(
            f"{len(both):,} group(s) of {study.design.names['groups']!r} have samples in both the "
            f"table and the test table, so they would be both trained and tested on: "
            f"{quote_some(both)}. Remove them from one table or, if different groups share a "
            "name, rename them."
        )


def _check_no_copies(split: Split) -> None:
    """The training samples under other ids, or under none."""
    train, n_train = split.train, len(split.train.rows)
    both = [match_features(train.table, train.feature_ids, split.feature_ids), split.table]
    if (copies := original_rows(as_columns(sparse.vstack(both)))[n_train:] < n_train).any():
        raise InputError(
            f"{copies.sum():,} sample(s) of the test table have the very values of a training "
            f"sample: {quote_some(split.held_out.ids[copies])}. A test on training samples "
            "overstates. Remove them from one table."
        )
