"""A checked study: a table, its outcome and its design, row for row."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from q2_featsel.study.alignment import SampleIndex
from q2_featsel.study.design import Design
from q2_featsel.study.drift import order_by_drift
from q2_featsel.study.hypothesis import Hypothesis
from q2_featsel.study.losses import SampleFilter
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.outcomes.classes import check_class_sizes
from q2_featsel.study.record import (
    Adjustments,
    DepthRecord,
    LevelRecord,
    Loss,
    SampleRecord,
    StudyRecord,
)
from q2_featsel.study.scale import Scale
from q2_featsel.study.size_factors import SizeFactors, fit_size_factors
from q2_featsel.study.strata import sample_strata
from q2_featsel.study.tables import sample_totals, take


@dataclass(frozen=True)
class Study:
    """Usable samples by features, each in the order of their ids where they have ids.

    `take_in` makes one.
    """

    table: sparse.csc_array
    scale: Scale
    outcome: Outcome
    design: Design
    # Where each sample and feature stood in the input.
    rows: np.ndarray
    columns: np.ndarray
    sample_ids: np.ndarray
    # Positions stand in where the input has no ids.
    feature_ids: np.ndarray
    input_rows: SampleIndex
    n_input_columns: int
    left_out: dict[str, list[str]] = field(default_factory=dict)
    losses: list[Loss] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Set once the rows of a nested table are chosen.
    level: LevelRecord | None = None

    @cached_property
    def totals(self) -> np.ndarray:
        """Each sample's sum."""
        return sample_totals(self.table)

    @cached_property
    def hypothesis(self) -> Hypothesis:
        return Hypothesis(self.design, self.outcome)

    @cached_property
    def size_factors(self) -> SizeFactors:
        """They rest on the outcome, so no model of new samples may use them."""
        return fit_size_factors(self.table, self.totals, self.hypothesis)

    @cached_property
    def depth_strata(self) -> np.ndarray:
        """Within which depths are matched. Depth may drift with time, in all arms of a trial."""
        design = self.design
        if not design.drift:
            return design.strata
        covariates = [*design.sources, *design.drift]
        return sample_strata(covariates, self.outcome, design.units, design.names.get("cohorts"))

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

    def leave_out(self, unusable: Mapping[str, np.ndarray]) -> "Study":
        """Without the samples of these masks, each listed under the first reason that it has."""
        if not any(mask.any() for mask in unusable.values()):
            return self
        usable = SampleFilter(self.sample_ids)
        for reason, mask in unusable.items():
            usable.drop(mask, reason)
        outcome, cohorts = self.outcome, self.design.cohorts
        losses = []
        if outcome.classes:
            losses += usable.losses(outcome.name, outcome.values, outcome.classes)
        if cohorts:
            losses += usable.losses(cohorts.name, cohorts.values, cohorts.levels)
        check_class_sizes(outcome.subset(usable.rows), 2, losses)
        added = {why: [*self.left_out.get(why, ()), *ids] for why, ids in usable.left_out.items()}
        return replace(
            self.subset(usable.rows), left_out=self.left_out | added, losses=self.losses + losses
        )

    def keep_features(self, columns: np.ndarray) -> "Study":
        """As if the input had held only these columns of the study's table, which ascend."""
        table, design = take(self.table, columns=columns), self.design
        if design.groups is not None and design.time is not None and "time" not in design.names:
            design = replace(design, time=order_by_drift(table, self.scale, design.groups))
        return replace(
            self,
            table=table,
            design=design,
            columns=self.columns[columns],
            feature_ids=self.feature_ids[columns],
        )

    def on_scale(self, declared: Scale) -> "Study":
        scale = declared.narrowed(self.table)
        return self if scale == self.scale else replace(self, scale=scale)

    def without_covariates(self) -> "Study":
        design = replace(self.design, sources=()).subset(np.arange(len(self.rows)), self.outcome)
        return replace(self, design=design)

    def describe(self, depth: DepthRecord | None = None) -> StudyRecord:
        design, cohorts = self.design, self.design.cohorts
        samples = SampleRecord(
            used=len(self.rows),
            left_out=self.left_out,
            losses=self.losses,
            ids=self.sample_ids.tolist(),
            groups=None if design.groups is None else design.groups.tolist(),
            times=np.asarray(design.time).tolist() if "time" in design.names else None,
            cohorts=[cohorts.levels[code] for code in cohorts.values] if cohorts else None,
        )
        adjusted = Adjustments(
            groups=design.names.get("groups"),
            n_groups=None if design.groups is None else design.n_units,
            time=design.names.get("time"),
            covariates=[source.name for source in design.sources],
            depth=depth or DepthRecord(),
            cohorts=cohorts.name if cohorts else None,
            level=self.level,
            time_adjusted=bool(design.drift) if "time" in design.names else None,
        )
        return StudyRecord(
            outcome=self.outcome.describe(),
            samples=samples,
            adjusted=adjusted,
            notes=list(self.notes),
            fingerprint=self._fingerprint(),
        )

    def _fingerprint(self) -> str:
        """Of the table it takes the sizes of the columns and an even sample of the values."""
        design, table, digest = self.design, self.table, hashlib.sha256()
        parts = [table.indptr, table.data[:: 1 + table.nnz // 10_000], self.outcome.values]
        parts += [design.units, *(source.values for source in design.sources)]
        parts += [np.asarray(design.time)] if "time" in design.names else []
        for part in parts:
            digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()[:16]
