"""Standardised columns, packed for the solver, and their products with many vectors at once."""

from typing import NamedTuple

import numpy as np

from q2_featsel.kernels.jit import kernel

LANES = 32  # Vector loops have no scalar remainder when their length is a multiple of this.


class Packed(NamedTuple):
    """Column j is `block[slots[j]]`, or if that slot is -1, sparse minus `loadings[j] * offset`.

    Well-filled columns are faster in the block, where they are centred too. Single precision
    halves the memory traffic; whatever decides convergence is summed in double precision.
    """

    block: np.ndarray
    slots: np.ndarray
    values: np.ndarray
    rows: np.ndarray
    starts: np.ndarray
    offset: np.ndarray
    loadings: np.ndarray


@kernel(fastmath={"reassoc", "contract"})
def pack(
    values: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    offset: np.ndarray,
    packed: Packed,
    first: int,
    moments: np.ndarray,
    dense: np.ndarray,
) -> None:
    """Fill `packed` from column `first` on, with the CSC matrix minus a centred `offset`.

    Each row of `moments` gets a column's mean, deviation and skewness. `dense` is scratch.
    """
    n = len(offset)
    offset_squares = offset_cubes = 0.0
    for i in range(n):
        offset_squares += offset[i] ** 2
        offset_cubes += offset[i] ** 3
    for j in range(len(starts) - 1):
        column, where = values[starts[j] : starts[j + 1]], rows[starts[j] : starts[j + 1]]
        mean = 0.0
        for k in range(len(column)):
            mean += column[k]
        mean /= n
        slot = packed.slots[first + j]
        if slot >= 0:
            if len(column) == n:
                for i in range(n):
                    dense[i] = column[i] - mean - offset[i]
            else:
                for i in range(n):
                    dense[i] = -mean - offset[i]
                for k in range(len(column)):
                    dense[np.uint32(where[k])] += column[k]
            squares = cubes = 0.0
            for i in range(n):
                squares += dense[i] ** 2
                cubes += dense[i] ** 3
        else:
            # Start from a column of zeros, and mend the entries that are not.
            squares = offset_squares + n * mean**2
            cubes = -offset_cubes - 3 * mean * offset_squares - n * mean**3
            for k in range(len(column)):
                zero = -mean - offset[np.uint32(where[k])]
                squares += (column[k] + zero) ** 2 - zero**2
                cubes += (column[k] + zero) ** 3 - zero**3
        inverse = np.sqrt(n / squares) if squares > 1e-26 * n * mean**2 else 0.0
        moments[j, 0], moments[j, 1], moments[j, 2] = mean, 1 / inverse, cubes / n * inverse**3
        if slot >= 0:
            for i in range(n):
                packed.block[slot, i] = dense[i] * inverse
        else:
            packed.loadings[first + j] = inverse
            start = packed.starts[first + j]
            for k in range(len(column)):
                packed.values[start + k] = column[k] * inverse
                packed.rows[start + k] = where[k]


@kernel(fastmath={"reassoc", "contract"})
def sparse_products(
    packed: Packed, vectors: np.ndarray, shifts: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    """Set `out[t, j]` to sparse column j times `vectors[:, t]`, which is LANES wide.

    `shifts` is the offset times the vectors, and `sums` is scratch.
    """
    width, values, rows = vectors.shape[1], packed.values, packed.rows
    for j in range(len(packed.slots)):
        if packed.slots[j] >= 0:
            continue
        loading = np.float32(-packed.loadings[j])
        for t in range(width):
            sums[t] = loading * shifts[t]
        start, stop = packed.starts[j], packed.starts[j + 1]
        fours = stop - (stop - start) % 4
        for k in range(start, fours, 4):
            a, b, c, d = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
            w, x, y, z = values[k], values[k + 1], values[k + 2], values[k + 3]
            for t in range(width):
                sums[t] += (
                    w * vectors[a, t] + x * vectors[b, t] + y * vectors[c, t] + z * vectors[d, t]
                )
        for k in range(fours, stop):
            a, w = rows[k], values[k]
            for t in range(width):
                sums[t] += w * vectors[a, t]
        for t in range(len(out)):
            out[t, j] = sums[t]
