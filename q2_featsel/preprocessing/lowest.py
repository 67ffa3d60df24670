"""The smallest values of each sample, which show how it was counted and scaled."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_featsel.kernels.table import fit_units, keep_lowest
from q2_featsel.runtime import checkpoint
from q2_featsel.study.tables import column_blocks, entry_blocks


@dataclass(frozen=True)
class Lowest:
    """For each sample or feature, a row of its smallest distinct values, padded with infinity."""

    values: np.ndarray
    # How often each occurs.
    ties: np.ndarray

    @classmethod
    def among(cls, owners: np.ndarray, values: np.ndarray, n_owners: int, width: int) -> "Lowest":
        lowest = cls(np.full((n_owners, width), np.inf), np.zeros((n_owners, width), np.int64))
        keep_lowest(owners, values, lowest.values, lowest.ties)
        return lowest

    @classmethod
    def of_samples(cls, table: sparse.csc_array, width: int = 12) -> "Lowest":
        return cls.among(table.indices, table.data, table.shape[0], width)

    def mean_of_smallest(self, number: int) -> np.ndarray:
        """The geometric mean of each row's smallest values, repeats included."""
        weights = np.diff(np.minimum(np.cumsum(self.ties, axis=1), number), prepend=0)
        logs = np.log(np.where(weights > 0, self.values, 1))
        return np.exp((weights * logs).sum(axis=1) / np.maximum(weights.sum(axis=1), 1))

    def units(self, fewest: int, most: int, step: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """What one read is worth in each row, or 0; and the evidence for it, as a log ratio."""
        units, evidence = np.zeros((2, len(self.values)))
        fit_units(self.values, step, fewest, most, units, evidence)
        return units, evidence


def entries_by_block(table: sparse.csc_array) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Runs of columns, their entries, and each entry's column within the run."""
    sizes = np.diff(table.indptr)
    for columns in column_blocks(sizes):
        checkpoint()
        owners = np.repeat(np.arange(len(sizes[columns]), dtype=np.int32), sizes[columns])
        yield columns, slice(table.indptr[columns.start], table.indptr[columns.stop]), owners


def richness(table: sparse.csc_array) -> np.ndarray:
    """Each sample's number of features. In blocks, as `bincount` copies its input to 64 bits."""
    counts = np.zeros(table.shape[0], np.int64)
    for block in entry_blocks(table):
        counts += np.bincount(table.indices[block], minlength=len(counts))
    return counts
