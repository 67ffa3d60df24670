"""Each feature's adjusted fold change where present, and odds ratio of presence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse, special

from q2_featsel.kernels import regression
from q2_featsel.runtime import map_threads
from q2_featsel.stats.effect_design import EffectDesign
from q2_featsel.stats.effect_names import Columns, named_columns
from q2_featsel.study.scale import Scale
from q2_featsel.study.tables import as_columns, divide_samples, take, with_values

# The fewest units on each side of an effect: from two, a spread can hardly be estimated.
MIN_SUPPORT = 3
# That of the log odds ratio of a 2 x 2 table with no samples, only Firth's half in each cell.
_VARIANCE_WITHOUT_DATA = 4 / 0.5
# Arithmetic in one block of features: little enough for Ctrl-C to be heard at once.
_WORK_AT_ONCE = 50_000_000


@dataclass(frozen=True)
class Interval:
    """Estimates with 95% intervals, as arrays of features by effects. NaN is not estimable."""

    estimate: np.ndarray
    # Half of the interval's width.
    margin: np.ndarray

    def columns(self, effect: str, labels: Sequence[str | None]) -> Columns:
        """Name the estimates and their bounds as `details` does."""
        ends = {"low": self.estimate - self.margin, "high": self.estimate + self.margin}
        return named_columns(effect, {"": self.estimate} | ends, labels)


@dataclass(frozen=True)
class Abundances:
    """A table, each sample's size factor, and the `columns` whose effects are wanted."""

    table: sparse.csc_array
    scale: Scale
    size_factors: np.ndarray
    columns: np.ndarray
    n_jobs: int = 1

    def each_block(
        self, design: EffectDesign, work: Callable[[sparse.csc_array, slice], None], label: str
    ) -> None:
        """Work on scaled copies of a few features at a time, in the design's order of samples.

        `work` takes a block and its place among `columns`. `label` is for reports of progress.
        """

        def run(place: slice) -> None:
            block = as_columns(self.table[:, self.columns[place]])
            work(take(divide_samples(block, self.size_factors), design.rows), place)

        size = max(1, _WORK_AT_ONCE // (design.terms.size * design.terms.shape[1]))
        places = [slice(first, first + size) for first in range(0, len(self.columns), size)]
        map_threads(run, places, self.n_jobs, label)


def estimate_effects(abundances: Abundances, design: EffectDesign) -> tuple[Interval, Interval]:
    """Regress each feature's abundance where present, and its presence, on the design.

    An effect is left blank if it has no interval, or fewer than `MIN_SUPPORT` units support it.

    The log2 fold change is by least squares, with intervals that allow unequal variances and
    correlation in units. The log odds ratio is by Firth's logistic regression (Biometrika 80:27,
    1993), with Wald intervals, which allow that correlation too.
    """
    shape = len(abundances.columns), design.n_effects
    fold_change, odds_ratio = (
        Interval(np.full(shape, np.nan), np.full(shape, np.nan)) for _ in range(2)
    )
    if not abundances.scale.zero_is_absence:
        return fold_change, odds_ratio
    terms = np.ascontiguousarray(design.terms.T)
    distinct, patterns = np.unique(design.terms, axis=0, return_inverse=True)
    start = None if np.linalg.matrix_rank(distinct) == len(distinct) else len(terms) / 2
    groups = design.units if design.units[-1] + 1 < len(design.units) else None
    distinct, patterns = np.ascontiguousarray(distinct.T), patterns.ravel()

    def fit(block: sparse.csc_array, place: slice) -> None:
        fits = np.full((2, block.shape[1], design.n_effects, 3), np.nan)
        if abundances.scale.has_fold_changes:
            regression.least_squares(
                block.indptr, block.indices, np.log2(block.data), terms,
                design.weights, design.units, design.within, fits[0],
            )  # fmt: skip
        regression.firth_logistic(
            block.indptr, block.indices, distinct, patterns, start, design.weights, groups, fits[1]
        )
        fits[~_supported(block, design) | np.isnan(fits[..., 1])] = np.nan
        # With many terms and few presences, the regression extrapolates to odds of any size.
        fits[1, fits[1, ..., 1] > _VARIANCE_WITHOUT_DATA] = np.nan
        for result, fitted in zip((fold_change, odds_ratio), fits, strict=True):
            estimate, variance, freedom = np.moveaxis(fitted, 2, 0)
            # Rounding keeps an effect of exactly nothing from getting a sign.
            result.estimate[place] = estimate.round(10) + 0.0
            result.margin[place] = (t_quantile(freedom) * np.sqrt(variance)).round(10)

    abundances.each_block(design, fit, "Estimating effects")
    return fold_change, odds_ratio


def _supported(block: sparse.csc_array, design: EffectDesign) -> np.ndarray:
    """For the fold change and the odds ratio, by features by effects: do enough units bear on it?

    A fold change counts the units that have the feature on each side. An odds ratio counts the
    units on each side, and among them those that have the feature and those that lack it.
    """

    def having(samples: np.ndarray) -> sparse.csc_array:
        """Units by features: how many of these samples have it."""
        return design.unit_sums(with_values(block, samples[block.indices].astype(float)))

    def count(counts: sparse.csc_array, least: np.ndarray | int = 1) -> np.ndarray:
        return with_values(counts, (counts.data >= least).astype(float)).sum(axis=0)

    support = np.empty((2, block.shape[1], design.n_effects))
    for k, (lower, upper) in enumerate(design.sides):
        below, above, either = having(lower), having(upper), having(lower | upper)
        sizes = design.unit_sums(np.c_[lower, upper].astype(int))
        if design.within and sizes.all(axis=1).any():
            support[0, :, k] = count(below.minimum(above))
        else:
            support[0, :, k] = np.minimum(count(below), count(above))
        never_lacking = count(either, np.maximum(sizes.sum(axis=1), 1)[either.indices])
        lacking = sizes.any(axis=1).sum() - never_lacking
        smaller_side = np.count_nonzero(sizes, axis=0).min()
        support[1, :, k] = np.minimum(np.minimum(count(either), lacking), smaller_side)
    return support >= MIN_SUPPORT


def t_quantile(freedom: np.ndarray) -> np.ndarray:
    """Student's 97.5% point, interpolated: the exact one would cost more than the regression."""
    return np.interp(1 / freedom, *_t_table())


@cache
def _t_table() -> tuple[np.ndarray, np.ndarray]:
    inverse_freedom = np.linspace(1e-7, 1, 257)
    return inverse_freedom, special.stdtrit(1 / inverse_freedom, 0.975)
