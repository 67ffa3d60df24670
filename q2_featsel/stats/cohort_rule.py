"""Whether a marker keeps its evidence when any one cohort is left out."""

import numpy as np
from scipy import special

from q2_featsel.preprocessing.normalisation import Normalised
from q2_featsel.stats.association import TwoPartTest
from q2_featsel.study.hypothesis import Hypothesis
from q2_featsel.study.tables import take

# One-sided, since the direction is already known from all the cohorts together.
LEVEL = 0.05
# The weights of presence and of rank in the forms that an association may take.
_FORMS = np.array([(1.0, 0.0), (0.0, 1.0), (1.0, 1.0)])


def resting_cohorts(normalised: Normalised, columns: np.ndarray) -> np.ndarray:
    """For each of these features, the cohort without which its association is lost; or "".

    All the samples show which class a feature marks, in which direction, and whether by presence,
    rank or both. That same association must have a one-sided p of 0.05 or less with each cohort
    left out in turn. Where several cohorts fail that, the one that matters most is named.
    """
    study = normalised.study
    table, cohorts = take(study.table, columns=columns), study.design.cohorts
    assert cohorts is not None

    def statistics(rows: np.ndarray) -> np.ndarray:
        outcome = study.outcome.subset(rows)
        hypothesis = Hypothesis(study.design.subset(rows, outcome), outcome)
        test = TwoPartTest(take(table, rows), hypothesis, normalised.size_factors[rows])
        z, correlations = test.z_statistics()
        variances = (_FORMS**2).sum(axis=1) + 2 * _FORMS.prod(axis=1) * correlations[..., None]
        return (z @ _FORMS.T / np.sqrt(variances)).reshape(len(z), -1)

    pooled = statistics(np.arange(table.shape[0]))
    strongest = np.arange(len(pooled)), np.abs(pooled).argmax(axis=1)
    present = np.unique(cohorts.values)
    without = np.sign(pooled[strongest]) * np.array(
        [statistics(np.flatnonzero(cohorts.values != code))[strongest] for code in present]
    )
    names = np.array(cohorts.levels, dtype=object)[present[without.argmin(axis=0)]]
    return np.where(without.min(axis=0) < -special.ndtri(LEVEL), names, "")
