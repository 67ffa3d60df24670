"""Single passes over a table in compressed sparse columns."""

import numpy as np

from q2_featsel.kernels.jit import kernel


@kernel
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


@kernel
def smallest_by_sample(indices: np.ndarray, data: np.ndarray, smallest: np.ndarray) -> None:
    for entry in range(len(data)):
        sample = np.uint32(indices[entry])
        smallest[sample] = min(smallest[sample], data[entry])


@kernel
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


@kernel
def divide_by_sample(
    indices: np.ndarray, data: np.ndarray, divisor: np.ndarray, out: np.ndarray
) -> None:
    for entry in range(len(data)):
        out[entry] = data[entry] / divisor[np.uint32(indices[entry])]


@kernel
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
