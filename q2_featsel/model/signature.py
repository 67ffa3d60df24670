"""A fitted signature: all that it learnt in training, and its predictions for new samples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse, special

from q2_featsel.model.families import Family, ModelOutput, family_of
from q2_featsel.model.reference import Reference
from q2_featsel.model.terms import Ramps, within_range
from q2_featsel.preprocessing.abundance import Abundance
from q2_featsel.preprocessing.covariates import CovariateEncoder
from q2_featsel.preprocessing.depth import DepthMatcher
from q2_featsel.preprocessing.level import Level
from q2_featsel.study.alignment import match_features
from q2_featsel.study.covariates import Covariate
from q2_featsel.study.intake import EMPTY_SAMPLE
from q2_featsel.study.record import Adjustments, OutcomeRecord
from q2_featsel.study.tables import with_values

FORMAT = 1


@dataclass(frozen=True)
class Feature:
    """One feature of a model."""

    # A position, for a table without ids.
    id: str | int
    # One for a number or two classes, and otherwise one for each class.
    weights: list[float]
    # The standard deviation of its term in the training samples.
    deviation: float
    # In each class, or in each third of a numeric outcome.
    prevalence: list[float]
    # The ends of its ramp, as relative abundances.
    low: float | None = None
    high: float | None = None

    @property
    def importance(self) -> float:
        """How far it moves the score, as a standard deviation over the training samples."""
        return self.deviation * float(np.linalg.norm(self.weights))


@dataclass(frozen=True)
class Baseline:
    """Intercepts, and a row of weights for each of the covariates' terms."""

    intercepts: list[float]
    covariate_weights: list[list[float]]

    def at(self, terms: np.ndarray) -> np.ndarray:
        weights = np.reshape(self.covariate_weights, (terms.shape[1], len(self.intercepts)))
        return self.intercepts + terms @ weights


@dataclass(frozen=True)
class HeldOutScore:
    """A score of the whole procedure on samples that it did not see, with its 95% interval."""

    label: str
    score: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Training:
    """How a model was trained and scored."""

    version: str
    settings: dict[str, Any]
    n_samples: int
    # How many features the table had as it was given, and how many the model could use.
    n_columns: int
    n_eligible: int
    adjusted: Adjustments
    # A hash of the study, by which its scores are recognised.
    fingerprint: str | None
    # The ridge penalty that the inner folds chose.
    penalty: float
    notes: list[str] = field(default_factory=list)
    scores: list[HeldOutScore] = field(default_factory=list)
    protocol: str | None = None


@dataclass(frozen=True)
class Predictions:
    """A signature's results for some samples."""

    # From the features and the covariates: the model's answer.
    both: ModelOutput
    # From the covariates alone, or the base rate.
    covariates: ModelOutput
    # The features' evidence beyond what the covariates lead one to expect. Chance is zero.
    features: np.ndarray
    # For two classes, who is above the threshold for 90% specificity.
    above_threshold: np.ndarray | None
    # The share of the model's importance that lies in the features which the sample has.
    coverage: np.ndarray
    # For each way of being unlike the training samples, which samples are.
    unlike: dict[str, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class SignatureModel:
    """A linear model of features and covariates, with everything that it learnt in training.

    Its score is `baseline` plus each feature's weight times its term. Its `family` turns that into
    a prediction.
    """

    format: int = FORMAT
    outcome: OutcomeRecord
    # The classes as Python gave them, where they were numbers.
    labels: list[Any] | None = None
    # Of an outcome that was used through its ranks.
    quantiles: list[float] | None = None
    training: Training
    # These three are applied to a table, in this order.
    level: Level
    depth: DepthMatcher
    abundance: Abundance
    encoder: CovariateEncoder
    baseline: Baseline
    # For two classes, the probability that gave 90% specificity in the inner folds.
    threshold: float | None = None
    # The most important first.
    features: list[Feature]
    # The model of the covariates alone.
    without_features: Baseline
    # What the features add on average, given the covariates.
    expected_sum: Baseline
    # The range outside which the features' part is an extrapolation.
    usual_sums: list[float]
    # None for values that are not shares of a whole.
    reference: Reference | None = None
    # All columns of the DataFrame that a Python estimator was fitted to, in order.
    feature_names: list[str] | None = None

    @property
    def family(self) -> Family:
        return family_of(self.outcome, self.quantiles)

    @property
    def feature_ids(self) -> np.ndarray:
        return np.array([each.id for each in self.features], dtype=object)

    @property
    def importances(self) -> np.ndarray:
        """Each feature's share of the model."""
        sizes = np.array([each.importance for each in self.features])
        return sizes / (sizes.sum() or 1)

    @property
    def ramps(self) -> Ramps | None:
        ends = [(each.low, each.high) for each in self.features if each.low is not None]
        return Ramps(*np.array(ends, dtype=float).T) if ends else None

    def predict(
        self, table: sparse.csc_array, feature_ids: np.ndarray, covariates: Sequence[Covariate] = ()
    ) -> Predictions:
        """Predict each sample on its own, from a whole table with its features in any order.

        Features that the table lacks count as zero, and an empty sample gets what the covariates
        alone say. Nothing is refused here: `NewSamples` checks the table.
        """
        n_samples, family = table.shape[0], self.family
        table, feature_ids = self.level.transform(table, feature_ids)
        table = self.depth.transform(table)
        values, offset = self.abundance.transform(table)
        values = match_features(values, feature_ids, self.feature_ids)
        shape = len(self.features), len(self.baseline.intercepts)
        weights = np.reshape([each.weights for each in self.features], shape)
        ramps = self.ramps
        sums = (ramps.transform(values) if ramps else values) @ weights
        if offset is not None:
            sums -= np.outer(offset, weights.sum(axis=0))

        bounded, far = within_range(self.encoder, covariates, n_samples)
        terms = self.encoder.transform(bounded, n_samples)
        alone, both = self.without_features.at(terms), self.baseline.at(terms) + sums
        beyond = sums - self.expected_sum.at(terms)
        low, high = self.usual_sums
        extreme = ((beyond < low) | (beyond > high)).any(axis=1)
        unlike = {"A covariate far out of range": far, "An extreme score": extreme}
        if self.reference:
            empty = np.bincount(table.indices, minlength=n_samples) == 0
            both[empty], beyond[empty] = alone[empty], 0
            reasons = self.reference.unlike(table, feature_ids) | unlike
            unlike = {EMPTY_SAMPLE: empty} | {why: rows & ~empty for why, rows in reasons.items()}
        above = None
        if self.threshold is not None:
            above = special.expit(both[:, 0]) > self.threshold
        coverage = np.minimum(1, with_values(values, np.ones(values.nnz)) @ self.importances)
        outputs = family.output(both), family.output(alone)
        return Predictions(*outputs, family.evidence(beyond), above, coverage, unlike)
