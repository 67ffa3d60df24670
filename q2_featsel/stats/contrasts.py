"""The outcome's side of the two-part test: its contrasts, permuted and resampled."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from q2_featsel import limits
from q2_featsel.kernels.association import Contrasts, Layout
from q2_featsel.runtime import checkpoint
from q2_featsel.stats.permutations import permutation_blocks
from q2_featsel.study.covariates import group_means, varies_within
from q2_featsel.study.hypothesis import Hypothesis
from q2_featsel.study.strata import residual_strata

_REFERENCE_PERMUTATIONS = 512


class ContrastSampler:
    """A hypothesis's contrasts in the form that the kernels take.

    Attributes
    ----------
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
        strata = design.unit_strata
        if (terms := hypothesis.basis[:, 1:]).size:
            strata = residual_strata(design.sources, terms, outcome, design.units)
        self._design = replace(design, unit_strata=strata)

        self._expected = np.zeros((*hypothesis.residuals.T.shape, 1))
        self.reference = None
        if varies_within(outcome.values, design.units):
            size = _REFERENCE_PERMUTATIONS
            self._check_size(size, "Analyse fewer samples or classes.")
            blocks = list(permutation_blocks(self._design, outcome, size, np.random.default_rng(0)))
            permuted = self._contrasts(blocks, size).values[:, :, 1:]
            self._expected = permuted.mean(axis=2, keepdims=True)
            self.reference = self._contrasts(blocks, size)
        self.observed = self._contrasts([], 0)

        totals = (hypothesis.sum_by_unit @ self.observed.values[:, :, 0].T).T
        mean_squares = np.array([group_means(row**2, strata) for row in totals])
        shares = mean_squares + 1e-12
        squares = self.observed.values[:, :, 0].astype(float) ** 2 + 1e-12
        self.layout = Layout(
            design.units.astype(np.int64),
            1 / hypothesis.visits,
            hypothesis.projection,
            np.ascontiguousarray((hypothesis.sum_by_unit @ hypothesis.basis).T / hypothesis.visits),
            shares / shares.sum(axis=1, keepdims=True),
            (totals**3).sum(axis=1),
            self._expected_squares(totals, mean_squares),
            design.n_units * squares.mean(axis=1) ** 2 / (squares**2).mean(axis=1),
        )

    def permuted(self, size: int, rng: np.random.Generator) -> tuple[Contrasts, int]:
        """The real contrasts, followed by `size` permutations; and how many of those equal them."""
        self._check_size(size, "Lower `n_permutations`.")
        repeats = []

        def count(orders: np.ndarray) -> np.ndarray:
            repeats.append(self._count_repeats(orders))
            return orders

        blocks = permutation_blocks(self._design, self._outcome, size, rng)
        return self._contrasts(map(count, blocks), size), sum(repeats)

    def _check_size(self, n_permutations: int, remedy: str) -> None:
        limits.check_size(
            "permuted values (samples, times permutations, times classes if more than two)",
            self._hypothesis.residuals.size * n_permutations,
            limits.MAX_PERMUTED_VALUES,
            remedy,
        )

    def _count_repeats(self, orders: np.ndarray) -> int:
        """How many orders give the real outcome, if classes may be renamed or a number reversed."""
        residuals = self._hypothesis.residuals
        # A look at the first few samples rules out nearly all.
        for samples in slice(16), slice(None):
            real = np.hstack([residuals[samples], -residuals[samples]])
            for column in residuals.T:
                moved = column[orders[:, samples]]
                distances = (moved**2).sum(axis=1)[:, None] - 2 * moved @ real + (real**2).sum(0)
                orders = orders[distances.min(axis=1) < 1e-7]
                if not len(orders):
                    return 0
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

    def _contrasts(self, blocks: Iterable[np.ndarray], n_permutations: int) -> Contrasts:
        """The contrasts of the residuals in their real order, and in that of each block's rows."""
        hypothesis, projection = self._hypothesis, self._hypothesis.projection
        # Without groups or covariates, permuted residuals need no adjusting again.
        plain = projection.shape[1] == 1 and not hypothesis.repeated
        by_contrast = np.ascontiguousarray(hypothesis.residuals.T, np.float32 if plain else float)
        values = np.empty((*by_contrast.shape, 1 + n_permutations), np.float32)
        unit_squares, sample_squares = np.empty((2, len(values), 1 + n_permutations), np.float32)
        unit_squares[:] = sample_squares[:] = (by_contrast**2).sum(axis=1, keepdims=True)
        start = 0
        for orders in chain([np.arange(by_contrast.shape[1])[None]], blocks):
            checkpoint()
            part, by_sample = slice(start, start := start + len(orders)), orders.T.copy()
            for which, residuals in enumerate(by_contrast):
                contrast = residuals.take(by_sample)
                if not plain:
                    fitted = projection @ (projection.T @ contrast)
                    contrast = hypothesis.weighted(contrast) - fitted
                    contrast -= self._expected[which]
                    totals = hypothesis.sum_by_unit @ contrast
                    unit_squares[which, part] = np.einsum("ij,ij->j", totals, totals)
                    sample_squares[which, part] = np.einsum("ij,ij->j", contrast, contrast)
                values[which, :, part] = contrast
        two_equal_classes = plain and bool(np.ptp(np.abs(by_contrast)) < 1e-6)
        return Contrasts(values, unit_squares, sample_squares, two_equal_classes)

    def _expected_squares(self, totals: np.ndarray, mean_squares: np.ndarray) -> np.ndarray:
        """Each sample's squared contrast, on average: its part of its unit's total, and changes."""
        units, visits = self._design.units, self._hypothesis.visits
        of_totals = (mean_squares / visits**2)[:, units]
        changes = self.observed.values[:, :, 0] - (totals / visits)[:, units]
        can_change = visits[units] > 1
        of_changes = (changes**2).sum(axis=1, keepdims=True) / max(1, can_change.sum())
        return np.ascontiguousarray(of_totals + of_changes * can_change)
