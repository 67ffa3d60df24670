"""A training study made ready for fitting. Models of one size share it, whatever their features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from q2_featsel.model.evidence import prior_variances
from q2_featsel.model.terms import LEAST_PRESENT, Ramps, within_range
from q2_featsel.model.training_sets import (
    TrainingSet,
    inner_folds,
    sample_weights,
    standardised_targets,
)
from q2_featsel.preprocessing.abundance import Abundance
from q2_featsel.preprocessing.covariates import CovariateEncoder
from q2_featsel.preprocessing.preparation import Prepared
from q2_featsel.preprocessing.prevalence import common_columns
from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.study.study import Study
from q2_featsel.study.tables import constant_features, take


class TrainingData:
    """The terms, the covariates' coding, and the inner folds, for a panel of `n_features`."""

    def __init__(
        self,
        prepared: Prepared,
        settings: PreparationSettings,
        seed: int,
        n_features: int | None = None,
    ) -> None:
        self.prepared, self.settings, self.seed = prepared, settings, seed
        self.n_features, study = n_features, prepared.matched
        self.terms = _Terms.fit(study, settings, n_features)
        self.encoder, self.covariates = _encode(study)
        self.weights = sample_weights(study.design, study.outcome)
        self.held_out = inner_folds(study.design, study.outcome, seed)
        targets = standardised_targets(study.outcome, self.weights)
        # One for each inner fold, and last that of all samples.
        self.sets = [
            TrainingSet.build(weights, self.covariates, targets)
            for weights in [*(self.weights * ~mask for mask in self.held_out), self.weights]
        ]

    @cached_property
    def variances(self) -> np.ndarray:
        """The prior variances, as sets by eligible features."""
        return self.terms.variances(self.terms.eligible, self.sets)


@dataclass(frozen=True)
class _Terms:
    """A training table on the model's scale."""

    abundance: Abundance
    values: sparse.csc_array
    offset: np.ndarray | None
    eligible: np.ndarray
    ramped: bool

    @classmethod
    def fit(cls, study: Study, settings: PreparationSettings, n_wanted: int | None) -> "_Terms":
        ramped, table = settings.abundance == "auto", study.table
        abundance = Abundance.fit(table, "relative" if ramped else settings.abundance)
        values, offset = abundance.transform(table)
        varies = ~constant_features(values)
        filters = settings.min_prevalence, settings.min_abundance
        # Rarer features are taken only to fill a panel.
        for least in (LEAST_PRESENT, 1):
            common = common_columns(table, *filters, least)
            eligible = common[varies[common]]
            if len(eligible) >= (n_wanted or 1):
                break
        return cls(abundance, values, offset, eligible, ramped)

    def dense(self, columns: np.ndarray) -> tuple[Ramps | None, np.ndarray]:
        values = take(self.values, columns=columns)
        ramps = Ramps.fit(values) if self.ramped else None
        terms = (ramps.transform(values) if ramps else values).toarray()
        return ramps, terms if self.offset is None else terms - self.offset[:, None]

    def variances(self, columns: np.ndarray, sets: Sequence[TrainingSet]) -> np.ndarray:
        return prior_variances(self.values, self.offset, columns, sets, self.ramped)


def _encode(study: Study) -> tuple[CovariateEncoder, np.ndarray]:
    """The encoder of what a new sample must bring; and its terms, followed by the cohorts'."""
    design, n_samples = study.design, len(study.rows)
    cohorts = [design.cohorts] if design.cohorts else []
    own = [each for each in design.sources if each is not design.cohorts]
    encoders = [CovariateEncoder.fit(sources, n_samples) for sources in (own, cohorts)]
    bounded = within_range(encoders[0], design.sources, n_samples)[0]
    return encoders[0], np.hstack([each.transform(bounded, n_samples) for each in encoders])
