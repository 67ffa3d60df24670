"""Each feature's adjusted fold change where present, odds ratio of presence, and direction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import sparse, special

from q2_featsel.kernels import regression
from q2_featsel.kernels.association import rank_scores
from q2_featsel.runtime import map_threads
from q2_featsel.stats.effect_design import EffectDesign
from q2_featsel.stats.effect_names import column
from q2_featsel.study.outcome import Outcome
from q2_featsel.study.tables import as_columns, divide_samples, take, with_values

Z_95 = float(special.ndtri(0.975))
# Arithmetic in one block of features: little enough for Ctrl-C to be heard at once.
_WORK_AT_ONCE = 50_000_000
_EVEN_QUANTILES = np.linspace(0, 1, 2**16)


@dataclass(frozen=True)
class Interval:
    """Estimates with 95% intervals, as arrays of features by effects. NaN is not estimable.

    Attributes
    ----------
    estimate : ndarray
    margin : ndarray
        Half of the interval's width.
    """

    estimate: np.ndarray
    margin: np.ndarray

    def columns(self, effect: str, labels: Sequence[str | None]) -> dict[str, np.ndarray]:
        """Name the estimates and their bounds as `details` does.

        Parameters
        ----------
        effect : str
        labels : sequence
            From `contrast_labels`.

        Returns
        -------
        dict
        """
        return {
            column(effect, part, label): self.estimate[:, k] + side * self.margin[:, k]
            if side
            else self.estimate[:, k]
            for k, label in enumerate(labels)
            for part, side in [("", 0), ("low", -1), ("high", 1)]
        }

    def evidence(self) -> np.ndarray:
        """Each feature's largest effect, in standard errors; 0 where it has no interval."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.fmax.reduce(np.abs(self.estimate) / self.margin, axis=1, initial=0) * Z_95


