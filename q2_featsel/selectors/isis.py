"""Sure independence screening with a SCAD penalty, plain and iterated."""

import numpy as np
import pandas as pd

from q2_featsel.errors import InputError
from q2_featsel.parameters import Number
from q2_featsel.selectors.base import importance_by_rank
from q2_featsel.selectors.global_test import sequential_test
from q2_featsel.selectors.linear.rounds import Round, Search
from q2_featsel.selectors.linear.task import LinearSelector, Task, warn_unconverged
from q2_featsel.selectors.problem import Problem, Selection
from q2_featsel.selectors.record import ScreeningRound
from q2_featsel.selectors.specs.isis import CRITERION_NAMES, SPEC, ISISSettings


class ISISSelector(ISISSettings, LinearSelector):
    """Screen features by likelihood, fit a penalised model, screen the rest given it, and repeat.

    Iterating finds features that matter only jointly, and lets stand-ins leave. By default
    nothing is selected unless a global permutation test is passed.

    {parameters and attributes}

    Examples
    --------
    >>> from q2_featsel.datasets import simulate_hidden_marker
    >>> data = simulate_hidden_marker(n_samples=100)
    >>> selector = ISISSelector(n_features=20, abundance="raw").fit(data.table, data.labels)
    >>> sorted(selector.signature(4).tolist())
    [0, 1, 2, 3]
    """

    spec = SPEC

    def signature(self, size: int) -> np.ndarray:
        """What `selected_` would be with ``n_features=size``, up to the fitted `n_features`."""
        if self.n_features is None:
            raise InputError("Signatures of a given size need a selector fitted with `n_features`.")
        Number(1, self.n_features, whole=True).check("size", size)
        return self.eligible_[_signature(self._rankings, size)]

    def _select(self, problem: Problem) -> Selection:
        tested = self.n_features is None
        test = sequential_test(problem, self, self.n_permutations) if tested else None
        task = Task(problem, self.loss)
        if test is not None and not test.passed:
            return task.selection(np.empty(0, np.int64), np.empty((len(task.targets), 0)), test)

        search = Search(task, self.penalty, self.tune)
        growing = self.n_features is not None and self.iterative
        screen_size = min(self.screen_size or search.usual_size(growing), task.matrix.n_features)
        if self.n_features is not None and growing:
            rounds = search.grown(screen_size, self.n_features)
        else:
            rounds = search.tuned(screen_size, self.iterative)

        if self.n_features is None:
            last = rounds[-1]
            coefficients = last.model.coefficients(last.features)
            selection = task.selection(last.features, coefficients, test)
        else:
            selection = self._of_size(search, rounds, min(self.n_features, task.matrix.n_features))
        selection.resolved.screen_size = screen_size
        criterion = "ebic" if growing and self.tune == "cv" else self.tune
        selection.resolved.criterion = criterion
        selection.curves.rounds_criterion = CRITERION_NAMES[criterion]
        selection.curves.rounds = _rounds_curve(rounds, problem.feature_ids)
        if not search.converged:
            warn_unconverged(selection)
        return selection

    def _of_size(self, search: Search, rounds: list[Round], size: int) -> Selection:
        rankings = [r.features for r in rounds[:-1] if r.gives_signature] + [rounds[-1].features]
        fitted, notes = rankings[-1], []
        if len(fitted) < size:
            marginal = search.marginal_order(size + len(fitted))
            rankings[-1] = np.concatenate([fitted, marginal[~np.isin(marginal, fitted)]])[:size]
            notes.append(
                f"The model holds {len(fitted):,} features. The other {size - len(fitted):,} are "
                "the best of the rest, each taken alone, and have no coefficient."
            )
        self._rankings = rankings

        picked = _signature(rankings, size)
        model = search.screen.unpenalised(fitted[:size])
        selection = search.task.selection(picked, model.coefficients(picked), None)
        selection.importance = importance_by_rank(size)
        selection.notes += notes
        return selection


def _signature(rankings: list[np.ndarray], size: int) -> np.ndarray:
    """The best of the first round that has enough, ordered as the earliest rounds rank them.

    A large model is overfitted, so its own order of its strongest features means little.
    """
    chosen = next((ranking for ranking in rankings if len(ranking) >= size), rankings[-1])[:size]
    features = pd.unique(np.concatenate(rankings))
    return features[np.isin(features, chosen)]


def _rounds_curve(rounds: list[Round], ids: np.ndarray) -> list[ScreeningRound]:
    curve, before = [], np.empty(0, np.int64)
    for number, current in enumerate(rounds, 1):
        after = current.features
        entered, left = ids[after[~np.isin(after, before)]], ids[before[~np.isin(before, after)]]
        curve.append(
            ScreeningRound(number, entered.tolist(), left.tolist(), len(after), current.criterion)
        )
        before = after
    return curve
