"""Two ways to make a sample look as if it had been sequenced less deeply."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from q2_featsel.preprocessing.counts import Reads
from q2_featsel.preprocessing.lowest import entries_by_block
from q2_featsel.runtime import random_stream
from q2_featsel.study.tables import without_zeros

# No feature is taken to need more than this many times its sample's detection limit.
_HARDEST_TO_DETECT = 50
# A denoiser is taken to keep any feature with this many reads.
_SURELY_KEPT = 10


@dataclass(frozen=True)
class Subsampler:
    """Keeps each read with its sample's probability, and applies the table's floor again."""

    reads: Reads
    seed: int
    # A denoiser keeps a feature of few reads with a chance that rises as this power of them.
    strictness: float = 0.0

    def of_columns(self, columns: np.ndarray) -> "Subsampler":
        if self.reads.lengths is None:
            return self
        return replace(self, reads=replace(self.reads, lengths=self.reads.lengths[columns]))

    def __call__(self, table: sparse.csc_array, shares: np.ndarray) -> sparse.csc_array:
        """The result is in reads, over the features' lengths if they have any."""
        reads, rng = self.reads, random_stream(self.seed, "depth")
        data = np.empty(table.nnz)
        for columns, entries, owners in entries_by_block(table):
            rows = table.indices[entries]
            lengths = 1 if reads.lengths is None else reads.lengths[columns][owners]
            counts = np.maximum(np.rint(table.data[entries] / reads.units[rows] * lengths), 1)
            kept = balanced_binomial(counts.astype(np.int64), shares[rows], rng)
            if self.strictness:
                chance = np.minimum(kept, _SURELY_KEPT) / np.minimum(counts, _SURELY_KEPT)
                kept *= rng.random(len(kept)) < chance**self.strictness
            data[entries] = kept * (kept >= reads.floor) / lengths
        return without_zeros(table, data)


def balanced_binomial(
    counts: np.ndarray, chances: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Binomial draws, of which any run has its expected number of zeros, give or take one.

    How many samples lose a feature is then not left to the seed. Systematic sampling picks the
    draws that are not zero, and each of those is one success plus the trials after the first.
    """
    kept, some = counts.copy(), np.flatnonzero(chances < 1)
    counts, chances = counts[some], chances[some]
    misses = np.log1p(-chances)
    survival = -np.expm1(counts * misses)
    survives = np.diff(np.floor(rng.random() + np.cumsum(survival)), prepend=0) > 0
    before_first = np.log1p(-rng.random(len(some)) * survival) // misses
    after_first = np.maximum(counts - 1 - before_first.astype(np.int64), 0)
    kept[some] = survives * (1 + rng.binomial(after_first, chances))
    return kept


@dataclass(frozen=True)
class Censor:
    """Zeroes the values that a higher detection limit would have missed.

    A feature's own limit is a multiple of its sample's: the least at which it was ever seen.
    """

    # For each sample, in the table's units: its detection limit.
    limits: np.ndarray
    # Detection near a limit is a matter of chance, so all classes are cut this far above it.
    margin: float
    # For each feature, a power of the samples' shares that applies to it. Unset, 1.
    powers: np.ndarray | None = None

    def of_columns(self, columns: np.ndarray) -> "Censor":
        return self if self.powers is None else replace(self, powers=self.powers[columns])

    def __call__(self, table: sparse.csc_array, shares: np.ndarray) -> sparse.csc_array:
        data, sizes = np.empty(table.nnz), np.diff(table.indptr)
        for columns, entries, owners in entries_by_block(table):
            rows, values = table.indices[entries], table.data[entries]
            ratios = values / self.limits[rows]
            least = np.full(len(sizes[columns]), float(_HARDEST_TO_DETECT))
            np.minimum.at(least, owners, ratios)
            # A feature that no sample lacks is not held back by depth.
            least[sizes[columns] == table.shape[0]] = 0
            kept = shares[rows] ** (1 if self.powers is None else self.powers[columns][owners])
            data[entries] = values * (ratios * kept > self.margin * least[owners])
        return without_zeros(table, data)
