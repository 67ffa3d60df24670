"""A training study made ready for fitting. Models of one size share it, whatever their features."""

from functools import cached_property

import numpy as np

from q2_featsel.model.evidence import TrainingTerms
from q2_featsel.model.ridge import TrainingSet
from q2_featsel.model.terms import within_range
from q2_featsel.preprocessing.covariates import CovariateEncoder
from q2_featsel.preprocessing.preparation import Prepared
from q2_featsel.preprocessing.settings import PreparationSettings
from q2_featsel.runtime import random_stream
from q2_featsel.stats.resampling import assign_folds
from q2_featsel.study.covariates import varies_within
from q2_featsel.study.design import Design
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.study import Study

INNER_FOLDS = 5
LARGE_STUDY, FOLDS_OF_A_LARGE_STUDY = 1_000, 3
# A small study's folds are drawn again, until about so many predictions are held out.
ENOUGH_PREDICTIONS = 400
MOST_REPEATS = 3
# The correlation assumed between a group's samples, where they share their outcome.
WITHIN_GROUPS = 0.5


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
        self.terms = TrainingTerms.fit(study, settings, n_features)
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


def _encode(study: Study) -> tuple[CovariateEncoder, np.ndarray]:
    """The encoder of what a new sample must bring; and its terms, followed by the cohorts'."""
    design, n_samples = study.design, len(study.rows)
    cohorts = [design.cohorts] if design.cohorts else []
    own = [each for each in design.sources if each is not design.cohorts]
    encoders = [CovariateEncoder.fit(sources, n_samples) for sources in (own, cohorts)]
    bounded = within_range(encoders[0], design.sources, n_samples)[0]
    return encoders[0], np.hstack([each.transform(bounded, n_samples) for each in encoders])


def standardised_targets(outcome: Outcome, weights: np.ndarray) -> np.ndarray:
    columns = outcome.targets()
    centred = columns - np.average(columns, axis=0, weights=weights)
    deviations = np.sqrt(np.average(centred**2, axis=0, weights=weights))
    return centred / np.where(columns.min(axis=0) < columns.max(axis=0), deviations, np.inf)


def sample_weights(design: Design, outcome: Outcome) -> np.ndarray:
    """What each sample is worth, as a share of an independent one.

    Samples of one subject count for less, the more they share an outcome. Where the outcome differs
    within subjects, as in matched pairs, each sample counts fully.
    """
    units, ones = design.units, np.ones(len(design.units))
    sizes, targets = np.bincount(units), standardised_targets(outcome, ones)
    if sizes.max() == 1 or not targets.any():
        return ones
    products = sum((np.bincount(units, column) ** 2).sum() for column in targets.T)
    squares = (targets**2).sum()
    shared = (products - squares) / (sizes @ (sizes - 1)) / (squares / len(units))
    return 1 / (1 + (sizes[units] - 1) * WITHIN_GROUPS * np.clip(shared, 0, 1))


def inner_folds(design: Design, outcome: Outcome, seed: int) -> list[np.ndarray]:
    """Masks of held-out samples. Three cohorts or more are held out whole, as a new one will be."""
    if design.n_units < 2:
        return []
    draws = []
    if design.cohorts and not varies_within(design.cohorts.values, design.units):
        # Number the cohorts by first appearance, so that renaming them changes no fold.
        _, first, codes = np.unique(design.cohorts.values, return_index=True, return_inverse=True)
        if len(first) >= 3:
            draws = [first.argsort().argsort()[codes] % (2 * INNER_FOLDS)]
    if not draws:
        rng = random_stream(seed, "calibration folds")
        repeats = np.clip(round(ENOUGH_PREDICTIONS / len(design.units)), 1, MOST_REPEATS)
        n_folds = INNER_FOLDS if design.n_units < LARGE_STUDY else FOLDS_OF_A_LARGE_STUDY
        draws = [assign_folds(design, outcome, n_folds, rng) for _ in range(repeats)]
    masks = [folds == fold for folds in draws for fold in np.unique(folds)]
    return [mask for mask in masks if not mask.all()]
