"""The table and the size factors on which features are tested and their effects estimated."""

from dataclasses import dataclass

import numpy as np

from q2_featsel.preprocessing.size_factors import SizeFactors
from q2_featsel.study.study import Study


@dataclass(frozen=True)
class Normalised:
    """A study, and what to divide each of its samples by."""

    study: Study
    size_factors: np.ndarray
    n_references: int = 0

    @classmethod
    def unscaled(cls, study: Study) -> "Normalised":
        return cls(study, np.ones(len(study.rows)))


def normalise(study: Study, seed: int = 0) -> Normalised:
    """Fit the size factors. A table with negative values, or of presence alone, has none."""
    table, ids = study.table, study.feature_ids
    if not 0 <= table.data.min() < table.data.max():
        return Normalised.unscaled(study)
    scale = SizeFactors.fit(table, ids)
    return Normalised(study, scale.factors(table, ids), len(scale.features))
