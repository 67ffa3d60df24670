"""Keeping the features that are common enough."""

import numpy as np
from scipy import sparse

from q2_featsel.study.tables import with_values


def common_columns(
    table: sparse.csc_array, min_prevalence: float, min_abundance: float, min_present: int
) -> np.ndarray:
    """`min_present` is a number of samples, of which at most half are asked for."""
    present = above = np.diff(table.indptr)
    if min_abundance > 0:
        above = with_values(table, table.data > min_abundance).sum(axis=0)
    needed = max(1, min_prevalence * table.shape[0] - 1e-9)
    return np.flatnonzero((above >= needed) & (present >= min(min_present, table.shape[0] // 2)))
