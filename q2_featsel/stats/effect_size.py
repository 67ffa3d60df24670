"""One overall effect: the adjusted correlation of the outcome with each feature's ranks."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from q2_featsel.kernels.association import rank_scores
from q2_featsel.stats.effect_design import EffectDesign
from q2_featsel.stats.effect_names import EFFECT_SIZE, Columns, column, named_columns
from q2_featsel.stats.effects import Abundances, t_quantile
from q2_featsel.study.hypothesis import Hypothesis
from q2_featsel.study.tables import with_values

_EVEN_QUANTILES = np.linspace(0, 1, 2**16)
# A share of a sum of squares that is this small is rounding error.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class EffectSizes:
    """Partial correlations and their 95% intervals, as arrays of features by effects."""

    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    # For a class, its adjusted mean rank less the reference's.
    slopes: np.ndarray

    def columns(self, hypothesis: Hypothesis) -> Columns:
        """Name the effect sizes as `details` does, and add their direction.

        With several effects, `effect_size` repeats the one that is furthest from zero.
        """
        parts = {"": self.estimate, "low": self.low, "high": self.high}
        strengths = np.nan_to_num(np.abs(self.estimate), nan=-1)
        strongest = np.arange(len(strengths)), strengths.argmax(axis=1)
        named = {column(EFFECT_SIZE, part): values[strongest] for part, values in parts.items()}
        named |= named_columns(EFFECT_SIZE, parts, hypothesis.effect_labels)
        directions = np.array(["none", "positive", "negative"], dtype=object)
        named["direction"] = directions[np.sign(np.nan_to_num(named[EFFECT_SIZE])).astype(int)]
        # No class is known to be the highest unless all can be compared.
        slopes = np.where(np.isnan(self.slopes).any(axis=1, keepdims=True), 0, self.slopes)
        return named | hypothesis.outcome.side_columns(slopes)


def effect_sizes(abundances: Abundances, design: EffectDesign) -> EffectSizes:
    """Spearman's partial correlation of each feature with each of the outcome's terms.

    The interval is Fisher's, with the robust error of the regression of the ranks on the design:
    like the fold change's, it allows unequal variances and correlation in units.
    """
    regression = _RankRegression(design)
    fits = np.empty((3, len(abundances.columns), design.n_effects))

    def fit(block: sparse.csc_array, place: slice) -> None:
        fits[:, place] = regression.fit(_ranks(block))

    abundances.each_block(design, fit, "Estimating effect sizes")
    fits[:, :, regression.confounded] = np.nan
    slopes, fisher_z, margin = fits
    estimate, low, high = (np.tanh(fisher_z + shift).round(10) for shift in (0, -margin, margin))
    return EffectSizes(estimate, low, high, slopes)


class _RankRegression:
    """Least squares for many responses on one design, in time linear in their non-zero values.

    Samples are weighed as the two-part test weighs them: each unit's mean counts as one sample
    and, where the outcome changes within units, so does each deviation from that mean.
    """

    def __init__(self, design: EffectDesign) -> None:
        self._design, terms = design, design.ranked_terms()
        visits = np.bincount(design.units)
        # The weight matrix is diagonal, less `_shrinkage` for each pair of samples in one unit.
        self._shrinkage = (visits - 1) / visits**2 if design.within else np.zeros(len(visits))
        shrunk = self._shrinkage[:, None] * design.unit_sums(terms)
        weighted = terms * design.weights[:, None] - shrunk[design.units]
        squares, axes = linalg.eigh(terms.T @ weighted)
        kept = squares > _ROUNDING * squares[-1]
        # The effects for which other terms can stand in, so that any slope fits as well.
        self.confounded = (axes[-design.n_effects :, ~kept] ** 2).sum(axis=1) > _ROUNDING
        to_basis = axes[:, kept] / np.sqrt(squares[kept])
        self._projection = weighted @ to_basis
        of_effects = to_basis[-design.n_effects :]
        self._contrasts = self._projection @ of_effects.T
        self._unit_variances = (of_effects**2).sum(axis=1)
        self._basis = terms @ to_basis
        self._corrections = [self._leverage_correction(each) for each in self._contrasts.T]

    def _leverage_correction(self, contrast: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """As in HC2: each sample's factor, each unit's overlap with the basis, and Student's t."""
        design = self._design
        overlaps = design.unit_sums(contrast[:, None] * self._basis)
        # Each unit's part in the slope's variance, were the weights the inverse variances.
        totals, visits = design.unit_sums(contrast), np.bincount(design.units)
        shares = design.unit_sums(contrast**2 / design.weights)
        shares += totals**2 * self._shrinkage / (1 - visits * self._shrinkage)
        shares += _ROUNDING * shares.sum()
        free = np.maximum(1 - (overlaps**2).sum(axis=1) / shares, _ROUNDING)
        freedom = shares.sum() ** 2 / (shares**2 / free).sum()
        factors = 1 / np.sqrt(free)
        student = float(t_quantile(freedom)) if freedom > 0.5 else np.nan
        return factors[design.units], overlaps * factors[:, None], student

    def fit(self, ranks: sparse.csc_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Features by effects: the slopes, Fisher's z of the correlations, and its margins."""
        design, coordinates = self._design, ranks.T @ self._projection
        total = _squares(ranks).T @ design.weights
        residual = total - (coordinates**2).sum(axis=1)
        if design.within:
            residual -= _squares(design.unit_sums(ranks)).T @ self._shrinkage
        exact = (residual <= _ROUNDING * total)[:, None]
        errors = np.sqrt(np.where(exact, 1, residual[:, None]) * self._unit_variances)
        # Rounding keeps an effect of exactly nothing from getting a sign.
        slopes = (ranks.T @ self._contrasts).round(7) + 0.0
        fisher_z = np.arcsinh(slopes / errors)
        fisher_z = np.where(exact & (slopes != 0), np.copysign(np.inf, slopes), fisher_z)

        margins = np.empty_like(slopes)
        for k, (factors, overlaps, student) in enumerate(self._corrections):
            weights = (self._contrasts[:, k] * factors)[ranks.indices]
            scores = design.unit_sums(with_values(ranks, ranks.data * weights))
            # The sum of (scores - overlaps @ coordinates) ** 2, multiplied out to stay sparse.
            fitted = coordinates @ (overlaps.T @ overlaps) - 2 * (scores.T @ overlaps)
            variance = _squares(scores).sum(axis=0) + (fitted * coordinates).sum(axis=1)
            margins[:, k] = student * np.sqrt(np.maximum(variance, 0))
        return slopes, fisher_z, np.where(exact, np.nan, margins / errors)


def _squares(block: sparse.csc_array) -> sparse.csc_array:
    return with_values(block, block.data**2)


def _ranks(block: sparse.csc_array) -> sparse.csc_array:
    """Each column's ranks, less that of its zeros, which so stay zeros."""
    n_samples, sizes = block.shape[0], np.diff(block.indptr)
    features = np.repeat(np.arange(len(sizes)), sizes)
    ones = np.ones(n_samples)
    among_present = rank_scores(block, np.arange(len(sizes)), ones, ones, _EVEN_QUANTILES).values
    signs = np.sign(block.data)
    balance, size = np.bincount(features, signs)[features], sizes[features]
    doubled = np.rint(2 * size * among_present) + balance + signs * (n_samples - size)
    return with_values(block, doubled / 2)
