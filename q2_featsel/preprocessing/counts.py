"""Finding the read counts behind a table, which may have been scaled and rounded."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_featsel.preprocessing.lowest import Lowest
from q2_featsel.study.tables import entry_blocks

# Denoisers and filters drop rare features, so a sample's rarest may have many reads.
_MOST_READS_OF_RAREST = 100
# A sample's values are taken as whole multiples if chance would do that once in 1,000 times.
_EVIDENCE = np.log(1000)
_MOST_SAMPLES = 0.8
# A sample needs more distinct values than this to reach that evidence reliably.
_TOO_FEW_VALUES = 4
_LEAST_MEDIAN_DEPTH = 100
_SOME_SAMPLES = 0.1
# If two counts each occur this often in a sample, any count between them would occur too.
_OFTEN = 6
# The relative error allowed in a gap between values that were printed with three digits.
_PRINTING_ERROR = 0.02
# A low count that is rarer than this, beside the next ones, is not the floor: merging read pairs
# leaves a few singletons in a denoised table.
_LEAST_SHARE_AT_FLOOR = 0.1


@dataclass(frozen=True)
class Reads:
    """A value is its number of reads, times its sample's unit, over its feature's length."""

    units: np.ndarray
    # The table holds no count below this.
    floor: int = 1
    lengths: np.ndarray | None = None
    # Whether rounding has blurred the smallest counts.
    blurred: bool = False

    @property
    def exact(self) -> bool:
        """Whether every count is known. With lengths, those of rare features are estimates."""
        return self.lengths is None and not self.blurred


def find_reads(table: sparse.csc_array, lowest: Lowest, totals: np.ndarray) -> Reads | None:
    """None unless the values show that they were counts: reads are never guessed."""
    step = rounding_step(table)
    units, evidence = lowest.units(1, _MOST_READS_OF_RAREST, step)
    proven = evidence >= _EVIDENCE
    # A sample with few distinct values may fit whole counts without proving it. It is not counted.
    undecided = np.isinf(lowest.values[:, _TOO_FEW_VALUES]) & (units > 0)
    singletons = lowest.values[:, 0] < 1.5 * units
    fitted = np.where(units > 0, units, lowest.values[:, 0])
    if (
        proven.mean() >= _SOME_SAMPLES
        and proven.sum() >= _MOST_SAMPLES * (proven | ~undecided).sum()
    ):
        reads = _with_floor(fitted, lowest)
        # Rounded values are multiples of their last digit too. Unlike counts, they start far above
        # the floor in many samples.
        if np.quantile(lowest.values[:, 0] / reads.units, 0.75) > 2 * reads.floor + 5:
            return None
    elif (spacing := _spacing(lowest, step)) is not None:
        reads = _with_floor(spacing, lowest, blurred=step > 0)
    elif proven.mean() >= _SOME_SAMPLES and singletons.mean() >= _MOST_SAMPLES:
        # Rounding hides the evidence in the deep samples.
        reads = _with_floor(fitted, lowest, blurred=True)
    elif step == 1:
        return None if _is_scaled(totals, lowest) else _with_floor(np.ones(len(totals)), lowest)
    elif np.isclose(lowest.values[:, 0], step, atol=0).mean() >= _MOST_SAMPLES:
        # Rarefied, or rounded until every sample has the same limit.
        reads = Reads(np.full(len(totals), step), blurred=True)
    else:
        return None
    depths = totals / reads.units
    return reads if np.median(depths) >= _LEAST_MEDIAN_DEPTH and depths.max() < 2**53 else None


def holds_whole_numbers(table: sparse.csc_array) -> bool:
    blocks = (table.data[block] for block in entry_blocks(table))
    return all((block == np.rint(block)).all() for block in blocks)


def rounding_step(table: sparse.csc_array) -> float:
    """What the values' last digit is worth, or 0 if they are not rounded."""
    if holds_whole_numbers(table):
        return 1.0
    some = table.data[:: 1 + table.nnz // 1000]
    for decimals in range(1, 11):
        if np.allclose(some, some.round(decimals), rtol=1e-13, atol=0):
            return 10.0**-decimals
    return 0.0


def _spacing(lowest: Lowest, step: float) -> np.ndarray | None:
    """What one read is worth, from the gaps between each sample's smallest values."""
    runs = np.cumprod(lowest.ties > 1, axis=1).sum(axis=1)
    gaps = np.diff(np.where(np.isfinite(lowest.values), lowest.values, np.nan), axis=1)
    common = np.minimum(lowest.ties[:, 1:], lowest.ties[:, :-1]) >= _OFTEN
    skipping = (common & (gaps > 1.5 * step)).any(axis=1)
    if skipping.mean() <= _SOME_SAMPLES:
        return None
    own = (np.arange(gaps.shape[1]) < runs[:, None] - 1) & (runs >= 3)[:, None]
    least = gaps.min(axis=1, where=own, initial=np.inf, keepdims=True)
    single = own & (gaps <= least + 1.001 * step + _PRINTING_ERROR * lowest.values[:, 1:])
    if (own.any(axis=1) & (single == own).all(axis=1)).mean() < _MOST_SAMPLES:
        return None
    means = gaps.sum(axis=1, where=single) / np.maximum(single.sum(axis=1), 1)
    return np.where(own.any(axis=1), means, lowest.values[:, 0])


def _is_scaled(totals: np.ndarray, lowest: Lowest) -> bool:
    """Whether whole numbers are rounded shares: their totals are nearly, but not quite, equal."""
    low, middle, high = np.quantile(totals, [0.1, 0.5, 0.9])
    smallest = lowest.values[:, 0]
    nearly_equal = 0 < high - low < max(np.sqrt(middle), 0.005 * middle)
    return bool(nearly_equal and (smallest > smallest.min()).mean() > _SOME_SAMPLES / 2)


def _with_floor(units: np.ndarray, lowest: Lowest, blurred: bool = False) -> Reads:
    counts = np.rint(lowest.values / units[:, None])
    # Rounding blurs the shallow samples least.
    seen = np.isfinite(counts) & (units >= blurred * np.median(units))[:, None]
    distinct, codes = np.unique(counts[seen], return_inverse=True)
    frequency = np.bincount(codes, lowest.ties[seen])
    floor = distinct[np.argmax(frequency >= _LEAST_SHARE_AT_FLOOR * frequency[:3].max())]
    return Reads(units, max(1, int(floor)), blurred=blurred)
