"""From a BIOM table and QIIME 2 metadata to a study, and the parameters that actions share."""

import inspect
import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, update_wrapper
from math import isnan
from typing import TYPE_CHECKING, Any

import biom
import pandas as pd
import qiime2

from q2_featsel.errors import InputError, check_choice, quote_some
from q2_featsel.methods.interrupts import lost_interrupts_repeated
from q2_featsel.runtime import LOGGER

if TYPE_CHECKING:
    from q2_featsel.study.study import Study

# Each one's view type and default, in the order of the help.
STUDY_PARAMETERS: dict[str, tuple[type, object]] = {
    "outcome": (str, "auto"),
    "classes": (list, None),
    "groups": (qiime2.MetadataColumn, None),
    "time": (qiime2.MetadataColumn, None),
    "covariates": (qiime2.Metadata, None),
    "covariate_columns": (list, None),
    "missing_samples": (str, "error"),
}
SELECTOR_PARAMETERS: dict[str, tuple[type, object]] = {
    "abundance": (str, "auto"),
    "min_prevalence": (float, 0.0),
    "min_abundance": (float, 0.0),
    "depth_correction": (str, "auto"),
    "random_state": (int, 0),
    "n_jobs": (int, 1),
}


@dataclass
class Request:
    """The arguments that every selector takes. In a pipeline the table is an artifact."""

    arguments: dict[str, Any]

    @cached_property
    def study(self) -> "Study":
        table = self.arguments["table"]
        return read_study(
            table if isinstance(table, biom.Table) else table.view(biom.Table),
            self.arguments["metadata"],
            real_valued=self.arguments["abundance"] == "raw",
            **{name: self.arguments[name] for name in STUDY_PARAMETERS},
        )

    @property
    def settings(self) -> dict[str, Any]:
        """Keywords for any selector class."""
        settings = {
            name: self.arguments[name] for name in ("outcome", "classes", *SELECTOR_PARAMETERS)
        }
        return settings | {"n_jobs": 0} if settings["n_jobs"] == "auto" else settings


