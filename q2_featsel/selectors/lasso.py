"""The lasso and the elastic net."""

import numpy as np

from q2_featsel.runtime import deferring, thread_count
from q2_featsel.selectors.base import importance_by_rank
from q2_featsel.selectors.global_test import sequential_test
from q2_featsel.selectors.linear.advance import advance, start
from q2_featsel.selectors.linear.crossval import CrossValidation
from q2_featsel.selectors.linear.entries import first_entries, nearest_to_entering
from q2_featsel.selectors.linear.path import ROUGH, STEP, TIGHT, Model, Paths, Segment, segments_of
from q2_featsel.selectors.linear.task import LinearSelector, Task, by_size, warn_unconverged
from q2_featsel.selectors.problem import Problem, Selection
from q2_featsel.selectors.record import CoefficientPaths, GlobalTest, TuningCurve
from q2_featsel.selectors.specs.lasso import SPEC, LassoSettings

FINE_STEP = 0.98  # Between lambdas, where the order of entry is the answer.
MOST_PATHS_KEPT = 50


class LassoSelector(LassoSettings, LinearSelector):
    """Select the features with a coefficient in a lasso or an elastic net.

    By default lambda is chosen by cross-validation, and nothing is selected unless a global
    permutation test is passed. Several classes are each fitted against the rest, with one lambda.

    {parameters and attributes}
    coef_ : ndarray
        One for each column, on the scale of the transformed, unstandardised features.
        With more than two classes it has a row for each class. Where the outcome mostly changes
        within `groups`, it applies to features that are centred within them.
    covariate_coef_ : ndarray
        The same for the covariates' terms.
    intercept_ : float or ndarray
    folds_ : ndarray or None
        The fold of each sample that was used, in the order of the rows.

    Examples
    --------
    >>> from q2_featsel.datasets import simulate
    >>> data = simulate(200, 300, n_markers=3, effect=0.5)
    >>> set(LassoSelector(n_features=3).fit(data.table, data.labels).selected_) == set(data.markers)
    True
    """

    spec = SPEC

    def _select(self, problem: Problem) -> Selection:
        tested = self.n_features is None and self.strength is None
        test = sequential_test(problem, self, self.n_permutations) if tested else None
        task = Task(problem, self.loss)
        model = Model(task.loss, self.l1_ratio)
        paths = start(task.weighted(), task.targets, model)
        history: list[Segment] = []
        self.folds_: np.ndarray | None = None
        if self.n_features is not None:
            selection = _first_to_enter(task, paths, history, self.n_features)
        elif self.strength is not None:
            selection = _at_lambda(task, paths, history, float(self.strength))
        elif test and test.passed:
            folds = task.folds(self.folds)
            selection = _cross_validated(task, paths, history, folds, self.rule, test)
            self.folds_ = folds[np.argsort(problem.study.rows)]
        else:
            selection = _in_model(task, paths, test)

        if history:
            chosen = selection.resolved.strength = float(paths.lambdas[0])
            selection.curves.paths = _paths_curve(history, selection.picked, problem, chosen)
        if not paths.converged:
            warn_unconverged(selection)
        self._keep_coefficients(paths)
        return selection

    def _keep_coefficients(self, paths: Paths) -> None:
        matrix, working = paths.weighted.matrix, paths.working
        betas = np.zeros((len(paths), working.stride))
        betas[working.paths, working.columns] = paths.beta
        slopes = betas[:, :-1] * paths.weighted.scales / matrix.deviations
        intercepts = betas[:, -1] - slopes @ matrix.centres
        coefficients = np.zeros((len(paths), self.n_features_in_))
        coefficients[:, self.eligible_] = slopes[:, matrix.n_free :]
        rows = 0 if len(paths) == 1 else slice(None)
        self.coef_, self.intercept_ = coefficients[rows], intercepts[rows]
        self.covariate_coef_ = slopes[rows, : matrix.n_free].copy()


