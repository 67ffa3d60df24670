"""From a BIOM table and QIIME 2 metadata to a study, and the parameters that actions share."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from math import isnan
from typing import Any

import biom
import pandas as pd
import qiime2

from q2_featsel.errors import InputError, quote_some
from q2_featsel.study.columns import as_number, casefold, spell
from q2_featsel.study.intake import take_in
from q2_featsel.study.outcomes.classes import requested_names
from q2_featsel.study.scale import Scale, declared_scale
from q2_featsel.study.study import Study

DESIGN = ("groups", "time", "covariates", "covariate_columns", "cohorts")
STUDY = ("outcome", "classes", *DESIGN, "missing_samples")


@dataclass
class Request:
    """An action's arguments, by name. In a pipeline the table is an artifact."""

    arguments: Mapping[str, Any]

    @cached_property
    def study(self) -> Study:
        return read_study(
            self.arguments["table"],
            self.arguments["metadata"],
            real_valued=self.scale.admits_negatives,
            **self.given(*STUDY),
        )

    @property
    def scale(self) -> Scale:
        return declared_scale(self.arguments["abundance"])

    @property
    def n_jobs(self) -> int:
        return self.given("n_jobs")["n_jobs"]

    def given(self, *names: str) -> dict[str, Any]:
        """Those of these arguments that the action has, and that are set."""
        given = {name: self.arguments.get(name) for name in names}
        if given.get("n_jobs") == "auto":
            given["n_jobs"] = 0
        return {name: value for name, value in given.items() if value is not None}

    def settings_for(self, settings: type) -> dict[str, Any]:
        """The arguments that are fields of this dataclass."""
        return self.given(*(each.name for each in fields(settings)))


def read_study(
    table: biom.Table | qiime2.Artifact,
    metadata: qiime2.MetadataColumn,
    *,
    groups: qiime2.MetadataColumn | None = None,
    time: qiime2.MetadataColumn | None = None,
    covariates: qiime2.Metadata | None = None,
    covariate_columns: list[str] | None = None,
    cohorts: qiime2.MetadataColumn | None = None,
    **reading: Any,
) -> Study:
    """Hand QIIME 2's objects, and `reading`, to `take_in`."""
    table = table if isinstance(table, biom.Table) else table.view(biom.Table)
    if "" in table.ids("observation"):
        raise InputError(
            "One feature of the table has a blank id, which no QIIME 2 result can hold. Name it in "
            "the original table, for example Unassigned, and import the table again."
        )
    roles = {"labels": metadata, "groups": groups, "time": time, "cohorts": cohorts}
    given = {role: column for role, column in roles.items() if column is not None}
    chosen = _covariate_columns(covariates, covariate_columns, [c.name for c in given.values()])
    return take_in(
        table,
        covariates={column.name: as_series(column) for column in chosen},
        **{role: as_series(column) for role, column in given.items()},
        **reading,
    )


def as_series(column: qiime2.MetadataColumn) -> pd.Series:
    values = column.to_series()
    # QIIME 2 calls numbers categorical if one cell is "NA". Otherwise the user declared it.
    if column.type == "categorical" and not any(
        isnan(as_number(v)) for v in values.dropna().unique()
    ):
        values = values.astype("category")
    return values


def _covariate_columns(
    covariates: qiime2.Metadata | None, names: list[str] | None, in_use: list[str]
) -> list[qiime2.MetadataColumn]:
    if covariates is None:
        if names:
            raise InputError(
                "`covariate_columns` were named, but no `covariates` file was given. Give the "
                "metadata that holds them; it may be the same file as the outcome's."
            )
        return []
    spare = [name for name in covariates.columns if name not in in_use]
    wanted = requested_names(names, list(covariates.columns))
    if not wanted and len(spare) != 1:
        raise InputError(
            f"The covariates file has {len(spare)} columns besides the outcome and the design "
            f"({quote_some(spare, 20) or 'none'}). Name the ones to adjust for in "
            "`covariate_columns`."
        )
    return [covariates.get_column(_column_named(n, covariates, spare)) for n in wanted or spare]


def _column_named(wanted: str, covariates: qiime2.Metadata, spare: list[str]) -> str:
    """The exact name wins: columns may differ by case alone."""
    for form in (str, spell, casefold):
        matches = [name for name in covariates.columns if form(name) == form(wanted)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(
                f"`covariate_columns` names {wanted!r}, which could be any of "
                f"{quote_some(matches)}. Spell it exactly as one of them."
            )
    raise InputError(
        f"`covariate_columns` names {wanted!r}, which the covariates file lacks. Choose among: "
        f"{quote_some(spare, 20)}."
    )
