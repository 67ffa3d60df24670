"""Single passes over a table in compressed sparse columns."""

import numpy as np

from q2_featsel.kernels.jit import kernel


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
