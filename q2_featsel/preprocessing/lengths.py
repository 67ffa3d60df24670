"""Finding the counts behind RPKM, TPM and their like, which divide each feature by a length."""

import numpy as np
from scipy import sparse

from q2_featsel.preprocessing.counts import Reads, rounding_step
from q2_featsel.preprocessing.lowest import Lowest, entries_by_block
from q2_featsel.study.tables import dense_logarithms, smallest_values, take

_FEWEST_SAMPLES, _FEWEST_FEATURES, _MOST_FEATURES = 5, 20, 600
# A rare feature is at the floor in so many samples that these quantiles lie there. The first
# rounds use the higher, which converges faster; the lower suits commoner features too.
_QUANTILES = (0.2,) * 8 + (0.05,) * 6
_HIGHEST_FLOOR = 3
# Counts up to this multiple of the floor are checked for being whole, to this relative error.
_SMALL_COUNTS, _TOLERANCE = 4, 0.004
_N_REFINEMENTS = 4
# The share of those counts that must be whole: roughly before refining, and closely after it.
_WHOLE_BEFORE, _WHOLE_AFTER = 0.5, 0.85
_MOST_READS_OF_RAREST = 60
# Values under this many rounding steps look like counts of that step, whatever they came from.
_FEWEST_STEPS = 20
# The count given to the smallest value of a feature that is never rare enough to show its length.
_ASSUMED_COUNT = 1000


def find_lengths(table: sparse.csc_array) -> Reads | None:
    """None unless the values of rare features are whole multiples."""
    if np.median(smallest_values(table)) < _FEWEST_STEPS * rounding_step(table):
        return None
    found = _units_and_floor(table)
    if found is None:
        return None
    units, floor, trusted = found
    lengths, n_fitted = np.ones(table.shape[1]), 0
    for columns, entries, owners in entries_by_block(table):
        rows = table.indices[entries]
        values, used = table.data[entries] / units[rows], trusted[rows]
        lowest = Lowest.among(owners[used], values[used], len(lengths[columns]), 5)
        worth = lowest.units(floor, _MOST_READS_OF_RAREST)[0]
        n_fitted += int(np.count_nonzero(worth))
        worth = np.where(worth > 0, worth, lowest.values[:, 0] / _ASSUMED_COUNT)
        lengths[columns] = np.where(np.isfinite(worth), 1 / worth, 1)
    mostly = n_fitted > np.count_nonzero(np.diff(table.indptr)) / 2
    return Reads(units, floor, lengths) if mostly else None


def _units_and_floor(table: sparse.csc_array) -> tuple[np.ndarray, int, np.ndarray] | None:
    """Fit a factor for each sample and each rare feature, so that the smallest counts are whole.

    Gives the samples' factors, the smallest count, and a mask of the samples that fit; or None.
    """
    sizes, n_samples = np.diff(table.indptr), table.shape[0]
    columns = np.flatnonzero((sizes >= _FEWEST_SAMPLES) & (sizes < 0.9 * n_samples))
    if len(columns) < _FEWEST_FEATURES:
        return None
    order = np.argsort(np.abs(sizes[columns] - 0.3 * n_samples), kind="stable")
    # Single precision is ample, and sorts twice as fast.
    logs = dense_logarithms(take(table, columns=columns[order[:_MOST_FEATURES]])).astype(np.float32)
    if np.isinf(logs).all(axis=1).any():
        return None
    by_sample = _low_quantiles(logs, _QUANTILES[0])
    for quantile in _QUANTILES:
        by_feature = _low_quantiles(logs.T - by_sample, quantile)
        by_sample = _low_quantiles(logs - by_feature, quantile)
    for floor in range(1, _HIGHEST_FLOOR + 1):
        counts = floor * np.exp(logs - by_feature - by_sample[:, None])
        if _whole_share(counts, floor, 5 * _TOLERANCE).mean() > _WHOLE_BEFORE:
            shifts = _refine(counts, floor)
            whole = _whole_share(counts, floor, _TOLERANCE)
            if whole.mean() >= _WHOLE_AFTER:
                units = np.exp(shifts + by_sample + np.median(by_feature)) / floor
                return units, floor, whole >= _WHOLE_AFTER
    return None


def _whole_share(counts: np.ndarray, floor: int, tolerance: float) -> np.ndarray:
    """For each sample, the share of its small counts that are whole."""
    small = counts < _SMALL_COUNTS * floor
    counts = np.where(small, counts, 0)
    whole = np.abs(counts - np.rint(counts)) < tolerance * counts
    return whole.sum(axis=1) / np.maximum(small.sum(axis=1), 1)


def _refine(counts: np.ndarray, floor: int) -> np.ndarray:
    """Scale rows and columns, in place, toward the nearest whole counts. Gives the rows' logs."""
    shifts = np.zeros(len(counts))
    for _ in range(_N_REFINEMENTS):
        for view in counts.T, counts:
            small = np.where(view < 2 * _SMALL_COUNTS * floor, view, np.nan)
            errors = np.nan_to_num(np.log(small / np.maximum(np.rint(small), floor)), nan=np.inf)
            shift = np.nan_to_num(_low_quantiles(errors, 0.5), posinf=0)
            view[:] /= np.exp(shift)[:, None]
        shifts += shift
    return shifts


def _low_quantiles(rows: np.ndarray, quantile: float) -> np.ndarray:
    places = (quantile * np.isfinite(rows).sum(axis=1)).astype(int)
    return np.sort(rows, axis=1)[np.arange(len(rows)), places]
