"""The columns that each path of a batch is solved on."""

import numpy as np

from q2_featsel.selectors.linear.matrix import WeightedMatrix

MIXERS = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9


class WorkingSet:
    """Sorted pairs of a path and a column, each as `path * stride + column`.

    Every path has the covariates, then its features, then the intercept as one more column.
    """

    def __init__(self, weighted: WeightedMatrix, pairs: np.ndarray, tie_seed: int) -> None:
        self.pairs, self.n_free = pairs, weighted.matrix.n_free
        self.stride = stride = len(weighted.scales) + 1
        self.paths, self.columns = np.divmod(pairs, stride)
        self.starts = pairs.searchsorted(np.arange(0, pairs[-1] + 2, stride))
        self.penalised = (self.columns >= self.n_free) & (self.columns < stride - 1)
        self.scales = weighted.scales.take(self.columns, mode="clip")
        # Of identical columns only one enters, and which is left to chance.
        self.tie_keys = tie_keys(self.columns, tie_seed)

    @classmethod
    def of_features(
        cls, weighted: WeightedMatrix, n_paths: int, features: np.ndarray, tie_seed: int
    ) -> "WorkingSet":
        """The same features for every path."""
        n_free, stride = weighted.matrix.n_free, len(weighted.scales) + 1
        columns = np.concatenate([np.arange(n_free), np.sort(features) + n_free, [stride - 1]])
        pairs = np.arange(0, n_paths * stride, stride)[:, None] + columns
        return cls(weighted, pairs.ravel(), tie_seed)

    def looked_up(self, values: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """From values of our pairs, along the last axis, those of others; zero if we lack one."""
        places = self.pairs.searchsorted(pairs)
        return np.where(self.pairs[places] == pairs, values.take(places, axis=-1), 0.0)

    def for_features(self, values: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The same for these features in every path: the last axes are paths by features."""
        firsts = np.arange(self.n_free, self.pairs[-1] + 1, self.stride)
        return self.looked_up(values, firsts[:, None] + features)

    def features_in(self, beta: np.ndarray) -> np.ndarray:
        """The features with a coefficient in any of the paths, in order of id."""
        return np.unique(self.columns[self.penalised & (beta != 0)]) - self.n_free


def tie_keys(items: np.ndarray, seed: int) -> np.ndarray:
    """A seeded hash of each whole number, to sort by."""
    multiplier, shift = (np.uint64(((seed + 1) * odd | 1) % 2**64) for odd in MIXERS)
    return items.astype(np.uint64) * multiplier + shift
