"""The leading principal components of a wide sparse table."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_featsel.runtime import checkpoint, random_stream

_AXES_AT_ONCE = 20


class ShiftedTable:
    """The matrix `values - offset[:, None]`, for products only."""

    def __init__(self, values: sparse.csc_array, offset: np.ndarray | None) -> None:
        mostly_full = 3 * values.nnz > values.shape[0] * values.shape[1]
        self.values = values.toarray() if mostly_full else values
        self.offset = np.zeros(values.shape[0]) if offset is None else offset

    def times(self, axes: np.ndarray) -> np.ndarray:
        checkpoint()
        return self.values @ axes - np.outer(self.offset, axes.sum(axis=0))

    def combined(self, weights: np.ndarray) -> np.ndarray:
        """Weighted sums of the centred samples, as features by sums."""
        checkpoint()
        weights = weights - weights.mean(axis=0)
        return self.values.T @ weights - self.offset @ weights


@dataclass(frozen=True)
class PrincipalComponents:
    """A randomised PCA (Halko et al. 2011), exact with as many components as samples.

    Unlike scikit-learn's it takes a few axes at a time, to bound memory and let Ctrl-C act. The
    axes need the training samples, so it is used for baselines and never in a saved model.
    """

    training: ShiftedTable
    weights: np.ndarray
    centres: np.ndarray
    # The training samples' own components.
    scores: np.ndarray

    @classmethod
    def fit(cls, table: ShiftedTable, n_components: int, seed: int) -> "PrincipalComponents":
        n_samples = len(table.offset)
        shape = n_samples, min(n_components, n_samples - 1)
        sketch = _project(table, table, random_stream(seed, "components").normal(size=shape))
        basis = np.linalg.qr(sketch - sketch.mean(axis=0))[0]
        projected = _project(table, table, basis)
        centres = projected.mean(axis=0)
        variances, rotation = np.linalg.eigh(basis.T @ (projected - centres))
        kept = variances > 1e-10 * variances.max()
        rotation = rotation[:, kept] / np.sqrt(variances[kept])
        return cls(table, basis @ rotation, centres @ rotation, (projected - centres) @ rotation)

    def transform(self, table: ShiftedTable) -> np.ndarray:
        return _project(table, self.training, self.weights) - self.centres


def _project(table: ShiftedTable, training: ShiftedTable, weights: np.ndarray) -> np.ndarray:
    blocks = np.array_split(weights, max(1, -(-weights.shape[1] // _AXES_AT_ONCE)), axis=1)
    return np.hstack([table.times(training.combined(block)) for block in blocks])
