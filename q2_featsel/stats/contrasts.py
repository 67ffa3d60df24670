"""The outcome's side of a score test: contrasts adjusted for the design, and their permutations.

The product of a contrast with a feature's scores is the score statistic of a regression in which
each unit's mean counts as one sample, beside the deviations from that mean. It compares the units'
means where the outcome is constant within them, and each unit with itself where all have the same
mix of outcomes.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg, sparse, special, stats

from q2_featsel.kernels.association import Contrasts, Layout
from q2_featsel.stats.permutations import permutation_indices
from q2_featsel.study.covariates import varies_within
from q2_featsel.study.design import Design
from q2_featsel.study.outcome import Outcome
from q2_featsel.study.strata import propensity, stratify

# The units' means of the covariates are adjusted for too, given this many units for each term.
_UNITS_PER_TERM = 5
_STRATUM_SIZE, _MOST_QUANTILES = 15, 5
_REFERENCE_PERMUTATIONS = 512
_CELLS_AT_ONCE = 2**18


class AdjustedOutcome:
    """An outcome's residuals on the covariates: one contrast, or one for each of several classes.

    Parameters
    ----------
    design : Design
    outcome : Outcome
        A number is used through the normal scores of its ranks.

    Attributes
    ----------
    layout : Layout
    class_signs : ndarray of classes by contrasts
        Turns the contrasts into those of each class against the rest, in the outcome's order.
    sample_weights : ndarray
        Under which each unit counts once, however many samples it has.
    sizes : ndarray
        For each contrast, the number of independent samples in two equal classes that it is worth.
    loadings : ndarray
        The weights that add the contrasts' squared z statistics up to a chi-square statistic.
    reference : Contrasts or None
        Where the outcome changes within units, fixed permutations that show how far drift and
        serial correlation alone can move a statistic.
    """

    def __init__(self, design: Design, outcome: Outcome) -> None:
        self.class_signs = _class_signs(outcome)
        if outcome.classes:
            # Numbered as they appear, so that no rounding or draw depends on their names.
            outcome = replace(outcome, values=outcome.nameless_levels())
        targets = _targets(outcome)
        n_samples, visits = len(targets), np.bincount(design.units)
        self._units = design.units
        self._sum_by_unit = sparse.csr_array(
            (np.ones(n_samples), (design.units, np.arange(n_samples)))
        )
        self.sample_weights = 1 / visits[design.units]
        self._shrinkage = ((visits - 1) / visits**2)[:, None]

        columns = self._columns(design)
        root = np.linalg.cholesky(columns.T @ self._weighted(columns))
        self._basis = linalg.solve_triangular(root, columns.T, lower=True).T
        self._projection = np.ascontiguousarray(self._weighted(self._basis))
        self._residuals = targets - self._basis @ (self._projection.T @ targets)
        information = (self._residuals * self._weighted(self._residuals)).sum(axis=0)
        self.sizes = np.maximum(information, 0) * (4 if outcome.classes else 1)
        self.loadings = 1 - np.average(targets, 0, self.sample_weights).astype(np.float32)
        self._design = replace(design, unit_strata=_strata(design, outcome, columns[:, 1:]))
        self._outcome = outcome

        self._expected = np.zeros((targets.shape[1], n_samples, 1))
        self.reference = None
        if varies_within(outcome.values, design.units):
            draws = _REFERENCE_PERMUTATIONS, np.random.default_rng(0)
            self._expected = self.permuted(*draws).values[:, :, 1:].mean(axis=2, keepdims=True)
            self.reference = self.permuted(_REFERENCE_PERMUTATIONS, np.random.default_rng(0))
        self.observed = self._contrasts(np.arange(n_samples)[None])

        totals = (self._sum_by_unit @ self.observed.values[:, :, 0].T).T
        self.layout = Layout(
            design.units.astype(np.int64),
            1 / visits,
            self._projection,
            np.ascontiguousarray((self._sum_by_unit @ self._basis).T / visits),
            _variance_shares(totals, self._design.unit_strata),
            (totals**3).sum(axis=1),
        )

    def permuted(self, size: int, rng: np.random.Generator) -> Contrasts:
        """The real contrasts, followed by `size` permutations of the residuals."""
        indices = permutation_indices(self._design, self._outcome, size, rng)
        return self._contrasts(np.vstack([np.arange(len(self._units)), indices]))

    def resampled(self, weights: np.ndarray) -> Contrasts:
        """Contrasts that weigh each sample's contribution by a column of `weights`."""
        values, *squares = self.observed
        drawn = values * weights
        return Contrasts(
            np.ascontiguousarray(drawn - self._projection @ (self._basis.T @ drawn), np.float32),
            *(np.repeat(each, weights.shape[1], axis=1) for each in squares),
        )

    def _contrasts(self, indices: np.ndarray) -> Contrasts:
        shape = self._residuals.shape[1], len(indices)
        if self._basis.shape[1] == 1 and len(self._shrinkage) == len(self._units):
            # Without groups or covariates, permuted residuals need no adjusting again.
            plain = np.ascontiguousarray(self._residuals.T, np.float32)
            squares = np.repeat((plain**2).sum(axis=1, keepdims=True), shape[1], axis=1)
            return Contrasts(plain.take(indices.T, axis=1), squares, squares)
        values = np.empty((shape[0], len(self._units), shape[1]), np.float32)
        unit_squares, sample_squares = np.empty((2, *shape), np.float32)
        step = max(16, _CELLS_AT_ONCE // len(self._units))
        for which, residuals in enumerate(np.ascontiguousarray(self._residuals.T)):
            for start in range(0, len(indices), step):
                part = slice(start, start + step)
                moved = residuals[np.ascontiguousarray(indices[part].T)]
                contrast = self._weighted(moved) - self._projection @ (self._projection.T @ moved)
                contrast -= self._expected[which]
                totals = self._sum_by_unit @ contrast
                values[which, :, part] = contrast
                unit_squares[which, part] = np.einsum("ij,ij->j", totals, totals)
                sample_squares[which, part] = np.einsum("ij,ij->j", contrast, contrast)
        return Contrasts(values, unit_squares, sample_squares)

    def _weighted(self, columns: np.ndarray) -> np.ndarray:
        """Columns times the regression's weights, which divide each unit's mean by its size."""
        if len(self._shrinkage) == len(columns):
            return columns
        return columns - (self._shrinkage * (self._sum_by_unit @ columns))[self._units]

    def _columns(self, design: Design) -> np.ndarray:
        """The intercept, then an orthonormal basis of all that is adjusted for."""
        terms, n_samples = _orthonormal(design.covariates), len(design.units)
        if design.groups is not None:
            # A covariate may act otherwise between units than within them.
            means = (self._sum_by_unit @ terms) / np.bincount(design.units)[:, None]
            wider = _orthonormal(np.hstack([terms, means[design.units]]))
            terms = wider if wider.shape[1] * _UNITS_PER_TERM <= design.n_units else terms
        return np.hstack([np.full((n_samples, 1), n_samples**-0.5), terms])


def _targets(outcome: Outcome) -> np.ndarray:
    if not outcome.classes:
        return special.ndtri((stats.rankdata(outcome.values) - 0.5) / len(outcome.values))[:, None]
    n_classes = outcome.values.max() + 1
    return (outcome.values[:, None] == np.arange(n_classes if n_classes > 2 else 1)).astype(float)


def _class_signs(outcome: Outcome) -> np.ndarray:
    if not outcome.classes:
        return np.ones((1, 1))
    seen = outcome.values[np.sort(np.unique(outcome.values, return_index=True)[1])]
    signs = np.eye(len(outcome.classes))[:, seen]
    return signs if len(seen) > 2 else signs[:, :1] - signs[:, 1:].sum(axis=1, keepdims=True)


def _orthonormal(terms: np.ndarray) -> np.ndarray:
    spread = terms.std(axis=0)
    varies = spread > 1e-12
    if not varies.any():
        return terms[:, :0]
    return linalg.orth((terms - terms.mean(axis=0))[:, varies] / spread[varies], rcond=1e-8)


def _strata(design: Design, outcome: Outcome, terms: np.ndarray) -> np.ndarray:
    """Units whose residuals are alike: those of one batch, with much the same fitted outcome.

    The regression does the adjusting, so few are needed, and idle covariates add none.
    """
    if not terms.size:
        return design.unit_strata
    first = np.unique(design.units, return_index=True)[1]
    batches = [
        source.values[first]
        for source in design.sources
        if source.categorical and not varies_within(source.values, design.units)
    ]
    finest = sorted(batches, key=lambda codes: -len(np.unique(codes)))[:1]
    fitted = np.bincount(design.units, propensity(terms, outcome)) / np.bincount(design.units)
    return stratify(
        finest, np.round(fitted, 8), lambda size: min(_MOST_QUANTILES, size // _STRATUM_SIZE)
    )


def _variance_shares(totals: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each unit's share of a contrast's variance, taken to be even within a stratum."""
    squares = np.array([np.bincount(strata, row**2) / np.bincount(strata) for row in totals])
    shares = np.ascontiguousarray(squares[:, strata]) + 1e-12
    return shares / shares.sum(axis=1, keepdims=True)
