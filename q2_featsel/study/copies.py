"""Finding samples that are in a table more than once."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from q2_featsel.errors import InputError, quote_some
from q2_featsel.study.tables import take

# Simpler samples, such as presences, a few features or a few reads, can be alike by chance.
_FEWEST_DISTINCT_VALUES = 10
_DIGITS = 10


def original_rows(table: sparse.csc_array) -> np.ndarray:
    """For each sample, the first one with the same values up to a factor: mostly itself."""
    # The ratio of two weighted sums does not depend on the factor, so copies sort side by side.
    above, below = (table @ each for each in np.random.default_rng(0).random((2, table.shape[1])))
    keys = above / np.where(below == 0, np.nan, below)
    order, originals = np.argsort(keys), np.arange(table.shape[0])
    runs = np.empty_like(order)
    runs[order] = np.cumsum(~(np.diff(keys[order], prepend=-np.inf) <= 10.0**-_DIGITS))
    suspects = np.flatnonzero(np.bincount(runs)[runs] > 1)
    if not len(suspects):
        return originals
    rows = take(table, suspects).tocsr()
    firsts: dict[tuple[int, bytes, bytes], int] = {}
    for row, (start, end) in zip(suspects, pairwise(rows.indptr), strict=True):
        values = rows.data[start:end]
        if len(np.unique(values)) >= _FEWEST_DISTINCT_VALUES:
            # One huge feature can make the keys agree, so every value is compared too.
            digits = np.log(np.abs(values / values[0])).round(_DIGITS) + 0.0  # no negative zero
            sample = runs[row], rows.indices[start:end].tobytes(), digits.tobytes()
            originals[row] = firsts.setdefault(sample, int(row))
    return originals


def check_no_copies(table: sparse.csc_array, units: np.ndarray, ids: np.ndarray) -> None:
    """Refuse copies of a sample, unless they are in its group."""
    originals = original_rows(table)
    copies = np.flatnonzero(units != units[originals])
    if len(copies):
        raise InputError(
            f"{len(copies):,} sample(s) repeat the values of another, exactly or rescaled: "
            f"{quote_some(ids[copies], 3)} repeat {quote_some(ids[originals[copies]], 3)}. Copies "
            "would count as independent evidence, and give false markers and scores. Remove them, "
            "or put each in one group with its original, in `groups`."
        )
