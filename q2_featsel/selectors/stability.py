"""A bootstrap ensemble of lassos or elastic nets, calibrated against permuted outcomes."""

import numpy as np

from q2_featsel.selectors.linear.advance import start
from q2_featsel.selectors.linear.entries import first_entries, nearest_to_entering
from q2_featsel.selectors.linear.path import ROUGH, Model
from q2_featsel.selectors.linear.task import LinearSelector, Task, warn_unconverged
from q2_featsel.selectors.problem import Picks, Problem, Selection
from q2_featsel.selectors.resampling import select_by_frequency
from q2_featsel.selectors.specs.stability import ALPHA, SPEC, StabilitySettings

COARSE_STEP = 0.91  # Between lambdas; entries in between are interpolated.
# How fast a penalty rises with skew: as a far quantile of a Poisson tail does, if the noise is
# doubled as it is in a bootstrap.
SKEW_PENALTY = 3.0


class StabilitySelector(StabilitySettings, LinearSelector):
    """Select the features that most often enter a lasso early, over bootstraps.

    In each bootstrap the real outcome and its permutations lower one lambda together, and compete
    for the picks. Nothing is selected unless a global permutation test is passed.

    {parameters and attributes}

    Examples
    --------
    >>> from q2_featsel.datasets import simulate
    >>> data = simulate(200, 300, n_markers=3, effect=0.5)
    >>> set(StabilitySelector().fit(data.table, data.labels).selected_) >= set(data.markers)
    True
    """

    spec = SPEC

    def _select(self, problem: Problem) -> Selection:
        task = Task(problem, self.loss)
        model = Model(task.loss, self.l1_ratio)
        penalty_factors = _penalty_factors(task)
        converged: list[bool] = []

        def pick(k: int, weights: np.ndarray, permutations: np.ndarray, tie_seed: int) -> Picks:
            targets, outcomes = task.permuted_targets(permutations)
            weighted = task.weighted(weights)
            if len(permutations) > 1:
                weighted.scales /= penalty_factors
            paths = start(weighted, targets, model, tie_seed)
            entries = first_entries(paths, outcomes, k, COARSE_STEP, ROUGH)
            converged.append(paths.converged)
            if self.n_features is not None and 0 < len(entries.features) < k:
                more = nearest_to_entering(paths, entries.features, k)
                features = np.concatenate([entries.features, more])
                scores = np.concatenate([entries.scores, np.zeros(len(more))])
                return Picks(features, np.zeros_like(features), scores)
            return entries

        selection = select_by_frequency(problem, pick, self, ALPHA)
        task.describe(selection.resolved)
        if not all(converged):
            warn_unconverged(selection)
        return selection


def _penalty_factors(task: Task) -> np.ndarray:
    """Raise each feature's penalty by as much as skew lengthens the tail of its chance score.

    With a rare class, features seen in a few samples would otherwise take every pick, for the
    real and the permuted outcomes alike. With two equal classes all the factors are one.
    """
    centred = task.targets - task.targets.mean(axis=1, keepdims=True)
    skews = (centred**3).sum(axis=1) / (centred**2).sum(axis=1) ** 1.5
    return np.sqrt(1 + SKEW_PENALTY * np.abs(skews).max() * np.abs(task.matrix.skewness))
