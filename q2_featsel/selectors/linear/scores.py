"""How much each feature would add to a model: score tests, all in a few matrix products."""

import numpy as np
from scipy import linalg

from q2_featsel.selectors.linear.matrix import Matrix

COLLINEAR = 1e-4  # A column with less of its variance left, given the model's, adds nothing.


def basis(matrix: Matrix, columns: np.ndarray, weights: np.ndarray, ridge: float = 0) -> np.ndarray:
    """Rows that span the centred columns and are orthonormal under the weights (and ridge)."""
    rows = matrix.dense(columns)
    rows -= (rows @ weights / weights.sum())[:, None]
    if not len(rows):
        return rows
    gram = (rows * weights) @ rows.T
    gram[np.diag_indices_from(gram)] += ridge + 1e-10 * weights.sum()
    return linalg.solve_triangular(np.linalg.cholesky(gram), rows, lower=True, check_finite=False)


def precisions(
    matrix: Matrix, model_basis: np.ndarray, weights: np.ndarray, ridge: float = 0
) -> np.ndarray:
    """One over each feature's weighted variance, less what the model's columns explain of it."""
    whole = matrix.variances(weights)
    left = whole.copy()
    for products in matrix.products(model_basis * weights):
        left -= products**2
    usable = left > COLLINEAR * whole
    return np.divide(1, left + ridge, out=np.zeros_like(left), where=usable)[matrix.n_free :]


def score_tests(
    matrix: Matrix, residuals: np.ndarray, weights: np.ndarray, precision: np.ndarray, skewed: bool
) -> np.ndarray:
    """Every feature's chi-square statistic.

    A feature seen in three samples, two of them in a rare class, has a huge plain score and a
    modest likelihood ratio. So with `skewed`, where feature and residual are skewed the same way,
    the score is converted by a Poisson tail of that skew, to be close to the likelihood ratio.
    """
    unit = residuals / (np.sqrt((residuals**2).sum()) or 1)
    (products,) = matrix.products(unit[None])
    z = products[matrix.n_free :] * np.sqrt(precision * weights.sum())
    skew = np.maximum(z * matrix.skewness[matrix.n_free :] * (unit**3).sum() if skewed else 0, 1e-4)
    return z**2 * 2 * ((1 + skew) * np.log1p(skew) - skew) / skew**2


def best_first(scores: np.ndarray, count: int) -> np.ndarray:
    """The indices of the highest scores. Equal ones come in order of id."""
    if count == 0:
        return np.empty(0, np.int64)
    best = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return best[np.argsort(-scores[best], kind="stable")][:count]
