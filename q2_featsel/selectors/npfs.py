"""Neyman-Pearson feature selection, calibrated against shuffled outcomes."""

import numpy as np

from q2_featsel.selectors.base import Problem, Selection, Selector
from q2_featsel.selectors.greedy import GreedySearch
from q2_featsel.selectors.resampling import select_by_frequency
from q2_featsel.selectors.specs.npfs import SPEC, NPFSSettings


class NPFSSelector(NPFSSettings, Selector):
    """Find how many features matter, by how often bootstraps pick them.

    In each bootstrap the real outcome competes for the picks with permutations of itself.
    Nothing is selected unless it beats them all.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from q2_featsel.datasets import simulate
    >>> data = simulate(200, 300, n_markers=3, effect=0.5)
    >>> set(NPFSSelector().fit(data.table, data.labels).selected_) >= set(data.markers)
    True
    """

    spec = SPEC

    def _select(self, problem: Problem) -> Selection:
        search = GreedySearch(problem, self, self.criterion)

        def pick(
            weights: np.ndarray, sources: np.ndarray, k: int, tie_seed: int
        ) -> tuple[np.ndarray, np.ndarray]:
            picks = search.run(k, weights, sources, tie_seed)
            return picks.features, picks.outcomes

        return select_by_frequency(
            problem,
            pick,
            picks=self.picks,
            n_bootstraps=self.n_bootstraps,
            alpha=self.alpha,
            bias=self.bias,
            fdr=self.fdr,
            n_features=self.n_features,
            extra_picks_are_free=self.criterion == "mim",
        )
