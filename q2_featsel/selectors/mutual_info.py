"""Greedy ranking by an information criterion: Fizzy's main method, and mRMR."""

from typing import Any

import numpy as np

from q2_featsel.limits import check_range
from q2_featsel.selectors.base import Problem, Selection, importance_by_rank
from q2_featsel.selectors.greedy import GreedySearch, InformationSelector


class MutualInfoSelector(InformationSelector):
    """Rank features greedily by an information criterion.

    The result is a ranking, not a test: it has `n_features` entries even for noise.
    `NPFSSelector` finds how many features matter.

    Parameters
    ----------
    criterion : str
        One of mim, mrmr, mrmr-quotient, jmi, cmim, cife, icap, condmi, condred, mifs, disr,
        jmim, njmim and beta-gamma.
    n_features : int
        How many to rank. The search stops sooner when no feature adds any information.
    binning : {"quantile", "uniform", "none"}
        Zero as a level and the rest cut at quantiles; equal widths; or the values as levels.
    bins : int
        The number of levels, also for a numeric outcome.
    beta, gamma : float
        The weights of redundancy and conditional redundancy, for "beta-gamma" only.

    The other parameters are common to all selectors; see `Selector`.

    Examples
    --------
    >>> from q2_featsel.datasets import simulate
    >>> data = simulate(200, 300, n_markers=3, effect=0.5)
    >>> selector = MutualInfoSelector(n_features=3).fit(data.table, data.labels)
    >>> set(selector.selected_) == set(data.markers)
    True
    """

    n_features: int

    def __init__(
        self,
        criterion: str = "jmi",
        n_features: int = 15,
        *,
        binning: str = "quantile",
        bins: int = 3,
        beta: float = 1.0,
        gamma: float = 1.0,
        outcome: str = "auto",
        classes: Any = None,
        abundance: str = "auto",
        min_prevalence: float = 0.0,
        min_abundance: float = 0.0,
        depth_correction: str = "auto",
        random_state: Any = 0,
        n_jobs: int = 1,
    ) -> None:
        self._keep_parameters(locals())

    def _check_settings(self) -> None:
        super()._check_settings()
        check_range("n_features", self.n_features, 1, whole=True)

    def _select(self, problem: Problem) -> Selection:
        wanted = min(self.n_features, problem.values.shape[1])
        picks = GreedySearch(problem, self).run(wanted)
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
