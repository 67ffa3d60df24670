"""A bootstrap ensemble of lassos or elastic nets, calibrated against shuffled outcomes."""

from typing import Any

import numpy as np

from q2_featsel.selectors.base import Problem, Selection
from q2_featsel.selectors.linear.advance import start
from q2_featsel.selectors.linear.entries import first_entries, nearest_to_entering
from q2_featsel.selectors.linear.matrix import WeightedMatrix
from q2_featsel.selectors.linear.path import ROUGH, Model
from q2_featsel.selectors.linear.task import LinearSelector, Task, check_l1_ratio, warn_unconverged
from q2_featsel.selectors.resampling import select_by_frequency

ALPHA = 0.01  # The level of the test that a feature is picked consistently, as in NPFS.
COARSE_STEP = 0.91  # Between lambdas; entries in between are interpolated.
SKEW_PENALTY = 3.0  # Follows a far quantile of a Poisson tail, at a bootstrap's doubled noise.


class StabilitySelector(LinearSelector):
    """Select the features that most often enter a lasso early, over bootstraps.

    In each bootstrap the real outcome and 19 shuffled copies lower one strength together, and
    compete for the picks. Nothing is selected unless the real outcome beats them all.

    Parameters
    ----------
    l1_ratio, loss
        As in `LassoSelector`.
    picks : int, optional
        Features taken from each bootstrap's path. Unset, it is `n_features` if that is given;
        otherwise it starts at 15 and doubles while that many are kept.
    n_bootstraps : int
    fdr : float
        The estimated share of false discoveries to allow. With 1 there are no shuffled
        outcomes, and features are selected from noise too.
    n_features : int, optional
        Rank this many by frequency, and test nothing.

    The other parameters are common to all selectors; see `Selector`.

    Examples
    --------
    >>> from q2_featsel.datasets import simulate
    >>> data = simulate(200, 300, n_markers=3, effect=0.5)
    >>> set(StabilitySelector().fit(data.table, data.labels).selected_) >= set(data.markers)
    True
    """

    l1_ratio: float
    picks: int | None
    n_bootstraps: int
    fdr: float

    def __init__(
        self,
        l1_ratio: float = 1.0,
        *,
        loss: str = "auto",
        picks: int | None = None,
        n_bootstraps: int = 100,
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

    def _check_settings(self) -> None:
        super()._check_settings()
        check_l1_ratio(self.l1_ratio)

    def _select(self, problem: Problem) -> Selection:
        task = Task(problem, self.loss)
        model = Model(task.logistic, self.l1_ratio)
        penalty_factors = _penalty_factors(task)
        converged: list[bool] = []

        def pick(
            weights: np.ndarray, sources: np.ndarray, k: int, tie_seed: int
        ) -> tuple[np.ndarray, np.ndarray]:
            targets, outcomes = task.rearranged(sources)
            weighted = WeightedMatrix(task.matrix, weights)
            if len(sources) > 1:
                weighted.scales /= penalty_factors
            paths = start(weighted, targets, model, tie_seed)
            entries = first_entries(paths, outcomes, k, COARSE_STEP, ROUGH)
            converged.append(paths.converged)
            if self.n_features is not None and 0 < len(entries.features) < k:
                more = nearest_to_entering(paths, entries.features, k)
                features = np.concatenate([entries.features, more])
                return features, np.zeros_like(features)
            return entries.features, entries.outcomes

        selection = select_by_frequency(
            problem,
            pick,
            picks=self.picks,
            n_bootstraps=self.n_bootstraps,
            alpha=ALPHA,
            bias=0.0,
            fdr=self.fdr,
            n_features=self.n_features,
        )
        selection.resolved.update(task.resolved())
        if not all(converged):
            warn_unconverged(selection.notes)
        return selection


def _penalty_factors(task: Task) -> np.ndarray:
    """Raise each feature's penalty by as much as skew lengthens the tail of its chance score.

    With a rare class, features seen in a few samples would otherwise take every pick, for the
    real and the shuffled outcomes alike. With two equal classes all the factors are one.
    """
    centred = task.targets - task.targets.mean(axis=1, keepdims=True)
    skews = (centred**3).sum(axis=1) / (centred**2).sum(axis=1) ** 1.5
    return np.sqrt(1 + SKEW_PENALTY * np.abs(skews).max() * np.abs(task.matrix.skewness))
