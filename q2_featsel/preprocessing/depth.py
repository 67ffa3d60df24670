"""Removing the false signal that comes from classes sequenced to different depths."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from q2_featsel.preprocessing.counts import Reads, find_reads
from q2_featsel.preprocessing.depth_calibration import calibrate_censoring, calibrate_subsampling
from q2_featsel.preprocessing.depth_targets import (
    check_matchable,
    depth_levels,
    depth_p_value,
    shares_to_keep,
)
from q2_featsel.preprocessing.lengths import find_lengths
from q2_featsel.preprocessing.lowest import Lowest, richness
from q2_featsel.preprocessing.subsampling import Censor, Subsampler
from q2_featsel.study.covariates import members
from q2_featsel.study.record import DepthRecord
from q2_featsel.study.study import Study
from q2_featsel.study.tables import entry_blocks, sample_totals, without_zeros

SIGNIFICANCE = 0.05
# A detection limit is the geometric mean of this many of a sample's smallest values.
_N_SMALLEST = 3
# A sample with fewer features has too few values to show a detection limit.
_FEWEST_FEATURES = 10
# If a whole class is like that, depth is not measured where another class has this many times its
# features, or where the table has under this many: the communities differ, and not the depths.
_RICHNESS_RATIO, _FEWEST_COLUMNS = 4, 50
# Values are cut at this multiple of the limits; at the wider one if over this share of the samples
# have too few features to show a limit.
_MARGIN, _WIDE_MARGIN, _MANY_SAMPLES = 1.5, 3.0, 0.1
# Depths that differ by less than this share do so through rounding.
_ROUNDING = 0.02
_ENTRIES_FOR_LIMIT = 200_000


@dataclass(frozen=True)
class DepthMatcher:
    """Matches the training samples' depths class by class, and new samples' without labels."""

    record: DepthRecord = DepthRecord()
    # The share of a sample's total under which `transform` takes a feature as not seen. Zero where
    # training needed no correction.
    limit: float = 0.0

    @classmethod
    def fit_transform(cls, study: Study, seed: int) -> tuple["DepthMatcher", Study]:
        """Learn from a training study, and correct it unless depth is unrelated to the outcome."""
        matched, record = match_depth(study, seed)
        if matched is study:
            return cls(record), study
        # New samples are to lose the same share of their values as the training samples did, less
        # the share that every class lost, since that part made no difference between classes.
        before, after = (richness(each.table) for each in (study, matched))
        by_level = members(depth_levels(study.outcome))
        lost = max(after[rows].sum() / before[rows].sum() for rows in by_level)
        lost -= after.sum() / before.sum()
        return cls(record, _share_quantile(study.table, lost) if lost > 0 else 0.0), matched

    def transform(self, table: sparse.csc_array) -> sparse.csc_array:
        """Hide what only a deep sample would show, or it could still tell the classes apart.

        The table must have all of the samples' features. No sample affects another.
        """
        if not self.limit:
            return table
        limits, data = self.limit * sample_totals(table), table.data.copy()
        for block in entry_blocks(table):
            data[block] *= data[block] >= limits[table.indices[block]]
        return without_zeros(table, data)


def goes_with_depth(study: Study) -> bool:
    """Whether the outcome is associated with sequencing depth."""
    measured = _measure(study)
    return measured is not None and depth_p_value(measured.depths, study) < SIGNIFICANCE


def match_depth(study: Study, seed: int) -> tuple[Study, DepthRecord]:
    """Bring deep samples down until depth says nothing about the outcome; report what was done.

    This uses the outcome, so held-out samples must never pass through it.
    """
    measured = _measure(study)
    if measured is None:
        return study, DepthRecord.unmeasured()
    p_value = depth_p_value(measured.depths, study)
    if p_value >= SIGNIFICANCE:
        return study, DepthRecord.unchanged(p_value, counted=isinstance(measured, Counts))
    measured = _with_lengths(measured, study)
    if isinstance(measured, Counts):
        check_matchable(measured.depths, study.outcome)
    matched, record = measured.match(study, shares_to_keep(measured.depths, study), p_value, seed)
    return replace(study, table=matched), record


def read_counts(study: Study) -> "Counts | None":
    """The reads behind a table, unless it shows only detection limits or no depth at all."""
    measured = _measure(study)
    counts = measured and _with_lengths(measured, study)
    return counts if isinstance(counts, Counts) else None


@dataclass(frozen=True)
class Counts:
    depths: np.ndarray
    reads: Reads

    def match(
        self, study: Study, shares: np.ndarray, p_value: float, seed: int
    ) -> tuple[sparse.csc_array, DepthRecord]:
        reads = self.reads
        subsample, shares = calibrate_subsampling(study, Subsampler(reads, seed), shares)
        matched, kept = subsample(study.table, shares), self.depths * shares
        if reads.lengths is not None or (reads.units != 1).any():
            _restore_totals(matched, study.totals)
        share = float(kept.sum() / self.depths.sum())
        return matched, DepthRecord.subsampled(p_value, share, float(np.median(kept)), reads.floor)


@dataclass(frozen=True)
class _Limits:
    # The inverse of each sample's detection limit, relative to its size factor.
    depths: np.ndarray
    censor: Censor

    def match(
        self, study: Study, shares: np.ndarray, p_value: float, seed: int
    ) -> tuple[sparse.csc_array, DepthRecord]:
        matched = calibrate_censoring(study, self.censor, shares)(study.table, shares)
        _restore_totals(matched, study.totals)
        return matched, DepthRecord.censored(p_value, 1 - matched.nnz / study.table.nnz)


def _measure(study: Study) -> Counts | _Limits | None:
    table = study.table
    lowest = Lowest.of_samples(table)
    # Where each sample has one distinct value, as in a table of presence, nothing shows its depth.
    if np.isinf(lowest.values[:, 1]).all():
        return None
    if reads := find_reads(table, lowest, study.totals):
        depths = study.totals / reads.units
        even = np.ptp(np.quantile(depths, [0.02, 0.98])) < _ROUNDING * np.median(depths)
        return Counts(np.full(len(depths), depths.mean()) if even else depths, reads)
    features = richness(table)
    by_level = members(depth_levels(study.outcome))
    medians = [np.median(features[rows]) for rows in by_level]
    incomparable = (
        max(medians) >= _RICHNESS_RATIO * min(medians) or table.shape[1] < _FEWEST_COLUMNS
    )
    if min(medians) < _FEWEST_FEATURES and incomparable:
        return None
    # Limits are taken relative to the size factors. Relative to the totals, one blooming feature
    # would lower them, and look like greater depth.
    scales = study.size_factors.values
    limits = lowest.mean_of_smallest(_N_SMALLEST)
    for rows in by_level:
        poor = features[rows] < _FEWEST_FEATURES
        if poor.any() and not poor.all():
            usual = np.median((limits / scales)[rows[~poor]])
            limits[rows[poor]] = np.minimum(limits, usual * scales)[rows[poor]]
    many_poor = np.mean(features < _FEWEST_FEATURES) > _MANY_SAMPLES
    return _Limits(scales / limits, Censor(limits, _WIDE_MARGIN if many_poor else _MARGIN))


def _with_lengths(measured: Counts | _Limits, study: Study) -> Counts | _Limits:
    """Recover counts from RPKM or TPM. That is slow, so it is tried only once it is needed."""
    if isinstance(measured, _Limits) and (reads := find_lengths(study.table)):
        return Counts(study.totals / reads.units, reads)
    return measured


def _restore_totals(matched: sparse.csc_array, given: np.ndarray) -> None:
    """In place. A table keeps its units, in which `min_abundance` is given."""
    totals = sample_totals(matched)
    factors = given / np.where(totals > 0, totals, 1)
    for block in entry_blocks(matched):
        matched.data[block] *= factors[matched.indices[block]]


def _share_quantile(table: sparse.csc_array, quantile: float) -> float:
    """A quantile of the values' shares, raised a little so that rounding decides no tie with it."""
    some = slice(None, None, 1 + table.nnz // _ENTRIES_FOR_LIMIT)
    shares = table.data[some] / sample_totals(table)[table.indices[some]]
    return float(np.quantile(shares, quantile)) * (1 + 1e-4)
