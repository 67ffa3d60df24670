"""The one way in: a table and its columns of metadata become a checked study."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from q2_featsel.errors import InputError, quote_some
from q2_featsel.study.columns import Column
from q2_featsel.study.covariates import varies_within
from q2_featsel.study.design import Design, read_design
from q2_featsel.study.ordering import order_by_drift
from q2_featsel.study.outcome import (
    Outcome,
    check_outcome,
    class_codes,
    holds_classes,
    requested_names,
)
from q2_featsel.study.tables import as_columns, sample_totals, take


@dataclass(frozen=True)
class Study:
    """Usable samples by all features, each in the order of their ids where they have ids."""

    table: sparse.csc_array
    outcome: Outcome
    design: Design
    # Where each sample and feature stood in the input.
    rows: np.ndarray
    columns: np.ndarray
    sample_ids: np.ndarray
    # Positions stand in where the input has no ids.
    feature_ids: np.ndarray
    left_out: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def subset(self, rows: np.ndarray) -> "Study":
        outcome = self.outcome.subset(rows)
        rows = np.arange(len(self.rows))[rows]
        return replace(
            self,
            table=take(self.table, rows),
            outcome=outcome,
            design=self.design.subset(rows, outcome),
            rows=self.rows[rows],
            sample_ids=self.sample_ids[rows],
        )


class _Roll:
    """The samples still in, and why each of the others is out."""

    def __init__(self, ids: np.ndarray, order: np.ndarray) -> None:
        self.ids, self.rows = ids, order
        self.left_out: dict[str, list[str]] = {}

    def drop(self, unusable: np.ndarray, reason: str) -> None:
        """`unusable` has one entry for each sample still in."""
        if unusable.any():
            self.left_out[reason] = [str(name) for name in self.ids[self.rows[unusable]]]
            self.rows = self.rows[~unusable]
        if not len(self.rows):
            counts = "; ".join(f"{why}: {len(ids):,}" for why, ids in self.left_out.items())
            raise InputError(
                f"No sample is left to analyse ({counts}). Check the table and the columns chosen."
            )


def take_in(
    table: Any,
    labels: Any,
    *,
    sample_ids: Sequence[str] | np.ndarray | None = None,
    feature_ids: Sequence[str] | np.ndarray | None = None,
    outcome: str = "auto",
    classes: Any = None,
    groups: Any = None,
    time: Any = None,
    covariates: Any = None,
    excluded: dict[str, np.ndarray] | None = None,
    real_valued: bool = False,
    keep_empty: bool = False,
    min_class_size: int = 3,
    whole_numbers_are_classes: bool = False,
    will_shuffle: bool = True,
) -> Study:
    """Check a samples-by-features table and the columns that go with it, row for row.

    `excluded` marks samples to leave out, by reason. `real_valued` admits negative values. With
    `whole_numbers_are_classes`, an outcome of whole numbers is read as scikit-learn reads it.
    Only a study that `will_shuffle` its outcome needs an order within groups.
    """
    table = as_columns(table)
    all_samples, sample_order = _ids_and_order(sample_ids, table.shape[0])
    all_features, feature_order = _ids_and_order(feature_ids, table.shape[1])
    _check_values(table, all_samples, all_features, real_valued)

    named = requested_names(classes, [] if classes is None else pd.unique(pd.Series(labels)))
    if named and outcome == "number":
        raise InputError("`classes` was given, but `outcome` is 'number'. Drop one of the two.")
    label_column = Column.read(labels, "outcome", keep=named)
    group_column = None if groups is None else Column.read(groups, "groups")
    time_column = None if time is None else Column.read(time, "time")
    covariate_columns = _read_covariates(covariates)

    roll = _Roll(all_samples, sample_order)
    for reason, marked in (excluded or {}).items():
        roll.drop(marked[roll.rows], reason)
    for column in filter(None, [label_column, group_column, time_column, *covariate_columns]):
        if len(column.codes) != table.shape[0]:
            raise InputError(
                f"The table has {table.shape[0]:,} samples, but {column.name!r} has "
                f"{len(column.codes):,} values. Give one for each sample; samples are the rows."
            )
        roll.drop(column.missing[roll.rows], f"No value for '{column.name}'")
    if not keep_empty:
        # Negative values could cancel out in a total.
        sizes = sample_totals(abs(table) if real_valued else table)
        roll.drop(sizes[roll.rows] == 0, "Every feature is zero")

    label_column = label_column.subset(roll.rows)
    if named or holds_classes(label_column, outcome, whole_numbers_are_classes):
        codes, names = class_codes(label_column, named)
        roll.drop(codes < 0, "Not in the chosen classes")
        result = Outcome(codes[codes >= 0], names, label_column.name)
    else:
        result = Outcome(label_column.numbers(), None, label_column.name)
    check_outcome(result, label_column, min_class_size)

    design, notes = read_design(
        result,
        group_column.subset(roll.rows) if group_column else None,
        time_column.subset(roll.rows) if time_column else None,
        [column.subset(roll.rows) for column in covariate_columns],
    )
    table = take(table, roll.rows, feature_order)
    lacks_order = will_shuffle and time is None
    if lacks_order and design.groups is not None and varies_within(result.values, design.groups):
        design = replace(design, time=order_by_drift(table, design.groups))
        notes.append(
            "The outcome changes within groups and no `time` was given, so each group's samples "
            "were ordered by how its community changes. If they have an order, give it as `time`."
        )
    return Study(
        table,
        result,
        design,
        roll.rows,
        feature_order,
        all_samples[roll.rows],
        all_features[feature_order],
        roll.left_out,
        notes,
    )


def _ids_and_order(ids: Any, size: int) -> tuple[np.ndarray, np.ndarray]:
    if ids is None:
        return np.arange(size), np.arange(size)
    if getattr(ids, "dtype", np.dtype(object)).kind in "iu":
        return np.asarray(ids), np.argsort(np.asarray(ids), kind="stable")
    texts = [str(name) for name in ids]
    order = sorted(range(size), key=texts.__getitem__)
    return np.array(texts, dtype=object), np.array(order, dtype=np.int64)


def _read_covariates(covariates: Any) -> list[Column]:
    if covariates is None:
        return []
    frame = pd.DataFrame(covariates)
    return [Column.read(column, f"covariate {name}") for name, column in frame.items()]


def _check_values(
    table: sparse.csc_array, samples: np.ndarray, features: np.ndarray, real_valued: bool
) -> None:
    if 0 in table.shape:
        raise InputError(
            f"The table is empty: {table.shape[0]} samples by {table.shape[1]} features. "
            "Check the steps that made it."
        )

    def locate(faulty: np.ndarray) -> str:
        entry = faulty.argmax()
        feature = np.searchsorted(table.indptr, entry, side="right") - 1
        return (
            f"{faulty.sum():,} in all, the first being {table.data[entry]:g} for feature "
            f"{quote_some([features[feature]])} in sample "
            f"{quote_some([samples[table.indices[entry]]])}"
        )

    lowest, highest = table.data.min(initial=0), table.data.max(initial=0)
    if not (np.isfinite(lowest) and np.isfinite(highest)):
        raise InputError(
            f"The table has non-finite values, NaN or inf ({locate(~np.isfinite(table.data))}). "
            "Write 0 where a feature was not seen, or remove those samples."
        )
    if lowest < 0 and not real_valued:
        raise InputError(
            f"Negative values in data: the table has {locate(table.data < 0)}. Give counts or "
            "proportions or, for a table that is already transformed, set `abundance` to 'raw'."
        )
