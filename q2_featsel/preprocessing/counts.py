"""Finding the read counts behind a table, which may hold rounded proportions."""

import numpy as np
from scipy import sparse

from q2_featsel.kernels.table import rule_out_reads
from q2_featsel.study.tables import divide_samples, entry_blocks, sample_totals, smallest_values

# Denoisers drop singletons, so a sample's rarest feature may have several reads.
_MOST_READS_OF_RAREST = 12
# With few features, values can be in whole ratios by chance; the "depth" is then tiny.
_LEAST_MEDIAN_DEPTH = 100


def as_counts(table: sparse.csc_array) -> sparse.csc_array | None:
    """The table itself if it holds counts, the counts behind proportions, or None."""
    blocks = (table.data[block] for block in entry_blocks(table))
    if not all((block == np.rint(block)).all() for block in blocks):
        return _recovered(table, _rounding_step(table.data))
    # Presence and absence are whole numbers too, but their sum is no depth.
    if table.data.max(initial=0) <= 1:
        return None
    recovered = _recovered(table, 1.0) if _is_per_million(table) else None
    return table if recovered is None else recovered


def _rounding_step(data: np.ndarray) -> float:
    some = data[:: 1 + len(data) // 1000]
    for decimals in range(1, 11):
        if np.allclose(some, some.round(decimals), rtol=1e-13, atol=0):
            return 10.0**-decimals
    return 0.0


def _is_per_million(table: sparse.csc_array) -> bool:
    """Rounded shares add up to nearly a power of ten; rarefied counts add up exactly."""
    totals = sample_totals(table)
    scale = 10 ** np.rint(np.log10(totals.max()))
    return bool(scale >= 1e5 and np.ptp(totals) > 0 and np.allclose(totals, scale, rtol=0.005))


def _recovered(table: sparse.csc_array, step: float) -> sparse.csc_array | None:
    smallest = smallest_values(table)
    possible = np.full(len(smallest), 2**_MOST_READS_OF_RAREST - 1)
    rule_out_reads(table.indices, table.data, smallest, step, possible)
    fewest_reads = 1 + np.log2(np.maximum(possible & -possible, 1))
    # Given enough reads, any rounded values look whole; real samples mostly need few.
    if (possible > 0).mean() < 0.8 or np.median(fewest_reads) > 4:
        return None
    counts = divide_samples(table, smallest / fewest_reads)
    np.rint(counts.data, out=counts.data)
    depths = sample_totals(counts)
    return counts if np.median(depths) >= _LEAST_MEDIAN_DEPTH and depths.max() < 2**53 else None
