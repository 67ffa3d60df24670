"""Strata of samples, or of groups, whose covariates resemble each other.

All are made by `_stratify`: categories are crossed, and then cut at quantiles of the outcome as
the covariates predict it. They differ in how fine their use needs them to be.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from q2_featsel.study.covariates import (
    Covariate,
    centred_within,
    cross,
    fitted_values,
    members,
    model_terms,
    varies_within,
)
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.outcomes.numbers import quantile_levels
from q2_featsel.study.significance import f_test

STRATUM_SIZE, _RESIDUAL_STRATUM_SIZE, MOST_QUANTILES = 10, 15, 5
# A covariate is a confounder if it predicts the outcome with a p-value this small.
_CONFOUNDER_LEVEL = 0.01


def sample_strata(
    covariates: Sequence[Covariate], outcome: Outcome, units: np.ndarray, cohorts: str | None
) -> np.ndarray:
    """The fewest strata of samples within which the covariates do not predict the outcome.

    Every further stratum adds noise to an estimate of information, so a covariate that is no
    confounder gets none. The covariate named as `cohorts` is always used.
    """
    strata = np.zeros(len(units), np.int64)
    confounders = _confounders(covariates, outcome, units, cohorts)
    terms = model_terms(confounders, len(units))
    if not terms.size:
        return strata
    # A straight line misses a U-shaped effect. So strata are also cut along the flexible fit, and
    # are judged by how little that fit predicts within them.
    flexible, targets = propensity(terms, outcome), outcome.centred_terms()
    scores = _score(confounders, outcome), flexible
    categories = [each.values for each in confounders if each.categorical]

    def p_value(strata: np.ndarray) -> float:
        fitted, observed = (
            _without_rounding_errors(centred_within(each, strata), each)
            for each in (flexible[:, None], targets)
        )
        return f_test(fitted, observed, len(units) - strata.max() - 1)

    for most in range(1, MOST_QUANTILES + 1):
        n_parts = partial(_n_quantiles, most, STRATUM_SIZE)
        strata = max((_stratify(categories, score, n_parts) for score in scores), key=p_value)
        if p_value(strata) > _CONFOUNDER_LEVEL:
            break
    return strata


def unit_strata(covariates: Sequence[Covariate], outcome: Outcome, units: np.ndarray) -> np.ndarray:
    """Strata within which outcomes are permuted. They cost little power: all covariates count."""
    categories, score = _by_unit(covariates, _score(covariates, outcome), units)
    # With few units, strata of ten would adjust for next to nothing.
    return _stratify(categories, score, lambda size: max(size // STRATUM_SIZE, min(5, size // 5)))


def residual_strata(
    covariates: Sequence[Covariate], terms: np.ndarray, outcome: Outcome, units: np.ndarray
) -> np.ndarray:
    """Strata of units within which the outcome's residuals, given `terms`, are permuted.

    The regression does the adjusting, so few are needed: only the finest category is used.
    """
    categories, score = _by_unit(covariates, propensity(terms, outcome), units)
    n_parts = partial(_n_quantiles, MOST_QUANTILES, _RESIDUAL_STRATUM_SIZE)
    return _stratify(_finest_first(categories)[:1], score, n_parts)


def _by_unit(
    covariates: Sequence[Covariate], score: np.ndarray, units: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """The categories that stay the same within units, and each unit's mean score."""
    first = np.unique(units, return_index=True)[1]
    categories = [each.values for each in covariates if each.categorical]
    steady = [codes[first] for codes in categories if not varies_within(codes, units)]
    return steady, np.round(np.bincount(units, score) / np.bincount(units), 8)


def _finest_first(categories: Sequence[np.ndarray]) -> list[np.ndarray]:
    return sorted(categories, key=lambda codes: -len(np.unique(codes)))


def _n_quantiles(most: int, stratum_size: int, size: int) -> int:
    return min(most, size // stratum_size)


def _score(covariates: Sequence[Covariate], outcome: Outcome) -> np.ndarray:
    if sum(not each.categorical for each in covariates) == 1 and len(covariates) <= 2:
        # Strata then follow the lone number's value, whatever the shape of its effect.
        covariates = [replace(each, flexibility=1) for each in covariates]
    return propensity(model_terms(covariates, len(outcome.values)), outcome)


def _confounders(
    covariates: Sequence[Covariate], outcome: Outcome, units: np.ndarray, cohorts: str | None
) -> list[Covariate]:
    """The cohorts, then one by one the covariate that best predicts what is left of the outcome."""
    targets, changes = outcome.centred_terms(), varies_within(outcome.values, units)
    kept = [each for each in covariates if each.name == cohorts]
    others = {each.name: each for each in covariates if each.name != cohorts}
    while others:
        given = np.column_stack([np.ones(len(units)), model_terms(kept, len(units))])
        basis = np.linalg.qr(given)[0]
        left = targets - basis @ (basis.T @ targets)
        p_values = {}
        for name, covariate in others.items():
            terms = covariate.terms()
            terms = _without_rounding_errors(terms - basis @ (basis.T @ terms), terms)
            # Repeated samples add no evidence on what stays the same within a unit.
            repeats_count = changes and varies_within(covariate.values, units)
            freedom = (len(units) if repeats_count else units.max() + 1) - basis.shape[1]
            trend = terms if covariate.categorical else terms[:, :1]
            p_values[name] = min(f_test(each, left, freedom) for each in (terms, trend))
        best = min(p_values, key=p_values.__getitem__)
        if p_values[best] > _CONFOUNDER_LEVEL:
            break
        kept.append(others.pop(best))
    return kept


def _without_rounding_errors(residuals: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Residuals, on their columns' scale, without those that are rounding alone."""
    sizes = np.abs(residuals).max(axis=0)
    real = sizes > 1e-8 * np.abs(columns).max(axis=0)
    return residuals[:, real] / np.ptp(columns[:, real], axis=0)


def propensity(terms: np.ndarray, outcome: Outcome) -> np.ndarray:
    """One number for each sample: the direction in which the covariates predict the outcome."""
    fitted = fitted_values(terms, outcome.centred_terms())
    if not fitted.any():
        return np.zeros(len(terms))
    score = fitted @ np.linalg.svd(fitted, full_matrices=False)[2][0]
    return np.round(score / np.abs(score).max(), 9)


def _stratify(
    categories: Sequence[np.ndarray], score: np.ndarray, n_parts: Callable[[int], int]
) -> np.ndarray:
    """Cross the categories while that leaves enough in each, then cut each by `score`."""
    strata = np.zeros(len(score), np.int64)
    for codes in _finest_first(categories):
        finer = cross(strata, codes)
        if not strata.any() or (finer.max() + 1) * STRATUM_SIZE <= len(score):
            strata = finer
    parts = np.empty_like(strata)
    for rows in members(strata):
        parts[rows] = quantile_levels(score[rows], max(1, n_parts(len(rows))))
    return cross(strata, parts)
