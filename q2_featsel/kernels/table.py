"""Single passes over a table in compressed sparse columns."""

from typing import Any

import numpy as np
from llvmlite import ir

from q2_featsel.kernels.jit import compile_small, instruction, kernel, smaller


@kernel(_nrt=False)
def compress_rows(
    dense: np.ndarray, indptr: np.ndarray, indices: np.ndarray, data: np.ndarray
) -> None:
    """Copy the non-zero entries of each row. The outputs need one spare entry."""
    filled = 0
    for row in range(dense.shape[0]):
        for column in range(dense.shape[1]):
            indices[filled] = column
            data[filled] = dense[row, column]
            filled += dense[row, column] != 0
        indptr[row + 1] = filled


@instruction
def _lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest bit that is set."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return word(word), generate


@kernel(_nrt=False)
def gather(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, columns: np.ndarray,
    new_rows: np.ndarray, out_indptr: np.ndarray, out_indices: np.ndarray, out_data: np.ndarray,
    sums: np.ndarray, bits: np.ndarray,
) -> None:  # fmt: skip
    """Copy these columns, with row i moved to `new_rows[i]`, or left out if that is -1.

    The copy is sorted, without repeats or zeros, and needs one spare entry. `sums` and the two
    rows of `bits` are zeros: they sort a column by marking its rows, and the words with a mark.
    """
    compile_small()
    u, rows, words = np.uint64, bits[0], bits[1]
    filled, one, six, last_bit = u(0), u(1), u(6), u(63)
    for index in range(len(columns)):
        first, previous, in_order = filled, -1, True
        for entry in range(u(indptr[columns[index]]), u(indptr[columns[index] + 1])):
            row = out_indices[filled] = new_rows[u(indices[entry])]
            out_data[filled] = data[entry]
            filled += u((row >= 0) & (data[entry] != 0))
            in_order &= (row > previous) | (row < 0)
            previous = row if row >= 0 else previous
        if not in_order:
            for entry in range(first, filled):
                place = u(out_indices[entry])
                sums[place] += out_data[entry]
                rows[place >> six] |= one << (place & last_bit)
                words[place >> six >> six] |= one << (place >> six & last_bit)
            filled = first
            for group in range(u(len(sums) // 4096 + 1)):
                marked, words[group] = words[group], 0
                while marked:
                    word = group << six | _lowest_bit(marked)
                    left, rows[word], marked = rows[word], 0, marked & (marked - one)
                    while left:
                        place, left = word << six | _lowest_bit(left), left & (left - one)
                        out_indices[filled], out_data[filled] = place, sums[place]
                        filled, sums[place] = filled + u(sums[place] != 0), 0.0
        out_indptr[index + 1] = filled


@kernel(_nrt=False)
def smallest_by_sample(indices: np.ndarray, data: np.ndarray, smallest: np.ndarray) -> None:
    for entry in range(len(data)):
        sample = np.uint32(indices[entry])
        smallest[sample] = smaller(smallest[sample], data[entry])


@kernel(_nrt=False)
def rule_out_reads(
    indices: np.ndarray, data: np.ndarray, smallest: np.ndarray, step: float, possible: np.ndarray
) -> None:
    """Clear bit k of a sample unless its values are whole when its smallest is k + 1 reads.

    The values may have been rounded to `step`, or to a few digits.
    """
    for entry in range(len(data)):
        sample = np.uint32(indices[entry])
        bits, reads = possible[sample], 1
        while bits:
            ratio = data[entry] / smallest[sample]
            slack = 0.02 + reads * (0.002 * ratio + (1 + ratio) * step / smallest[sample] / 2)
            if slack > 0.5:
                break
            if abs(ratio * reads - np.rint(ratio * reads)) > slack:
                possible[sample] &= ~(1 << (reads - 1))
            bits, reads = bits >> 1, reads + 1


@kernel(_nrt=False)
def divide_by_sample(
    indices: np.ndarray, data: np.ndarray, divisor: np.ndarray, out: np.ndarray
) -> None:
    for entry in range(len(data)):
        out[entry] = data[entry] / divisor[np.uint32(indices[entry])]


@kernel(_nrt=False)
def mark_constant(indptr: np.ndarray, data: np.ndarray, n_samples: int, out: np.ndarray) -> None:
    """Mark the features that are the same in every sample, rounding aside."""
    for feature in range(len(out)):
        start, stop = indptr[feature], indptr[feature + 1]
        out[feature] = stop == start or stop - start == n_samples
        if out[feature]:
            for entry in range(start + 1, stop):
                if abs(data[entry] - data[start]) > 1e-14 * abs(data[start]):
                    out[feature] = False
                    break
