"""A selection problem as the linear models see it, and the gate that it must pass."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from q2_featsel.errors import InputError
from q2_featsel.runtime import random_stream
from q2_featsel.selectors.base import Problem, Selection, Selector
from q2_featsel.selectors.linear.matrix import Matrix
from q2_featsel.selectors.linear.scores import marginal_scores
from q2_featsel.selectors.record import GlobalTest
from q2_featsel.stats.permutations import permuted_outcomes
from q2_featsel.stats.resampling import assign_folds

TIE = 1e-4  # Scores are summed in single precision; closer than this, they count as equal.


class LinearSelector(Selector):
    default_abundance = "log"
    min_present = 3


class Task:
    """One target for a number or two classes; with more, one for each class against the rest."""

    def __init__(self, problem: Problem, loss: str) -> None:
        outcome = problem.outcome
        if loss == "logistic" and not outcome.classes:
            raise InputError(
                f"The logistic loss needs classes, but column {outcome.name!r} is taken as a "
                "number. Set `loss` to 'auto' or 'squared', or `outcome` to 'classes'."
            )
        self.problem = problem
        self.logistic = bool(outcome.classes) and loss != "squared"
        self.matrix = Matrix(
            problem.values, problem.offset, problem.design.covariates, problem.n_jobs
        )
        self.targets = outcome.values[None].astype(float)
        if outcome.classes:
            codes = np.arange(len(outcome.classes)) if len(outcome.classes) > 2 else np.array([1])
            self.targets = np.where(outcome.values == codes[:, None], 1.0, self.logistic - 1.0)

    def rearranged(self, permutations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The targets of each outcome `values[permutations[r]]`, stacked, and the r of each."""
        stacked = self.targets[:, permutations].swapaxes(0, 1).reshape(-1, permutations.shape[1])
        return stacked, np.repeat(np.arange(len(permutations)), len(self.targets))

    def folds(self, n_folds: int) -> np.ndarray:
        problem = self.problem
        rng = random_stream(problem.seed, "tuning folds")
        return assign_folds(problem.design, problem.outcome, n_folds, rng)

    def gate(self) -> GlobalTest:
        """Does the best single feature beat the best of every shuffled replica of the outcome?"""
        problem = self.problem
        rng = random_stream(problem.seed, "replicas")
        replicas = permuted_outcomes(problem.design, problem.outcome, rng)
        targets, _ = self.rearranged(np.vstack([np.arange(self.matrix.n_samples), replicas]))
        best = np.array([scores.max() for scores in marginal_scores(self.matrix, targets)])
        real, *shuffled = best.reshape(-1, len(self.targets)).max(axis=1).tolist()
        as_large = sum(real <= each * (1 + TIE) + TIE for each in shuffled)
        p_value = (1 + as_large) / (1 + len(shuffled))
        statistic = "largest marginal score (chi-square)"
        return GlobalTest(statistic, real, shuffled, p_value, passed=not as_large)

    def selection(
        self, picked: np.ndarray, coefficients: np.ndarray, gate: GlobalTest | None
    ) -> Selection:
        """The picks, scored by their standardised coefficients (targets by picks)."""
        largest = np.zeros(self.matrix.n_features)
        largest[picked] = coefficients[np.abs(coefficients).argmax(axis=0), np.arange(len(picked))]
        sizes = np.abs(largest[picked])
        selection = Selection(picked, sizes, sizes, gate is not None, {"coefficient": largest})
        selection.resolved = self.resolved()
        if gate is not None:
            selection.curves.global_test = gate
            if not gate.passed:
                selection.notes.append(
                    "Nothing was selected: no feature is more closely tied to the outcome than "
                    "the best feature is when the outcome is shuffled."
                )
        return selection

    def resolved(self) -> dict[str, Any]:
        several = {"several_classes": "one-vs-rest"} if len(self.targets) > 1 else {}
        return {"loss": "logistic" if self.logistic else "squared", **several}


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
