"""All the training samples, and the inner folds that tune and calibrate the model."""

from dataclasses import dataclass

import numpy as np

from q2_featsel.runtime import random_stream
from q2_featsel.stats.resampling import assign_folds
from q2_featsel.study.covariates import varies_within
from q2_featsel.study.design import Design
from q2_featsel.study.outcomes.base import Outcome

INNER_FOLDS = 5
LARGE_STUDY, FOLDS_OF_A_LARGE_STUDY = 1_000, 3
# A small study's folds are drawn again, until about so many predictions are held out.
ENOUGH_PREDICTIONS = 400
MOST_REPEATS = 3
# The correlation assumed between a group's samples, where they share their outcome.
WITHIN_GROUPS = 0.5


@dataclass(frozen=True)
class TrainingSet:
    """Weighted least squares on some of the samples, beyond an intercept and the covariates."""

    # Zero for a held-out sample.
    weights: np.ndarray
    # The intercept and the covariates' terms, and what turns a column into its slopes on them.
    basis: np.ndarray
    projector: np.ndarray
    # The residuals of the outcome's columns.
    targets: np.ndarray

    @classmethod
    def build(cls, weights: np.ndarray, terms: np.ndarray, targets: np.ndarray) -> "TrainingSet":
        # Centred here, so that a category which this set lacks counts as the average one.
        basis = np.column_stack([np.ones(len(terms)), terms - weights @ terms / weights.sum()])
        weighted = basis.T * weights
        projector = np.linalg.pinv(weighted @ basis, 1e-10, hermitian=True) @ weighted
        residuals = targets - basis @ (projector @ targets)
        # If the covariates explain a target fully, its residuals are rounding errors: zero them.
        residuals *= weights @ residuals**2 > 1e-12 * (weights @ targets**2)
        return cls(weights, basis, projector, residuals)

    def residuals(self, columns: np.ndarray) -> np.ndarray:
        """For every sample, from slopes that are learnt on this set."""
        fitted = np.dot(self.basis, self.projector @ columns)
        return np.subtract(columns, fitted, out=fitted)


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
