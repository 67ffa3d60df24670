"""The supplementary table of a selection, and the statistics that only a report needs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from q2_featsel.preprocessing.preparation import Prepared
from q2_featsel.selectors.problem import Selection
from q2_featsel.selectors.record import Details, SelectionRun
from q2_featsel.stats.covariate_ties import covariate_ties
from q2_featsel.stats.power import detectable_effects
from q2_featsel.stats.summary import StudyEffects, describe


@dataclass
class PendingDetails:
    """What the details are made from. Each part is made on first use, so folds never pay for it."""

    prepared: Prepared
    # Positions in the study's table.
    eligible: np.ndarray
    selection: Selection
    record: SelectionRun
    # Whether every eligible feature gets effects, and not the selected ones alone.
    all_effects: bool
    n_jobs: int

    @cached_property
    def run(self) -> SelectionRun:
        """The record, with the covariates' ties and, if a test found nothing, its power."""
        study, record, detectable = self.prepared.given, self.record, None
        if record.tested and not record.n_selected:
            normalised, fdr = self.prepared.normalised, record.settings.get("fdr")
            detectable = detectable_effects(
                normalised, self.eligible, fdr, self.prepared.seed, self.n_jobs
            )
        ties = covariate_ties(study.outcome, study.design)
        normalisation = self.prepared.normalised.record
        return replace(
            record, covariate_ties=ties, detectable=detectable, normalisation=normalisation
        )

    @cached_property
    def details(self) -> Details:
        """The selected features come first, and then those that came closest."""
        study, selection, eligible = self.prepared.given, self.selection, self.eligible
        picked = eligible[selection.picked]
        order = self._order()
        places = np.argsort(order)
        columns: dict[str, np.ndarray] = {}

        def fill(features: np.ndarray, **named: np.ndarray) -> None:
            rows = places[features]
            while named:  # Each column is freed as soon as it is copied.
                values = np.asarray(named.pop(name := next(iter(named))))
                text = values.dtype.kind in "OU"
                columns[name] = np.full(len(order), np.nan, object if text else float)
                columns[name][rows] = values
                if text:
                    columns[name][columns[name] == ""] = np.nan

        fill(picked, rank=np.arange(1, len(picked) + 1))
        for name, features in [("selected", picked), ("eligible", eligible)]:
            columns[name] = np.array(["no", "yes"], object)[np.isin(order, features).astype(int)]
        fill(picked, score=selection.scores)
        fill(eligible, **selection.columns)

        # Those that were set aside for resting on one cohort are reported as markers are.
        set_aside = np.flatnonzero(np.asarray(selection.columns.get("rests_on", "")) != "")
        markers = np.r_[picked, np.setdiff1d(eligible[set_aside], picked)]
        effects = StudyEffects(self.prepared.normalised, self.n_jobs)
        estimated = eligible if self.all_effects else markers
        fill(estimated, **effects.adjusted(estimated))
        fill(np.arange(len(order)), **describe(study))
        if study.design.sources:
            fill(estimated, **effects.unadjusted(estimated))
        cohorts = None
        if study.design.cohorts:
            cohorts, pooled = effects.by_cohort(markers, study)
            fill(markers, **pooled)
        ids = pd.Index(study.feature_ids[order], name="id")
        return Details(pd.DataFrame(columns, ids, copy=False), self.run, cohorts)

    def _order(self) -> np.ndarray:
        """By rank; then by the p-value, or without one by the size of the method's first column."""
        own, picked = self.selection.columns, self.eligible[self.selection.picked]
        keys = np.full((3, len(self.prepared.given.feature_ids)), np.inf)
        keys[0, self.eligible] = -np.abs(next(iter(own.values()), 0))
        keys[1, self.eligible] = own.get("p_value", 0)
        keys[2, picked] = np.arange(len(picked))
        return np.lexsort(keys)
