"""The outcome's side of the two-part test: its contrasts, permuted and resampled."""

from dataclasses import replace

import numpy as np

from q2_featsel.kernels.association import Contrasts, Layout
from q2_featsel.stats.permutations import permutation_indices
from q2_featsel.study.covariates import varies_within
from q2_featsel.study.design import Design
from q2_featsel.study.hypothesis import Hypothesis
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.strata import propensity, stratify

_STRATUM_SIZE, _MOST_QUANTILES = 15, 5
_REFERENCE_PERMUTATIONS = 512
_CELLS_AT_ONCE = 2**18


class ContrastSampler:
    """A hypothesis's contrasts in the form that the kernels take.

    Parameters
    ----------
    hypothesis : Hypothesis

    Attributes
    ----------
    observed : Contrasts
    layout : Layout
    sizes : ndarray
        For each contrast, the number of independent samples in two equal classes that it is worth.
    reference : Contrasts or None
        Where the outcome changes within units, fixed permutations that show how far drift and
        serial correlation alone can move a statistic.
    """

    def __init__(self, hypothesis: Hypothesis) -> None:
        self._hypothesis, design = hypothesis, hypothesis.design
        self._outcome = outcome = hypothesis.outcome.nameless()
        information = (hypothesis.residuals * hypothesis.contrasts).sum(axis=0)
        self.sizes = np.maximum(information, 0) / outcome.balanced_variance
        strata = _strata(design, outcome, hypothesis.basis[:, 1:])
        self._design = replace(design, unit_strata=strata)

        self._expected = np.zeros((*hypothesis.residuals.T.shape, 1))
        self.reference = None
        if varies_within(outcome.values, design.units):
            orders = self.draw(_REFERENCE_PERMUTATIONS, np.random.default_rng(0))
            self._expected = self.permuted(orders[1:]).values.mean(axis=2, keepdims=True)
            self.reference = self.permuted(orders)
        self.observed = self.permuted(np.arange(len(design.units))[None])

        totals = (hypothesis.sum_by_unit @ self.observed.values[:, :, 0].T).T
        shares = _stratum_means(totals**2, strata) + 1e-12
        squares = self.observed.values[:, :, 0].astype(float) ** 2 + 1e-12
        self.layout = Layout(
            design.units.astype(np.int64),
            1 / hypothesis.visits,
            hypothesis.projection,
            np.ascontiguousarray((hypothesis.sum_by_unit @ hypothesis.basis).T / hypothesis.visits),
            shares / shares.sum(axis=1, keepdims=True),
            (totals**3).sum(axis=1),
            self._expected_squares(totals),
            design.n_units * squares.mean(axis=1) ** 2 / (squares**2).mean(axis=1),
        )

    def draw(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """The samples in their real order, followed by `size` permutations."""
        indices = permutation_indices(self._design, self._outcome, size, rng)
        return np.vstack([np.arange(indices.shape[1]), indices])

    def count_repeats(self, orders: np.ndarray) -> int:
        """How many orders give the real outcome, if classes may be renamed or a number reversed."""
        residuals = self._hypothesis.residuals
        # A look at the first few samples rules out nearly all.
        for samples in slice(16), slice(None):
            real = np.hstack([residuals[samples], -residuals[samples]])
            for column in residuals.T:
                moved = column[orders[:, samples]]
                distances = (moved**2).sum(axis=1)[:, None] - 2 * moved @ real + (real**2).sum(0)
                orders = orders[distances.min(axis=1) < 1e-7]
        return len(orders)

    def resampled(self, weights: np.ndarray) -> Contrasts:
        """The real contrasts, followed by each weighted by a column of `weights`."""
        real, hypothesis = self.observed, self._hypothesis
        drawn = real.values * weights
        drawn -= hypothesis.projection @ (hypothesis.basis.T @ drawn)
        values = np.concatenate([real.values, drawn], axis=2, dtype=np.float32)
        unit_squares, sample_squares = (
            each.repeat(values.shape[2], axis=1)
            for each in (real.unit_squares, real.sample_squares)
        )
        return Contrasts(values, unit_squares, sample_squares, one_spread=True)

    def permuted(self, indices: np.ndarray) -> Contrasts:
        """The contrasts of the residuals, taken in the order of each row of `indices`."""
        hypothesis, (n_versions, n_samples) = self._hypothesis, indices.shape
        by_contrast, projection = hypothesis.residuals.T, hypothesis.projection
        if projection.shape[1] == 1 and not hypothesis.repeated:
            # Without groups or covariates, permuted residuals need no adjusting again.
            plain = np.ascontiguousarray(by_contrast, np.float32)
            squares = np.repeat((plain**2).sum(axis=1, keepdims=True), n_versions, axis=1)
            two_equal_classes = bool(np.ptp(np.abs(plain)) < 1e-6)
            return Contrasts(plain.take(indices.T, axis=1), squares, squares, two_equal_classes)
        values = np.empty((len(by_contrast), n_samples, n_versions), np.float32)
        unit_squares, sample_squares = np.empty((2, len(by_contrast), n_versions), np.float32)
        step = max(16, _CELLS_AT_ONCE // n_samples)
        for which, residuals in enumerate(np.ascontiguousarray(by_contrast)):
            for start in range(0, n_versions, step):
                part = slice(start, start + step)
                moved = residuals[np.ascontiguousarray(indices[part].T)]
                contrast = hypothesis.weighted(moved) - projection @ (projection.T @ moved)
                contrast -= self._expected[which]
                totals = hypothesis.sum_by_unit @ contrast
                values[which, :, part] = contrast
                unit_squares[which, part] = np.einsum("ij,ij->j", totals, totals)
                sample_squares[which, part] = np.einsum("ij,ij->j", contrast, contrast)
        return Contrasts(values, unit_squares, sample_squares, False)

    def _expected_squares(self, totals: np.ndarray) -> np.ndarray:
        """Each sample's squared contrast, on average: its part of its unit's total, and changes."""
        units, visits = self._design.units, self._hypothesis.visits
        of_totals = (_stratum_means(totals**2, self._design.unit_strata) / visits**2)[:, units]
        changes = self.observed.values[:, :, 0] - (totals / visits)[:, units]
        can_change = visits[units] > 1
        of_changes = (changes**2).sum(axis=1, keepdims=True) / max(1, can_change.sum())
        return np.ascontiguousarray(of_totals + of_changes * can_change)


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


def _stratum_means(rows: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """For each unit in each row, the mean of its stratum."""
    means = np.array([np.bincount(strata, row) / np.bincount(strata) for row in rows])
    return np.ascontiguousarray(means[:, strata])
