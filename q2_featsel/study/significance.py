"""The classic tests: an F test of a regression, and a rank test."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from q2_featsel.study.covariates import members
from q2_featsel.study.outcomes.base import Outcome


def f_test(terms: np.ndarray, targets: np.ndarray, freedom: int) -> float:
    """The p-value of a regression of residuals on residuals, which have this many degrees left."""
    if not (terms.size and targets.any()):
        return 1.0
    slopes, _, rank, _ = np.linalg.lstsq(terms, targets, rcond=1e-8)
    if freedom <= rank:  # The terms can fit anything, so they cannot be ruled out.
        return 0.0
    left = min(1, ((targets - terms @ slopes) ** 2).sum() / (targets**2).sum())
    return float(special.betainc(*np.array([freedom - rank, rank]) * targets.shape[1] / 2, left))


class RankTest(NamedTuple):
    """One of each for every column that was tested."""

    chi_squared: np.ndarray
    p_values: np.ndarray


def rank_test(values: np.ndarray, against: Outcome, strata: np.ndarray | None = None) -> RankTest:
    """Test each column's ranks within strata: by Kruskal-Wallis, or Spearman against a number."""
    targets = against.ranked(against.nameless().effect_terms())
    scores = np.zeros((values.shape[1], targets.shape[1]))
    variances, scatters = [], []
    for rows in members(np.zeros(len(values), int) if strata is None else strata):
        ranks = stats.rankdata(values[rows], axis=0) / (len(rows) + 1) - 0.5
        centred = targets[rows] - targets[rows].mean(axis=0)
        scores += ranks.T @ centred
        # The ranks' own variance corrects for ties.
        variances.append((ranks**2).sum(axis=0) / max(len(rows) - 1, 1))
        scatters.append(centred.T @ centred)
    # With one stratum, all columns share a covariance but for a factor, and one inverse serves.
    factors = np.maximum(np.sum(variances, axis=0), 1e-300)
    shares = np.ones((1, 1)) if len(scatters) == 1 else np.transpose(variances / factors)
    covariances = np.tensordot(shares, scatters, 1)
    inverses = np.linalg.pinv(covariances, 1e-10, hermitian=True)
    chi_squared = (scores[:, None] @ inverses @ scores[..., None])[:, 0, 0] / factors
    freedom = np.rint((inverses * covariances).sum(axis=(1, 2)))
    return RankTest(chi_squared, special.chdtrc(np.maximum(freedom, 1), chi_squared))
