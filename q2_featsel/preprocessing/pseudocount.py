"""Taking off a constant that was added to every value: it hides the zeros, and encodes depth."""

import numpy as np
from scipy import sparse

from q2_featsel.preprocessing.lowest import richness
from q2_featsel.study.tables import smallest_values, take, without_zeros

# The former zeros are at least this many of a sample's values, and this share of them.
_FEWEST_ZEROS, _SMALLEST_SHARE = 3, 0.02
# Narrower tables have such ties by chance.
_FEWEST_FEATURES = 20
_FEATURES_TRIED = 2_000
_DECIMALS = 9


def has_pseudocount(table: sparse.csc_array) -> bool:
    """Whether the table has no zero, and many samples repeat their smallest value many times."""
    n_samples, n_features = table.shape
    if table.nnz < n_samples * n_features or n_features < _FEWEST_FEATURES:
        return False
    some = take(table, columns=np.arange(0, n_features, 1 + n_features // _FEATURES_TRIED))
    # Deep samples may have had no zero to hide.
    ties = np.quantile(_ties(some, smallest_values(some)), 0.75)
    return bool(max(_FEWEST_ZEROS, _SMALLEST_SHARE * some.shape[1]) <= ties < some.shape[1])


def without_pseudocount(table: sparse.csc_array) -> sparse.csc_array:
    """Each sample without a zero loses its smallest value, whatever the other samples hold."""
    smallest = smallest_values(table)
    full = richness(table) == table.shape[1]
    added = np.where(full & (_ties(table, smallest) > 1), smallest, 0)[table.indices]
    values = table.data - added
    # Counts come back exactly, whether the constant was added or only stood in for the zeros.
    for counts in (values.round(_DECIMALS), np.where(values > 0, table.data, 0)):
        if (counts == np.rint(counts)).all() and counts.max(initial=0) > 1:
            values = counts
            break
    return without_zeros(table, values)


def _ties(table: sparse.csc_array, smallest: np.ndarray) -> np.ndarray:
    return np.bincount(
        table.indices[table.data == smallest[table.indices]], minlength=len(smallest)
    )