def study_action(function: Callable[..., Any]) -> Callable[..., Any]:
    """Replace a function's `request` by the table, the outcome and the shared parameters.

    QIIME 2 reads an action's interface from its signature, so without this every action would
    repeat fifteen parameters.
    """
    own = list(inspect.signature(function).parameters.values())
    at = [parameter.name for parameter in own].index("request")
    is_pipeline = own[0].name == "ctx"

    def parameters(specs: Mapping[str, tuple[Any, object]]) -> list[inspect.Parameter]:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return [inspect.Parameter(n, kind, annotation=t, default=d) for n, (t, d) in specs.items()]

    required = inspect.Parameter.empty
    first = {"table": (biom.Table, required), "metadata": (qiime2.MetadataColumn, required)}
    last = STUDY_PARAMETERS | SELECTOR_PARAMETERS
    listed = [*own[:at], *parameters(first), *own[at + 1 :], *parameters(last)]
    if is_pipeline:
        listed = [parameter.replace(annotation=required) for parameter in listed]
    signature = inspect.Signature(listed)

    def action(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        request = Request({name: bound.arguments.pop(name) for name in first | last})
        with printed_progress(), lost_interrupts_repeated():
            return function(request=request, **bound.arguments)

    update_wrapper(action, function)
    action.__signature__ = signature  # type: ignore[attr-defined]
    action.__annotations__ = {p.name: p.annotation for p in listed if p.annotation is not required}
    if not is_pipeline:
        action.__annotations__["return"] = function.__annotations__["return"]
    return action


@contextmanager
def printed_progress() -> Iterator[None]:
    """Progress goes to standard output, which the command line shows under --verbose."""
    if LOGGER.handlers:
        yield
        return
    handler, level = logging.StreamHandler(sys.stdout), LOGGER.level
    LOGGER.addHandler(handler)
    LOGGER.setLevel(level or logging.INFO)
    try:
        yield
    finally:
        LOGGER.removeHandler(handler)
        LOGGER.setLevel(level)


def read_study(
    table: biom.Table,
    metadata: qiime2.MetadataColumn,
    *,
    groups: qiime2.MetadataColumn | None = None,
    time: qiime2.MetadataColumn | None = None,
    covariates: qiime2.Metadata | None = None,
    covariate_columns: list[str] | None = None,
    missing_samples: str = "error",
    **reading: Any,
) -> "Study":
    """Match the metadata to the table by sample id. `reading` is passed on to `take_in`."""
    from q2_featsel.study.study import take_in

    check_choice("missing_samples", missing_samples, ("error", "ignore"))
    sample_ids = pd.Index(table.ids("sample"), dtype=object)
    feature_ids = table.ids("observation")
    if "" in feature_ids:
        raise InputError(
            "One feature of the table has a blank id, which no QIIME 2 result can hold. Name it in "
            "the original table, for example Unassigned, and import the table again."
        )
    roles = {"labels": metadata, "groups": groups, "time": time}
    given = {role: column for role, column in roles.items() if column is not None}
    chosen = _covariate_columns(covariates, covariate_columns, [c.name for c in given.values()])

    described = pd.Series(True, sample_ids)
    for column in [*given.values(), *chosen]:
        described &= _match_ids(sample_ids, feature_ids, column, missing_samples)
    return take_in(
        table.matrix_data.T,
        sample_ids=sample_ids,
        feature_ids=feature_ids,
        covariates={column.name: _values(column, sample_ids) for column in chosen} or None,
        excluded={"Not in the metadata": ~described.to_numpy()},
        **{role: _values(column, sample_ids) for role, column in given.items()},
        **reading,
    )


def _values(column: qiime2.MetadataColumn, sample_ids: pd.Index) -> pd.Series:
    from q2_featsel.study.columns import as_number

    values = column.to_series()
    # One "NA" makes the framework call numbers categorical. Without one, the user declared it.
    if column.type == "categorical" and not any(
        isnan(as_number(v)) for v in values.dropna().unique()
    ):
        values = values.astype("category")
    return values.reindex(sample_ids)


def _match_ids(
    sample_ids: pd.Index, feature_ids: Any, column: qiime2.MetadataColumn, missing_samples: str
) -> Any:
    """Which of the table's samples the column has a row for."""
    found = sample_ids.isin(column.ids)
    if found.all():
        return found
    if pd.Index(feature_ids).isin(column.ids).mean() > found.mean() and found.mean() < 0.5:
        raise InputError(
            f"The table looks transposed: the ids of column {column.name!r} match its features, "
            "not its samples. Turn it round with `qiime feature-table transpose`."
        )
    absent = sample_ids[~found]
    hint = _respelling_hint(absent, pd.Index(column.ids).difference(sample_ids))
    if not found.any():
        raise InputError(
            f"The table and the metadata (column {column.name!r}) have no sample ids in common. "
            f"The table has {quote_some(sample_ids, 3)}; the metadata has "
            f"{quote_some(column.ids, 3)}.{hint} Give the metadata that belongs to this table."
        )
    if missing_samples == "error":
        raise InputError(
            f"{len(absent):,} of the table's {len(sample_ids):,} samples are missing from the "
            f"metadata (column {column.name!r}): {quote_some(absent)}.{hint} Add them, or set "
            "`missing_samples` to 'ignore' to leave them out."
        )
    return found


def _respelling_hint(absent: pd.Index, unused: pd.Index) -> str:
    def rough(ids: pd.Index) -> pd.Index:
        return ids.str.casefold().str.replace(r"^0+|\.0+$|[\W_]", "", regex=True)

    spellings = dict(zip(rough(unused), unused, strict=True))
    for name, key in zip(absent, rough(absent), strict=True):
        if key in spellings:
            return (
                f" {name!r} may be the metadata's {spellings[key]!r}: ids must match exactly, and "
                "spreadsheets drop leading zeros unless the column is formatted as text."
            )
    return ""


def _covariate_columns(
    covariates: qiime2.Metadata | None, names: list[str] | None, in_use: list[str]
) -> list[qiime2.MetadataColumn]:
    from q2_featsel.study.outcome import requested_names

    if covariates is None:
        if names:
            raise InputError(
                "`covariate_columns` were named, but no `covariates` file was given. Give the "
                "metadata that holds them; it may be the same file as the outcome's."
            )
        return []
    spare = [name for name in covariates.columns if name not in in_use]
    # The framework keeps column names unique whatever their case.
    known = {" ".join(name.casefold().split()): name for name in covariates.columns}
    wanted = requested_names(names, list(covariates.columns))
    if not wanted and len(spare) != 1:
        raise InputError(
            f"The covariates file has {len(spare)} columns besides the outcome, groups and time "
            f"({quote_some(spare, 20) or 'none'}). Name the ones to adjust for in "
            "`covariate_columns`."
        )
    unknown = [name for name in wanted if name.casefold() not in known]
    if unknown:
        raise InputError(
            f"`covariate_columns` names {quote_some(unknown)}, which the covariates file lacks. "
            f"Choose among: {quote_some(spare, 20)}."
        )
    return [covariates.get_column(n) for n in [known[name.casefold()] for name in wanted] or spare]
