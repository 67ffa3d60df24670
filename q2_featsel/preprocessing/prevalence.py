"""Keeping the features that are common enough."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_featsel.study.alignment import match_features
from q2_featsel.study.tables import with_values


@dataclass(frozen=True)
class Prevalence:
    """The features kept: their ids, and their columns in the table that it was fitted on."""

    feature_ids: np.ndarray
    columns: np.ndarray

    @classmethod
    def fit(
        cls,
        table: sparse.csc_array,
        feature_ids: np.ndarray,
        min_prevalence: float = 0.0,
        min_abundance: float = 0.0,
        min_present: int = 1,
    ) -> "Prevalence":
        """`min_present` is a number of samples, of which at most half are asked for."""
        present = above = np.diff(table.indptr)
        if min_abundance > 0:
            above = with_values(table, table.data > min_abundance).sum(axis=0)
        needed = max(1, min_prevalence * table.shape[0] - 1e-9)
        kept = (above >= needed) & (present >= min(min_present, table.shape[0] // 2))
        return cls(feature_ids[kept], np.flatnonzero(kept))

    def transform(self, table: sparse.csc_array, feature_ids: np.ndarray) -> sparse.csc_array:
        return match_features(table, feature_ids, self.feature_ids)
