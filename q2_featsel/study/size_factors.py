"""A scale for each sample, at which the features that the outcome leaves unchanged stay level.

When some features rise, the shares of all others fall. Any average over all features follows such
a change, in part. But the unchanged features all seem to move by the same amount, and they are
taken to be the largest set of common features that do.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from q2_featsel.study.covariates import members
from q2_featsel.study.hypothesis import Hypothesis
from q2_featsel.study.tables import dense_logarithms, divide_samples, take

# A common feature is present in at least this share of the samples.
MIN_PREVALENCE = 0.3
MOST_COMMON = 300
# With fewer in the table, or in one sample, the total stands in.
FEWEST_COMMON = 10
FEWEST_IN_A_SAMPLE = 3
# The kernel's width in standard errors, step by step. Starting wide finds the highest mode.
_KERNEL_WIDTHS = (3.0, 2.5, 2.0, 1.5, *[1.2] * 20)
_LEVEL = 0.05
# A feature's variance is shrunk toward the median one, as by this many samples.
_PRIOR_SAMPLES = 4
# No log ratio pulls on its sample's level by more than this.
_CLIP = 1.0


@dataclass(frozen=True)
class SizeFactors:
    """What to divide each sample by."""

    # In the table's own units and near the samples' totals, so the quotients read like shares.
    values: np.ndarray
    # The features that they rest on. With none, they are the totals.
    columns: np.ndarray


def fit_size_factors(
    table: sparse.csc_array,
    totals: np.ndarray,
    hypothesis: Hypothesis,
    columns: np.ndarray | None = None,
) -> SizeFactors:
    """Each sample's central ratio to the common features' typical values, less the common shift.

    Only the features that are present in a sample count for it, and only an empty sample gets zero.
    `columns` are the common features, if they were chosen before the table was subsampled.
    """
    columns = _commonest(table, totals) if columns is None else columns
    if len(columns) < FEWEST_COMMON:
        return SizeFactors(totals, columns[:0])
    logs = dense_logarithms(divide_samples(take(table, columns=columns), totals))
    levels, enough = _sample_levels(logs), np.isfinite(logs).sum(axis=1) >= FEWEST_IN_A_SAMPLE
    logs[~enough] = np.inf
    logs -= levels[:, None]
    shifts, unchanged = _common_shift(logs, hypothesis, np.arange(len(logs)))
    # A cohort may have a shift of its own. A small one could not tell the markers from the rest,
    # so it is measured on the features that all cohorts together leave unchanged.
    cohorts = hypothesis.design.cohorts
    for rows in members(cohorts.values) if cohorts and len(unchanged) >= FEWEST_COMMON else ():
        shifts[rows] = _common_shift(logs[np.ix_(rows, unchanged)], hypothesis, rows)[0]
    return SizeFactors(totals * np.exp((levels + shifts) * enough), columns)


def _commonest(table: sparse.csc_array, totals: np.ndarray) -> np.ndarray:
    """The most prevalent columns; among equals, the most abundant."""
    present = np.diff(table.indptr)
    columns = np.flatnonzero(present >= max(1, MIN_PREVALENCE * table.shape[0]))
    if len(columns) > MOST_COMMON:
        shares = (1 / np.where(totals > 0, totals, 1)) @ table
        columns = columns[np.lexsort((-shares[columns], -present[columns]))[:MOST_COMMON]]
    return np.sort(columns)


def _sample_levels(logs: np.ndarray) -> np.ndarray:
    """The samples' effects in a robust fit of the logarithms by sample and feature."""
    levels = _midmeans(logs - _midmeans(logs.T), FEWEST_IN_A_SAMPLE)
    typical = _midmeans(logs.T - (levels - np.median(levels)))
    ratios, present = logs - typical, np.isfinite(logs)
    levels = _midmeans(ratios)
    # Where most counts are 1, midmeans tie. The outcome's shift alone would then order the samples.
    steps = np.einsum("ij,ij->i", np.clip(ratios - levels[:, None], -_CLIP, _CLIP), present)
    return levels + steps / np.maximum(present.sum(axis=1), 1)


