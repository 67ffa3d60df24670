"""What a study tests: the outcome's terms, given the terms that are adjusted for.

The product of a contrast with a feature's scores is the score statistic of a regression in which
each unit's mean counts as one sample, beside the deviations from that mean. It compares the units'
means where the outcome is constant within them, and each unit with itself where all have the same
mix of outcomes.
"""

from functools import cached_property

import numpy as np
from scipy import linalg, sparse, special, stats

from q2_featsel.study.covariates import centred_within
from q2_featsel.study.design import Design
from q2_featsel.study.outcomes.base import Outcome

# The units' means of the covariates are adjusted for too, given this many units for each term.
_UNITS_PER_TERM = 5


class Hypothesis:
    """An outcome regressed on the covariates: one contrast, or one for each of several classes.

    The regression is made on first use: a linear model needs only the terms.

    Attributes
    ----------
    adjusted_terms : ndarray of samples by terms
        What the test, the effects and the linear models all allow for, without the intercept.
    predicted_terms : ndarray of samples by targets
        What is tested, coded as a linear model predicts it.
    effect_terms, effect_labels : ndarray of samples by effects, and list
        What is tested, coded so that a coefficient is an effect to report; and the effects' names.
    sample_weights : ndarray
        Under which each unit counts once, however many samples it has.
    """

    def __init__(self, design: Design, outcome: Outcome) -> None:
        self.design, self.outcome, self.visits = design, outcome, np.bincount(design.units)
        self.adjusted_terms, self.predicted_terms = design.covariates, outcome.targets()
        self.effect_terms, self.effect_labels = outcome.effect_terms(), outcome.effect_labels()
        self.sample_weights = 1 / self.visits[design.units]

    @cached_property
    def targets(self) -> np.ndarray:
        """Samples by contrasts: the outcome's terms in the test."""
        return self.outcome.tested_terms()

    @cached_property
    def sum_by_unit(self) -> sparse.csr_array:
        units = self.design.units
        return sparse.csr_array((np.ones(len(units)), (units, np.arange(len(units)))))

    @cached_property
    def loadings(self) -> np.ndarray:
        """The weights that add the contrasts' squared z statistics up to a chi-square statistic."""
        if self.targets.shape[1] == 1:
            return np.ones(1, np.float32)
        return 1 - np.average(self.targets, 0, self.sample_weights).astype(np.float32)

    @cached_property
    def basis(self) -> np.ndarray:
        """Samples by terms: the intercept and the covariates."""
        n_samples = len(self.design.units)
        columns = np.hstack([np.full((n_samples, 1), n_samples**-0.5), self._adjusted_basis()])
        root = np.linalg.cholesky(columns.T @ self.weighted(columns))
        return linalg.solve_triangular(root, columns.T, lower=True).T

    @cached_property
    def projection(self) -> np.ndarray:
        """What gives any column's slopes on the `basis`."""
        return np.ascontiguousarray(self.weighted(self.basis))

    @cached_property
    def residuals(self) -> np.ndarray:
        """What the covariates leave of the `targets`."""
        return self.targets - self.basis @ (self.projection.T @ self.targets)

    @cached_property
    def contrasts(self) -> np.ndarray:
        return self.weighted(self.residuals)

    @property
    def repeated(self) -> bool:
        """Whether any unit has several samples."""
        return len(self.visits) < len(self.design.units)

    def weighted(self, columns: np.ndarray) -> np.ndarray:
        """Columns times the regression's weights, which divide each unit's mean by its size."""
        if not self.repeated:
            return columns
        shrinkage = ((self.visits - 1) / self.visits**2)[:, None]
        return columns - (shrinkage * (self.sum_by_unit @ columns))[self.design.units]

    def p_value(self, values: np.ndarray) -> float:
        """Of a score test of one variable's ranks, in which each unit counts once."""
        ranks = stats.rankdata(values)
        residuals = ranks - self.basis @ (self.projection.T @ ranks)
        by_unit = self.sum_by_unit @ (self.contrasts * residuals[:, None])
        z_squared = by_unit.sum(axis=0) ** 2 / ((by_unit**2).sum(axis=0) + 1e-9)
        return float(special.chdtrc(max(1, len(z_squared) - 1), self.loadings @ z_squared))

    def _adjusted_basis(self) -> np.ndarray:
        terms = _orthonormal(self.adjusted_terms)
        if not self.repeated:
            return terms
        # A covariate may act otherwise between units than within them.
        wider = _orthonormal(np.hstack([terms, centred_within(terms, self.design.units)]))
        return wider if wider.shape[1] * _UNITS_PER_TERM <= len(self.visits) else terms


def _orthonormal(terms: np.ndarray) -> np.ndarray:
    spread = terms.std(axis=0)
    varies = spread > 1e-12
    if not varies.any():
        return terms[:, :0]
    return linalg.orth((terms - terms.mean(axis=0))[:, varies] / spread[varies], rcond=1e-8)
