"""The one way in: a table and its columns of metadata become a checked study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from q2_featsel.errors import InputError, check_choice, quote_some
from q2_featsel.study.alignment import SampleIndex
from q2_featsel.study.columns import Column, casefold
from q2_featsel.study.copies import check_no_copies
from q2_featsel.study.covariates import varies_within
from q2_featsel.study.design import read_design
from q2_featsel.study.drift import order_by_drift
from q2_featsel.study.losses import SampleFilter
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.outcomes.classes import requested_names
from q2_featsel.study.outcomes.kinds import read_outcome
from q2_featsel.study.record import Loss
from q2_featsel.study.scale import AsGiven, Composition, Scale
from q2_featsel.study.study import Study
from q2_featsel.study.tables import as_columns, sample_totals, take

NOT_IN_METADATA, EMPTY_SAMPLE = "Not in the metadata", "Every feature is zero"
_MOST_LEVELS_COUNTED = 30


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
    cohorts: Any = None,
    missing_samples: str = "error",
    real_valued: bool = False,
    keep_empty: bool = False,
    min_class_size: int = 3,
    whole_numbers_are_classes: bool = False,
    infer_time: bool = True,
) -> Study:
    """Check a table and the columns that go with it, and match them by sample id.

    A Series or DataFrame is matched to the table's ids. Arrays, lists, and row numbers beside ids
    go by position.

    Parameters
    ----------
    table : DataFrame, biom.Table, sparse matrix or array-like
        Samples by features: counts or proportions.
    labels : array-like
        The outcome: classes or numbers.
    sample_ids, feature_ids : sequence of str, optional
        By default the table's own.
    outcome : {"auto", "classes", "number", "ranks"}, default="auto"
        How to read the labels.
    classes : list of str, optional
        Keep only these classes. The first is the reference.
    groups, time : array-like, optional
        The subject of each sample, and the order within a subject.
    covariates : DataFrame, mapping of columns or array-like, optional
        What to adjust for.
    cohorts : array-like, optional
        The study or site of each sample.
    missing_samples : {"error", "ignore"}, default="error"
        Whether to stop, or to leave them out, where a column lacks some of the table's ids.
    real_valued : bool, default=False
        Admit negative values, for ``abundance="raw"``.
    keep_empty : bool, default=False
        Keep the samples that are zero for every feature.
    min_class_size : int, default=3
        Refuse a class with fewer samples.
    whole_numbers_are_classes : bool, default=False
        Read an outcome of whole numbers as scikit-learn does.
    infer_time : bool, default=True
        Without `time`, order each group's samples by how its community changes. Only permutations
        need that.

    Returns
    -------
    Study
        The usable samples, with a list of those left out.

    Raises
    ------
    InputError
        With the cause and the remedy, for input that cannot be analysed.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"a": range(1, 7), "b": 5}, index=list("uvwxyz"))
    >>> labels = pd.Series(["case"] * 3 + ["control"] * 3, index=list("zyxwvu"))
    >>> take_in(table, labels).outcome.values.tolist()
    [0, 0, 0, 1, 1, 1]
    """
    check_choice("missing_samples", missing_samples, ("error", "ignore"))
    if labels is None:
        raise InputError("`labels` is None. Give the outcome: a class or number for each sample.")
    scale: Scale = AsGiven() if real_valued else Composition()
    table, sample_ids, feature_ids = read_table(table, scale, sample_ids, feature_ids)
    index = SampleIndex(table.shape[0], sample_ids, feature_ids, missing_samples)
    all_samples, sample_order = _ids_and_order(sample_ids, table.shape[0])
    all_features, feature_order = _ids_and_order(feature_ids, table.shape[1])

    given = {"outcome": labels, "groups": groups, "time": time, "cohorts": cohorts}
    given = {role: column for role, column in given.items() if column is not None}
    aligned = {role: index.align(column, role) for role, column in given.items()}
    aligned_covariates = {
        name: index.align(column, name) for name, column in named_columns(covariates)
    }
    labels = aligned["outcome"].values
    named = requested_names(classes, [] if classes is None else pd.unique(pd.Series(labels)))
    columns = {
        role: Column.read(each.values, role, keep=named if role == "outcome" else ())
        for role, each in aligned.items()
    }
    covariate_columns = [
        Column.read(each.values, name).without_sentinels()
        for name, each in aligned_covariates.items()
    ]

    usable = SampleFilter(all_samples, sample_order)
    all_columns = [*aligned.values(), *aligned_covariates.values()]
    usable.drop(np.any([each.absent for each in all_columns], axis=0), NOT_IN_METADATA)
    label_column = columns.pop("outcome")
    usable.drop_blanks(label_column)
    if not keep_empty:
        # Negative values could cancel out in a total.
        totals = sample_totals(abs(table) if scale.admits_negatives else table)
        usable.drop(totals == 0, EMPTY_SAMPLE)
    # Classes are read before other columns' blanks can remove one.
    unfiltered, chosen = read_outcome(
        label_column, usable.rows, outcome, named, whole_numbers_are_classes
    )
    usable.drop_blanks(*columns.values(), *covariate_columns)
    usable.drop(~chosen, "Not in the chosen classes")

    losses = _losses_by_class(usable, unfiltered, label_column)
    checked = unfiltered.subset(usable.rows).checked(
        label_column.subset(usable.rows), min_class_size, losses, insisted=outcome != "auto"
    )
    design, notes = read_design(
        checked,
        [column.subset(usable.rows) for column in covariate_columns],
        **{role: column.subset(usable.rows) for role, column in columns.items()},
    )
    losses += _losses_by_cohort(usable, columns.get("cohorts"), covariate_columns)

    n_features, table = table.shape[1], take(table, usable.rows, feature_order)
    scale = scale.narrowed(table)
    check_no_copies(table, design.units, all_samples[usable.rows])
    lacks_order = infer_time and time is None
    if lacks_order and design.groups is not None and varies_within(checked.values, design.groups):
        design = replace(design, time=order_by_drift(table, scale, design.groups))
        notes.append(
            "The outcome changes within groups and no `time` was given, so each group's samples "
            "were ordered by how its community changes. If they have an order, give it as `time`."
        )
    return Study(
        table=table,
        scale=scale,
        outcome=checked,
        design=design,
        rows=usable.rows,
        columns=feature_order,
        sample_ids=all_samples[usable.rows],
        feature_ids=all_features[feature_order],
        input_rows=replace(index, feature_ids=None),
        n_input_columns=n_features,
        left_out=usable.left_out,
        losses=losses,
        notes=notes,
    )


def read_table(
    table: Any, scale: Scale, sample_ids: Any = None, feature_ids: Any = None
) -> tuple[sparse.csc_array, pd.Index | None, pd.Index | None]:
    """A table's checked values in the order given, and its sample and feature ids if it has any."""
    own_samples, own_features = own_ids(table)
    sample_ids = own_samples if sample_ids is None else sample_ids
    feature_ids = own_features if feature_ids is None else feature_ids
    if is_biom(table):
        table = table.matrix_data.T
    elif isinstance(table, pd.DataFrame) and hasattr(table, "sparse") and table.shape[1]:
        table = table.sparse.to_coo()
    if not sparse.issparse(table):
        try:
            table = np.asarray(table, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The table is not a rectangle of numbers ({error}). Give a DataFrame, array or "
                "sparse matrix of samples by features, without columns of ids or labels."
            ) from None
    if table.ndim != 2 or 0 in table.shape:
        raise InputError(
            f"The table is empty or not two-dimensional: its shape is {table.shape}. Give samples "
            "by features, and check the steps that made it."
        )
    both = [None if ids is None else pd.Index(ids) for ids in (sample_ids, feature_ids)]
    for ids, size, axis in zip(both, table.shape, ("sample", "feature"), strict=True):
        if ids is not None and len(ids) != size:
            raise InputError(
                f"The table has {size:,} {axis}s, but there are {len(ids):,} `{axis}_ids`. Give "
                "one for each; samples are the rows."
            )
    if both[1] is not None and both[1].has_duplicates:
        raise InputError(
            f"The table repeats the feature ids {quote_some(both[1][both[1].duplicated()])}. Add "
            "up the columns that share an id, or rename them."
        )
    table = as_columns(table)
    _check_values(table, scale, *both)
    return table, both[0], both[1]


