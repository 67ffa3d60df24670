"""The study design: which samples belong together, in what order, and what to adjust for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from q2_featsel.errors import InputError, quote_some
from q2_featsel.study.columns import Column, fold
from q2_featsel.study.covariates import (
    STRATUM_SIZE,
    Covariate,
    check_covariates,
    members,
    model_terms,
    propensity,
    stratify,
    varies_within,
    with_curves,
)
from q2_featsel.study.outcome import Outcome

MIN_GROUPS = 4
FEW_GROUPS = 8
_AMBIGUOUS_DATE = re.compile(r"\d{1,2}[-/. ]\w+[-/. ]\d{2,4}.*|[a-z]{3,9}\.? \d{1,2},? \d{4}.*")


@dataclass(frozen=True)
class Design:
    """`units` are the independent things: the groups if there are any, else the samples."""

    groups: np.ndarray | None
    time: np.ndarray | None
    units: np.ndarray
    # Model terms of full rank, without the intercept.
    covariates: np.ndarray
    # For each sample: what information criteria condition on.
    cells: np.ndarray
    # For each unit: whom it may trade outcomes with.
    strata: np.ndarray
    sources: Sequence[Covariate] = ()
    names: dict[str, str] = field(default_factory=dict)

    @classmethod
    def build(
        cls,
        outcome: Outcome,
        groups: np.ndarray | None = None,
        time: np.ndarray | None = None,
        sources: Sequence[Covariate] = (),
        names: dict[str, str] | None = None,
    ) -> "Design":
        n_samples = len(outcome.values)
        if groups is not None:
            groups = np.unique(groups, return_inverse=True)[1]
        units = np.arange(n_samples) if groups is None else groups
        terms = model_terms(sources, n_samples)
        cells, strata = np.zeros(n_samples, np.int64), np.zeros(units.max() + 1, np.int64)
        if terms.size:
            score = propensity(model_terms(with_curves(sources), n_samples), outcome)
            categories = [source.values for source in sources if source.categorical]
            cells = stratify(categories, score, lambda size: min(5, size // STRATUM_SIZE))
            first = np.unique(units, return_index=True)[1]
            strata = stratify(
                [codes[first] for codes in categories if not varies_within(codes, units)],
                np.round(np.bincount(units, score) / np.bincount(units), 8),
                # With few units, strata of ten would adjust for next to nothing.
                lambda size: max(size // STRATUM_SIZE, min(5, size // 5)),
            )
        return cls(groups, time, units, terms, cells, strata, sources, names or {})

    def subset(self, rows: np.ndarray, outcome: Outcome) -> "Design":
        """The design of these rows; `outcome` is already cut to them."""
        return self.build(
            outcome,
            None if self.groups is None else self.groups[rows],
            None if self.time is None else self.time[rows],
            [source.subset(rows) for source in self.sources],
            self.names,
        )

    @property
    def n_units(self) -> int:
        return len(self.strata)

    @property
    def description(self) -> dict[str, Any]:
        return {
            "groups": self.names.get("groups"),
            "n_groups": None if self.groups is None else self.n_units,
            "time": self.names.get("time"),
            "covariates": [source.name for source in self.sources],
        }


def read_design(
    outcome: Outcome, groups: Column | None, time: Column | None, covariates: Sequence[Column]
) -> tuple[Design, list[str]]:
    """The design and the notes on it. The columns hold usable samples only."""
    if time and not groups:
        raise InputError(
            "`time` orders the samples within each group, but no `groups` were given. Give the "
            "column of subjects as `groups`, or adjust for time as a covariate."
        )
    sources = [Covariate.read(column) for column in sorted(covariates, key=lambda c: c.name)]
    check_covariates(sources, outcome)
    design = Design.build(
        outcome,
        groups.folded_codes() if groups else None,
        _read_time(time) if time else None,
        sources,
        {role: column.name for role, column in [("groups", groups), ("time", time)] if column},
    )
    return design, _check_groups(design, outcome) if groups else []


def _read_time(column: Column) -> np.ndarray:
    """Numbers as they are, and text in natural order, which suits ISO dates and T1, T2, T10."""
    if column.looks_measured():
        return column.numbers()
    dates = [text for text in column.spellings if _AMBIGUOUS_DATE.fullmatch(fold(text))]
    if dates:
        raise InputError(
            f"Column {column.name!r} has dates whose order is unclear: {quote_some(dates, 3)}. "
            "Write them as YYYY-MM-DD, or as a number of days."
        )
    keys = [re.sub(r"\d+", lambda run: run[0].zfill(20), fold(text)) for text in column.spellings]
    return np.unique(keys, return_inverse=True)[1][column.codes].astype(float)


def _check_groups(design: Design, outcome: Outcome) -> list[str]:
    name = design.names["groups"]
    if design.n_units < MIN_GROUPS:
        raise InputError(
            f"Too few groups: column {name!r} has {design.n_units}, and at least {MIN_GROUPS} are "
            "needed to tell the outcome's effect from differences between groups. Add groups "
            "or, if the outcome changes within each, give the column as a covariate instead."
        )
    for label, rows in zip(outcome.classes or (), members(outcome.values), strict=False):
        if len(np.unique(design.units[rows])) < 2:
            raise InputError(
                f"Too few groups: all samples of class {label!r} come from one group in column "
                f"{name!r}, so the class cannot be told from that group. Leave it out with "
                "`classes`, or add samples from other groups."
            )
    if design.n_units < FEW_GROUPS:
        return [
            f"There are only {design.n_units} groups in {name!r}. Below about {FEW_GROUPS}, "
            "little can be told from chance, however many samples each has."
        ]
    return []
