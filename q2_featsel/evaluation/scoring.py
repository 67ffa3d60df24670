"""Scores and intervals from the folds' held-out predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from q2_featsel.evaluation.records import CandidatePredictions, FoldRecord, HeldOut
from q2_featsel.evaluation.scores import NESTED
from q2_featsel.stats import metrics
from q2_featsel.stats.clinical import Estimate


def held_out_of(record: FoldRecord) -> HeldOut:
    assert record.held_out is not None  # Dropped only from records whose scores alone are used.
    return record.held_out


def predictions_of(record: FoldRecord) -> CandidatePredictions:
    assert record.predictions is not None
    return record.predictions


def against(record: FoldRecord, adjusted: bool = True) -> np.ndarray:
    """What a score is measured against: each sample's stratum, or a number's reference value."""
    strata = held_out_of(record).strata
    if record.reference is None:
        return strata * adjusted
    return record.reference if adjusted else np.full(len(strata), record.base[0])


def contributions(
    record: FoldRecord,
    evidence: np.ndarray,
    adjusted: bool = True,
    rows: np.ndarray | slice = slice(None),
) -> metrics.Contributions:
    """An adjusted score gives no credit for what the covariates explain."""
    observed, reference = held_out_of(record).observed[rows], against(record, adjusted)[rows]
    if not record.usable:
        return metrics.Contributions(*np.zeros((2, len(observed))))
    if record.reference is None:
        return metrics.auc_contributions(observed, evidence[rows], len(record.base), reference)
    return metrics.r2_contributions(observed, evidence[rows, 0], reference)


@dataclass(frozen=True)
class Pooled:
    """One model in several folds. Their predictions, on different scales, are never compared."""

    parts: metrics.Contributions
    units: np.ndarray
    observed: np.ndarray
    is_auc: bool
    # The factor on the variance, because folds share training samples.
    inflation: float

    @classmethod
    def of(
        cls,
        records: Sequence[FoldRecord],
        evidence: Sequence[np.ndarray],
        adjusted: bool = True,
        rows: np.ndarray | slice = slice(None),
    ) -> "Pooled":
        pairs = zip(records, evidence, strict=True)
        parts = [contributions(record, values, adjusted, rows) for record, values in pairs]
        is_auc = records[0].reference is None
        # No inflation for a test table, which is never trained on, or for permuted folds, whose
        # labels are independent.
        shares_training = records[0].task.protocol == NESTED and len(records) > 1
        return cls(
            metrics.Contributions.joined(parts),
            np.concatenate([held_out_of(record).units[rows] for record in records]),
            np.concatenate([held_out_of(record).observed[rows] for record in records]),
            is_auc,
            metrics.SHARED_TRAINING["auc" if is_auc else "r2"] if shares_training else 1.0,
        )

    def estimate(self) -> Estimate | None:
        """None where no two samples could be compared."""
        parts = self.parts
        if not parts.weight:
            return None
        if not self.is_auc:
            return Estimate(parts.score, *metrics.r2_interval(parts, self.units, self.inflation))
        scored = parts.possible > 0
        parts = metrics.Contributions(parts.earned[scored], parts.possible[scored])
        units, observed = self.units[scored], self.observed[scored]
        return Estimate(parts.score, *metrics.auc_interval(parts, units, observed, self.inflation))

    def is_within_noise_of(self, best: "Pooled") -> bool:
        """The one-standard-error rule, on the paired difference."""
        loss = best.parts - self.parts
        inflation = self.inflation * (metrics.PAIRS if self.is_auc else 1)
        return loss.score <= metrics.standard_error(loss, self.units, inflation) + 1e-12


def added_value(
    records: Sequence[FoldRecord], combined: Sequence[np.ndarray], alone: Sequence[np.ndarray]
) -> Estimate:
    """The paired gain of features and covariates `combined` over the covariates `alone`."""
    both, base = (Pooled.of(records, each, adjusted=False) for each in (combined, alone))
    gain = both.parts - base.parts
    if not both.is_auc:
        return Estimate(gain.score, *metrics.mean_interval(gain, both.units, both.inflation))
    of_pairs = sum(
        metrics.pair_variance(held_out_of(record).observed, first, second, len(record.base))
        for record, first, second in zip(records, combined, alone, strict=True)
        if record.usable
    )
    of_pairs /= gain.weight**2
    ends = metrics.auc_gain_interval(gain, both.units, both.observed, of_pairs, both.inflation)
    return Estimate(gain.score, *ends)