def own_ids(table: Any) -> tuple[Any, Any]:
    """The sample and feature ids that a table carries, or None for both."""
    if is_biom(table):
        samples, features = table.ids("sample"), table.ids("observation")
        return pd.Index(samples, dtype=object), pd.Index(features, dtype=object)
    return (table.index, table.columns) if isinstance(table, pd.DataFrame) else (None, None)


def is_biom(table: Any) -> bool:
    """Without importing `biom`, which the Python classes do not need."""
    return hasattr(type(table), "matrix_data")


def named_columns(covariates: Any) -> list[tuple[str, Any]]:
    """Each covariate's name and values."""
    if covariates is None:
        return []
    if not pd.api.types.is_list_like(covariates) and not hasattr(covariates, "__array__"):
        raise InputError(
            f"`covariates` is a {type(covariates).__name__}. Give the columns themselves, as in "
            "`metadata[['age', 'sex']]`; QIIME 2's Metadata has `.to_dataframe()`."
        )
    columns = covariates if isinstance(covariates, Mapping) else pd.DataFrame(covariates)
    has_index = isinstance(covariates, Mapping | pd.Series | pd.DataFrame)
    named = []
    for key, column in columns.items():
        name = key if isinstance(key, str) else f"covariate {key}"
        if isinstance(column, pd.Series):
            column = column.rename(name) if has_index else column.to_numpy()  # noqa: PLW2901
        named.append((name, column))
    if len(dict(named)) < len(named):
        raise InputError("Two covariates have the same name. Rename one, or leave it out.")
    return named


