"""The table and the size factors on which features are tested and their effects estimated."""

from dataclasses import dataclass

import numpy as np

from q2_featsel.preprocessing.depth import match_effective_depth
from q2_featsel.study.record import NormalisationRecord
from q2_featsel.study.study import Study


@dataclass(frozen=True)
class Normalised:
    """A study, and what to divide each of its samples by."""

    study: Study
    size_factors: np.ndarray
    record: NormalisationRecord | None = None

    @classmethod
    def unscaled(cls, study: Study) -> "Normalised":
        return cls(study, np.ones(len(study.rows)))


def normalise(study: Study, seed: int = 0, corrects_depth: bool = False) -> Normalised:
    """A table with negative values, or of presence alone, has no size factors."""
    if not 0 <= study.table.data.min() < study.table.data.max():
        return Normalised.unscaled(study)
    study, reads_kept = match_effective_depth(study, seed) if corrects_depth else (study, None)
    factors = study.size_factors
    return Normalised(study, factors.values, NormalisationRecord(factors.n_features, reads_kept))