def _common_shift(
    logs: np.ndarray, hypothesis: Hypothesis, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of these samples, the effect that its outcome has on most features; and on which.

    That is the mode of the features' effects, found by mean shift with a normal kernel.
    """
    targets = hypothesis.targets[rows]
    slopes, variances = _slopes(logs, hypothesis, rows)
    measured = np.isfinite(variances).any(axis=0)
    if measured.sum() < FEWEST_COMMON:
        return np.zeros(len(rows)), np.arange(logs.shape[1])
    slopes, precisions = slopes[:, measured], 1 / variances[:, measured] + 1e-12
    # Each of several classes is compared with the rest, and so differs from the mean by less.
    loadings = 1 - targets.mean(axis=0) if len(slopes) > 1 else np.ones(1)
    mode, freedom = np.median(slopes, axis=1, keepdims=True), max(1, len(slopes) - 1)
    for width in _KERNEL_WIDTHS:
        # Squared distances spread out as the root of their degrees of freedom.
        distances = loadings @ ((slopes - mode) ** 2 * precisions) / np.sqrt(freedom)
        weights = np.exp((distances.min() - distances) / (2 * width**2)) * precisions
        mode = (weights * slopes).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    critical = special.chdtri(freedom, _LEVEL)
    unchanged = np.flatnonzero(measured)[distances * np.sqrt(freedom) < critical]
    # Among few features the mode is noisy. It is shrunk, to nothing unless it is significant.
    chi_squared = loadings @ (mode[:, 0] ** 2 * precisions.sum(axis=1))
    mode *= max(0, 1 - critical / max(chi_squared, 1e-12))
    return (targets - targets.mean(axis=0)) @ (loadings * mode[:, 0]), unchanged


def _slopes(
    logs: np.ndarray, hypothesis: Hypothesis, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Contrasts by features: the effect on the logarithm where present, and its variance.

    The variance is infinite where the feature's samples all have the same outcome.
    """
    present = np.isfinite(logs)
    values, present = np.where(present, logs, 0), present.astype(float)
    counts = np.maximum(present.sum(axis=0), 1)
    values -= present * (values.sum(axis=0) / counts)
    contrasts, residuals = hypothesis.contrasts[rows].T, hypothesis.residuals[rows].T
    targets = hypothesis.targets[rows].T

    def covariation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (first * second) @ present - (first @ present) * (second @ present) / counts

    information, products = covariation(contrasts, residuals), contrasts @ values
    measured = np.minimum(information, covariation(targets, targets)) > 1e-9
    information[~measured] = np.inf
    slopes = products / information
    left = np.einsum("ij,ij->j", values, values) - hypothesis.loadings @ (slopes * products)
    left, freedom = np.maximum(left, 1e-12), np.maximum(counts - max(2, len(slopes)), 1)
    spread = (left + _PRIOR_SAMPLES * np.median(left / freedom)) / (freedom + _PRIOR_SAMPLES)
    variances = spread * covariation(contrasts, contrasts) / information**2
    if hypothesis.repeated:
        by_unit = hypothesis.sum_by_unit[:, rows]
        variances *= [[_design_effect(each[:, None] * values, by_unit)] for each in contrasts]
    return slopes, np.where(measured & (variances > 0), variances, np.inf)


def _design_effect(products: np.ndarray, by_unit: sparse.csr_array) -> float:
    """By what factor correlation within units changes the variance of a typical column's sum."""
    independent = np.maximum((products**2).sum(axis=0), 1e-300)
    return float(np.median(((by_unit @ products) ** 2).sum(axis=0) / independent))


def _midmeans(rows: np.ndarray, fewest: int = 1) -> np.ndarray:
    """The mean of the middle half of each row's finite values, or 0 if they are too few.

    It is less noisy than the median, and does not tie the middle feature to its typical value.
    """
    ordered = rows.copy(order="C")
    ordered.sort(axis=1)
    sizes = np.count_nonzero(np.isfinite(ordered), axis=1)
    cut, starts = (sizes + 1) // 4, np.arange(len(rows)) * rows.shape[1]
    # Every other run is a row's middle half. The last may end with the array, so one is added.
    bounds = np.column_stack([starts + cut, starts + sizes - cut]).ravel()
    sums = np.add.reduceat(np.append(ordered, 0), bounds)[::2]
    return np.where(sizes >= fewest, sums / np.maximum(sizes - 2 * cut, 1), 0)
