"""Strata of samples, or of groups, whose covariates resemble each other."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from q2_featsel.study.covariates import (
    Covariate,
    cross,
    fitted_values,
    members,
    model_terms,
    outcome_columns,
    varies_within,
)
from q2_featsel.study.outcome import Outcome, quantile_levels

STRATUM_SIZE = 10


def find_strata(
    covariates: Sequence[Covariate], outcome: Outcome, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The stratum of each sample, and of each unit."""
    if sum(not each.categorical for each in covariates) == 1 and len(covariates) <= 2:
        # Strata then follow the lone number's value, whatever the shape of its effect.
        covariates = [replace(each, flexibility=1) for each in covariates]
    score = propensity(model_terms(covariates, len(units)), outcome)
    categories = [each.values for each in covariates if each.categorical]
    first = np.unique(units, return_index=True)[1]
    return stratify(categories, score, lambda size: min(5, size // STRATUM_SIZE)), stratify(
        [codes[first] for codes in categories if not varies_within(codes, units)],
        np.round(np.bincount(units, score) / np.bincount(units), 8),
        # With few units, strata of ten would adjust for next to nothing.
        lambda size: max(size // STRATUM_SIZE, min(5, size // 5)),
    )


def propensity(terms: np.ndarray, outcome: Outcome) -> np.ndarray:
    """One number for each sample: the direction in which the covariates predict the outcome."""
    fitted = fitted_values(terms, outcome_columns(outcome))
    if not fitted.any():
        return np.zeros(len(terms))
    score = fitted @ np.linalg.svd(fitted, full_matrices=False)[2][0]
    return np.round(score / np.abs(score).max(), 9)


def stratify(
    categories: Sequence[np.ndarray],
    score: np.ndarray,
    n_parts: Callable[[int], int],
) -> np.ndarray:
    """Cross the categories while that leaves enough in each, then cut each by `score`."""
    strata = np.zeros(len(score), np.int64)
    for codes in sorted(categories, key=lambda codes: -len(np.unique(codes))):
        finer = cross(strata, codes)
        if not strata.any() or (finer.max() + 1) * STRATUM_SIZE <= len(score):
            strata = finer
    parts = np.empty_like(strata)
    for rows in members(strata):
        parts[rows] = quantile_levels(score[rows], max(1, n_parts(len(rows))))
    return cross(strata, parts)
