"""Sure independence screening with a SCAD penalty, plain and iterated."""

from typing import Any

import numpy as np
import pandas as pd

from q2_featsel.errors import InputError, check_choice
from q2_featsel.limits import check_range
from q2_featsel.selectors.base import Problem, Selection, importance_by_rank
from q2_featsel.selectors.linear.path import PENALTIES
from q2_featsel.selectors.linear.rounds import TUNES, Round, Search
from q2_featsel.selectors.linear.task import LinearSelector, Task, warn_unconverged


class ISISSelector(LinearSelector):
    """Screen features by likelihood, fit a penalised model, screen the rest given it, and repeat.

    Iterating finds features that matter only jointly, and lets stand-ins leave. By default
    nothing is selected unless the best single feature beats that of 19 shuffled outcomes.

    Parameters
    ----------
    iterative : bool
        False screens only once (SIS).
    penalty : {"scad", "mcp", "lasso"}
    loss : {"auto", "squared", "logistic"}
        As in `LassoSelector`.
    tune : {"ebic", "bic", "aic", "cv"}
        How each round's strength is chosen.
    screen_size : int, optional
        The most features in one fit: n / log n if unset, and a quarter of that for the logistic
        loss, but at least min(10, n / 5). With `n_features` and `iterative`, it is the size of
        the first round.
    n_features : int, optional
        Give exactly this many, and test nothing. `signature` then gives any smaller size.

    The other parameters are common to all selectors; see `Selector`.

    Examples
    --------
    >>> from q2_featsel.datasets import simulate_hidden_marker
    >>> data = simulate_hidden_marker(n_samples=100)
    >>> selector = ISISSelector(n_features=20, abundance="raw").fit(data.table, data.labels)
    >>> sorted(selector.signature(4).tolist())
    [0, 1, 2, 3]
    """

    iterative: bool
    penalty: str
    tune: str
    screen_size: int | None

    def __init__(
        self,
        iterative: bool = True,
        *,
        penalty: str = "scad",
        loss: str = "auto",
        tune: str = "ebic",
        screen_size: int | None = None,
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

    def signature(self, size: int) -> np.ndarray:
        """What `selected_` would be with `n_features=size`, for a size up to the fitted one."""
        if self.n_features is None:
            raise InputError("Signatures of a given size need a selector fitted with `n_features`.")
        check_range("size", size, 1, self.n_features, whole=True)
        return self.eligible_[_signature(self._rankings, size)]

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("penalty", self.penalty, PENALTIES)
        check_choice("tune", self.tune, TUNES)
        if self.screen_size is not None:
            check_range("screen_size", self.screen_size, 1, whole=True)

    def _select(self, problem: Problem) -> Selection:
        task = Task(problem, self.loss)
        gate = task.gate() if self.n_features is None else None
        if gate is not None and not gate["passed"]:
            return task.selection(np.empty(0, np.int64), np.empty((len(task.targets), 0)), gate)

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
            selection = task.selection(last.features, coefficients, gate)
        else:
            selection = self._of_size(search, rounds, min(self.n_features, task.matrix.n_features))
        selection.resolved["screen_size"] = screen_size
        selection.resolved["criterion"] = "ebic" if growing and self.tune == "cv" else self.tune
        selection.curves["rounds"] = _rounds_curve(rounds, problem.feature_ids)
        if not search.converged:
            warn_unconverged(selection.notes)
        return selection

    def _of_size(self, search: Search, rounds: list[Round], size: int) -> Selection:
        rankings = [r.features for r in rounds[:-1] if r.mature] + [rounds[-1].features]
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


def _rounds_curve(rounds: list[Round], ids: np.ndarray) -> list[dict[str, Any]]:
    curve = []
    before = np.empty(0, np.int64)
    for number, current in enumerate(rounds, 1):
        after = current.features
        curve.append(
            {
                "round": number,
                "entered": ids[after[~np.isin(after, before)]].tolist(),
                "left": ids[before[~np.isin(before, after)]].tolist(),
                "size": len(after),
                "criterion": current.criterion,
            }
        )
        before = after
    return curve
