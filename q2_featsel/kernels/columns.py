"""Standardised columns, packed for the solver, and their products with many vectors at once."""

from typing import NamedTuple

import numpy as np

from q2_featsel.kernels.jit import compile_small, helper, kernel, larger, pasted

LANES = 32  # Vector loops have no scalar remainder when their length is a multiple of this.
SPARE = 250  # A working set holds so many columns, and three more for each in the model.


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


@kernel(_nrt=False, fastmath={"reassoc", "contract"})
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
            # Start from a column of zeros, and mend the cells that are not.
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


@kernel(_nrt=False, fastmath={"reassoc", "contract"})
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


@helper(_nrt=False)
def _to_pulls(products: np.ndarray, scales: np.ndarray, l1_ratio: float) -> None:
    for j in range(len(products)):
        products[j] = abs(products[j]) * scales[j] / l1_ratio


@helper(_nrt=False, fastmath=True)
def _largest(pulls: np.ndarray) -> np.float32:
    largest = np.float32(0)
    for j in range(len(pulls)):
        largest = larger(largest, pulls[j])
    return largest


@helper(_nrt=False)
def _count_above(pulls: np.ndarray, level: np.float32) -> np.int32:
    count = np.int32(0)
    for j in range(len(pulls)):
        count = np.int32(count + (pulls[j] > level))
    return count


@pasted
def _cut(pulls: np.ndarray, low: float, high: float, most: int) -> tuple[np.float32, np.float32]:
    """Narrow the bounds until about `most` pulls exceed the lower, or a tie lies between them."""
    level = low
    for _ in range(16):
        count = _count_above(pulls, np.float32(level))
        if count >= most or level == low:
            low = level
            if count <= most + most // 8:
                break
        else:
            high = level
        level = (low + high) / 2
    return np.float32(low), np.float32(high)


@kernel(_nrt=False)
def survey(
    products: np.ndarray, scales: np.ndarray, l1_ratio: float, which: np.ndarray,
    starts: np.ndarray, columns: np.ndarray, penalised: np.ndarray, before: np.ndarray,
    after: np.ndarray, strengths: np.ndarray, bars: np.ndarray, tops: np.ndarray, out: np.ndarray,
) -> int:  # fmt: skip
    """List the pairs that these paths should work on next, and return how many.

    A column's pull is the strength below which it would enter now, and a path's top the strongest
    pull outside its working set. If that is above its bar, the list is of the overlooked columns.
    If not, it is of the model and the columns closest to entering. `products` is overwritten.
    """
    compile_small()
    n_columns, count = len(scales), 0
    for index in range(len(which)):
        path, pulls = which[index], products[index]
        _to_pulls(pulls, scales, l1_ratio)
        strength, first, last = strengths[path], starts[path], starts[path + 1] - 1
        # The sign marks the working set.
        for k in range(first, last):
            pulls[columns[k]] *= -1
        top = tops[path] = _largest(pulls)
        high = larger(strength, top)
        low, most = 0.9 * strength, last - first + SPARE
        if top <= bars[path]:
            low, most = 0.4 * high, SPARE
            for k in range(first, last):
                if after[k] != 0 or not penalised[k]:
                    pulls[columns[k]], most = np.inf, most + 1 + 3 * penalised[k]
                else:  # Those that have just left may come back.
                    pulls[columns[k]] = high if before[k] != 0 else -pulls[columns[k]]
        level, above_ties = _cut(pulls, low, high, most)
        full = count + 2 * most
        for j in range(n_columns):
            out[np.uint64(count)] = path * (n_columns + 1) + j
            count += pulls[j] > level
            if count == full:  # Thousands of copies of a column would only take up room.
                level = above_ties
        out[count] = path * (n_columns + 1) + n_columns
        count += 1
    return count
