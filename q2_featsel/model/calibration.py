"""From held-out scores and covariates to log odds, or to a number in its own units."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from q2_featsel.study.outcomes.base import Outcome

# Standard deviations of the normal priors, for standardised columns.
INTERCEPT_PRIOR, COVARIATE_PRIOR, SLOPE_PRIOR = 10.0, 1.0, 4.0
# Keeps a slope above zero: a score that seems useless still ranks the samples.
BARRIER = 0.1
SPECIFICITY = 0.9


@dataclass(frozen=True)
class Calibration:
    """There is one column for a number or two classes, and otherwise one for each class."""

    intercepts: np.ndarray
    # Terms by columns.
    covariates: np.ndarray
    slopes: np.ndarray

    @classmethod
    def fit(
        cls, outcome: Outcome, weights: np.ndarray, terms: np.ndarray, scores: np.ndarray
    ) -> "Calibration":
        """Logistic, multinomial or linear regression on standardised `terms` and on `scores`."""
        n_classes, n_columns = len(outcome.classes), scores.shape[1]
        centre, unit = 0.0, 1.0
        if n_classes:
            observed = 1.0 * (outcome.values[:, None] == np.arange(n_classes == 2, n_classes))
        else:
            centre, unit = outcome.values.mean(), outcome.values.std() or 1.0
            observed = (outcome.values[:, None] - centre) / unit
        spreads = np.sqrt(np.average(scores**2, axis=0, weights=weights))
        scales = 1 / np.where(spreads > 0, spreads, np.inf)
        basis, scores = np.column_stack([np.ones(len(terms)), terms]), scores * scales
        priors = np.array([INTERCEPT_PRIOR, *[COVARIATE_PRIOR] * terms.shape[1], SLOPE_PRIOR])
        precisions = 1 / priors[:, None] ** 2

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            matrix = flat.reshape(-1, n_columns)
            decisions = basis @ matrix[:-1] + scores * matrix[-1]
            cumulants, means = _cumulants(decisions, n_classes)
            errors = (means - observed) * weights[:, None]
            value = weights @ (cumulants - (observed * decisions).sum(axis=1))
            value += (precisions * matrix**2).sum() / 2 - BARRIER * np.log(matrix[-1]).sum()
            last = (errors * scores).sum(axis=0) - BARRIER / matrix[-1]
            gradient = np.vstack([basis.T @ errors, last]) + precisions * matrix
            return value / weights.sum(), gradient.ravel() / weights.sum()

        start = np.zeros((len(priors), n_columns))
        # Where the prior alone would put the slope of a score that is all zeros.
        start[-1] = SLOPE_PRIOR * np.sqrt(BARRIER)
        bounds = optimize.Bounds(np.where(start > 0, 1e-6, -np.inf).ravel(), np.inf)
        options = {"ftol": 1e-14, "gtol": 1e-8}
        found = optimize.minimize(loss, start.ravel(), jac=True, bounds=bounds, options=options)
        matrix = found.x.reshape(start.shape) * unit
        return cls(matrix[0] + centre, matrix[1:-1], matrix[-1] * scales)

    def rescaled(
        self, outcome: Outcome, weights: np.ndarray, terms: np.ndarray, scores: np.ndarray
    ) -> "Calibration":
        """Calibrated again as a whole, for predictions that must do without some of the terms."""
        decisions = self.decisions(terms, scores) - self.intercepts
        again = self.fit(outcome, weights, terms[:, :0], decisions)
        return Calibration(
            again.intercepts, self.covariates * again.slopes, self.slopes * again.slopes
        )

    def decisions(self, terms: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return self.intercepts + terms @ self.covariates + scores * self.slopes


def _cumulants(decisions: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The family's cumulant function for each sample, and its derivative, which is the mean."""
    if not n_classes:
        return decisions[:, 0] ** 2 / 2, decisions
    if n_classes == 2:
        return np.logaddexp(0, decisions[:, 0]), special.expit(decisions)
    cumulants = np.logaddexp.reduce(decisions, axis=1)
    return cumulants, np.exp(decisions - cumulants[:, None])


def log_odds(decisions: np.ndarray) -> np.ndarray:
    """Each class against the rest, from a softmax's arguments or from one binary decision."""
    if decisions.shape[1] == 1:
        return np.hstack([-decisions, decisions])
    others = (np.delete(decisions, code, axis=1) for code in range(decisions.shape[1]))
    return decisions - np.column_stack([np.logaddexp.reduce(each, axis=1) for each in others])


def specific_threshold(decisions: np.ndarray, weights: np.ndarray) -> float:
    """The probability that a new control stays below with `SPECIFICITY`, from held-out controls."""
    order = np.argsort(decisions, kind="stable")
    # The k-th of n values lies above a new one k times in n + 1.
    below = np.cumsum(weights[order]) / (weights.sum() + min(1, weights.sum() / 2))
    return float(special.expit(np.interp(SPECIFICITY, below, decisions[order])))
