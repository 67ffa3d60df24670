"""Setting apart the picks that rest on one cohort, whichever selector made them."""

from dataclasses import replace

import numpy as np
from scipy import special

from q2_featsel.preprocessing.normalisation import Normalised
from q2_featsel.selectors.problem import Problem, Selection
from q2_featsel.stats.association import TwoPartTest
from q2_featsel.study.hypothesis import Hypothesis
from q2_featsel.study.tables import take
from q2_featsel.wording import count

# One-sided, since the direction is already known from all the cohorts together.
LEVEL = 0.05
# The weights of presence and of rank in the forms that an association may take.
_FORMS = np.array([(1.0, 0.0), (0.0, 1.0), (1.0, 1.0)])
_TWO_COHORTS = (
    "With two cohorts, each selected marker is supported by both on their own. That shows it is "
    "not peculiar to one, but not how it varies between populations; and a true marker is set "
    "apart whenever one cohort alone is too small to show it."
)


def apply_cohort_rule(problem: Problem, selection: Selection) -> Selection:
    """Drop such picks from a tested selection, and name their cohorts in the column `rests_on`."""
    cohorts = problem.design.cohorts
    n_cohorts = 0 if cohorts is None else len(np.unique(cohorts.values))
    if n_cohorts < 2 or not selection.tested:
        return selection
    rests_on = np.full(len(problem.eligible), "", dtype=object)
    if len(selection.picked):
        columns = problem.eligible[selection.picked]
        rests_on[selection.picked] = _resting_cohorts(problem.prepared.normalised, columns)
    kept = rests_on[selection.picked] == ""
    notes = [_TWO_COHORTS] if n_cohorts == 2 else []
    if n_resting := int((~kept).sum()):
        notes.append(
            f"{count(n_resting, 'feature rests', 'features rest')} on one cohort: with it "
            f"left out, the association has a one-sided p above {LEVEL:g}. Such features are not "
            "selected, and `rests_on` in the details names the cohort."
        )
    return replace(
        selection,
        picked=selection.picked[kept],
        scores=np.asarray(selection.scores)[kept],
        importance=np.asarray(selection.importance)[kept],
        columns=selection.columns | {"rests_on": rests_on},
        resolved=replace(selection.resolved, n_resting_on_one_cohort=n_resting),
        notes=selection.notes + notes,
    )


def _resting_cohorts(normalised: Normalised, columns: np.ndarray) -> np.ndarray:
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
