"""Greedy ranking by an information criterion: Fizzy's main method, and mRMR."""

import numpy as np

from q2_featsel.selectors.base import Selector, importance_by_rank
from q2_featsel.selectors.greedy import GreedySearch
from q2_featsel.selectors.problem import Problem, Selection
from q2_featsel.selectors.specs.mutual_info import SPEC, MutualInfoSettings


class MutualInfoSelector(MutualInfoSettings, Selector):
    """Rank features greedily by an information criterion.

    The result is a ranking, not a test: it has `n_features` entries even for noise.
    `NPFSSelector` finds how many features matter.

    {parameters and attributes}

    Examples
    --------
    >>> from q2_featsel.datasets import simulate
    >>> data = simulate(200, 300, n_markers=3, effect=0.5)
    >>> selector = MutualInfoSelector(n_features=3).fit(data.table, data.labels)
    >>> set(selector.selected_) == set(data.markers)
    True
    """

    spec = SPEC

    def _select(self, problem: Problem) -> Selection:
        wanted = min(self.n_features, problem.table.shape[1])
        picks = GreedySearch(problem, self, self.criterion).run(wanted)
        n_picked = len(picks.features)
        notes = []
        if n_picked < wanted:
            notes.append(
                f"The search stopped at {n_picked:,} of {wanted:,} features: by the criterion "
                f"{self.criterion}, none of the others adds any information about the outcome."
            )
        return Selection(
            picks.features,
            picks.scores,
            importance_by_rank(n_picked),
            tested=False,
            columns={"mutual_information": np.maximum(picks.relevance, 0)},
            notes=notes,
        )
