"""The one form that every table takes: sparse columns of samples by features."""

from typing import Any

import numpy as np
from scipy import sparse

from q2_featsel import limits
from q2_featsel.kernels import table as kernels


def as_columns(table: Any) -> sparse.csc_array:
    """Float64 values, sorted int32 indices, no stored zero. The input is never changed."""
    dense = not sparse.issparse(table)
    n_nonzeros = int(np.count_nonzero(table != 0)) if dense else table.nnz
    limits.check_table_size(table.shape[0], table.shape[1], n_nonzeros)
    if dense:
        return _compress(np.asarray(table, dtype=np.float64), n_nonzeros + 1)
    columns = sparse.csc_array(table, dtype=np.float64)
    if not (columns.has_canonical_format and columns.data.all()):
        # Turning it round twice sorts the indices four times as fast as sorting does.
        columns = columns.tocsr().tocsc()
        columns.sum_duplicates()
        columns.eliminate_zeros()
    return _assemble(columns.data, columns.indices, columns.indptr, columns.shape)


def _compress(dense: np.ndarray, room: int) -> sparse.csc_array:
    indptr = np.zeros(dense.shape[1] + 1, np.int32)
    indices, data = np.empty(room, np.int32), np.empty(room)
    kernels.compress_rows(dense.T, indptr, indices, data)
    return _assemble(data[:-1], indices[:-1], indptr, dense.shape)


def _assemble(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, shape: tuple[int, ...]
) -> sparse.csc_array:
    # Any other layout, read-only memory included, would compile every kernel again.
    parts = [(data, np.float64), (indices, np.int32), (indptr, np.int32)]
    table = sparse.csc_array(
        tuple(np.require(part, dtype, ["C", "W"]) for part, dtype in parts), shape=shape
    )
    table.has_canonical_format = True
    return table


def with_values(table: sparse.csc_array, data: np.ndarray) -> sparse.csc_array:
    """The same pattern of entries, shared, with other values."""
    return _assemble(data, table.indices, table.indptr, table.shape)


def take(
    table: sparse.csc_array, rows: np.ndarray | None = None, columns: np.ndarray | None = None
) -> sparse.csc_array:
    """These rows and columns, in this order, copying nothing where that is the whole table."""
    if columns is not None and not np.array_equal(columns, np.arange(table.shape[1])):
        table = table[:, columns]
    if rows is not None and not np.array_equal(rows, np.arange(table.shape[0])):
        in_order = (np.diff(rows) > 0).all()
        table = table[rows] if in_order else table.tocsr()[rows].tocsc()
    return _assemble(table.data, table.indices, table.indptr, table.shape)


def sample_totals(table: sparse.csc_array) -> np.ndarray:
    return table @ np.ones(table.shape[1])


def smallest_values(table: sparse.csc_array) -> np.ndarray:
    """Each sample's smallest non-zero value; infinite for an empty sample."""
    smallest = np.full(table.shape[0], np.inf)
    kernels.smallest_by_sample(table.indices, table.data, smallest)
    return smallest


def divide_samples(table: sparse.csc_array, divisor: np.ndarray) -> sparse.csc_array:
    data = np.empty_like(table.data)
    kernels.divide_by_sample(table.indices, table.data, divisor, data)
    return with_values(table, data)


def constant_features(table: sparse.csc_array) -> np.ndarray:
    constant = np.empty(table.shape[1], bool)
    kernels.mark_constant(table.indptr, table.data, table.shape[0], constant)
    return constant
