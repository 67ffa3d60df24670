"""Setting apart the picks that rest on one cohort, whichever selector made them."""

from dataclasses import replace

import numpy as np

from q2_featsel.selectors.problem import Problem, Selection
from q2_featsel.stats.cohort_rule import LEVEL, resting_cohorts
from q2_featsel.wording import count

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
        rests_on[selection.picked] = resting_cohorts(problem.prepared.normalised, columns)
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
