"""Neyman-Pearson feature selection, calibrated against shuffled outcomes."""

from typing import Any

import numpy as np

from q2_featsel.selectors.base import Problem, Selection
from q2_featsel.selectors.greedy import GreedySearch, InformationSelector
from q2_featsel.selectors.resampling import select_by_frequency


class NPFSSelector(InformationSelector):
    """Find how many features matter, by how often bootstraps pick them.

    In each bootstrap the real outcome competes for the picks with 19 shuffled copies of itself.
    Nothing is selected unless it beats them all.

    Parameters
    ----------
    criterion, binning, bins, beta, gamma
        As in `MutualInfoSelector`.
    picks : int, optional
        Picks in each bootstrap. Unset, they start at 15 and double while that many are kept.
    n_bootstraps : int
    alpha, bias : float
        A count must exceed the 1 - alpha quantile of Binomial(n_bootstraps, picks / p + bias).
    fdr : float
        The estimated share of false discoveries to allow. 1 gives the published rule, which
        has no shuffled outcomes and also selects from noise.
    n_features : int, optional
        Rank this many by frequency, and test nothing.

    The other parameters are common to all selectors; see `Selector`.

    Examples
    --------
    >>> from q2_featsel.datasets import simulate
    >>> data = simulate(200, 300, n_markers=3, effect=0.5)
    >>> set(NPFSSelector().fit(data.table, data.labels).selected_) >= set(data.markers)
    True
    """

    picks: int | None
    n_bootstraps: int
    alpha: float
    bias: float
    fdr: float

    def __init__(
        self,
        criterion: str = "mim",
        *,
        binning: str = "quantile",
        bins: int = 3,
        beta: float = 1.0,
        gamma: float = 1.0,
        picks: int | None = None,
        n_bootstraps: int = 100,
        alpha: float = 0.01,
        bias: float = 0.0,
        fdr: float = 0.1,
        n_features: int | None = None,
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

    def _select(self, problem: Problem) -> Selection:
        search = GreedySearch(problem, self)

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
