"""What the smallest values of a table say about the read counts behind it."""

import numpy as np

from q2_featsel.kernels.jit import kernel

# Values that are closer than this stand for the same number of reads.
SAME = 1.005
# Tables are often saved with four or five significant digits.
_PRECISION = 0.002


@kernel
def keep_lowest(
    owners: np.ndarray, values: np.ndarray, lowest: np.ndarray, ties: np.ndarray
) -> None:
    """Update each owner's row of its smallest distinct values, rising, and how often each occurs.

    `lowest` starts infinite, and `ties` at zero.
    """
    last = lowest.shape[1] - 1
    for entry in range(len(values)):
        owner, value = np.uint64(owners[entry]), values[entry]
        if value > lowest[owner, last] * SAME:
            continue
        # Counted, not searched for: no branch to mispredict.
        place = np.uint64(0)
        for lower in lowest[owner]:
            place += np.uint64(value > lower * SAME)
        if value * SAME < lowest[owner, place]:
            for later in range(last, np.int64(place), -1):
                lowest[owner, later] = lowest[owner, later - 1]
                ties[owner, later] = ties[owner, later - 1]
            ties[owner, place] = 0
        lowest[owner, place] = min(lowest[owner, place], value)
        ties[owner, place] += 1


@kernel
def fit_units(
    lowest: np.ndarray, step: float, fewest: int, most: int, units: np.ndarray, evidence: np.ndarray
) -> None:
    """For each row, the largest unit of which its values, rounded to `step`, are whole multiples.

    The smallest value is tried as `fewest` to `most` units. `evidence` is minus the logarithm of
    the chance that other values would fit as well. Both outputs are left alone where none fits.
    """
    for row in range(len(lowest)):
        for reads in range(fewest, most + 1):
            known = lowest[row, 0]
            unit, weight, fits = known / reads, -np.log(reads - fewest + 1.0), True
            for value in lowest[row, 1:]:
                slack = (_PRECISION * value + (1 + value / known) * step / 2) / unit
                if not slack < 0.5:
                    break
                whole = np.rint(value / unit)
                if abs(value / unit - whole) > slack:
                    fits = False
                    break
                weight -= np.log(2 * slack)
                # A larger value gives the unit more exactly, where rounding is what limits it.
                if step > _PRECISION * known:
                    known, unit = value, value / whole
            if fits:
                units[row], evidence[row] = unit, weight
                break