@dataclass(frozen=True)
class Abundances:
    """Some features of a table, and each sample's size factor.

    Attributes
    ----------
    table : csc_array of samples by features
    size_factors : ndarray
    columns : ndarray
        The features whose effects are wanted.
    n_jobs : int
    """

    table: sparse.csc_array
    size_factors: np.ndarray
    columns: np.ndarray
    n_jobs: int = 1

    def of(self, columns: np.ndarray) -> "Abundances":
        """The same table and size factors, for these `columns` of the table."""
        return replace(self, columns=columns)

    def each_block(
        self, design: EffectDesign, work: Callable[[sparse.csc_array, slice], None], label: str
    ) -> None:
        """Work on scaled copies of a few features at a time, in the design's order of samples.

        Parameters
        ----------
        design : EffectDesign
        work : callable
            Takes a block, and its place among `columns`.
        label : str
            For reports of progress.
        """

        def run(place: slice) -> None:
            block = as_columns(self.table[:, self.columns[place]])
            work(take(divide_samples(block, self.size_factors), design.rows), place)

        size = max(1, _WORK_AT_ONCE // (design.terms.size * design.terms.shape[1]))
        places = [slice(first, first + size) for first in range(0, len(self.columns), size)]
        map_threads(run, places, self.n_jobs, label)


def estimate_effects(abundances: Abundances, design: EffectDesign) -> tuple[Interval, Interval]:
    """Regress each feature's abundance where present, and its presence, on the design.

    Parameters
    ----------
    abundances : Abundances
    design : EffectDesign

    Returns
    -------
    log2_fold_change : Interval
        By least squares, with intervals that allow unequal variances and correlation in units.
    log_odds_ratio : Interval
        By Firth's logistic regression, with Wald intervals, which allow that correlation too.

    References
    ----------
    Firth (1993). Bias reduction of maximum likelihood estimates. Biometrika 80:27-38.
    """
    shape = len(abundances.columns), design.n_effects
    fold_change, odds_ratio = (
        Interval(np.full(shape, np.nan), np.full(shape, np.nan)) for _ in range(2)
    )
    lowest, highest = abundances.table.data.min(), abundances.table.data.max()
    if lowest < 0:
        return fold_change, odds_ratio
    terms = np.ascontiguousarray(design.terms.T)
    distinct, patterns = np.unique(design.terms, axis=0, return_inverse=True)
    start = None if np.linalg.matrix_rank(distinct) == len(distinct) else len(terms) / 2
    groups = design.units if design.units[-1] + 1 < len(design.units) else None
    distinct, patterns = np.ascontiguousarray(distinct.T), patterns.ravel()

    def fit(block: sparse.csc_array, place: slice) -> None:
        fits = np.full((2, block.shape[1], design.n_effects, 3), np.nan)
        if lowest < highest:  # Otherwise the table records presence alone.
            regression.least_squares(
                block.indptr, block.indices, np.log2(block.data), terms,
                design.weights, design.units, design.within, fits[0],
            )  # fmt: skip
        regression.firth_logistic(
            block.indptr, block.indices, distinct, patterns, start, design.weights, groups, fits[1]
        )
        for result, fitted in zip((fold_change, odds_ratio), fits, strict=True):
            estimate, variance, freedom = np.moveaxis(fitted, 2, 0)
            # Rounding keeps an effect of exactly nothing from getting a sign.
            result.estimate[place] = estimate.round(10) + 0.0
            result.margin[place] = (_t_quantile(freedom) * np.sqrt(variance)).round(10)

    abundances.each_block(design, fit, "Estimating effects")
    return fold_change, odds_ratio


def deciding_effects(
    abundances: Abundances,
    design: EffectDesign,
    outcome: Outcome,
    fold_change: Interval,
    odds_ratio: Interval,
) -> np.ndarray:
    """The effects that give each feature its direction, where abundance and presence may disagree.

    Those on the feature's ranks decide where they are significant. Otherwise it is those on ranks,
    on presence or on abundance where present, whichever are the most certain.

    Parameters
    ----------
    abundances : Abundances
    design : EffectDesign
    outcome : Outcome
    fold_change, odds_ratio : Interval
        From `estimate_effects`.

    Returns
    -------
    ndarray of features by effects
        Only their order within a feature, and against 0, has a meaning.
    """
    contrasts, covariance = design.contrasts(ranked=not outcome.classes)
    of_ranks, of_presence = (np.zeros_like(odds_ratio.estimate) for _ in range(2))

    def add_up(block: sparse.csc_array, place: slice) -> None:
        of_ranks[place] = _standardised_ranks(block).T @ contrasts
        of_presence[place] = with_values(block, np.ones(block.nnz)).T @ contrasts

    abundances.each_block(design, add_up, "Finding directions")
    chi_squared = (of_ranks @ np.linalg.pinv(covariance) * of_ranks).sum(axis=1)
    in_ranks = np.abs(of_ranks / np.sqrt(np.diag(covariance))).max(axis=1, initial=0)
    in_ranks[chi_squared > special.chdtri(design.n_effects, 0.05)] = np.inf
    surest = np.argmax([in_ranks, odds_ratio.evidence(), fold_change.evidence()], axis=0)
    # Differences in prevalence stand in for the odds ratios, which favour a small class.
    return np.choose(surest[:, None], [of_ranks, of_presence, fold_change.estimate]).round(10)


def _standardised_ranks(block: sparse.csc_array) -> sparse.csc_array:
    """Each column's ranks, less that of its zeros, which so stay zeros; with a variance of 1."""
    n_samples, sizes = block.shape[0], np.diff(block.indptr)
    features = np.repeat(np.arange(len(sizes)), sizes)
    among_present, ones = np.empty(block.nnz, np.float32), np.ones(n_samples)
    rank_scores(block.indptr, block.indices, block.data, ones, ones, _EVEN_QUANTILES, among_present)
    signs = np.sign(block.data)
    balance, size = np.bincount(features, signs)[features], sizes[features]
    ranks = size * among_present + (balance + signs * (n_samples - size)) / 2
    squares = np.bincount(features, ranks**2) - np.bincount(features, ranks) ** 2 / n_samples
    deviations = np.sqrt(np.where(squares > 0.01, squares, np.inf) / (n_samples - 1))
    return with_values(block, ranks / deviations[features])


def _t_quantile(freedom: np.ndarray) -> np.ndarray:
    """Student's 97.5% point, interpolated: the exact one would cost more than the regression."""
    return np.interp(1 / freedom, *_t_table())


@cache
def _t_table() -> tuple[np.ndarray, np.ndarray]:
    inverse_freedom = np.linspace(1e-7, 1, 257)
    return inverse_freedom, special.stdtrit(1 / inverse_freedom, 0.975)
