"""Ranking by a random forest's importances."""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from q2_featsel import limits
from q2_featsel.runtime import map_threads, random_stream
from q2_featsel.selectors.base import Selector
from q2_featsel.selectors.problem import Problem, Selection
from q2_featsel.selectors.specs.forest import SPEC, ForestSettings
from q2_featsel.stats.resampling import bootstrap_weights

# Above this share of non-zero values, trees grow faster on a dense copy, which is no larger.
_DENSE = 1 / 3


class ForestSelector(ForestSettings, Selector):
    """Rank features by their mean decrease in impurity over a forest of scikit-learn's trees.

    The result is a ranking, not a test. It takes no groups or covariates.

    {parameters and attributes}

    Examples
    --------
    >>> from q2_featsel.datasets import simulate
    >>> data = simulate(200, 300, n_markers=3, effect=0.5)
    >>> selector = ForestSelector(n_features=3, n_estimators=100).fit(data.table, data.labels)
    >>> set(selector.selected_) == set(data.markers)
    True
    """

    spec = SPEC

    def _select(self, problem: Problem) -> Selection:
        values, n_eligible = _tree_input(problem), problem.values.shape[1]
        outcome = problem.outcome.nameless()
        tree_class = DecisionTreeClassifier if outcome.categorical else DecisionTreeRegressor
        tried = n_eligible**0.5 if self.max_features is None else n_eligible * self.max_features

        # Tree by tree, unlike RandomForestClassifier: none is kept, and Ctrl-C acts between them.
        def grow(index: int) -> tuple[np.ndarray, np.ndarray]:
            rng = random_stream(problem.seed, "tree", index)
            tree = tree_class(
                max_features=max(1, int(tried)),
                min_samples_leaf=self.min_samples_leaf,
                random_state=int(rng.integers(2**31)),
            )
            weights = bootstrap_weights(problem.design, rng).astype(float)
            tree.fit(values, outcome.values, sample_weight=weights, check_input=False)
            decreases = tree.feature_importances_
            return np.flatnonzero(decreases > 0), decreases[decreases > 0]

        trees = map_threads(grow, range(self.n_estimators), problem.n_jobs, "Trees")
        used, decreases = map(np.concatenate, zip(*trees, strict=True))
        importance = np.bincount(used, decreases, n_eligible) / max(decreases.sum(), 1)
        n_picked, notes = min(self.n_features, len(np.unique(used))), []
        if n_picked < min(self.n_features, n_eligible):
            notes.append(f"The trees split on only {n_picked:,} features, so no more are ranked.")
        picked = np.argsort(-importance, kind="stable")[:n_picked]
        scores = importance[picked]
        return Selection(
            picked, scores, scores, False, {"impurity_decrease": importance}, notes=notes
        )


def _tree_input(problem: Problem) -> Any:
    """Single precision, scaled up: a tree does not split between values within 1e-7."""
    (n_samples, n_features), table = problem.values.shape, problem.values
    scale = 1e9 / np.abs(table.data).max()
    if problem.offset is None and table.nnz < _DENSE * n_samples * n_features:
        return (table * scale).astype(np.float32)
    remedy = "Raise `min_prevalence`, or choose another `abundance` than 'clr'."
    limits.check_size("table cells", n_samples * n_features, limits.MAX_NONZEROS, remedy)
    return np.asfortranarray(problem.dense(slice(None)) * scale, np.float32)