def _ids_and_order(ids: pd.Index | None, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The ids as whole numbers or text, and the order that sorts them."""
    if ids is None:
        return np.arange(size), np.arange(size)
    if pd.api.types.is_integer_dtype(ids):
        return np.asarray(ids), np.argsort(np.asarray(ids), kind="stable")
    texts = [str(name) for name in ids.tolist()]
    order = sorted(range(size), key=texts.__getitem__)
    return np.array(texts, dtype=object), np.array(order, dtype=np.int64)


def _losses_by_class(usable: SampleFilter, outcome: Outcome, labels: Column) -> list[Loss]:
    if not outcome.classes:
        return []
    # Empty samples left before the classes were read.
    known = {casefold(name): code for code, name in enumerate(outcome.classes)}
    by_label = np.array([*(known.get(casefold(text), -1) for text in labels.spellings), -1])
    codes = np.where(outcome.values < 0, by_label[labels.codes], outcome.values)
    return usable.losses(outcome.name, codes, outcome.classes)


def _losses_by_cohort(
    usable: SampleFilter, cohorts: Column | None, covariates: list[Column]
) -> list[Loss]:
    """A covariate may hold the cohorts too, so it counts where a whole category is gone."""
    losses = usable.losses(cohorts.name, *cohorts.categories()) if cohorts else []
    for column in covariates if usable.dropped else ():
        is_cohorts = cohorts is not None and column.name == cohorts.name
        if len(column.spellings) <= _MOST_LEVELS_COUNTED and not is_cohorts:
            losses += [
                loss for loss in usable.losses(column.name, *column.categories()) if loss.gone
            ]
    return losses


def _check_values(table: sparse.csc_array, scale: Scale, *ids: pd.Index | None) -> None:
    def locate(faulty: np.ndarray) -> str:
        entry = faulty.argmax()
        places = table.indices[entry], np.searchsorted(table.indptr, entry, side="right") - 1
        sample, feature = (
            quote_some([place if axis is None else axis[place]])
            for axis, place in zip(ids, places, strict=True)
        )
        return (
            f"{faulty.sum():,} in all, the first being {table.data[entry]:g} for feature "
            f"{feature} in sample {sample}"
        )

    lowest, highest = table.data.min(initial=0), table.data.max(initial=0)
    if not (np.isfinite(lowest) and np.isfinite(highest)):
        raise InputError(
            f"The table has non-finite values, NaN or inf ({locate(~np.isfinite(table.data))}). "
            "Write 0 where a feature was not seen, or remove those samples."
        )
    if lowest < 0 and not scale.admits_negatives:
        raise InputError(
            f"Negative values in data: the table has {locate(table.data < 0)}. Give counts or "
            "proportions or, for a table that is already transformed, set `abundance` to 'raw'."
        )
