"""The study design: which samples belong together, in what order, and what to adjust for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from q2_featsel import limits
from q2_featsel.errors import InputError
from q2_featsel.study.columns import Column
from q2_featsel.study.confounding import check_covariates
from q2_featsel.study.covariates import Covariate, members, model_terms, read_covariates
from q2_featsel.study.drift import drift_covariates
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.strata import sample_strata, unit_strata
from q2_featsel.study.visits import read_time

MIN_GROUPS = 4
FEW_GROUPS = 8


@dataclass(frozen=True)
class Design:
    """`units` are the independent things: the groups if there are any, else the samples."""

    groups: np.ndarray | None
    time: np.ndarray | None
    units: np.ndarray
    # Model terms of full rank, without the intercept.
    covariates: np.ndarray
    # For each sample: what information criteria condition on.
    strata: np.ndarray
    # For each unit: permutations swap outcomes only between units of one stratum.
    unit_strata: np.ndarray
    # The covariates as they were given, the cohorts among them.
    sources: Sequence[Covariate] = ()
    # The columns' names, for the roles groups, time and cohorts.
    names: dict[str, str] = field(default_factory=dict)
    # For each group, its name in the metadata.
    group_labels: np.ndarray | None = None
    # Time, where it is adjusted for. It is kept out of `sources`, as new samples need not have it.
    drift: Sequence[Covariate] = ()

    @classmethod
    def build(
        cls,
        outcome: Outcome,
        groups: np.ndarray | None = None,
        time: np.ndarray | None = None,
        sources: Sequence[Covariate] = (),
        names: dict[str, str] | None = None,
        group_labels: np.ndarray | None = None,
        drift: Sequence[Covariate] = (),
    ) -> "Design":
        n_samples = len(outcome.values)
        if groups is not None:
            present, groups = np.unique(groups, return_inverse=True)
            group_labels = present if group_labels is None else group_labels[present]
        units = np.arange(n_samples) if groups is None else groups
        terms, names = model_terms([*sources, *drift], n_samples), names or {}
        strata, of_units = np.zeros(n_samples, np.int64), np.zeros(units.max() + 1, np.int64)
        if sources and model_terms(sources, n_samples).size:
            strata = sample_strata(sources, outcome, units, names.get("cohorts"))
            of_units = unit_strata(sources, outcome, units)
        return cls(
            groups, time, units, terms, strata, of_units, sources, names, group_labels, drift
        )

    def subset(self, rows: np.ndarray, outcome: Outcome) -> "Design":
        """The design of these rows; `outcome` is already cut to them."""
        return self.build(
            outcome,
            None if self.groups is None else self.groups[rows],
            None if self.time is None else self.time[rows],
            [source.subset(rows) for source in self.sources],
            self.names,
            self.group_labels,
            [each.subset(rows) for each in self.drift],
        )

    @property
    def n_units(self) -> int:
        return len(self.unit_strata)

    @property
    def cohorts(self) -> Covariate | None:
        """In a subset, some of its levels may have no sample."""
        return next((each for each in self.sources if each.name == self.names.get("cohorts")), None)


def read_design(
    outcome: Outcome,
    covariates: Sequence[Column],
    groups: Column | None = None,
    time: Column | None = None,
    cohorts: Column | None = None,
) -> tuple[Design, list[str]]:
    """The design and the notes on it. The columns hold usable samples only."""
    if time and not groups:
        raise InputError(
            "`time` orders the samples within each group, but no `groups` were given. Give the "
            "column of subjects as `groups`, or adjust for time as a covariate."
        )
    covariates = [each for each in covariates if not cohorts or each.name != cohorts.name]
    codes, labels = groups.categories() if groups else (None, ())
    units = np.arange(len(outcome.values)) if codes is None else codes
    sources = read_covariates(covariates, units)
    sources += [_read_cohorts(cohorts)] if cohorts else []
    sources.sort(key=lambda source: source.name)
    check_covariates(sources, outcome)

    roles = {"groups": groups, "time": time, "cohorts": cohorts}
    times = read_time(time) if time else None
    design = Design.build(
        outcome,
        codes,
        times,
        sources,
        {role: column.name for role, column in roles.items() if column},
        np.array(labels, dtype=object) if groups else None,
        () if times is None else drift_covariates(times, units, outcome, sources),
    )
    return design, _check_groups(design, outcome) if groups else []


def _read_cohorts(column: Column) -> Covariate:
    cohorts = Covariate.of_categories(column)
    if len(cohorts.levels) < 2:
        raise InputError(
            f"All usable samples are from one cohort, {cohorts.levels[0]!r} in column "
            f"{column.name!r}. Choose the column of studies or sites, or drop `cohorts`."
        )
    remedy = "A column of subjects belongs in `groups`, and one of batches in `covariates`."
    limits.check_size(
        f"cohorts in {column.name!r}", len(cohorts.levels), limits.MAX_COHORTS, remedy
    )
    return cohorts


def _check_groups(design: Design, outcome: Outcome) -> list[str]:
    name = design.names["groups"]
    if design.n_units < MIN_GROUPS:
        raise InputError(
            f"Too few groups: column {name!r} has {design.n_units}, and at least {MIN_GROUPS} are "
            "needed to tell the outcome's effect from differences between groups. Add groups "
            "or, if the outcome changes within each, give the column as a covariate instead."
        )
    for label, rows in zip(outcome.classes, members(outcome.values), strict=False):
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
