"""The two-part association test: is a feature's presence, or its rank where present, tied to y?"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
from scipy import sparse, special

from q2_featsel.kernels import association as kernels
from q2_featsel.runtime import checkpoint, map_threads, random_stream
from q2_featsel.stats.contrasts import ContrastSampler
from q2_featsel.stats.records import GLOBAL_LEVEL
from q2_featsel.study.hypothesis import Hypothesis

# The prior variances of the effects on presence and on rank: either or both, small or large.
_ALTERNATIVES = np.vstack([s * np.array([(1, 0), (0, 0.15), (1, 0.15)]) for s in (0.06, 0.7)])
# The shares of markers among the features that the global test looks for.
_MIXTURES = np.array([0.01, 0.2])
_QUANTILES = special.ndtri((np.arange(2**14 + 1) + 0.5) / (2**14 + 1))
_CELLS_AT_ONCE = 2**16
_MOST_TASKS, _SMALLEST_TASK = 64, 512
# Rank scores take a third of the table's memory, so a larger table's are computed for each use.
_MOST_SCORES_KEPT = 2**22


@dataclass(frozen=True)
class Associations:
    """The result of a permutation test of every feature."""

    log_bayes_factors: np.ndarray
    p_values: np.ndarray
    q_values: np.ndarray
    # The largest log Bayes factor of any feature, in each permutation.
    largest_permuted: np.ndarray
    # Of the table as a whole: the real outcome's first, then each permutation's.
    global_statistics: np.ndarray
    # Storey's estimate of the share of features without an association.
    null_share: float
    # The least that the global test could give, as some permutations repeat the real outcome.
    lowest_p_value: float

    @property
    def global_p_value(self) -> float:
        """Of the hypothesis that no feature is associated with the outcome."""
        reached = np.mean(self.global_statistics >= self.global_statistics[0])
        return max(float(reached), self.lowest_p_value)

    @property
    def passed(self) -> bool:
        """Whether the global permutation test rejects at 5%."""
        return self.global_p_value <= GLOBAL_LEVEL


class TwoPartTest:
    """Weigh the evidence that each feature is associated with the outcome, given the design.

    A feature has two scores: its presence and, where it is present, the normal score of its rank.
    Their z statistics give one mean Bayes factor over a grid of effects, in which a rare feature
    needs more evidence than a common one. Permutations turn that into p- and q-values.

    Only the table's zeros matter, and the order of each column's other values after division by
    the `size_factors`. Given `columns`, it tests those as if the table held no others.

    Examples
    --------
    >>> from q2_featsel.datasets import simulate
    >>> from q2_featsel.study.intake import take_in
    >>> data = simulate(200, 300, n_markers=3, effect=0.5)
    >>> study = take_in(data.table, data.labels)
    >>> result = TwoPartTest(study.table, study.hypothesis).permute(999, seed=0)
    >>> result.passed, bool((result.q_values[data.markers] < 0.01).all())
    (True, True)
    """

    def __init__(
        self,
        table: sparse.csc_array,
        hypothesis: Hypothesis,
        size_factors: np.ndarray | None = None,
        n_jobs: int = 1,
        columns: np.ndarray | None = None,
    ) -> None:
        self._table, self._n_jobs = table, n_jobs
        self._columns = np.arange(table.shape[1]) if columns is None else columns
        self._hypothesis, self._sampler = hypothesis, ContrastSampler(hypothesis)
        self._divisor = np.ones(table.shape[0]) if size_factors is None else size_factors
        self._kept = None
        if np.diff(table.indptr)[self._columns].sum() <= _MOST_SCORES_KEPT:
            self._kept = self._rank_scores(np.arange(len(self._columns)))

        def add_squares(features: np.ndarray) -> np.ndarray:
            sums = np.zeros((table.shape[0], 2))
            kernels.add_squares(self._rank_scores(features), sums)
            return sums

        squares = reduce(np.add, map_threads(add_squares, self._tasks(), n_jobs))
        squares += kernels.PRIOR_SAMPLES
        self._sample_spreads = squares[:, 0] / squares[:, 1]
        self._deviations = None
        if (reference := self._sampler.reference) is not None:
            deviations = partial(self._null_deviations, reference)
            self._deviations = np.vstack(map_threads(deviations, self._tasks(), n_jobs))

    def log_bayes_factors(self) -> np.ndarray:
        """Each feature's evidence, without any test. Above 0 favours an association."""

        def evidence(features: np.ndarray) -> np.ndarray:
            return np.vstack(list(self._evidence(features, self._sampler.observed)))[:, 0]

        return np.concatenate(map_threads(evidence, self._tasks(), self._n_jobs)).astype(float)

    def permute(self, n_permutations: int, seed: int) -> Associations:
        """Test every feature, and the table as a whole, against permutations of the outcome."""
        rng = random_stream(seed, "permutations")
        contrasts, repeats = self._sampler.permuted(n_permutations, rng)
        real = np.empty(len(self._columns))
        counts = np.empty((len(real), 2), np.int32)

        def tally(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            histogram = np.zeros(kernels.N_BINS, np.int64)
            totals = np.zeros((len(_MIXTURES) + 1, n_permutations + 1))
            totals[-1], start = kernels.LOWEST, features[0]
            for logs in self._evidence(features, contrasts):
                part = slice(start, start := start + len(logs))
                real[part] = logs[:, 0]
                kernels.tally(logs, _MIXTURES, counts[part], histogram, totals)
            return histogram, totals

        histograms, totals = zip(
            *map_threads(tally, self._tasks(), self._n_jobs, "Blocks of features"), strict=True
        )
        histogram, totals = reduce(np.add, histograms), np.array(totals)
        del histograms
        statistics = np.vstack([totals[:, :-1].sum(axis=0), totals[:, -1].max(axis=0)])

        p_values = (1 + counts[:, 0]) / (1 + n_permutations)
        # Past the permutations' reach, Markov's inequality: a Bayes factor has a null mean of 1.
        beyond = counts[:, 0] == 0
        p_values[beyond] = np.minimum(p_values[beyond], np.exp(-np.minimum(real[beyond], 700)))
        null_share = _null_share(p_values, counts[:, 1])
        q_values = _q_values(real, histogram, n_permutations, null_share)
        return Associations(
            real,
            p_values,
            np.maximum(q_values, p_values),
            statistics[-1, 1:],
            _combined(statistics),
            null_share,
            (1 + repeats) / (1 + n_permutations),
        )

    def resample(self, features: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Log Bayes factors, as features by bootstraps, with the whole study's ranks and variances.

        `weights` says how often each sample is drawn, as samples by bootstraps.
        """
        return np.vstack(list(self._evidence(features, self._sampler.resampled(weights))))[:, 1:]

    def z_statistics(self) -> tuple[np.ndarray, np.ndarray]:
        """The parts of the evidence, with their signs.

        Returns
        -------
        z : ndarray of features by classes by 2
            For presence and for rank, of each class against the rest. A number is one class.
        correlations : ndarray of features by classes
            Of the two parts, where there is no association.
        """
        blocks = self._z_blocks(np.arange(len(self._columns)), self._sampler.observed)
        _, z, correlations = map(np.concatenate, zip(*blocks, strict=True))
        signs = self._hypothesis.outcome.tested_signs()
        return signs @ z[..., 0], correlations @ np.abs(signs).T

    def _tasks(self) -> list[np.ndarray]:
        """Runs of features. They are the same for any threads, and so is the rounding of sums."""
        n_features = len(self._columns)
        n_tasks = np.clip(n_features // _SMALLEST_TASK, 1, _MOST_TASKS)
        return np.array_split(np.arange(n_features), n_tasks)

    def _rank_scores(self, features: np.ndarray) -> kernels.Scores:
        if (kept := self._kept) is not None:
            return kept._replace(spans=kept.spans[features])
        columns, weights = self._columns[features], self._hypothesis.sample_weights
        return kernels.rank_scores(self._table, columns, self._divisor, weights, _QUANTILES)

    def _z_blocks(
        self, features: np.ndarray, contrasts: kernels.Contrasts
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        n_contrasts, width = contrasts.unit_squares.shape
        step = max(1, _CELLS_AT_ONCE // (n_contrasts * width))
        for start in range(0, len(features), step):
            checkpoint()
            block = features[start : start + step]
            z = np.empty((len(block), n_contrasts, 2, width), np.float32)
            correlations = np.empty((len(block), n_contrasts))
            kernels.z_statistics(
                self._rank_scores(block), self._sample_spreads, self._sampler.layout, contrasts,
                z, correlations,
            )  # fmt: skip
            if self._deviations is not None:
                z /= self._deviations[block]
            yield block, z, correlations

    def _null_deviations(self, reference: kernels.Contrasts, features: np.ndarray) -> np.ndarray:
        blocks = self._z_blocks(features, reference)
        squares = np.vstack([np.mean(z[..., 1:] ** 2, axis=3, keepdims=True) for _, z, _ in blocks])
        return np.sqrt(np.maximum(squares, 0.1))

    def _evidence(self, features: np.ndarray, contrasts: kernels.Contrasts) -> Iterator[np.ndarray]:
        indptr, sizes, loadings = self._table.indptr, self._sampler.sizes, self._hypothesis.loadings
        for block, z, correlations in self._z_blocks(features, contrasts):
            columns = self._columns[block]
            prevalences = (indptr[columns + 1] - indptr[columns]) / self._table.shape[0]
            logs = np.empty((len(block), z.shape[3]), np.float32)
            kernels.log_bayes_factors(
                z, correlations, prevalences, sizes, loadings, _ALTERNATIVES, logs
            )
            yield logs


def _null_share(p_values: np.ndarray, weights: np.ndarray) -> float:
    """Storey's estimate, in which a feature counts as far as it could be a false discovery."""
    if not weights.any():
        return 1.0
    return min(1.0, 2 * (weights[p_values > 0.5].sum() + weights.max()) / weights.sum())


def _q_values(
    real: np.ndarray, histogram: np.ndarray, n_permutations: int, null_share: float
) -> np.ndarray:
    """The lowest false discovery rate at which each feature is kept, from the pooled null."""
    order = np.argsort(real)
    ordered = real[order]
    expected_false = null_share * ((1 + histogram[::-1].cumsum()[::-1]) / (1 + n_permutations))
    rates = expected_false[_histogram_bins(ordered)]
    rates /= len(real) - np.searchsorted(ordered, ordered)
    q_values = np.empty(len(real))
    q_values[order] = np.minimum.accumulate(rates, out=rates)
    return np.minimum(q_values, 1, out=q_values)


def _histogram_bins(logs: np.ndarray) -> np.ndarray:
    """The first bin whose permuted values reach each of these, or tie with it."""
    positions = (logs - kernels.TIE * (1 + np.abs(logs)) - kernels.LOWEST) * kernels.BINS_PER_UNIT
    return positions.clip(0, kernels.N_BINS - 1, out=positions).astype(np.int32)


def _combined(statistics: np.ndarray) -> np.ndarray:
    """Tippett's combination: -log10 of each column's smallest p, with ties broken by the rest."""
    lowered = statistics - kernels.TIE * (1 + np.abs(statistics))
    reached = np.array(
        [
            len(row) - np.searchsorted(np.sort(row), values)
            for row, values in zip(statistics, lowered, strict=True)
        ]
    )
    width = statistics.shape[1]
    return np.log10(width / (reached.min(axis=0) + reached.mean(axis=0) / width - 1 / width))
