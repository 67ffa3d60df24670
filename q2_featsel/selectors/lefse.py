"""LEfSe: a Kruskal-Wallis test, then the effect size from a linear discriminant."""

from itertools import combinations

import numpy as np
from scipy import linalg

from q2_featsel import limits
from q2_featsel.errors import InputError
from q2_featsel.runtime import checkpoint, map_threads, random_stream
from q2_featsel.selectors.base import Selector, importance_by_rank
from q2_featsel.selectors.problem import Problem, Selection
from q2_featsel.selectors.specs.lefse import SPEC, LefseSettings
from q2_featsel.study.covariates import members
from q2_featsel.study.outcomes.base import Outcome
from q2_featsel.study.significance import rank_test

# The published program's fixed settings.
SAMPLE_TOTAL = 1e6
PAIRWISE_ALPHA = 0.1
FEWEST_TO_TEST = 10
BOOTSTRAP_SHARE = 0.67

MAX_DISCRIMINANT_CELLS = 50_000_000
_CELLS_AT_ONCE = 1_000_000
_RIDGE = 1e-7


class LefseSelector(LefseSettings, Selector):
    """Select the features that differ between classes and have a large LDA effect size.

    As in the original program, the tests are not corrected for their number, so noise gives a
    selection too. It needs classes, and takes no groups, covariates or subclasses.

    {parameters and attributes}

    Examples
    --------
    >>> from q2_featsel.datasets import simulate
    >>> data = simulate(200, 300, n_markers=3, effect=0.5)
    >>> set(LefseSelector().fit(data.table, data.labels).selected_) >= set(data.markers)
    True
    """

    spec = SPEC

    def _select(self, problem: Problem) -> Selection:
        if not problem.outcome.categorical:
            raise InputError(
                f"LEfSe compares classes, but column {problem.outcome.name!r} is taken as a "
                "number. Choose another selector, or set `outcome` to 'classes' for labels."
            )
        p_values, passed = self._tests(problem)
        effects = np.full(len(passed), np.nan)
        effects[passed] = self._effect_sizes(problem, np.flatnonzero(passed))
        order = np.lexsort((p_values, -effects))
        columns = {"lda_score": effects, "p_value": p_values}
        if self.n_features is None:
            picked = order[: np.count_nonzero(effects > self.threshold)]
            note = (
                f"LEfSe does not correct for its {len(passed):,} tests: about "
                f"{self.alpha * len(passed):,.0f} features would pass them by chance alone."
            )
            return Selection(picked, effects[picked], effects[picked], True, columns, notes=[note])

        picked = order[: self.n_features]
        scores, notes = np.nan_to_num(effects[picked]), []
        if n_added := np.count_nonzero(~passed[picked]):
            notes.append(
                f"Only {passed.sum():,} features passed the tests. The other {n_added:,} are those "
                "with the next smallest p-values, and have no effect size."
            )
        importance = scores if scores.all() else importance_by_rank(len(picked))
        return Selection(picked, scores, importance, False, columns, notes=notes)

    def _tests(self, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
        (n_samples, n_features), outcome = problem.values.shape, problem.outcome.nameless()
        width = max(1, _CELLS_AT_ONCE // n_samples)

        def test(start: int) -> tuple[np.ndarray, np.ndarray]:
            values = problem.dense(slice(start, start + width))
            p_values = rank_test(values, outcome).p_values
            passed = p_values < self.alpha
            passed[passed] = _one_class_stands_out(values[:, passed], outcome)
            return p_values, passed

        blocks = map_threads(test, range(0, n_features, width), problem.n_jobs, "Tests")
        p_values, passed = map(np.concatenate, zip(*blocks, strict=True))
        return p_values, passed

    def _effect_sizes(self, problem: Problem, features: np.ndarray) -> np.ndarray:
        codes = problem.outcome.nameless().values
        if not len(features):
            return np.empty(0)
        limits.check_size(
            "values of features that pass LEfSe's tests",
            len(codes) * len(features),
            MAX_DISCRIMINANT_CELLS,
            "Raise `min_prevalence` or lower `alpha`, or collapse the table to a higher rank.",
        )
        scale = SAMPLE_TOTAL if problem.study.scale.is_relative else 1
        values = problem.dense(features) * scale
        values = _jittered(values, codes, random_stream(problem.seed, "jitter"))

        def effects(index: int) -> np.ndarray:
            rng = random_stream(problem.seed, "bootstrap", index)
            return _pair_effects(values, codes, _bootstrap(codes, rng))

        drawn = map_threads(effects, range(self.n_bootstraps), problem.n_jobs, "Bootstraps")
        return np.log10(1 + np.mean(drawn, axis=0).max(axis=0))


def _one_class_stands_out(values: np.ndarray, outcome: Outcome) -> np.ndarray:
    """Whether some class differs from each of the others, by Wilcoxon's test."""
    by_class = members(outcome.values)
    differs = np.ones((len(by_class), len(by_class), values.shape[1]), bool)
    for (i, first), (j, second) in combinations(enumerate(by_class), 2):
        checkpoint()
        rows = np.concatenate([first, second])
        if min(len(first), len(second)) < FEWEST_TO_TEST:
            differs[i, j] = differs[j, i] = np.ptp(values[rows], axis=0) > 0
        elif values.size:
            p_values = rank_test(values[rows], outcome.subset(rows)).p_values
            differs[i, j] = differs[j, i] = p_values < PAIRWISE_ALPHA
    return np.asarray(differs.all(axis=1).any(axis=0))


def _jittered(values: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A little noise where a class has few distinct values, so that it has a variance."""
    values = values.copy()
    for rows in members(codes):
        own = values[rows]
        n_distinct = 1 + np.count_nonzero(np.diff(np.sort(own, axis=0), axis=0), axis=0)
        noise = rng.standard_normal(own.shape) * np.maximum(0.05 * np.abs(own), 0.01)
        noisy = np.where(own == 0, np.abs(noise), own + noise)
        values[rows] = np.where(n_distinct > max(len(rows) / 2, 4), own, noisy)
    return values


def _bootstrap(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How often each sample is drawn. Each class is drawn from alone, so that none is missed."""
    weights = np.zeros(len(codes))
    for rows in members(codes):
        weights[rng.choice(rows, min(2, len(rows)), replace=False)] = 1
        np.add.at(weights, rng.choice(rows, max(0, int(BOOTSTRAP_SHARE * len(rows)) - 2)), 1)
    return weights


def _pair_effects(values: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each pair of classes, the mean of a feature's own gap and its share of the LDA's."""
    values, codes, weights = values[weights > 0], codes[weights > 0], weights[weights > 0]
    by_class = members(codes)
    means = np.array([np.average(values[rows], 0, weights[rows]) for rows in by_class])
    spread = (values - means[np.unique(codes, return_inverse=True)[1]]) * np.sqrt(weights)[:, None]
    scales = np.maximum(np.linalg.norm(spread, axis=0), 1e-12)
    sizes = np.array([weights[rows].sum() for rows in by_class])
    between = np.sqrt(sizes)[:, None] * (means - np.average(means, 0, sizes)) / scales

    directions = _divide_by_scatter(spread / scales, between.T)
    axis = directions @ np.linalg.eigh(between @ directions)[1][:, -1] / scales
    axis /= max(np.linalg.norm(axis), 1e-300)
    gaps = np.array([first - second for first, second in combinations(means, 2)])
    return (np.abs(gaps) + np.abs(np.outer(gaps @ axis, axis))) / 2


def _divide_by_scatter(spread: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The pseudo-inverse of `spread.T @ spread` times `targets`, through the smaller square."""
    wide = spread.shape[1] > spread.shape[0]
    square = spread @ spread.T if wide else spread.T @ spread
    checkpoint()
    factor = linalg.cho_factor(square + _RIDGE * np.eye(len(square)), check_finite=False)
    solved = spread @ targets if wide else square @ targets
    for _ in range(2):
        solved = linalg.cho_solve(factor, solved, check_finite=False)
    return spread.T @ solved if wide else solved
