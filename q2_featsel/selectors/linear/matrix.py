"""The matrix that linear models are fitted on, and its rows under one set of weights."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from q2_featsel.kernels.columns import LANES, Packed, pack, sparse_products
from q2_featsel.kernels.descent import products, variances
from q2_featsel.runtime import checkpoint, map_threads
from q2_featsel.study.tables import LazyTable, column_blocks

WELL_FILLED = 0.2  # From here on a column takes about as much memory dense as sparse.
FEW_VECTORS = 3  # Up to here, a pass for each vector is faster than one matrix product.


class Matrix:
    """Covariates, then features (`values - offset[:, None]`), all scaled to unit variance.

    Column j as stored is `(column - centres[j]) / deviations[j]`. Vectors over the samples are
    padded with zeros, by `pad`.
    """

    def __init__(
        self,
        values: Any,
        offset: np.ndarray | None = None,
        covariates: np.ndarray | None = None,
        n_jobs: int = 1,
    ) -> None:
        values = LazyTable.of(values)
        n = self.n_samples = values.shape[0]
        free = sparse.csc_array(np.empty((n, 0)) if covariates is None else covariates, dtype=float)
        self.n_free, self.n_features = free.shape[1], values.shape[1]
        self.columns = np.arange(self.n_free + self.n_features)
        self.height = -(-n // LANES) * LANES

        offset = np.zeros(n) if offset is None else offset
        counts = np.concatenate([np.full(self.n_free, n), values.sizes])
        filled = counts >= WELL_FILLED * n
        starts = np.concatenate([[0], np.cumsum(np.where(filled, 0, counts))])
        self.in_block = np.flatnonzero(filled)
        self.packed = Packed(
            block=np.zeros((len(self.in_block), self.height), np.float32),
            slots=np.where(filled, np.cumsum(filled) - 1, -1),
            values=np.empty(starts[-1], np.float32),
            rows=np.empty(starts[-1], np.uint32),
            starts=starts,
            offset=self.pad(offset - offset.mean()),
            loadings=np.zeros(len(counts)),
        )
        moments = np.empty((len(counts), 3))

        def fill(part: Any, shift: np.ndarray, first: int) -> None:
            pack(
                part.data, part.indices, part.indptr, shift[:n], self.packed, first,
                moments[first:], np.empty(n),
            )  # fmt: skip

        fill(free, np.zeros(n), 0)
        map_threads(
            lambda block: fill(values.part(block), self.packed.offset, self.n_free + block.start),
            column_blocks(counts[self.n_free :]),
            n_jobs,
        )
        means, self.deviations, self.skewness = moments.T
        self.centres = np.where(filled, means, 0.0)
        self.centres[self.n_free :] -= offset.mean()

    def pad(self, vectors: np.ndarray) -> np.ndarray:
        padded = np.zeros((*vectors.shape[:-1], self.height))
        padded[..., : self.n_samples] = vectors
        return padded

    def dense(self, columns: np.ndarray) -> np.ndarray:
        """A few of the stored columns, one in each row."""
        packed = self.packed
        rows = np.outer(-packed.loadings[columns], packed.offset)
        for row, column in zip(rows, columns, strict=True):
            entries = slice(packed.starts[column], packed.starts[column + 1])
            row[packed.rows[entries]] += packed.values[entries]
        filled = packed.slots[columns] >= 0
        rows[filled] = packed.block[packed.slots[columns[filled]]]
        return rows

    def variances(self, weights: np.ndarray) -> np.ndarray:
        found = np.empty(len(self.columns))
        variances(self.packed, self.columns, weights, found)
        return found

    def product_blocks(self, vectors: np.ndarray) -> Iterator[np.ndarray]:
        """For a few vectors at a time, their products with every column, in single precision."""
        for start in range(0, len(vectors), LANES):
            checkpoint()
            batch = vectors[start : start + LANES].astype(np.float32, order="C")
            found = np.empty((len(batch), len(self.columns)), np.float32)
            if len(batch) <= FEW_VECTORS:
                single = np.empty(len(self.columns))
                for vector, row in zip(batch, found, strict=True):
                    products(self.packed, self.columns, vector, single)
                    row[:] = single
            elif len(self.in_block) == len(self.columns):
                found[:] = (self.packed.block @ batch.T).T
            else:
                found[:, self.in_block] = batch @ self.packed.block.T
                lanes = np.zeros((self.height, LANES), np.float32)
                lanes[:, : len(batch)] = batch.T
                shifts = self.packed.offset.astype(np.float32) @ lanes
                sparse_products(self.packed, lanes, shifts, np.empty_like(shifts), found)
            yield found

    def products(self, vectors: np.ndarray) -> Iterator[np.ndarray]:
        """The same, one vector at a time."""
        return chain.from_iterable(self.product_blocks(vectors))


class WeightedMatrix:
    """A fold, a bootstrap or all of the rows, with the columns standardised within it."""

    def __init__(self, matrix: Matrix, weights: np.ndarray | None = None) -> None:
        self.matrix = matrix
        if weights is None:
            self.weights = matrix.pad(np.full(matrix.n_samples, 1 / matrix.n_samples))
            self.scales = np.isfinite(matrix.deviations).astype(float)
        else:
            self.weights = matrix.pad(weights / weights.sum())
            spread = matrix.variances(self.weights)
            # A column that is constant here gets scale zero, so it never enters.
            self.scales = np.sqrt(np.divide(1, spread, out=spread, where=spread > 0))
