"""The table and the size factors on which features are tested and their effects estimated."""

from dataclasses import dataclass, replace

import numpy as np

from q2_featsel.preprocessing.depth import SIGNIFICANCE, read_counts
from q2_featsel.preprocessing.depth_targets import shares_to_keep
from q2_featsel.preprocessing.subsampling import Subsampler
from q2_featsel.study.record import NormalisationRecord
from q2_featsel.study.size_factors import fit_size_factors
from q2_featsel.study.study import Study
from q2_featsel.study.tables import take

# The least slope of log size factor on log depth that is used: a lower one is mostly noise.
_LEAST_RESPONSE = 1 / 3
# With fewer common features that slope cannot be measured, and is taken as 1.
_FEWEST_FOR_A_TRIAL = 30


@dataclass(frozen=True)
class Normalised:
    """A study, and what to divide each of its samples by."""

    study: Study
    size_factors: np.ndarray
    record: NormalisationRecord | None = None


def normalise(study: Study, seed: int = 0, corrects_depth: bool = False) -> Normalised:
    if not study.scale.has_size_factors:
        return Normalised(study, np.ones(len(study.rows)))
    factors, reads_kept = study.size_factors, None
    if corrects_depth and (matched := _match_effective_depth(study, seed)):
        study, reads_kept = matched
        factors = fit_size_factors(study.table, study.totals, study.hypothesis, factors.columns)
    return Normalised(study, factors.values, NormalisationRecord(len(factors.columns), reads_kept))


def _match_effective_depth(study: Study, seed: int) -> tuple[Study, float | None] | None:
    """Subsample until the classes have equally many reads in their unchanged features.

    Features that rise take reads from the rest, which then drop out as if the sample were shallow.
    Gives the share of the reads that were kept, too; or None, where nothing is to be done.
    """
    unchanged = study.size_factors.values / np.where(study.totals > 0, study.totals, 1)
    p_value = study.hypothesis.p_value(unchanged.round(9))
    # Only counts need this: detection limits were already matched relative to the size factors.
    if p_value >= SIGNIFICANCE or not unchanged.all() or not (counts := read_counts(study)):
        return None
    shares = shares_to_keep(counts.depths * unchanged, study)
    if shares.min() == 1:
        return None
    if len(study.size_factors.columns) >= _FEWEST_FOR_A_TRIAL:
        shares **= 1 / _response_to_depth(study, Subsampler(counts.reads, seed), shares)
    matched, record = counts.match(study, shares, p_value, seed)
    return replace(study, table=matched), record.reads_kept


def _response_to_depth(study: Study, subsample: Subsampler, shares: np.ndarray) -> float:
    """The slope of the log size factors on log depth, in a trial of subsampling.

    It is under 1 in a shallow table, where features lose samples rather than abundance.
    """
    before, units = study.size_factors, subsample.reads.units
    trial = subsample.of_columns(before.columns)(take(study.table, columns=before.columns), shares)
    totals, columns = study.totals / units * shares, np.arange(trial.shape[1])
    changes = fit_size_factors(trial, totals, study.hypothesis, columns).values * units
    slope = np.polyfit(np.log(shares), np.log(changes / before.values), 1)[0]
    return float(np.clip(slope, _LEAST_RESPONSE, 1))
