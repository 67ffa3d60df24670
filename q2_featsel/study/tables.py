"""The one form that every table takes: sparse columns of samples by features."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from q2_featsel import limits
from q2_featsel.runtime import checkpoint

_ENTRY_BLOCK, _COLUMN_BLOCK = 2**17, 2**19


def as_columns(table: Any) -> sparse.csc_array:
    """Float64 values, sorted int32 indices, no stored zero. The input is never changed."""
    if not sparse.issparse(table):
        return _from_dense(np.asarray(table, dtype=np.float64))
    limits.check_table_size(table.shape[0], table.shape[1], table.nnz)
    columns = sparse.csc_array(table, dtype=np.float64)
    if not (columns.has_canonical_format and columns.data.all()):
        columns = columns.copy()
        columns.sum_duplicates()
        columns.eliminate_zeros()
    return _assemble(columns.data, columns.indices, columns.indptr, columns.shape)


def _from_dense(table: np.ndarray) -> sparse.csc_array:
    """SciPy's own conversion goes through coordinates, and takes longer than most fits."""
    present = np.ascontiguousarray((table != 0).T)
    indptr = np.append(0, np.cumsum(np.count_nonzero(present, axis=1)))
    limits.check_table_size(table.shape[0], table.shape[1], int(indptr[-1]))
    rows = np.broadcast_to(np.arange(len(table), dtype=np.int32), present.shape)
    return _assemble(table.T[present], rows[present], indptr, table.shape)


def _assemble(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, shape: tuple[int, ...]
) -> sparse.csc_array:
    # Any other layout, even read-only, would compile the kernels again.
    layout = zip((data, indices, indptr), (np.float64, np.int32, np.int32), strict=True)
    table = sparse.csc_array(tuple(np.require(*pair, ["C", "W"]) for pair in layout), shape=shape)
    table.has_canonical_format = True
    return table


def with_values(table: sparse.csc_array, data: np.ndarray) -> sparse.csc_array:
    """The same pattern of entries, shared, with other values."""
    return _assemble(data, table.indices, table.indptr, table.shape)


def take(
    table: sparse.csc_array, rows: np.ndarray | None = None, columns: np.ndarray | None = None
) -> sparse.csc_array:
    """These rows and these columns, in this order. The whole table is not copied."""
    n_rows, n_columns = table.shape
    if rows is None or _is_all(rows, n_rows):
        if columns is None or _is_all(columns, n_columns):
            return table
        if len(columns) > 2 and columns[0] >= 0 and _is_all(columns - columns[0], len(columns)):
            # A run of columns is a run of entries.
            indptr = table.indptr[columns[0] : columns[-1] + 2]
            entries, shape = slice(indptr[0], indptr[-1]), (n_rows, len(columns))
            return _assemble(table.data[entries], table.indices[entries], indptr - indptr[0], shape)
        part = table[:, columns]
        return _assemble(part.data, part.indices, part.indptr, part.shape)

    rows = np.arange(n_rows)[rows]
    columns = np.arange(n_columns)[slice(None) if columns is None else columns]
    # Slicing makes several copies, so a large table is sliced a block of columns at a time.
    sizes = np.diff(table.indptr)[columns]
    room = int(sizes.sum()) * int(np.bincount(rows).max(initial=0))
    data, indices = np.empty(room), np.empty(room, np.int32)
    indptr = np.zeros(len(columns) + 1, np.int64)
    for block in column_blocks(sizes):
        part = table[:, columns[block]]
        # The way through rows sorts the indices in linear time.
        part = part[rows] if (np.diff(rows) > 0).all() else part.tocsr()[rows].tocsc()
        entries = slice(indptr[block.start], indptr[block.start] + part.nnz)
        data[entries], indices[entries] = part.data, part.indices
        indptr[block.start + 1 : block.stop + 1] = entries.start + part.indptr[1:]
    return _assemble(data[: indptr[-1]], indices[: indptr[-1]], indptr, (len(rows), len(columns)))


def _is_all(positions: np.ndarray, size: int) -> bool:
    return len(positions) == size and np.array_equal(positions, np.arange(size))


@dataclass(frozen=True)
class LazyTable:
    """Some columns of a table, transformed a part at a time, so that no whole copy is held.

    The transform must treat each column on its own, and keep its pattern of entries.
    """

    source: sparse.csc_array
    columns: np.ndarray
    transform: Callable[[sparse.csc_array], sparse.csc_array] = as_columns

    @classmethod
    def of(cls, table: "sparse.csc_array | LazyTable") -> "LazyTable":
        return table if isinstance(table, cls) else cls(table, np.arange(table.shape[1]))

    @property
    def shape(self) -> tuple[int, int]:
        return self.source.shape[0], len(self.columns)

    @property
    def sizes(self) -> np.ndarray:
        """Each column's number of entries."""
        return np.diff(self.source.indptr)[self.columns]

    def part(self, positions: np.ndarray | slice) -> sparse.csc_array:
        return self.transform(take(self.source, columns=self.columns[positions]))


def column_blocks(sizes: np.ndarray) -> list[slice]:
    """Runs of columns with about equally many entries, given each column's number."""
    cuts = np.cumsum(sizes).searchsorted(np.arange(_COLUMN_BLOCK, sizes.sum(), _COLUMN_BLOCK))
    return [slice(*pair) for pair in pairwise(np.unique([0, *cuts, len(sizes)]).tolist())]


def entry_blocks(table: sparse.csc_array) -> list[slice]:
    """Parts of the entries that stay in the processor's cache over several passes."""
    return [slice(first, first + _ENTRY_BLOCK) for first in range(0, table.nnz, _ENTRY_BLOCK)]


def sample_totals(table: sparse.csc_array) -> np.ndarray:
    return table @ np.ones(table.shape[1])


def smallest_values(table: sparse.csc_array) -> np.ndarray:
    """Each sample's smallest non-zero value; infinite for an empty sample."""
    smallest = np.full(table.shape[0], np.inf)
    for block in entry_blocks(table):
        np.minimum.at(smallest, table.indices[block], table.data[block])
    return smallest


def divide_samples(table: sparse.csc_array, divisor: np.ndarray) -> sparse.csc_array:
    data = np.empty_like(table.data)
    for block in entry_blocks(table):
        checkpoint()
        np.divide(table.data[block], divisor.take(table.indices[block]), out=data[block])
    return with_values(table, data)


def dense_logarithms(table: sparse.csc_array) -> np.ndarray:
    """Of positive values. They are infinite where a feature is absent, so that those sort last."""
    logs, columns = np.full(table.shape, np.inf), np.arange(table.shape[1])
    logs[table.indices, columns.repeat(np.diff(table.indptr))] = np.log(table.data)
    return logs


def constant_features(table: sparse.csc_array) -> np.ndarray:
    """Which features are the same in every sample, rounding aside."""
    sizes = np.diff(table.indptr)
    constant, full = sizes == 0, sizes == table.shape[0]
    if full.any():
        starts = table.indptr[:-1][~constant]
        low, high = (end.reduceat(table.data, starts) for end in (np.minimum, np.maximum))
        constant[~constant] = full[~constant] & (high - low <= 1e-14 * np.abs(low))
    return constant


def relative_abundance(table: sparse.csc_array) -> sparse.csc_array:
    return divide_samples(table, sample_totals(table))


def without_zeros(table: sparse.csc_array, data: np.ndarray) -> sparse.csc_array:
    """The same pattern with other values, less those that are zero. It takes `data` over."""
    result = _assemble(data, table.indices.copy(), table.indptr.copy(), table.shape)
    result.eliminate_zeros()
    return result
