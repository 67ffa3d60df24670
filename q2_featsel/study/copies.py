"""Finding samples that are in a table more than once."""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from q2_featsel.errors import InputError, quote_some
from q2_featsel.study.tables import take

# Relative. A few roundings in single precision stay within it.
_TOLERANCE = 1e-6
_MANY_DISTINCT_VALUES = 10
_CHANCE_OF_A_MATCH = 1e-3
# Features go together, so this many count as one independent feature.
_CORRELATED_FEATURES = 3


def original_rows(table: sparse.csc_array) -> np.ndarray:
    """For each sample, the first one with the same values up to a factor: mostly itself.

    A sample that is simple enough to match another by chance is always its own original.
    """
    n_samples, weights = table.shape[0], np.random.default_rng(0).random((3, table.shape[1]))
    originals, runs = np.arange(n_samples), np.zeros(n_samples, np.int64)
    # The ratio of two weighted sums does not depend on the factor, so copies sort side by side.
    below = table @ weights[0]
    for above in weights[1:]:
        keys = np.arctan(table @ above / np.where(below == 0, np.nan, below))
        order = np.lexsort((keys, runs))
        runs[order] = np.cumsum(~(abs(np.diff(keys[order], prepend=np.inf)) <= _TOLERANCE))
        suspects = np.flatnonzero(np.bincount(runs)[runs] > 1)
        if not len(suspects):
            return originals
    rows, prevalences = take(table, suspects).tocsr(), np.diff(table.indptr) / n_samples
    samples = []
    for row, (start, end) in zip(suspects, pairwise(rows.indptr), strict=True):
        features, values = rows.indices[start:end], rows.data[start:end]
        if _is_distinctive(values, prevalences[features], n_samples):
            # One huge feature can make the keys agree, but not a sum of logarithms.
            ratios = values / values[0]
            place = runs[row], np.log1p(abs(ratios)) @ weights[0, features]
            samples.append((place, row, features, ratios))
    sets = np.arange(n_samples)
    for (_, row, features, ratios), (_, twin, its_features, its_ratios) in pairwise(
        sorted(samples)
    ):
        if np.array_equal(features, its_features) and np.allclose(
            ratios, its_ratios, _TOLERANCE, 0
        ):
            sets[twin] = sets[row]
    np.minimum.at(originals, sets, np.arange(n_samples))
    return originals[sets]


def _is_distinctive(values: np.ndarray, prevalences: np.ndarray, n_samples: int) -> bool:
    """Whether chance is unlikely to make any pair of samples agree in so much."""
    repeats = np.unique(values, return_counts=True)[1]
    # The log chance that another sample has these features, and these values in this order.
    log_chance = np.log(prevalences).sum() + gammaln(repeats + 1).sum() - gammaln(len(values) + 1)
    log_matches = np.log(n_samples * (n_samples - 1) / 2) + log_chance / _CORRELATED_FEATURES
    return len(repeats) >= _MANY_DISTINCT_VALUES or log_matches < np.log(_CHANCE_OF_A_MATCH)


def check_no_copies(table: sparse.csc_array, units: np.ndarray, ids: np.ndarray) -> None:
    """Refuse copies of a sample, unless they are in its group."""
    originals = original_rows(table)
    copies = np.flatnonzero(units != units[originals])
    if len(copies):
        raise InputError(
            f"{len(copies):,} sample(s) repeat the values of another, exactly or rescaled: "
            f"{quote_some(ids[copies], 3)} repeat {quote_some(ids[originals[copies]], 3)}. Copies "
            "would count as independent evidence, and give false markers and scores. Remove them, "
            "or put each in one group with its original, in `groups`."
        )
