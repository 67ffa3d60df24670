"""Whether a marker keeps its evidence when any one cohort is left out."""

import numpy as np
from scipy import sparse, special

from q2_featsel.stats.association import TwoPartTest
from q2_featsel.study.design import Design
from q2_featsel.study.hypothesis import Hypothesis
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.tables import take

# One-sided, since all cohorts together have set the direction.
LEVEL = 0.05
# The weights of presence and of rank in the forms that an association may take.
_FORMS = np.array([(1.0, 0.0), (0.0, 1.0), (1.0, 1.0)])


def resting_cohorts(
    table: sparse.csc_array,
    design: Design,
    outcome: Outcome,
    size_factors: np.ndarray | None = None,
) -> np.ndarray:
    """Name the cohort without which each feature's association is lost, if there is one.

    All the samples show which class a feature marks, in which direction, and whether by presence,
    rank or both. That same association must have a one-sided p of 0.05 or less with each cohort
    left out in turn.

    Parameters
    ----------
    table : csc_array of samples by features
        The picks of any selector.
    design : Design
        With samples from two cohorts or more.
    outcome : Outcome
    size_factors : ndarray, optional
        What to divide each sample by before ranking.

    Returns
    -------
    ndarray of str
        Empty for a feature that rests on no cohort. Where leaving out any of several would lose
        it, the one that matters most.
    """
    cohorts = design.cohorts
    if cohorts is None:
        raise ValueError("The design has no cohorts.")

    def statistics(rows: np.ndarray) -> np.ndarray:
        part, factors = outcome.subset(rows), None if size_factors is None else size_factors[rows]
        test = TwoPartTest(take(table, rows), Hypothesis(design.subset(rows, part), part), factors)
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
