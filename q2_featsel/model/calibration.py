"""From held-out scores and covariates to log odds, or to a number in its own units."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from q2_featsel.model.families import family_of
from q2_featsel.study.outcomes.base import Outcome

# Standard deviations of the normal priors, for standardised columns.
INTERCEPT_PRIOR, COVARIATE_PRIOR, SLOPE_PRIOR = 10.0, 1.0, 4.0
# Keeps a slope above zero: a score that seems useless still ranks the samples.
BARRIER = 0.1


@dataclass(frozen=True)
class Calibration:
    """There is one column for each of the outcome's targets."""

    intercepts: np.ndarray
    # Terms by columns.
    covariates: np.ndarray
    slopes: np.ndarray

    @classmethod
    def fit(
        cls, outcome: Outcome, weights: np.ndarray, terms: np.ndarray, scores: np.ndarray
    ) -> "Calibration":
        """The regression of the outcome's family on standardised `terms` and on `scores`."""
        family, n_columns = family_of(outcome.describe()), scores.shape[1]
        centre, unit = family.centre_and_unit(outcome.targets())
        observed = (outcome.targets() - centre) / unit
        spreads = np.sqrt(np.average(scores**2, axis=0, weights=weights))
        scales = 1 / np.where(spreads > 0, spreads, np.inf)
        basis, scores = np.column_stack([np.ones(len(terms)), terms]), scores * scales
        priors = np.array([INTERCEPT_PRIOR, *[COVARIATE_PRIOR] * terms.shape[1], SLOPE_PRIOR])
        precisions = 1 / priors[:, None] ** 2

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            matrix = flat.reshape(-1, n_columns)
            decisions = basis @ matrix[:-1] + scores * matrix[-1]
            cumulants, means = family.cumulants(decisions)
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