def _in_model(task: Task, paths: Paths, test: GlobalTest | None) -> Selection:
    features = paths.features
    return task.selection(*by_size(features, paths.coefficients(features)), test)


def _cross_validated(
    task: Task, paths: Paths, history: list[Segment], folds: np.ndarray, rule: str, test: GlobalTest
) -> Selection:
    n_threads = thread_count(task.problem.n_jobs)
    with deferring(n_threads) as defer:
        tuning = CrossValidation(paths, folds, defer, n_threads)
        curve = tuning.run(history)
    chosen = curve.chosen(rule)
    solutions = [(segment, row) for segment in history for row in range(1, len(segment.betas))]
    paths.accept(*solutions[chosen])
    advance(paths, curve.lambdas[[chosen]], TIGHT)

    selection = _in_model(task, paths, test)
    selection.resolved.folds = len(tuning.sizes)
    selection.curves.cv = TuningCurve(
        strength=curve.lambdas.tolist(),
        loss=curve.loss.tolist(),
        loss_se=curve.error.tolist(),
        n_features=[len(each.working.features_in(each.betas[row])) for each, row in solutions],
        chosen=float(curve.lambdas[chosen]),
        loss_name=task.loss.held_out_name,
    )
    return selection


def _at_lambda(task: Task, paths: Paths, history: list[Segment], lambda_: float) -> Selection:
    top = max(lambda_, paths.lambdas.max())
    n_steps = int(np.log(lambda_ / top) / np.log(STEP))
    for lambdas in segments_of(np.geomspace(top, lambda_, min(n_steps, 200) + 2)):
        history.append(advance(paths, lambdas, ROUGH).slim())
    advance(paths, np.array([lambda_]), TIGHT)
    selection = _in_model(task, paths, None)
    if not len(selection.picked):
        selection.notes.append(
            f"No feature enters at a `strength` of {lambda_:.3g}. Lower it, or leave it unset."
        )
    return selection


def _first_to_enter(task: Task, paths: Paths, history: list[Segment], count: int) -> Selection:
    count = min(count, task.matrix.n_features)
    entries = first_entries(
        paths, np.zeros(len(paths), int), count, FINE_STEP, ROUGH / 100, history
    )
    more = nearest_to_entering(paths, entries.features, count)
    picked = np.concatenate([entries.features, more])

    # The coefficients are those of the picks alone, a step after the last of them entered.
    paths.keep_only(entries.features)
    paths.accept(paths.solve(entries.scores[-1:] * FINE_STEP, TIGHT))

    selection = task.selection(picked, paths.coefficients(picked), None)
    selection.scores = np.concatenate([entries.scores, np.zeros(len(more))])
    selection.importance = importance_by_rank(len(picked))
    if len(more):
        selection.notes.append(
            f"Only {len(entries.features):,} features entered the path. The other {len(more):,} "
            "are those that came closest, and have no coefficient."
        )
    return selection


def _paths_curve(
    history: list[Segment], picked: np.ndarray, problem: Problem, chosen: float
) -> CoefficientPaths:
    """The best picks' standardised coefficients; of several classes, each one's largest."""
    shown = picked[:MOST_PATHS_KEPT]
    lambdas = np.concatenate([segment.lambdas[1:, 0] for segment in history])
    by_class = np.concatenate([s.working.for_features(s.betas[1:], shown) for s in history])
    largest = np.abs(by_class).max(axis=0).argmax(axis=0)
    lines = by_class[:, largest, np.arange(len(shown))]
    ids = problem.feature_ids[shown].tolist()
    coefficients = dict(zip(ids, lines.T.tolist(), strict=True))
    names = problem.outcome.classes
    classes = {}
    if by_class.shape[1] > 1:
        classes = {name: names[code] for name, code in zip(ids, largest, strict=True)}
    return CoefficientPaths(lambdas.tolist(), coefficients, chosen, classes)
