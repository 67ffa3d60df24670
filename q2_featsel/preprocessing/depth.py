"""Removing the false signal that comes from classes sequenced to different depths."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse, special, stats

from q2_featsel.errors import InputError
from q2_featsel.preprocessing.counts import as_counts
from q2_featsel.runtime import checkpoint, random_stream
from q2_featsel.study.covariates import cross, members
from q2_featsel.study.outcome import Outcome
from q2_featsel.study.record import DepthRecord
from q2_featsel.study.study import Study
from q2_featsel.study.tables import divide_samples, sample_totals, smallest_values, with_values

SIGNIFICANCE = 0.05
# No sample is thinned below this share of the median depth.
FLOOR = 0.1
# A class with less than this share of another's median depth is refused.
LOWEST_RATIO = 0.05
_ENTRIES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class DepthMatcher:
    """Matches the training samples' depths by their labels, and other samples' blindly."""

    record: DepthRecord = DepthRecord()
    seed: int = 0

    @classmethod
    def fit_transform(cls, study: Study, seed: int) -> tuple["DepthMatcher", Study]:
        matched, record = match_depth(study, seed)
        return cls(record, seed), matched

    def transform(self, table: sparse.csc_array) -> sparse.csc_array:
        """Or a signature that is merely seen more often in deep samples would still tell them."""
        depth = self.record.median_depth
        if depth is None or (counts := as_counts(table)) is None:
            return table
        shares = np.minimum(1, depth / np.maximum(sample_totals(counts), 1))
        return thin(counts, shares, random_stream(self.seed, "held-out depth"))


def match_depth(study: Study, seed: int) -> tuple[Study, DepthRecord]:
    """Thin deep samples until depth says nothing about the outcome; report what was done.

    This uses the outcome, so held-out samples must never pass through it.
    """
    counts = as_counts(study.table)
    if counts is None:
        return study, _report_without_counts(study)
    depths = sample_totals(counts)
    p_value = association(depths, study.outcome, study.design.cells)
    if study.design.groups is not None:
        # Differences between subjects can hide a steady one between each subject's visits.
        within = association(depths, study.outcome, cross(study.design.groups, study.design.cells))
        p_value = min(p_value, within)
    if p_value >= SIGNIFICANCE:
        summary = "Sequencing depth is not associated with the outcome, so nothing was changed."
        return study, DepthRecord(False, summary, p_value=p_value)

    targets = _target_depths(depths, study.outcome, study.design.cells)
    thinned = thin(counts, targets / depths, random_stream(seed, "depth"))
    kept = float(thinned.data.sum() / depths.sum())
    if counts is not study.table:
        thinned = divide_samples(thinned, sample_totals(thinned) / sample_totals(study.table))
    return replace(study, table=thinned), DepthRecord(
        corrected=True,
        p_value=p_value,
        reads_kept=kept,
        median_depth=float(np.median(targets)),
        summary=(
            f"Sequencing depth is associated with the outcome (rank test, p = {p_value:.2g}). "
            f"Before selection, deeper samples were thinned to matching depths, which kept "
            f"{kept:.0%} of the reads and every sample."
        ),
    )


def thin(
    counts: sparse.csc_array, shares: np.ndarray, rng: np.random.Generator
) -> sparse.csc_array:
    """Keep each read with its sample's probability."""
    data = np.empty(counts.nnz)
    for start in range(0, counts.nnz, _ENTRIES_AT_ONCE):
        checkpoint()
        part = slice(start, start + _ENTRIES_AT_ONCE)
        data[part] = rng.binomial(counts.data[part].astype(np.int64), shares[counts.indices[part]])
    thinned = with_values(counts, data).copy()
    thinned.eliminate_zeros()
    return thinned


def association(values: np.ndarray, outcome: Outcome, cells: np.ndarray) -> float:
    """The p-value of a rank test within cells: Kruskal-Wallis, or Spearman for a number."""
    if outcome.classes:
        targets = (outcome.values[:, None] == np.arange(1, len(outcome.classes))).astype(float)
    else:
        targets = stats.rankdata(outcome.values)[:, None]
    score = np.zeros(targets.shape[1])
    covariance = np.zeros((len(score), len(score)))
    for rows in members(cells):
        if len(rows) > 1:
            ranks = stats.rankdata(values[rows]) / (len(rows) + 1) - 0.5
            centred = targets[rows] - targets[rows].mean(axis=0)
            score += ranks @ centred
            covariance += centred.T @ centred * (ranks @ ranks) / (len(rows) - 1)
    weights, _, freedom, _ = np.linalg.lstsq(covariance, score, rcond=1e-10)
    return float(special.chdtrc(freedom, score @ weights)) if freedom else 1.0


def _target_depths(depths: np.ndarray, outcome: Outcome, cells: np.ndarray) -> np.ndarray:
    """For each sample, the shallowest class's depth at the sample's quantile in its own class."""
    levels = outcome.levels(int(np.clip(len(depths) // 12, 2, 10)))
    shallowest = _shallowest_median(depths, levels, outcome)
    floor = min(FLOOR * np.median(depths), shallowest / 2)
    targets = depths.copy()
    # Within cells: across them, thinning by class would tie depth to the outcome inside each.
    for cell in members(cells):
        by_level = [cell[rows] for rows in members(levels[cell])]
        # A class that is one or two near-empty samples here must not set the others' depth.
        guides = [rows for rows in by_level if len(rows) > 2 or depths[rows].min() > floor]
        for rows in by_level:
            quantiles = (stats.rankdata(depths[rows], "ordinal") - 0.5) / len(rows)
            for guide in guides:
                matched = np.quantile(depths[guide], quantiles, method="hazen")
                targets[rows] = np.minimum(targets[rows], np.maximum(matched, floor))
    return targets


def _shallowest_median(depths: np.ndarray, levels: np.ndarray, outcome: Outcome) -> float:
    by_level = members(levels)
    medians = [float(np.median(depths[rows])) for rows in by_level]
    if min(medians) >= LOWEST_RATIO * max(medians):
        return min(medians)

    def name(rows: np.ndarray) -> str:
        values = outcome.values[rows]
        if outcome.classes:
            return f"class {outcome.classes[values[0]]!r}"
        return f"samples with {outcome.name!r} from {values.min():g} to {values.max():g}"

    raise InputError(
        f"Sequencing depth differs too much to be matched: the median is {min(medians):,.0f} reads "
        f"in {name(by_level[np.argmin(medians)])} and {max(medians):,.0f} in "
        f"{name(by_level[np.argmax(medians)])}. Remove the failed samples or rarefy the table to "
        "one depth (`qiime feature-table rarefy`). If the totals are not sequencing depths, set "
        "`depth_correction` to 'none'."
    )


def _report_without_counts(study: Study) -> DepthRecord:
    detection_limits = smallest_values(study.table) / sample_totals(study.table)
    # Presence tables have no detection limit: there this would test richness.
    measured = (study.table.data != 1).any()
    p_value = association(detection_limits, study.outcome, study.design.cells) if measured else 1.0
    summary = "Read counts cannot be recovered from this table, so depth was not corrected."
    if p_value < SIGNIFICANCE:
        summary += (
            f" The smallest abundance detected in a sample is associated with the outcome (rank "
            f"test, p = {p_value:.2g}), so rare markers may reflect sequencing depth."
        )
    return DepthRecord(False, summary, suspect=p_value < SIGNIFICANCE)
