"""A selection problem as the linear models see it."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from q2_featsel.errors import InputError
from q2_featsel.runtime import random_stream
from q2_featsel.selectors.base import Selector
from q2_featsel.selectors.global_test import why_nothing
from q2_featsel.selectors.linear.loss_functions import Logistic, LossFunction, Squared
from q2_featsel.selectors.linear.matrix import Matrix, WeightedMatrix
from q2_featsel.selectors.problem import Problem, Selection
from q2_featsel.selectors.record import GlobalTest, Resolved
from q2_featsel.stats.resampling import assign_folds, group_weights
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.tables import as_columns

# If at least this share of the outcome's variance lies within groups, their means are removed.
LEAST_SHARE_WITHIN = 0.5
# Not 1: a column that is constant within groups would be left with only its rounding errors.
MOST_CENTRING = 0.99


class LinearSelector(Selector):
    default_abundance = "log"
    min_present = 3


class Task:
    """One target for a number or two classes; with more, one for each class against the rest."""

    def __init__(self, problem: Problem, loss: str) -> None:
        hypothesis, groups = problem.study.hypothesis, problem.design.groups
        self.problem, self.loss = problem, _loss_function(loss, problem.outcome)
        self.targets = np.array(hypothesis.predicted_terms.T, dtype=float, order="C")
        if problem.outcome.categorical:
            self.targets[self.targets == 0] = self.loss.outside_class
        self.weights, self.centring = group_weights(problem.design), 0.0
        columns: tuple[Any, ...] = problem.table, problem.offset, hypothesis.adjusted_terms
        if groups is not None:
            columns = self._centred_within(groups, *columns)
        values, offset, covariates = columns
        self.matrix = Matrix(values, offset, covariates, problem.n_jobs)

    def _centred_within(self, groups: np.ndarray, *columns: Any) -> tuple[Any, ...]:
        """Where the outcome mostly changes within groups, take that share of their means away."""
        member = sparse.csc_array((np.ones(len(groups)), (np.arange(len(groups)), groups)))
        mean = sparse.csc_array(member.T.multiply(1 / np.bincount(groups)[:, None]))
        targets = self.targets.T
        share = (targets - member @ (mean @ targets)).var(axis=0).sum() / targets.var(axis=0).sum()
        if round(share, 6) < LEAST_SHARE_WITHIN:
            return columns
        self.centring = min(round(float(share), 6), MOST_CENTRING)
        values, *others = (
            None if each is None else each - self.centring * member @ (mean @ each)
            for each in (self.problem.values, *columns[1:])
        )
        return as_columns(values), *others

    def weighted(self, counts: np.ndarray | None = None) -> WeightedMatrix:
        """All samples, a fold or a bootstrap. Each of a group's many samples counts for less."""
        if counts is None or self.weights is None:
            return WeightedMatrix(self.matrix, self.weights if counts is None else counts)
        return WeightedMatrix(self.matrix, counts * self.weights)

    def permuted_targets(self, permutations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The targets of each outcome `values[permutations[r]]`, stacked, and the r of each."""
        stacked = self.targets[:, permutations].swapaxes(0, 1).reshape(-1, permutations.shape[1])
        return stacked, np.repeat(np.arange(len(permutations)), len(self.targets))

    def folds(self, n_folds: int) -> np.ndarray:
        problem = self.problem
        rng = random_stream(problem.seed, "tuning folds")
        return assign_folds(problem.design, problem.outcome, n_folds, rng)

    def selection(
        self, picked: np.ndarray, coefficients: np.ndarray, test: GlobalTest | None
    ) -> Selection:
        """The picks, scored by their standardised coefficients (targets by picks)."""
        largest = np.zeros(self.matrix.n_features)
        classes = np.abs(coefficients).argmax(axis=0)
        largest[picked] = coefficients[classes, np.arange(len(picked))]
        sizes = np.abs(largest[picked])
        selection = Selection(picked, sizes, sizes, test is not None, {"coefficient": largest})
        self.describe(selection.resolved)
        if len(self.targets) > 1:
            names = np.full(len(largest), "", object)
            names[picked] = np.array(self.problem.outcome.classes, object)[classes]
            selection.columns["coefficient_class"] = np.where(largest != 0, names, "")
        if test is not None:
            selection.curves.global_test = test
            if not test.passed:
                selection.notes.append(why_nothing(self.problem, test))
        return selection

    def describe(self, resolved: Resolved) -> None:
        """Fill in what the data decided about the model."""
        resolved.loss, resolved.group_centring = self.loss.name, self.centring or None
        resolved.several_classes = "one-vs-rest" if len(self.targets) > 1 else None
        resolved.weighted_by_group = None if self.weights is None else True


def _loss_function(name: str, outcome: Outcome) -> LossFunction:
    if outcome.categorical:
        return Squared() if name == Squared.name else Logistic()
    if name == Logistic.name:
        raise InputError(
            f"The logistic loss needs classes, but column {outcome.name!r} is taken as a "
            "number. Set `loss` to 'auto' or 'squared', or `outcome` to 'classes'."
        )
    return Squared()


def by_size(features: np.ndarray, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features and their coefficients (targets by features), largest first."""
    order = np.argsort(-np.abs(coefficients).max(axis=0), kind="stable")
    return features[order], coefficients[:, order]


def warn_unconverged(selection: Selection) -> None:
    """The CLI hides warnings, so the note goes into the results as well."""
    selection.converged = False
    selection.notes.append(
        "A model fit did not converge, so the selection may be inexact. This can happen when "
        "features or covariates are near copies of each other, or with extreme outliers."
    )
    warnings.warn(selection.notes[-1], ConvergenceWarning, stacklevel=2)
