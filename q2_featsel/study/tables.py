"""The one form that every table takes: sparse columns of samples by features."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from q2_featsel import limits
from q2_featsel.kernels import table as kernels
from q2_featsel.runtime import map_threads

_BLOCK = 2**17


def as_columns(table: Any) -> sparse.csc_array:
    """Float64 values, sorted int32 indices, no stored zero. The input is never changed."""
    dense = not sparse.issparse(table)
    n_nonzeros = int(np.count_nonzero(table != 0)) if dense else table.nnz
    limits.check_table_size(table.shape[0], table.shape[1], n_nonzeros)
    if dense:
        return _compress(np.asarray(table, dtype=np.float64), n_nonzeros + 1)
    columns = sparse.csc_array(table, dtype=np.float64)
    if not (columns.has_canonical_format and columns.data.all()):
        return _gather(columns, np.arange(columns.shape[0]), np.arange(columns.shape[1]))
    return _assemble(columns.data, columns.indices, columns.indptr, columns.shape)


def _compress(dense: np.ndarray, room: int) -> sparse.csc_array:
    indptr = np.zeros(dense.shape[1] + 1, np.int32)
    indices, data = np.empty(room, np.int32), np.empty(room)
    kernels.compress_rows(dense.T, indptr, indices, data)
    return _assemble(data[:-1], indices[:-1], indptr, dense.shape)


def _gather(table: sparse.csc_array, rows: np.ndarray, columns: np.ndarray) -> sparse.csc_array:
    new_rows = np.full(table.shape[0], -1, np.int32)
    new_rows[rows] = np.arange(len(rows))
    room = int(np.diff(table.indptr)[columns].sum()) + 1
    indptr = np.zeros(len(columns) + 1, np.int32)
    indices, data = np.empty(room, np.int32), np.empty(room)
    kernels.gather(
        *_usual_layout(table.data, table.indices, table.indptr)[::-1], columns.astype(np.int64),
        new_rows, indptr, indices, data,
        np.zeros(len(rows)), np.zeros((2, len(rows) // 64 + 1), np.uint64),
    )  # fmt: skip
    return _assemble(data[: indptr[-1]], indices[: indptr[-1]], indptr, (len(rows), len(columns)))


def _usual_layout(*parts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Data, indices and pointers. Any other layout, even read-only, compiles kernels again."""
    dtypes = np.float64, np.int32, np.int32
    return tuple(np.require(*pair, ["C", "W"]) for pair in zip(parts, dtypes, strict=True))


def _assemble(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, shape: tuple[int, ...]
) -> sparse.csc_array:
    table = sparse.csc_array(_usual_layout(data, indices, indptr), shape=shape)
    table.has_canonical_format = True
    return table


def with_values(table: sparse.csc_array, data: np.ndarray) -> sparse.csc_array:
    """The same pattern of entries, shared, with other values."""
    return _assemble(data, table.indices, table.indptr, table.shape)


def take(
    table: sparse.csc_array, rows: np.ndarray | None = None, columns: np.ndarray | None = None
) -> sparse.csc_array:
    """These distinct rows and these columns, in this order. The whole table is not copied."""
    all_rows, all_columns = (np.arange(size) for size in table.shape)
    rows = all_rows if rows is None else rows
    columns = all_columns if columns is None else all_columns[columns]
    if np.array_equal(rows, all_rows) and np.array_equal(columns, all_columns):
        return table
    return _gather(table, rows, columns)


def entry_blocks(table: sparse.csc_array) -> list[slice]:
    """Parts of the entries that stay in the processor's cache over several passes."""
    return [slice(first, first + _BLOCK) for first in range(0, table.nnz, _BLOCK)]


def sample_totals(table: sparse.csc_array) -> np.ndarray:
    return table @ np.ones(table.shape[1])


def smallest_values(table: sparse.csc_array) -> np.ndarray:
    """Each sample's smallest non-zero value; infinite for an empty sample."""
    smallest = np.full(table.shape[0], np.inf)
    kernels.smallest_by_sample(table.indices, table.data, smallest)
    return smallest


def divide_samples(
    table: sparse.csc_array,
    divisor: np.ndarray,
    then: Callable[[np.ndarray], None] | None = None,
    n_jobs: int = 1,
) -> sparse.csc_array:
    """`then` may change the quotients in place, a block at a time."""
    data = np.empty_like(table.data)

    def divide(block: slice) -> None:
        kernels.divide_by_sample(table.indices[block], table.data[block], divisor, data[block])
        if then:
            then(data[block])

    map_threads(divide, entry_blocks(table), n_jobs)
    return with_values(table, data)


def constant_features(table: sparse.csc_array) -> np.ndarray:
    constant = np.empty(table.shape[1], bool)
    kernels.mark_constant(table.indptr, table.data, table.shape[0], constant)
    return constant


def relative_abundance(table: sparse.csc_array) -> sparse.csc_array:
    return divide_samples(table, sample_totals(table))


def described_values(table: sparse.csc_array) -> sparse.csc_array:
    """Relative abundances; a table with negative values has none, and stays as it is."""
    return table if table.data.min(initial=0) < 0 else relative_abundance(table)
