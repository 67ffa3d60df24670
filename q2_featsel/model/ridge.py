"""Ridge regression in which each feature has a prior variance of its own."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

# Penalties are multiples of the total variance of the scaled columns.
SELECTION_PENALTY = 6.0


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


class WeightedRidge:
    """Terms beyond the covariates, each standardised and scaled by its prior's deviation."""

    def __init__(self, terms: np.ndarray, variances: np.ndarray, of: TrainingSet) -> None:
        self.residuals, rows = of.residuals(terms), np.flatnonzero(of.weights)
        roots = np.sqrt(of.weights[rows, None] / of.weights.sum())
        matrix = self.residuals[rows] * roots
        left = np.einsum("ij,ij->j", matrix, matrix)
        explained = of.projector @ terms
        # Standardise by the whole variance: by the residual one, a term that the covariates nearly
        # explain would be blown up.
        slopes = (of.basis[rows, 1:] * roots) @ explained[1:]
        whole = left + np.einsum("ij,ij->j", slopes, slopes)
        varies = left > 1e-14 * (whole + explained[0] ** 2)
        self.scales = np.sqrt(variances / np.where(varies, whole, np.inf))
        matrix *= self.scales
        self.matrix, self.targets = matrix, of.targets[rows] * roots
        self.variances, self.n_samples = left * self.scales**2, of.weights.sum()

    def forward_selection(self, size: int) -> np.ndarray:
        """One at a time, the column that most lowers the penalised error that is left."""
        penalty = self._penalty(SELECTION_PENALTY, self.variances)
        gradients = first = self.matrix.T @ self.targets
        picked: list[int] = []
        products = np.empty((len(first), size))
        for step in range(size):
            gains = (gradients**2).sum(axis=1) / (self.variances + penalty)
            gains[picked] = -1
            picked.append(int(ranking(gains)[0]))
            products[:, step] = self.matrix[:, picked[-1]] @ self.matrix
            known = products[:, : step + 1]
            gradients = first - known @ _solve(known[picked], penalty, first[picked])
        return np.array(picked, dtype=np.int64)

    def weights(self, columns: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """Penalties by `columns` by targets, for the terms as they were given."""
        whole = len(columns) == len(self.scales) and (np.diff(columns) > 0).all()
        matrix = self.matrix if whole else self.matrix[:, columns]
        amounts = [self._penalty(each, self.variances[columns]) for each in penalties]
        if len(matrix) < len(columns):
            kernel = matrix @ matrix.T
            solved = [matrix.T @ _solve(kernel, amount, self.targets) for amount in amounts]
        else:
            gram, products = matrix.T @ matrix, matrix.T @ self.targets
            solved = [_solve(gram, amount, products) for amount in amounts]
        return np.array(solved) * self.scales[columns, None]

    def scores(self, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Penalties by samples by targets, from the result of `weights`."""
        spread = np.zeros((len(self.scales), len(weights), weights.shape[2]))
        spread[columns] = weights.swapaxes(0, 1)
        return np.tensordot(self.residuals, spread, 1).swapaxes(0, 1)

    def _penalty(self, multiple: float, variances: np.ndarray) -> float:
        return float(multiple * (variances.sum() or 1) / self.n_samples)


def ranking(values: np.ndarray) -> np.ndarray:
    """Largest first. Single precision keeps the last bits of a sum from ordering equals."""
    return np.argsort(-values.astype(np.float32), kind="stable")


def _solve(gram: np.ndarray, penalty: float, right: np.ndarray) -> np.ndarray:
    if not len(gram):
        return right
    matrix = gram.copy()
    matrix.flat[:: len(gram) + 1] += penalty
    factor = linalg.cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, right, check_finite=False)
